#include "deploy/calibrate/irf_shape.h"

#include <cmath>
#include <numbers>
#include <numeric>

#include "deploy/calibrate/lifetime_spectrum.h"
#include "deploy/core/dense_algebra.h"
#include "deploy/decay/decay_model.h"
#include "deploy/fit/component_selection.h"
#include "deploy/fit/deviance.h"
#include "deploy/fit/optimisers.h"

namespace annflim {
namespace {

/// The shift and the echo's delay are in widths, and the others are logarithms. The lifetimes come last.
enum ShapeParameter : uint8_t {
  kShift,
  kGaussian,
  kFastTail,
  kShoulderFraction,
  kSlowFraction,
  kSlowTail,
  kEchoFraction,
  kEchoDelay,
  kEchoTail,
  kFirstLifetime
};

/// A detector's fast tail is heavier than an exponential, as if some of the light were delayed so many times as long.
constexpr double kShoulderOverTail = 3;
/// Of the light, in a shoulder or in a slow tail.
constexpr double kMostInTail = 0.2;
/// A lifetime as short as the fast tail would merely cancel it.
constexpr double kLifetimeOverTail = 2.5;

struct NormalPrior {
  double mean, sigma;  ///< A sigma of 0 fixes it.
};

/// Delays a fraction of the light exponentially.
void add_tail(std::vector<double>& counts, double delay_bins, double fraction) {
  const double kept = std::exp(-1 / delay_bins);
  const double leaves = fraction * delay_bins * (1 - kept);
  double waiting = 0;
  for (double& count : counts) {
    const double left = leaves * count;
    count += waiting * (1 - kept) - left;
    waiting = waiting * kept + left;
  }
}

void add_echo(std::vector<double>& counts, double fraction, double delay_bins, double tail_bins) {
  std::vector<double> echo = counts;
  echo.resize(echo.size() + static_cast<size_t>(5 * tail_bins));
  add_tail(echo, tail_bins, 1);
  const auto whole = static_cast<size_t>(delay_bins);
  const double part = delay_bins - std::floor(delay_bins);
  counts.resize(echo.size() + whole + 1);
  for (size_t bin = 0; bin < echo.size(); ++bin) {
    counts[bin + whole] += fraction * (1 - part) * echo[bin];
    counts[bin + whole + 1] += fraction * part * echo[bin];
  }
}

class ShapeFitter {
 public:
  ShapeFitter(Instrument instrument, std::span<const double> counts, const Irf& core, const ShapePrior& prior,
              ThreadPool* threads)
      : threads_(threads),
        instrument_(std::move(instrument)),
        decay_(instrument_.coarsen_to_pulse()(counts)),
        core_(core),
        has_slow_rise_(prior.has_slow_rise),
        width_ns_(scatter_lifetime_ns(instrument_)) {
    const auto of_log = [](ShapePrior::LogNormal own) {
      return NormalPrior{std::log(own.median), std::log(own.factor)};
    };
    priors_ = {{-0.2, 2},
               of_log(prior.gaussian_width),
               of_log(prior.fast_tail),
               of_log(prior.shoulder_fraction),
               of_log(prior.slow_fraction),
               of_log({3, has_slow_rise_                   ? 2.5
                          : prior.slow_fraction.factor > 1 ? 1.5
                                                           : 1}),
               {-INFINITY, 0},
               {0, 0},
               {0, 0}};
    take_variances(fit_spectrum(instrument_, decay_).expected);
  }

  Irf run(bool may_have_echo) {
    std::vector<double> start(priors_.size());
    std::ranges::transform(priors_, start.begin(), &NormalPrior::mean);
    const DecayParameters pooled = fit_pooled(instrument_, decay_, widest_bounds(instrument_, 2)).decay;
    const double log_mean =
        std::log(std::clamp(std::fmax(pooled.tau_intensity_ns(), 0), width_ns_, instrument_.window_ns().span()));
    start.insert(start.end(), {log_mean - 1.5, log_mean - 0.3, log_mean + 0.5});

    Solution best = solve(start);
    if (may_have_echo && finds_echo(best.parameters)) best = solve(best.parameters);
    const Evaluation found = evaluate(best.parameters);
    dispersion_ = dispersion_at_any_scale(found.residuals);
    take_variances(found.fit.expected);
    best = solve(best.parameters);
    while (best.parameters.size() > kFirstLifetime + 1) {
      Solution fewer = solve(with_fewer_lifetimes(best.parameters));
      if (2 * (fewer.cost - best.cost) * dispersion_ > critical_value_with_misfit(kCriticalValue, dispersion_)) break;
      best = std::move(fewer);
    }
    return shape_at(best.parameters);
  }

 private:
  struct Solution {
    std::vector<double> parameters;
    double cost;
  };

  std::span<const double> counts() const { return in_window(decay_, instrument_); }

  void take_variances(std::span<const double> expected) {
    variances_.resize(expected.size());
    std::ranges::transform(expected, counts(), variances_.begin(),
                           [](double fitted, double count) { return std::max({fitted, count / 4, 0.1}); });
  }

