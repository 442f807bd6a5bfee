#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "deploy/core/interval.h"
#include "deploy/decay/instrument.h"

namespace annflim {

/// The bins that the electronics record in full: from the first to the last with photons, less those at either end
/// that are partly cut off or hold a spike. Empty for an empty decay.
IndexRange find_tac_range(std::span<const double> decay);

/// The brightest bin, of a copy that is smoothed where noise could move it.
size_t find_peak(std::span<const double> decay);

/// The same instrument for a tail fit: without its IRF, and with its window from the decay's peak on.
Instrument tail_of(const Instrument& instrument, std::span<const double> decay);

/// A window that starts after the rise, or has few photons, says nothing of an IRF or its shift.
bool shows_rise(const Instrument& instrument, std::span<const double> decay);

/// Where the decay passes half of its peak's height on the way up, in bins.
double find_rise(std::span<const double> decay);
/// The same in ns, of the pulse at or before the window's peak. Nothing if the decay does not show it.
std::optional<double> find_rise_ns(const Instrument& instrument, std::span<const double> decay);

/// The bins of each pulse, from its foot to the next one's. A pulse rises by a tenth of the highest, after the one
/// before it has fallen to a third. What comes before the first belongs to it. A decay with no second one is one range.
std::vector<IndexRange> find_pulses(std::span<const double> decay);

}  // namespace annflim
