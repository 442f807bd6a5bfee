// With the decay F and r(t) = r0 exp(-t / rotation_time), the parallel channel sees F (1 + 2 r) and the other
// F (1 - r) / G. F r is again a sum of exponentials, so one table of lifetimes serves both.
#include "deploy/engine/derived/anisotropy.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "deploy/core/dense_algebra.h"
#include "deploy/core/statistics.h"
#include "deploy/engine/plan.h"
#include "deploy/engine/result.h"
#include "deploy/fit/merged_bins.h"
#include "deploy/fit/optimisers.h"
#include "deploy/spatial/band_reader.h"

namespace annflim {
namespace {

/// One channel's photons for an amplitude of 1, in groups of bins, over the logarithm of the lifetime.
class EmissionTable {
 public:
  /// The groups are those of `like`, whatever the shift.
  EmissionTable(const Instrument& instrument, const Instrument& like)
      : window_(instrument.window), coverage_(instrument.response().coverage()) {
    const DecayModel model(instrument);
    if (!model.has_gates()) ends_ = MergedBins::of(DecayModel(like), {}).ends;
    if (ends_.empty()) {
      ends_.resize(model.bins());
      std::iota(ends_.begin(), ends_.end(), 1);
    }
    log_tau_ = {std::log(instrument.axis.finest_ns() / 10), std::log(8 * instrument.window_ns().span())};
    flat.resize(groups());
    add_groups(model.flat().data(), flat.data());
    values_.resize(kKnots * groups());
    std::vector<double> fractions(model.bins());
    for (size_t knot = 0; knot < kKnots; ++knot) {
      const double amplitude =
          model.species(std::exp(log_tau_.at(static_cast<double>(knot) / (kKnots - 1))), fractions);
      for (double& fraction : fractions) fraction /= amplitude;
      add_groups(fractions.data(), &values_[knot * groups()]);
    }
  }

  size_t groups() const { return ends_.size(); }
  template <class Sample>
  void add_histogram(const Sample* counts, double* sums) const {
    add_groups(counts + window_.begin, sums);
  }

  /// Adds `weight` times a lifetime's photons, and `slope_weight` times their derivative by its logarithm.
  void add(double tau_ns, double weight, double* photons, double slope_weight = 0, double* slopes = nullptr) const {
    const double per_log = (kKnots - 1) / log_tau_.span();
    const double place = std::clamp((std::log(tau_ns) - log_tau_.low) * per_log, 0.0, kKnots - 1.001);
    const double* below = &values_[static_cast<size_t>(place) * groups()];
    for (size_t group = 0; group < groups(); ++group) {
      const double step = below[groups() + group] - below[group];
      photons[group] += weight * (below[group] + (place - std::floor(place)) * step);
      if (slopes != nullptr) slopes[group] += slope_weight * step * per_log;
    }
  }

  std::vector<double> flat;

 private:
  static constexpr size_t kKnots = 256;

  template <class Sample>
  void add_groups(const Sample* of_window, double* sums) const {
    for (size_t group = 0, bin = 0; group < groups(); ++group) {
      for (; std::cmp_less(bin, ends_[group]); ++bin) sums[group] += coverage_[bin] * of_window[bin];
    }
  }

  IndexRange window_;
  std::vector<double> coverage_;
  std::vector<int> ends_;
  Interval log_tau_;
  std::vector<double> values_;
};

struct Anisotropy {
  std::array<ValueAndSigma, kOfAnisotropy.size()> values;
  double deviance = INFINITY;
};

/// Maximum likelihood of both channels, by Fisher scoring within bounds.
class PairFitter {
 public:
  PairFitter(const std::array<Instrument, 2>& instruments, const std::array<Instrument, 2>& like, double g_factor,
             bool has_background)
      : tables{EmissionTable(instruments[0], like[0]), EmissionTable(instruments[1], like[1])},
        g_factor_(g_factor),
        has_background_(has_background) {}

  size_t values() const { return tables[0].groups() + tables[1].groups(); }

