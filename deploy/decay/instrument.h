#pragma once

#include <cstddef>
#include <optional>

#include "deploy/core/time_axis.h"
#include "deploy/decay/irf.h"

namespace annflim {

/// Everything about a microscope that shapes its histograms.
struct Instrument {
  TimeAxis axis;
  IndexRange window;                ///< The bins that are fitted.
  std::optional<double> period_ns;  ///< Without it, earlier pulses are ignored.
  std::optional<Irf> irf;           ///< Without it, a tail fit: the decay starts with the window.
  double shift_ns = 0;              ///< The data's pulse comes this much later than the IRF's.
  std::optional<size_t> channel;
  bool irf_is_estimated = false;   ///< It was guessed from a sample's decay, not measured.
  std::optional<size_t> detector;  ///< The instrument's own number for the channel, where its files tell it.
  std::optional<double> rise_ns;   ///< Where the pooled decay reached half its height: a tail fit's mark of the pulse.

  Interval window_ns() const { return axis.time_ns(window); }
  Instrument shifted_by(double delay_ns) const {
    Instrument moved = *this;
    moved.shift_ns += delay_ns;
    return moved;
  }
};

}  // namespace annflim