  Irf shape_at(std::span<const double> parameters) const {
    const double step_ns = core_.bin_width_ns;
    const auto in_steps = [&](ShapeParameter which) { return width_ns_ * std::exp(parameters[which]) / step_ns; };
    const double sigma = in_steps(kGaussian) / 2.355;
    const double slow_fraction = std::min(std::exp(parameters[kSlowFraction]), has_slow_rise_ ? 1 : kMostInTail);
    const auto reach = static_cast<size_t>(5 * sigma) + 1;
    // Until a ten-thousandth of the light is left.
    const double tail = std::max(20 * in_steps(kFastTail), std::log(1e4 * slow_fraction) * in_steps(kSlowTail));
    Irf irf{core_.start_ns + parameters[kShift] * width_ns_ - static_cast<double>(reach) * step_ns, step_ns,
            std::vector<double>(core_.counts.size() + 2 * reach + static_cast<size_t>(tail))};
    const auto below = [&](size_t edge) {
      return std::erf((static_cast<double>(edge) - static_cast<double>(reach) - 0.5) / (sigma * std::numbers::sqrt2)) /
             2;
    };
    for (size_t tap = 0; tap <= 2 * reach; ++tap) {
      const double weight = below(tap + 1) - below(tap);
      for (size_t bin = 0; bin < core_.counts.size(); ++bin) irf.counts[bin + tap] += weight * core_.counts[bin];
    }
    add_tail(irf.counts, in_steps(kFastTail), 1);
    add_tail(irf.counts, kShoulderOverTail * in_steps(kFastTail),
             std::min(std::exp(parameters[kShoulderFraction]), kMostInTail));
    add_tail(irf.counts, in_steps(kSlowTail), slow_fraction);
    if (std::isfinite(parameters[kEchoFraction]))
      add_echo(irf.counts, std::exp(parameters[kEchoFraction]), parameters[kEchoDelay] * width_ns_ / step_ns,
               in_steps(kEchoTail));
    return irf;
  }

  Instrument instrument_at(std::span<const double> parameters) const {
    Instrument own = instrument_;
    own.irf = shape_at(parameters);
    own.shift_ns = 0;
    return own;
  }

  struct Evaluation {
    ShapeFit fit;
    std::vector<double> residuals;  ///< In sigmas, with a lack of fit counted as noise.
  };

  Evaluation evaluate(std::span<const double> parameters) const {
    return evaluate(parameters, DecayModel(instrument_at(parameters)));
  }

  /// With the model of their IRF.
  Evaluation evaluate(std::span<const double> parameters, const DecayModel& model) const {
    const size_t bins = counts().size();
    const std::span<const double> log_lifetimes = parameters.subspan(kFirstLifetime);
    std::vector<double> shapes((log_lifetimes.size() + 1) * bins, 1 / static_cast<double>(bins));
    for (size_t k = 0; k < log_lifetimes.size(); ++k)
      model.species(std::exp(log_lifetimes[k]), std::span(shapes).subspan(k * bins, bins));
    ShapeFit fit = fit_shapes(instrument_, shapes, counts(), variances_);
    std::vector<double> residuals(bins);
    for (size_t bin = 0; bin < bins; ++bin)
      residuals[bin] = (counts()[bin] - fit.expected[bin]) / std::sqrt(variances_[bin] * dispersion_);
    residuals = instrument_.response()(residuals);
    constexpr double kLeeway = 0.05;
    const double least = has_slow_rise_ ? parameters[kSlowTail] + std::log(1.3 * width_ns_)
                                        : parameters[kFastTail] + std::log(kLifetimeOverTail * width_ns_);
    for (const double log_ns : log_lifetimes) residuals.push_back(std::max(least - log_ns, 0.0) / kLeeway);
    return {std::move(fit), std::move(residuals)};
  }

  Solution solve(std::vector<double> parameters) const {
    constexpr int kMostSteps = 15;
    constexpr double kStep = 0.005;
    std::vector<size_t> free;
    LevenbergMarquardt search;
    for (size_t k = parameters.size(); k-- > 0;) {
      if (k < kFirstLifetime && priors_[k].sigma == 0) continue;
      free.push_back(k);
      search.bounds.push_back(
          k < kFirstLifetime ? Interval{priors_[k].mean - 3 * priors_[k].sigma, priors_[k].mean + 3 * priors_[k].sigma}
                             : Interval{std::log(width_ns_ / 2), std::log(4 * instrument_.window_ns().span())});
      search.trial.push_back(search.bounds.back().clamp(parameters[k]));
    }
    const auto take = [&](std::span<const double> values) {
      for (size_t index = 0; index < free.size(); ++index) parameters[free[index]] = values[index];
    };
    for (int step = 0; step < kMostSteps; ++step) {
      take(search.trial);
      const DecayModel model(instrument_at(parameters));
      const std::vector<double> residuals = evaluate(parameters, model).residuals;
      std::vector<double> jacobian(free.size() * residuals.size());
      parallel_for(threads_, free.size(), [&](size_t index, size_t /*worker*/) {
        std::vector<double> moved = parameters;
        moved[free[index]] += kStep;
        const Evaluation there = free[index] < kFirstLifetime ? evaluate(moved) : evaluate(moved, model);
        for (size_t row = 0; row < residuals.size(); ++row)
          jacobian[index * residuals.size() + row] = (residuals[row] - there.residuals[row]) / kStep;
      });
      const std::vector<double> ones(residuals.size(), 1);
      Quadratic found{dot(residuals, residuals) / 2, weighted_products(jacobian, ones, residuals),
                      weighted_products(jacobian, ones, jacobian)};
      for (size_t index = 0; index < free.size(); ++index) {
        // A lifetime has no prior, and only takes no long steps.
        const NormalPrior prior =
            free[index] < kFirstLifetime ? priors_[free[index]] : NormalPrior{search.trial[index], 0.5};
        const double deviation = (search.trial[index] - prior.mean) / prior.sigma;
        found.cost += deviation * deviation / 2;
        found.negative_gradient[index] -= deviation / prior.sigma;
        found.curvature[index * (free.size() + 1)] += 1 / (prior.sigma * prior.sigma);
      }
      if (search.advance(std::move(found)) < 0.2) break;
    }
    take(search.best);
    return {parameters, search.at_best.cost};
  }