  /// `counts` has the groups of both channels, and `pedestal` is what each of them was given.
  Anisotropy fit(std::span<const double> counts, const DecayParameters& decay, double pedestal, double start_ns) const {
    const double tau_ns = decay.tau_intensity_ns();
    const double photons = std::reduce(counts.begin(), counts.end());
    const double most_background = has_background_ ? photons : 0;
    const std::array<Interval, kSize> bounds{{{1e-3, 1e3},
                                              {-0.5, 1},
                                              {std::log(tau_ns / 50), std::log(tau_ns * 50)},
                                              {0, most_background},
                                              {0, most_background}}};
    Parameters at{1, 0.2, bounds[kLogTime].clamp(std::log(start_ns)), most_background * decay.background / 2,
                  most_background * decay.background / 2};
    std::vector<double> whole(values());
    for (size_t channel = 0; channel < 2; ++channel) {
      for (int k = 0; k < decay.components; ++k)
        tables[channel].add(decay.tau_ns[k], decay.fraction[k] * sensitivity(channel), &whole[first_of(channel)]);
    }
    const double amplitude = photons * (1 - decay.background) / std::reduce(whole.begin(), whole.end());
    for (double& value : whole) value *= amplitude;
    Anisotropy found;
    std::vector<double> information;
    for (int step = 0; step < kMostSteps; ++step) {
      std::vector<double> score = equations(counts, decay, whole, amplitude, pedestal, at, information, found.deviance);
      // The bounds count as information, as in every fit.
      for (size_t k = 0; k < kSize; ++k) {
        const bool is_held =
            bounds[k].fixed() || (at[k] <= bounds[k].low && score[k] < 0) || (at[k] >= bounds[k].high && score[k] > 0);
        information[k * (kSize + 1)] += bounds[k].fixed() || (is_held && (k > kLogTime || step + 1 < kMostSteps))
                                            ? 1e30
                                            : 4 / std::pow(bounds[k].span(), 2);
      }
      const std::vector<double> change = solve_positive(information, score);
      if (dot(change, score) < 1e-3 && information[kLogTime * (kSize + 1)] < 1e30 &&
          information[kR0 * (kSize + 1)] < 1e30)
        break;
      const double part = std::min(1.0, 0.7 / std::abs(change[kLogTime]));
      for (size_t k = 0; k < kSize && step + 1 < kMostSteps; ++k) at[k] = bounds[k].clamp(at[k] + part * change[k]);
    }
    const double time_ns = std::exp(at[kLogTime]);
    double kept = 0;
    double slope = 0;
    for (int k = 0; k < decay.components; ++k) {
      const double share = decay.fraction[k] * decay.tau_ns[k] / decay.tau_mean_ns();
      const double part = time_ns / (time_ns + decay.tau_ns[k]);
      kept += share * part;
      slope += share * part * (1 - part);
    }
    const auto with_sigma = [&](double value, double by_r0, double by_log_time) {
      const Parameters gradient{0, by_r0, by_log_time};
      const double sigma = std::sqrt(dot(gradient, solve_positive(information, gradient)));
      return ValueAndSigma{value, sigma, sigma};
    };
    found.values = {with_sigma(at[kR0] * kept, kept, at[kR0] * slope), with_sigma(at[kR0], 1, 0),
                    with_sigma(time_ns, 0, time_ns)};
    return found;
  }

  std::array<EmissionTable, 2> tables;

 private:
  static constexpr size_t kR0 = 1, kLogTime = 2, kSize = 5;
  static constexpr int kMostSteps = 15;
  /// The brightness, r0, the logarithm of the rotation time, and each channel's background.
  using Parameters = std::array<double, kSize>;

  double sensitivity(size_t channel) const { return channel == 0 ? 1 : 1 / g_factor_; }
  size_t first_of(size_t channel) const { return channel * tables[0].groups(); }

