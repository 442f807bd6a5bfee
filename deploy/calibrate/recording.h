#pragma once

#include <optional>
#include <string>

#include "deploy/calibrate/channel_choice.h"
#include "deploy/core/time_axis.h"

namespace annflim {

/// What a calibration has to know of its data, beside their decay.
struct Recording {
  std::string name;
  TimeAxis axis;  ///< Its bin width is 0 where the data do not tell it.
  std::optional<double> period_ns;
  double start_ns = 0;
  ChannelChoice channel;
  TimeAxis stored_axis = axis;  ///< Before --rebin. An IRF without timing shares it.

  /// Users name times as the file does.
  IndexRange bins_at(Interval file_ns) const { return axis.bins_in({file_ns.low - start_ns, file_ns.high - start_ns}); }
  Interval file_ns(IndexRange bins) const {
    return {axis.time_ns(bins).low + start_ns, axis.time_ns(bins).high + start_ns};
  }
  /// Such as "256 bins of 0.04883 ns and a period of 12.5 ns".
  std::string timing_in_words() const;
};

/// How a recording differs from an instrument: what it has, and what that has. Timing within 1% is the same, and so is
/// timing that one of them does not tell.
struct TimingDifference {
  std::string found, wanted;
};
std::optional<TimingDifference> timing_difference(const Recording& data, TimeAxis axis,
                                                  std::optional<double> period_ns);

}  // namespace annflim
