#include "train/validation/study.h"

#include <cmath>
#include <memory>

#include "deploy/calibrate/drift.h"
#include "deploy/calibrate/tac_range.h"
#include "deploy/core/machine_limits.h"
#include "deploy/core/statistics.h"
#include "deploy/core/status.h"
#include "deploy/engine/methods/refined_network.h"
#include "deploy/fit/laguerre.h"
#include "deploy/fit/pixel_fitter.h"
#include "deploy/network/specialise.h"
#include "deploy/spatial/band_reader.h"
#include "train/validation/limits.h"

namespace annflim {
namespace {

struct Contender {
  std::string name;
  IndexRange window;
  std::unique_ptr<Estimator> estimator;
};

/// The fitters get the model's ranges as bounds, so they know what the network knows.
std::vector<Contender> make_contenders(const Model& model, const Specimen& typical) {
  const Instrument& instrument = model.instrument;
  const IndexRange window = instrument.window;
  const std::vector<double> shape = DecayModel(instrument).shape(typical.decay);
  std::vector<Contender> all;
  all.push_back({"network", window, std::make_unique<NetworkEstimator>(model)});
  all.push_back({"solved", window, std::make_unique<NetworkEstimator>(specialise(instrument, {model.ranges}))});
  all.push_back({"refined", window, std::make_unique<RefinedNetwork>(model, instrument, FitOptions{model.ranges})});
  all.push_back({"mle", window, std::make_unique<DecayFitter>(instrument, FitOptions{model.ranges})});
  Ranges plain = model.ranges;
  plain.scatter = {};
  if (instrument.irf) {
    all.push_back({"lsir", window,
                   std::make_unique<DecayFitter>(
                       instrument, FitOptions{.bounds = model.ranges, .cost = Cost::kSquares, .variances = shape})});
    if (window.size() >= 2 * LaguerreFitter::kUnknowns)
      all.push_back({"laguerre", window, std::make_unique<LaguerreFitter>(instrument, plain, shape)});
  }
  std::vector<double> decay(instrument.axis.bins);
  std::ranges::transform(shape, decay.begin() + static_cast<ptrdiff_t>(window.begin),
                         [](double fraction) { return 1e6 * fraction; });
  Instrument tail = instrument.irf ? tail_of(instrument, decay) : instrument;
  // As in a fit, its fractions refer to the pulse.
  if (instrument.irf)
    tail.tail_lead_ns = std::max(tail.tail_start_ns() - find_rise_ns(tail, decay).value_or(INFINITY), 0.0);
  all.push_back({"lsm", tail.window,
                 std::make_unique<DecayFitter>(
                     tail, FitOptions{.bounds = plain,
                                      .cost = Cost::kSquares,
                                      .variances = {in_window(decay, tail).begin(), in_window(decay, tail).end()}})});
  return all;
}

Outcome outcome_of(const Maps& maps, const Maps& truth) {
  Outcome outcome;
  for (const Status bits : maps.status()) {
    outcome.failed +=
        (bits & (status::kNoEstimate | status::kNotConverged)) != 0 ? 1.0 / static_cast<double>(maps.pixels()) : 0;
    outcome.flagged += bits != 0 ? 1.0 / static_cast<double>(maps.pixels()) : 0;
  }
  for (const auto& [quantity, has_sigma] : maps.outputs()) {
    if (!truth.has(quantity)) continue;
    std::vector<float> values(maps.value(quantity).begin(), maps.value(quantity).end());
    Moments errors;
    std::array<Moments, 2> within;
    for (size_t pixel = 0; pixel < values.size(); ++pixel) {
      if ((maps.status()[pixel] & status::kNotConverged) != 0) values[pixel] = kNoValue;
      const double error = values[pixel] - truth.value(quantity)[pixel];
      errors.add(error);
      if (!has_sigma || std::isnan(error)) continue;
      for (const int sigmas : {1, 2})
        within[sigmas - 1].add(std::abs(error) <= sigmas * maps.sigma(quantity)[pixel] ? 1 : 0);
    }
    outcome.scores[quantity] = {Moments(values).mean(),
                                errors.mean(),
                                errors.deviation(),
                                errors.rms(),
                                regression_slope(truth.value(quantity), values),
                                within[0].mean(),
                                within[1].mean()};
  }
  return outcome;
}

/// `count` values from one end to the other, in equal ratios.
std::vector<double> geometric(Interval range, int count) {
  std::vector<double> values(range.fixed() ? 1 : count);
  for (size_t index = 0; index < values.size(); ++index)
    values[index] = range.low * std::pow(range.high / range.low, static_cast<double>(index) / (count - 1));
  return values;
}

class StudyRun {
 public:
  StudyRun(const Model& model, uint64_t seed, ThreadPool& pool)
      : model_(model), decay_model_(model.instrument), pool_(pool), next_seed_(~(seed << 12U)) {
    std::array<double, Ranges::kDimensions> unit{};
    unit.fill(0.5);
    // Off the middle, where an estimator that ignores the data would look perfect.
    const int components = model.ranges.components;
    std::fill_n(unit.begin(), components - 1, 0.65);
    std::fill_n(unit.begin() + components - 1, components, 0.4);
    centre_ = {model.ranges.at(unit),
               std::round(std::pow(model.photons.low, 0.35) * std::pow(model.photons.high, 0.65))};
    contenders_ = make_contenders(model, centre_);
  }