  /// Returns the score.
  std::vector<double> equations(std::span<const double> counts, const DecayParameters& decay,
                                std::span<const double> whole, double amplitude, double pedestal, const Parameters& at,
                                std::vector<double>& information, double& deviance) const {
    const size_t rows = values();
    std::vector<double> jacobian(kSize * rows);
    std::vector<double> weights(rows);
    std::vector<double> residuals(rows);
    const double time_ns = std::exp(at[kLogTime]);
    deviance = 0;
    for (size_t channel = 0; channel < 2; ++channel) {
      const size_t first = first_of(channel);
      for (int k = 0; k < decay.components; ++k) {
        const double part = time_ns / (time_ns + decay.tau_ns[k]);
        const double weight = at[0] * amplitude * decay.fraction[k] * sensitivity(channel) * (channel == 0 ? 2 : -1);
        tables[channel].add(decay.tau_ns[k] * part, weight, &jacobian[kR0 * rows + first],
                            weight * at[kR0] * (1 - part), &jacobian[kLogTime * rows + first]);
      }
      for (size_t row = first; row < first + tables[channel].groups(); ++row) {
        const double flat = jacobian[(3 + channel) * rows + row] = tables[channel].flat[row - first];
        jacobian[row] = whole[row] + at[kR0] * jacobian[kR0 * rows + row] / at[0];
        const double expected = std::max(at[0] * jacobian[row], 0.0) + (at[3 + channel] + pedestal) * flat + 1e-3;
        weights[row] = 1 / expected;
        residuals[row] = counts[row] - expected;
        deviance += 2 * (counts[row] > 0 ? counts[row] * std::log(counts[row] / expected) : 0) - 2 * residuals[row];
      }
    }
    information = weighted_products(jacobian, weights, jacobian);
    return weighted_products(jacobian, weights, residuals);
  }

