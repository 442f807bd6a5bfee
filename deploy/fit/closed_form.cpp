#include "deploy/fit/closed_form.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <functional>
#include <numbers>
#include <numeric>

#include "deploy/core/error.h"
#include "deploy/decay/decay_model.h"
#include "deploy/fit/linear_weights.h"

namespace annflim {
namespace {

using Weights = std::vector<double>;

/// Makes each sum blind to a flat background: by what the bins before the pulse hold, or else by a fixed fraction.
void subtract_background(const Instrument& instrument, Interval background, std::vector<Weights>& sums) {
  const IndexRange before = background.fixed() ? IndexRange() : bins_before_pulse(instrument);
  if (!background.fixed() && before.size() == 0)
    bad_call("there are no bins before the pulse to measure the background in; fix it with --background SHARE");
  const Response response = instrument.response();
  Weights measuring = response.coverage();
  if (!background.fixed()) std::fill(measuring.begin() + static_cast<ptrdiff_t>(before.end), measuring.end(), 0);
  const double per_bin = (background.fixed() ? background.low : 1) / std::reduce(measuring.begin(), measuring.end());
  for (Weights& weights : sums) {
    weights = response.transposed(response.row_weights(weights));
    const double total = std::reduce(weights.begin(), weights.end());
    for (size_t bin = 0; bin < weights.size(); ++bin) weights[bin] -= total * per_bin * measuring[bin];
  }
}

/// The bin of the window, with its fraction, at which the pulse peaks.
double pulse_bin(const Instrument& instrument) {
  if (!instrument.irf) return 0;
  double after_start_ns = instrument.irf->peak_ns() + instrument.shift_ns - instrument.window_ns().low;
  if (const auto period_ns = instrument.period_ns)
    after_start_ns -= *period_ns * std::floor(after_start_ns / *period_ns + 0.25);
  return after_start_ns / instrument.axis.bin_width_ns;
}

double pulse_width_bins(const Instrument& instrument) {
  return instrument.irf ? instrument.irf->fwhm_ns() / instrument.axis.bin_width_ns : 0;
}

/// Minus the mean delay, as a ratio. Bins before the pulse belong to the one before it, and are left out.
std::vector<Weights> cmm_sums(const Instrument& instrument) {
  std::vector<Weights> sums(2, Weights(instrument.window.size()));
  for (size_t bin = bins_before_pulse(instrument).end; bin < sums[0].size(); ++bin) {
    sums[0][bin] = pulse_bin(instrument) - static_cast<double>(bin);
    sums[1][bin] = 1;
  }
  return sums;
}

/// The fall from the first bin after the pulse to the last, over Simpson's integral between them.
std::vector<Weights> iem_sums(const Instrument& instrument) {
  const Weights coverage = instrument.response().coverage();
  auto first = static_cast<size_t>(std::max(std::ceil(pulse_bin(instrument) + pulse_width_bins(instrument)), 0.0));
  size_t bins = coverage.size();
  while (first < bins && coverage[first] == 0) ++first;
  while (first + 3 <= bins && coverage[first + (bins - 1 - first) / 2 * 2] == 0) --bins;
  if (first + 3 > bins) bad_call("iem needs 3 bins after the pulse; widen --window");
  const size_t last = first + (bins - 1 - first) / 2 * 2;
  std::vector<Weights> sums(2, Weights(coverage.size()));
  sums[0][first] = 1;
  sums[0][last] = -1;
  for (size_t bin = first; bin <= last; ++bin)
    sums[1][bin] = bin == first || bin == last ? 1 : (bin - first) % 2 == 1 ? 4 : 2;
  return sums;
}

/// Covers the longest run of lifetimes within the bounds over which the ratio falls.
void tabulate_ratios(const Instrument& instrument, const Ranges& bounds, const std::vector<Weights>& sums,
                     ClosedFormTables<float>& tables) {
  const DecayModel model(instrument);
  Interval log_tau{std::log(tables.mean_low), std::log(tables.mean_high)};
  const auto fill = [&] {
    for (int index = 0; index < kRatioCount; ++index) {
      DecayParameters decay = DecayParameters::single(std::exp(log_tau.at(index / (kRatioCount - 1.0))));
      decay.background = bounds.background.low;
      const Weights shape = model.shape(decay);
      const auto sum = [&](const Weights& weights) {
        return std::inner_product(shape.begin(), shape.end(), weights.begin(), 0.0);
      };
      tables.ratios[index] = sum(sums[1]) > 1e-6 ? static_cast<float>(sum(sums[0]) / sum(sums[1])) : kNoValue;
    }
  };
  fill();
  IndexRange best;
  for (size_t begin = 0, end = 1; end <= kRatioCount; ++end) {
    if (end < kRatioCount && tables.ratios[end] < tables.ratios[end - 1] - 1e-4F * std::abs(tables.ratios[end]))
      continue;
    if (end - begin > best.size()) best = {begin, end};
    begin = end;
  }
  if (best.size() < 8)
    bad_call("this window cannot tell the lifetimes from {:g} to {:g} ns apart (--tau1, --window)", tables.mean_low,
             tables.mean_high);
  log_tau = {log_tau.at(static_cast<double>(best.begin) / (kRatioCount - 1)),
             log_tau.at(static_cast<double>(best.end - 1) / (kRatioCount - 1))};
  fill();
  tables.first_log_tau = static_cast<float>(log_tau.low);
  tables.log_tau_step = static_cast<float>(log_tau.span() / (kRatioCount - 1));
}

/// The photons, and the parts of a Fourier coefficient over the IRF's.
std::vector<Weights> fourier_sums(const Instrument& instrument, const ClosedFormOptions& options) {
  const double omega = phasor_omega_per_ns(instrument, options.harmonic);
  const double width_ns = instrument.axis.bin_width_ns;
  if (omega * width_ns > std::numbers::pi / 2)
    bad_call("--harmonic {} is too fast for bins of {:g} ns", options.harmonic, width_ns);
  std::complex<double> response = std::polar(1.0, omega * instrument.window_ns().low);
  if (const auto& irf = instrument.irf) {
    response = 0;
    for (size_t bin = 0; bin < irf->counts.size(); ++bin) {
      response += std::polar(irf->counts[bin], omega * (irf->start_ns + instrument.shift_ns +
                                                        (static_cast<double>(bin) + 0.5) * irf->bin_width_ns));
    }
    response /= std::reduce(irf->counts.begin(), irf->counts.end());
  }
  std::vector<Weights> plain(3, Weights(instrument.window.size(), 1));
  for (size_t bin = 0; bin < instrument.window.size(); ++bin) {
    const auto wave =
        std::polar(1.0, omega * (instrument.window_ns().low + (static_cast<double>(bin) + 0.5) * width_ns)) / response;
    plain[1][bin] = wave.real();
    plain[2][bin] = wave.imag();
  }
  return plain;
}

/// A Fourier coefficient, corrected for what the window misses of the period. That of even phase steps needs no
/// correction, and that of gates is the correction alone.
std::vector<Weights> phasor_sums(const Instrument& instrument, const ClosedFormOptions& options) {
  const double omega = phasor_omega_per_ns(instrument, options.harmonic);
  const SharedGates& gates = instrument.axis.gates;
  std::vector<Weights> plain =
      gates ? std::vector(3, Weights(instrument.window.size())) : fourier_sums(instrument, options);
  if (instrument.axis.has_phases()) {
    if (options.harmonic != 1)
      bad_call("--harmonic is {}, but {} are read at the first", options.harmonic, gates->in_words());
    const double of_decay = 1 - options.bounds.background.low;
    for (size_t step = 0; step < gates->all.size(); ++step) {
      const auto wave = std::polar(2 / gates->modulation, omega * (gates->all[step].start_ns - instrument.shift_ns));
      std::tie(plain[0][step], plain[1][step], plain[2][step]) = std::tuple(of_decay, wave.real(), wave.imag());
    }
    return plain;
  }
  const LinearWeights design(instrument, options.unbiased_for_ns, options.bounds.background);
  const auto g = [&](double tau_ns) { return 1 / (1 + omega * omega * tau_ns * tau_ns); };
  return {design.giving([](double tau_ns) { return tau_ns; }, plain[0]),
          design.giving([&](double tau_ns) { return tau_ns * g(tau_ns); }, plain[1]),
          design.giving([&](double tau_ns) { return tau_ns * g(tau_ns) * omega * tau_ns; }, plain[2])};
}

std::vector<Weights> bcmm_sums(const Instrument& instrument, const ClosedFormOptions& options) {
  const LinearWeights design(instrument, options.unbiased_for_ns, options.bounds.background);
  std::vector<Weights> sums;
  for (const int power : {0, 1, 2, 3})
    sums.push_back(
        design.giving([&](double tau_ns) { return std::pow(tau_ns, power); }, Weights(instrument.window.size())));
  return sums;
}

/// Fills the tables, and returns the weights of the sums and of their covariances.
std::vector<float> prepare(const Instrument& instrument, ClosedFormOptions options, ClosedFormTables<float>& tables) {
  Ranges& bounds = options.bounds;
  bounds.validate();
  if (bounds.scatter.high > 0) bad_call("a closed form cannot take --scatter into account; use --method mle");
  const Interval mean = bounds.of(Quantity::kTauMean);
  if (mean.fixed()) bad_call("--tau1 is fixed, which leaves a closed form nothing to estimate");
  const Interval tau2 = bounds.components > 1 ? bounds.tau_ns[1] : mean;
  tables = {static_cast<float>(mean.low),
            static_cast<float>(mean.high),
            static_cast<float>(bounds.tau_ns[0].low),
            static_cast<float>(std::min(bounds.tau_ns[0].high, 0.9 * tau2.high)),
            static_cast<float>(tau2.low),
            static_cast<float>(tau2.high),
            static_cast<float>(phasor_omega_per_ns(instrument, options.harmonic))};

  std::vector<Weights> sums;
  if (options.kind == ClosedFormKind::kPhasor) {
    sums = phasor_sums(instrument, options);
  } else if (options.kind == ClosedFormKind::kBcmm) {
    sums = bcmm_sums(instrument, options);
  } else {
    sums = options.kind == ClosedFormKind::kCmm ? cmm_sums(instrument) : iem_sums(instrument);
    subtract_background(instrument, bounds.background, sums);
    tabulate_ratios(instrument, bounds, sums, tables);
  }
  std::vector<float> weights;
  for (const Weights& own : sums) weights.insert(weights.end(), own.begin(), own.end());
  for (size_t row = 0; row < sums.size(); ++row) {
    for (size_t k = 0; k <= row; ++k)
      std::ranges::transform(sums[row], sums[k], std::back_inserter(weights), std::multiplies());
  }
  return weights;
}

}  // namespace

double phasor_omega_per_ns(const Instrument& instrument, int harmonic) {
  return 2 * std::numbers::pi * harmonic / instrument.period_ns.value_or(instrument.window_ns().span());
}

IndexRange bins_before_pulse(const Instrument& instrument) {
  const double end = std::min(pulse_bin(instrument) - 2 * pulse_width_bins(instrument) - 1,
                              static_cast<double>(instrument.window.size()) - 3);
  const auto bins = static_cast<size_t>(std::max(end, 0.0));
  const Weights coverage = instrument.response().coverage();
  return {0, std::reduce(coverage.data(), coverage.data() + bins) >= 8 ? bins : 0};
}

ClosedForm::ClosedForm(const Instrument& instrument, const ClosedFormOptions& options)
    : kind_(options.kind),
      gives_correlation_(options.gives_correlation),
      weights_(prepare(instrument, options, tables_)),
      projection_(weights_, instrument.window) {}

std::vector<Output> ClosedForm::outputs() const {
  using enum Quantity;
  std::vector<Output> outputs{{kTauMean, true}, {kTau1, true}};
  if (kind_ == ClosedFormKind::kBcmm || (kind_ == ClosedFormKind::kPhasor && tables_.tau2_low == tables_.tau2_high)) {
    outputs.insert(outputs.end(), {{kTau2, true}, {kFraction1, true}});
  }
  if (kind_ == ClosedFormKind::kPhasor)
    outputs.insert(outputs.end(), {{kG, true}, {kS, true}, {kTauPhase, true}, {kTauModulation, true}});
  if (gives_correlation_) outputs.push_back({kGsCorrelation});
  return outputs;
}

size_t ClosedForm::scratch_bytes() const {
  return projection_.scratch_bytes() + Scratch::bytes_for<float>(Projection::kColumns * Projection::kMostBlockPixels);
}

void ClosedForm::fit(CountsView tile, const MapsView& maps, Scratch scratch) const {
  fit_through(projection_, tile, maps, scratch);
}

void ClosedForm::fit_through(const Projection& projection, CountsView tile, const MapsView& maps,
                             Scratch scratch) const {
  run_closed_form(kind_, tables_, projection, tile, maps, scratch);
}

}  // namespace annflim