  Study run(const Progress& progress) {
    Study study{.quantities = {Quantity::kTauMean}, .centre = centre_};
    for (const Contender& contender : contenders_) study.methods.push_back(contender.name);
    std::vector<Quantity> free = model_.ranges.parameters();
    std::erase_if(free, [&](Quantity quantity) { return model_.ranges.of(quantity).fixed(); });
    std::ranges::copy_if(free, std::back_inserter(study.quantities), [&](Quantity quantity) {
      return model_.ranges.components > 1 && quantity < Quantity::kTauIntensity;
    });

    for (const double photons : geometric(model_.photons, 5)) {
      study.levels.trials.push_back(over_ranges(std::round(photons)));
      progress(0.12 * static_cast<double>(study.levels.trials.size()));
    }
    study.sweeps.push_back(sweep(Quantity::kPhotons, geometric(model_.photons, 7)));
    for (const Quantity parameter : free) {
      std::vector<double> values;
      for (const double fraction : {0.1, 0.25, 0.4, 0.5, 0.6, 0.75, 0.9})
        values.push_back(model_.ranges.of(parameter).at(fraction));
      study.sweeps.push_back(sweep(parameter, values));
    }
    progress(0.8);
    study.outside.push_back(
        sweep(Quantity::kPhotons, geometric({std::max(model_.photons.low / 5, 5.0), 10 * model_.photons.high}, 9)));
    for (int k = 0; k < model_.ranges.components; ++k) {
      study.outside.push_back(
          sweep(kLifetimes[k], geometric({model_.ranges.tau_ns[k].low / 2, 2 * model_.ranges.tau_ns[k].high}, 9)));
    }
    progress(0.9);
    for (int halves = -4; halves <= 4 && model_.instrument.irf; ++halves) study.drift.push_back(drifted(halves / 2.0));
    study.pixels_per_second = speeds();
    progress(1);
    return study;
  }

 private:
  Histograms draw(const Instrument& instrument, const Specimen& specimen, size_t count) {
    return Simulator(instrument, model_.ranges, --next_seed_).draw({0, 1}, count, [&](size_t) { return specimen; });
  }

  Outcome put(const Estimator& estimator, IndexRange window, const Histograms& histograms) const {
    return outcome_of(fit_all(estimator, window, histograms.view(), pool_), histograms.truth);
  }

  std::vector<Outcome> put_to_all(const Histograms& histograms) const {
    std::vector<Outcome> outcomes(contenders_.size());
    std::ranges::transform(contenders_, outcomes.begin(),
                           [&](const Contender& one) { return put(*one.estimator, one.window, histograms); });
    return outcomes;
  }

  Trial over_ranges(double photons) {
    const HammersleySet specimens(model_.ranges, {photons, photons}, Study::kHistogramsPerLevel, --next_seed_);
    const Histograms histograms =
        Simulator(model_.instrument, model_.ranges, next_seed_).draw({0, Study::kHistogramsPerLevel}, 1, specimens);
    return {photons, {}, put_to_all(histograms), bayes_floor(model_.instrument, model_.ranges, histograms, pool_)};
  }

  Sweep sweep(Quantity varied, const std::vector<double>& values) {
    Sweep result{varied};
    for (const double value : values) {
      Specimen specimen = centre_;
      specimen.decay.set(varied, value);
      specimen.decay.sort_by_lifetime();
      if (varied == Quantity::kPhotons) specimen.photons = value;
      result.trials.push_back({value, specimen, put_to_all(draw(model_.instrument, specimen, Study::kRepeats)),
                               cramer_rao_bound(decay_model_, model_.ranges, specimen)});
    }
    return result;
  }

  Trial drifted(double bins) {
    const Instrument& instrument = model_.instrument;
    const Histograms histograms =
        draw(instrument.shifted_by(bins * instrument.axis.bin_width_ns), centre_, 5 * Study::kRepeats);
    std::vector<double> decay(instrument.axis.bins);
    add_pixels(histograms.view(), nullptr, 0, pool_, decay);
    Log quiet;
    const NetworkEstimator corrected(
        model_, NetworkOptions::adapting(model_, with_drift(model_.instrument, decay,
                                                            {.with_scatter = model_.ranges.scatter.high > 0}, quiet)));
    return {bins,
            centre_,
            {put(*contenders_[Study::kNetwork].estimator, instrument.window, histograms),
             put(corrected, instrument.window, histograms),
             put(*contenders_[Study::kMle].estimator, instrument.window, histograms)}};
  }

  std::vector<double> speeds() {
    constexpr size_t kPixels = 4096;
    const HammersleySet specimens(model_.ranges, {centre_.photons, centre_.photons}, kPixels, --next_seed_);
    const Histograms histograms =
        Simulator(model_.instrument, model_.ranges, next_seed_).draw({0, kPixels}, 1, specimens);
    const std::vector<uint32_t> whole(histograms.counts.begin(), histograms.counts.end());
    Buffer buffer;
    const CountsView counts = narrowed(CountsView::of(whole, histograms.bins), buffer);
    ThreadPool one_thread(1);
    std::vector<double> rates;
    for (const Contender& contender : contenders_) {
      const Maps maps(contender.estimator->outputs(), 1, kPixels);
      PixelFitter fitter(*contender.estimator, contender.window, one_thread);
      rates.push_back(kPixels / best_seconds([&] { fitter.fit(counts, {}, maps.view()); }, 0.15, processor_seconds));
    }
    return rates;
  }

  const Model& model_;
  DecayModel decay_model_;
  ThreadPool& pool_;
  uint64_t next_seed_;  // counts down from far above any training seed
  Specimen centre_;
  std::vector<Contender> contenders_;
};

}  // namespace

Study run_study(const Model& model, uint64_t seed, ThreadPool& pool, const Progress& progress) {
  return StudyRun(model, seed, pool).run(progress);
}

}  // namespace annflim