  double g_factor_;
  bool has_background_;
};

/// As a pixel's maps describe it, with one lifetime where they have no more.
DecayParameters decay_in(const Maps& maps, size_t pixel) {
  const int components = maps.has(Quantity::kFraction2)                                ? 3
                         : maps.has(Quantity::kFraction1) && maps.has(Quantity::kTau2) ? 2
                                                                                       : 1;
  DecayParameters decay = components > 1 ? parameters_at(maps.view(), pixel, components)
                                         : DecayParameters::single(maps.value(Quantity::kTauMean)[pixel]);
  decay.background =
      maps.has(Quantity::kBackground) ? std::min<double>(maps.value(Quantity::kBackground)[pixel], 0.9) : 0;
  return decay;
}

void write_anisotropy(const Anisotropy& found, const Maps& maps, size_t pixel) {
  for (size_t index = 0; index < kOfAnisotropy.size(); ++index)
    maps.view().set(kOfAnisotropy[index], pixel, static_cast<float>(found.values[index].value),
                    static_cast<float>(found.values[index].sigma));
}

}  // namespace

void fit_anisotropy(const std::array<std::unique_ptr<Cube>, 2>& channels, const Plan& plan, const PolarisedPair& pair,
                    std::span<const Status> outside, Result& fit, ThreadPool& pool) {
  const Maps& maps = fit.maps;
  if (!fit.pooled.succeeded()) return;
  std::array<Instrument, 2> instruments{plan.instrument, plan.instrument.shifted_by(pair.lag_ns)};
  std::array<std::vector<double>, 2> pooled;
  const size_t pixels = channels[0]->info().pixels();
  std::vector<Status> is_left_out(outside.begin(), outside.end());
  is_left_out.resize(pixels);
  for (size_t pixel = 0; pixel < pixels && !plan.pixels.pool; ++pixel)
    is_left_out[pixel] = (maps.status()[pixel] & status::kNoEstimate) != 0 ? 1 : 0;
  for (size_t channel = 0; channel < 2; ++channel) {
    instruments[channel].irf = pair.irfs[channel];
    pooled[channel] = pooled_decay(*channels[channel], pool, is_left_out);
  }
  const std::array<Instrument, 2> like = instruments;
  const bool has_background = plan.pooled.bounds.background.high > 0;
  const double pedestal = pair.pedestal * static_cast<double>(plan.instrument.window.size());
  const auto fit_pooled_pair = [&] {
    const PairFitter fitter(instruments, like, pair.g_factor, has_background);
    std::vector<double> counts(fitter.values());
    fitter.tables[0].add_histogram(pooled[0].data(), counts.data());
    fitter.tables[1].add_histogram(pooled[1].data(), &counts[fitter.tables[0].groups()]);
    return fitter.fit(counts, fit.pooled.decay, pedestal * static_cast<double>(fit.pooled_pixels),
                      fit.pooled.decay.tau_intensity_ns());
  };
  // Each detector has its own shift. One that was given is the parallel channel's.
  const double reach_ns = std::max(plan.instrument.pulse_width_ns() / 2, plan.instrument.axis.finest_ns());
  for (size_t round = 0; round < 6 && !plan.instrument.axis.gates; ++round) {
    double& shift_ns = instruments[1 - round % 2].shift_ns;
    // An estimated IRF is that of the sum, and each detector has its own width.
    if (const Irf own = instruments[1 - round % 2].irf.value_or(Irf()); plan.instrument.irf_is_estimated && round > 0) {
      const auto stretched = [&](double factor) {
        instruments[1 - round % 2].irf =
            Irf{own.peak_ns() - factor * (own.peak_ns() - own.start_ns), factor * own.bin_width_ns, own.counts};
        return fit_pooled_pair().deviance;
      };
      stretched(minimise(stretched, {0.6, 1.6}, 4, 0.01).at);
    }
    if (round % 2 == 1 && plan.instrument.shift_sigma_ns == 0) continue;
    const auto deviance = [&](double trial_ns) {
      shift_ns = trial_ns;
      return fit_pooled_pair().deviance;
    };
    shift_ns = minimise(deviance, {shift_ns - reach_ns, shift_ns + reach_ns}, 3, reach_ns / 200).at;
  }
  const Anisotropy of_all = fit_pooled_pair();
  fit.anisotropy = of_all.values;
  if (plan.pixels.pool) return write_anisotropy(of_all, maps, 0);

  // Adaptive sums are of the total emission, so the pair gets the square that is worth as much.
  const double effective_px = plan.pixels.bins_adaptively ? quantile(maps.value(Quantity::kEffectiveRadius), 0.5) : 0;
  const size_t radius = effective_px > 0 ? static_cast<size_t>(std::lround(effective_px)) : plan.pixels.bin_radius;
  const PairFitter fitter(instruments, like, pair.g_factor, has_background);
  require_memory(8.0 * static_cast<double>(pixels * fitter.values()), "the polarised pair");
  std::vector<double> counts(pixels * fitter.values());
  for (size_t channel = 0; channel < 2; ++channel) {
    for_each_band(*channels[channel], radius, pool, [&](const Band& band) {
      band.binned.visit([&](const auto* own) {
        for (size_t pixel = 0; pixel < band.binned.pixels; ++pixel)
          fitter.tables[channel].add_histogram(
              own + pixel * band.binned.bins,
              &counts[(band.first_pixel + pixel) * fitter.values() + channel * fitter.tables[0].groups()]);
      });
    });
  }
  pool.parallel_for(maps.height(), [&](size_t y, size_t /*worker*/) {
    for (size_t pixel = y * maps.width(); pixel < (y + 1) * maps.width(); ++pixel) {
      const std::span own = std::span(counts).subspan(pixel * fitter.values(), fitter.values());
      if ((maps.status()[pixel] & status::kNoEstimate) == 0 && std::reduce(own.begin(), own.end()) > 0)
        write_anisotropy(
            fitter.fit(own, decay_in(maps, pixel), pedestal * std::pow(2 * radius + 1, 2), of_all.values[2].value),
            maps, pixel);
    }
  });
}

}  // namespace annflim
