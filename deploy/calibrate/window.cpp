#include "deploy/calibrate/calibrate.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "deploy/calibrate/tac_range.h"
#include "deploy/core/error.h"
#include "deploy/diagnostics/thresholds.h"

namespace annflim {
namespace {

/// The counts of `range`, with each excluded bin at the level before it.
std::vector<double> counts_in(IndexRange range, const CalibrationInputs& inputs) {
  const std::span<const double> own = inputs.decay.subspan(range.begin, range.size());
  std::vector<double> counts(own.begin(), own.end());
  for (const Interval time_ns : inputs.request.instrument.excluded_ns) {
    const IndexRange bins = inputs.recording.bins_at(time_ns);
    for (size_t bin = std::max(bins.begin, range.begin + 1); bin < std::min(bins.end, range.end); ++bin)
      counts[bin - range.begin] = counts[bin - range.begin - 1];
  }
  return counts;
}

/// A fit with an IRF repeats it at the laser's period. Any other pulse would pass for a long lifetime or for
/// background. Returns the bins of the brightest one.
IndexRange brightest_pulse(IndexRange window, const CalibrationInputs& inputs, bool is_tail) {
  const std::vector<double> counts = counts_in(window, inputs);
  const std::vector<IndexRange> pulses = find_pulses(counts);
  const auto counts_of = [&](IndexRange pulse) { return std::span(counts).subspan(pulse.begin, pulse.size()); };
  const Recording& data = inputs.recording;
  // The recording may start in the decay of the pulse before.
  const auto lacks_rise = [&](IndexRange pulse) {
    return pulse.begin == 0 && counts[0] > 0.6 * counts_of(pulse)[find_peak(counts_of(pulse))];
  };
  const auto photons_of = [&](IndexRange pulse) {
    return std::reduce(counts_of(pulse).begin(), counts_of(pulse).end());
  };
  IndexRange own = std::ranges::max(pulses, {}, photons_of);
  const bool wraps =
      data.period_ns && pulses.size() == 2 && lacks_rise(pulses[0]) && find_peak(counts) >= pulses[1].begin;
  if (wraps) own = pulses[1];
  const auto is_repeat = [&](IndexRange pulse) {
    const auto rise_ns = [&](IndexRange either) {
      return (static_cast<double>(either.begin) + find_rise(counts_of(either))) * data.axis.bin_width_ns;
    };
    const bool is_cut_off = lacks_rise(pulse) || find_peak(counts_of(pulse)) + 1 == pulse.size();
    return is_cut_off ||
           std::abs(std::remainder((rise_ns(pulse) - rise_ns(own)) / data.period_ns.value_or(1), 1)) < 0.04;
  };
  const bool is_whole_period = data.axis.time_ns(window).span() > 0.75 * data.period_ns.value_or(INFINITY);
  const bool wraps_tail = wraps && is_whole_period && !inputs.request.instrument.window_ns;
  if ((!is_tail || wraps_tail) && data.period_ns && std::ranges::all_of(pulses, is_repeat)) return window;
  return {window.begin + own.begin, window.begin + own.end};
}

}  // namespace

IndexRange given_window(Interval window_ns, const Recording& data) {
  const IndexRange window = data.bins_at(window_ns);
  if (data.axis.gates && window.size() < 2)
    bad_call("{} of the gates open within --window {}, but a fit needs 2", window.size(), to_string(window_ns));
  if (!data.axis.gates && window.size() < kFewestBins) {
    bad_call("--window {} holds {} bins of those that were recorded, from {:g} to {:g} ns, but a fit needs {}",
             to_string(window_ns), window.size(), data.start_ns, data.start_ns + data.axis.span_ns(), kFewestBins);
  }
  return window;
}

void choose_window(const CalibrationInputs& inputs, bool is_tail, Instrument& instrument, Log& log) {
  const Recording& data = inputs.recording;
  const std::optional<Interval> given_ns = inputs.request.instrument.window_ns;
  IndexRange& window = instrument.window;
  instrument.excluded.clear();
  window = given_ns ? given_window(*given_ns, data) : IndexRange{0, data.axis.bins};
  if (given_ns && !inputs.decay.empty()) {
    if (const IndexRange pulse = brightest_pulse(window, inputs, is_tail); pulse != window)
      log.diagnose("several_pulses_in_window", data.file_ns(pulse).low, data.file_ns(pulse).high);
  } else if (!inputs.decay.empty()) {
    const IndexRange valid = inputs.shared_tac_range ? *inputs.shared_tac_range : find_tac_range(inputs.decay);
    window = valid.size() > 0 ? brightest_pulse(valid, inputs, is_tail) : valid;
    if (static_cast<double>(valid.size() - window.size()) >
        threshold::kBinsOfOtherPulses * static_cast<double>(valid.size()))
      log.diagnose("several_pulses", data.name, data.file_ns(window).low, data.file_ns(window).high);
    if (is_tail && window.size() > 0) {
      const std::vector<double> counts = counts_in(window, inputs);
      const size_t peak = find_peak(counts);
      // The foot of a pulse is about twice as long as its last half.
      const double rise_bins = 3 * std::max(static_cast<double>(peak) + 0.5 - find_rise(counts), 1.0);
      instrument.start_tail_at(window.begin + peak, static_cast<size_t>(rise_bins));
    }
    if (window.size() < kFewestBins)
      bad_data("{} has photons in {} usable bins, but a fit needs {}", data.name, window.size(), kFewestBins);
    log.diagnose("window", data.file_ns(window).low, data.file_ns(window).high, window.begin, window.end - 1,
                 !is_tail                        ? ""
                 : instrument.tail_start_bin > 0 ? " without the rise"
                                                 : " from the peak on");
  }
  exclude_times(inputs.request.instrument, data, instrument);
}

void exclude_times(const InstrumentSettings& settings, const Recording& data, Instrument& instrument) {
  if (settings.excluded_ns.empty()) return;
  instrument.excluded.resize(instrument.tail_start_bin > 0 ? 1 : 0);
  for (const Interval time_ns : settings.excluded_ns) {
    const IndexRange bins = data.bins_at(time_ns);
    if (bins.size() == 0) {
      bad_call("--exclude {} holds no bin of the {:g} ns that were recorded; it is in ns", to_string(time_ns),
               instrument.axis.span_ns());
    }
    instrument.excluded.push_back(bins);
  }
  if (const size_t left = instrument.response().rows(); left < (data.axis.gates ? kFewestBins : 2 * kFewestBins))
    bad_call("--exclude leaves {} bins of the window, but a fit needs {}", left, 2 * kFewestBins);
}

}  // namespace annflim
