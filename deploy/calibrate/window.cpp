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
    const IndexRange bins = inputs.recording.axis.bins_in(time_ns);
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
  const IndexRange own = std::ranges::max(
      pulses, {}, [&](IndexRange pulse) { return std::reduce(counts_of(pulse).begin(), counts_of(pulse).end()); });
  const Recording& data = inputs.recording;
  const auto is_repeat = [&](IndexRange pulse) {
    const auto rise_ns = [&](IndexRange either) {
      return (static_cast<double>(either.begin) + find_rise(counts_of(either))) * data.axis.bin_width_ns;
    };
    // The recording may start in the decay of the pulse before, or end in the rise of the next.
    const bool is_cut_off = find_peak(counts_of(pulse)) == 0 || find_peak(counts_of(pulse)) + 1 == pulse.size();
    return is_cut_off ||
           std::abs(std::remainder((rise_ns(pulse) - rise_ns(own)) / data.period_ns.value_or(1), 1)) < 0.04;
  };
  if (!is_tail && data.period_ns && std::ranges::all_of(pulses, is_repeat)) return window;
  return {window.begin + own.begin, window.begin + own.end};
}

}  // namespace

IndexRange given_window(Interval window_ns, TimeAxis axis) {
  const IndexRange window = axis.bins_in(window_ns);
  if (window.size() < kFewestBins) {
    bad_call("--window {} holds {} bins of the {:g} ns that were recorded, but a fit needs {}", to_string(window_ns),
             window.size(), axis.span_ns(), kFewestBins);
  }
  return window;
}

IndexRange choose_window(const CalibrationInputs& inputs, bool is_tail, Log& log) {
  const Recording& data = inputs.recording;
  if (const auto window_ns = inputs.request.instrument.window_ns) {
    const IndexRange window = given_window(*window_ns, data.axis);
    if (inputs.decay.empty()) return window;
    if (const IndexRange pulse = brightest_pulse(window, inputs, is_tail); pulse != window)
      log.diagnose("several_pulses_in_window", data.axis.time_ns(pulse).low, data.axis.time_ns(pulse).high);
    return window;
  }
  if (inputs.decay.empty()) return {0, data.axis.bins};
  const IndexRange live = inputs.shared_tac_range ? *inputs.shared_tac_range : find_tac_range(inputs.decay);
  IndexRange window = live.size() > 0 ? brightest_pulse(live, inputs, is_tail) : live;
  if (static_cast<double>(live.size() - window.size()) >
      threshold::kBinsOfOtherPulses * static_cast<double>(live.size())) {
    log.diagnose("several_pulses", data.name, data.axis.time_ns(window).low, data.axis.time_ns(window).high);
  }
  if (is_tail && window.size() > 0) window.begin += find_peak(counts_in(window, inputs));
  if (window.size() < kFewestBins)
    bad_data("{} has photons in {} usable bins, but a fit needs {}", data.name, window.size(), kFewestBins);
  const Interval window_ns = data.axis.time_ns(window);
  log.diagnose("window", window_ns.low, window_ns.high, window.begin, window.end - 1,
               is_tail ? " from the peak on" : "");
  return window;
}

void exclude_times(const InstrumentSettings& settings, Instrument& instrument) {
  if (settings.excluded_ns.empty()) return;
  instrument.excluded.clear();
  for (const Interval time_ns : settings.excluded_ns) {
    const IndexRange bins = instrument.axis.bins_in(time_ns);
    if (bins.size() == 0) {
      bad_call("--exclude {} holds no bin of the {:g} ns that were recorded; it is in ns", to_string(time_ns),
               instrument.axis.span_ns());
    }
    instrument.excluded.push_back(bins);
  }
  if (const size_t left = instrument.response().rows(); left < 2 * kFewestBins)
    bad_call("--exclude leaves {} bins of the window, but a fit needs {}", left, 2 * kFewestBins);
}

}  // namespace annflim