  /// The two neighbours that differ least become one.
  std::vector<double> with_fewer_lifetimes(std::vector<double> parameters) const {
    std::sort(parameters.begin() + kFirstLifetime, parameters.end());
    const std::vector<double> photons = evaluate(parameters).fit.amounts;
    const std::span<double> logs = std::span(parameters).subspan(kFirstLifetime);
    const auto weight_of_later = [&](size_t k) {
      return (photons[k + 1] + 1e-9) / (photons[k] + photons[k + 1] + 2e-9);
    };
    const auto loss = [&](size_t k) { return photons[k] * weight_of_later(k) * std::pow(logs[k + 1] - logs[k], 2); };
    const size_t first = logs.size() > 2 && loss(1) < loss(0) ? 1 : 0;
    logs[first + 1] = std::lerp(logs[first], logs[first + 1], weight_of_later(first));
    parameters.erase(parameters.begin() + static_cast<ptrdiff_t>(kFirstLifetime + first));
    return parameters;
  }

  /// Tries a delayed copy of the decay beside a free mixture of lifetimes, which can make no second rise.
  bool finds_echo(std::vector<double>& parameters) {
    // Afterpulses and reflections are weak. A larger step is more likely a flaw in the widths of the bins.
    constexpr Interval kFractionOfLight{0.002, 0.04};
    constexpr Interval kDelaysInWidths{3, 40};
    const std::vector<double> expected = evaluate(parameters).fit.expected;
    const double floor = std::ranges::min(expected);
    const size_t bins = expected.size();
    std::vector<double> tau_ns;
    std::vector<double> shapes = spectrum_shapes(instrument_at(parameters), {.shortest_ns = width_ns_}, tau_ns);
    const double without = fit_shapes(instrument_, shapes, counts(), variances_).chi_square;
    if (rms_excess_residual(without, bins, std::reduce(expected.begin(), expected.end())) == 0) return false;

    const double width_bins = width_ns_ / instrument_.axis.bin_width_ns;
    shapes.resize(shapes.size() + bins);
    ShapeFit best{.chi_square = without};
    double best_widths = 0;
    double next_widths = kDelaysInWidths.low;
    while (next_widths < kDelaysInWidths.high && next_widths * width_bins < static_cast<double>(bins)) {
      const double widths = next_widths;
      next_widths += std::max(0.75, widths / 15);
      const auto delay = static_cast<size_t>(std::round(widths * width_bins));
      for (size_t bin = 0; bin < bins; ++bin)
        shapes[shapes.size() - bins + bin] = bin < delay ? 0 : expected[bin - delay] - floor;
      ShapeFit with = fit_shapes(instrument_, shapes, counts(), variances_);
      if (with.chi_square >= best.chi_square) continue;
      best = std::move(with);
      best_widths = widths;
    }
    const double excess = without - static_cast<double>(bins);
    if (best_widths == 0 || !kFractionOfLight.contains(best.amounts.back()) ||
        without - best.chi_square < std::max(3 * kCriticalValue, excess / 2))
      return false;
    priors_[kEchoFraction] = {std::log(best.amounts.back()), 0.7};
    priors_[kEchoDelay] = {best_widths, std::min(best_widths / 4, 1.5)};
    priors_[kEchoTail] = {std::log(0.5), 0.7};
    for (const ShapeParameter k : {kEchoFraction, kEchoDelay, kEchoTail}) parameters[k] = priors_[k].mean;
    return true;
  }

  ThreadPool* threads_;
  Instrument instrument_;
  std::vector<double> decay_;
  const Irf& core_;
  bool has_slow_rise_;
  double width_ns_;
  std::vector<NormalPrior> priors_;
  std::vector<double> variances_;
  double dispersion_ = 1;
};

}  // namespace

Irf fit_irf_shape(const Instrument& instrument, std::span<const double> counts, const Irf& core,
                  const ShapePrior& prior, ThreadPool* threads) {
  return ShapeFitter(instrument, counts, core, prior, threads).run(prior.may_have_echo);
}

}  // namespace annflim
