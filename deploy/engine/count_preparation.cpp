#include "deploy/engine/count_preparation.h"

#include <cmath>
#include <numeric>

#include "deploy/core/dense_algebra.h"
#include "deploy/decay/decay_model.h"
#include "deploy/fit/pixel_fitter.h"

namespace annflim {
namespace {

constexpr size_t kDecays = 16;

/// How each output follows one more photon in each bin of `histogram`, which `prepare` may change first.
PerQuantity<std::vector<double>> slopes_of(const Estimator& estimator, IndexRange window,
                                           std::span<const float> histogram,
                                           const std::function<void(float*)>& prepare) {
  PerQuantity<std::vector<double>> slopes;
  ThreadPool caller_only(1);
  for (size_t bin = 0; bin < window.size(); ++bin) {
    std::vector<float> pair(2 * window.end);
    for (const size_t first : {window.begin, window.end + window.begin}) {
      std::ranges::copy(histogram, &pair[first]);
      if (first >= window.end) ++pair[first + bin];
      prepare(&pair[first]);
    }
    const Maps maps = fit_all(estimator, window, CountsView::of(pair, window.end), caller_only);
    for (const Output& output : maps.outputs())
      slopes[output.quantity].push_back(maps.value(output.quantity)[1] - maps.value(output.quantity)[0]);
  }
  return slopes;
}

}  // namespace

void CountPreparation::predict_missing_bins(const Instrument& instrument, const Ranges& ranges, double photons) {
  const Response response = instrument.response();
  const size_t bins = response.bins();
  if (response.rows() == bins) return;
  const DecayModel model(instrument);
  const Interval tau_ns = ranges.of(Quantity::kTauMean);
  std::vector<double> decays(kDecays * bins);
  std::ranges::copy(model.flat(), decays.begin());
  for (size_t k = 1; k < kDecays; ++k) {
    const double way = static_cast<double>(k - 1) / (kDecays - 2);
    model.species(tau_ns.low * std::pow(tau_ns.high / tau_ns.low, way), std::span(decays).subspan(k * bins, bins));
  }
  if (ranges.scatter.high > 0) std::ranges::copy(model.scatter(), &decays[kDecays / 2 * bins]);

  // Ridge regression of the rows on those decays, weighted by their mean.
  const std::vector<double> rows = response(decays);
  std::vector<double> weights = product(rows, response.rows(), std::vector<double>(kDecays, 1.0 / kDecays));
  for (double& weight : weights) weight = 1 / weight;
  std::vector<double> gram = weighted_products(rows, weights, rows);
  for (size_t k = 0; k < kDecays; ++k) gram[k * kDecays + k] += kDecays / photons;
  for (size_t k = 0; k < kDecays; ++k) {
    std::vector<double> unit(kDecays);
    unit[k] = 1;
    std::vector<double> of_rows = product(rows, response.rows(), solve_positive(gram, unit));
    std::ranges::transform(of_rows, weights, of_rows.begin(), std::multiplies());
    std::ranges::copy(response.transposed(of_rows), std::back_inserter(amounts_));
  }
  const std::vector<double> coverage = response.coverage();
  for (size_t bin = 0; bin < bins; ++bin) {
    if (coverage[bin] > 0) continue;
    missing_.push_back(bin);
    for (size_t k = 0; k < kDecays; ++k) decays_.push_back(static_cast<float>(decays[k * bins + bin]));
  }
}

void CountPreparation::subtract_dark_counts(double counts) {
  dark_counts_ = counts;
  blank_.counts.resize(window_.size());
  for (double& count : blank_.counts) count += counts / static_cast<double>(window_.size());
}

void CountPreparation::predict(float* window) const {
  std::array<float, kDecays> amounts{};
  for (size_t k = 0; k < kDecays && !missing_.empty(); ++k)
    amounts[k] = std::transform_reduce(window, window + window_.size(), &amounts_[k * window_.size()], 0.0F);
  for (size_t index = 0; index < missing_.size(); ++index)
    window[missing_[index]] =
        std::max(std::transform_reduce(amounts.begin(), amounts.end(), &decays_[index * kDecays], 0.0F), 0.0F);
}

void CountPreparation::measure_noise(const Estimator& estimator, std::span<const double> typical) {
  // Enough that one more is a small change, and within the range of most networks.
  constexpr double kPhotons = 1000;
  std::vector<float> histogram(typical.size());
  std::ranges::transform(typical, histogram.begin(), [](double fraction) { return kPhotons * fraction; });
  const auto plain = slopes_of(estimator, window_, histogram, [](float* /*window*/) {});
  const auto prepared = slopes_of(estimator, window_, histogram, [&](float* window) { predict(window); });
  const auto variance = [](std::span<const double> slopes, std::span<const double> counts) {
    return counts.empty() ? 0 : weighted_products(slopes, counts, slopes)[0];
  };
  for (const auto& [quantity, has_sigma] : estimator.outputs()) {
    if (const double known = variance(plain[quantity], typical); has_sigma && known > 0)
      factors_.push_back({quantity, variance(prepared[quantity], typical) / known,
                          variance(prepared[quantity], blank_.counts) / known});
  }
}

CountsView CountPreparation::apply(CountsView counts, const Summed& summed, Buffer& buffer) const {
  if (is_empty()) return counts;
  auto* const prepared = buffer.reserve<float>(counts.pixels * counts.bins);
  counts.visit([&](const auto* samples) { std::copy_n(samples, counts.pixels * counts.bins, prepared); });
  for (size_t pixel = 0; pixel < counts.pixels; ++pixel) {
    float* window = prepared + pixel * counts.bins + window_.begin;
    const double lacking = modelled_pixels_ - summed(pixel);
    for (size_t bin = 0; bin < blank_.counts.size(); ++bin)
      window[bin] += static_cast<float>(lacking * blank_.counts[bin]);
    predict(window);
  }
  return {prepared, SampleType::kFloat, counts.pixels, counts.bins};
}

void CountPreparation::correct_maps(const MapsView& maps, size_t pixels, const Summed& summed) const {
  for (const auto& [quantity, of_signal, blank_photons] : factors_) {
    for (size_t pixel = 0; maps.sigma[quantity] != nullptr && pixel < pixels; ++pixel) {
      maps.sigma[quantity][pixel] *= static_cast<float>(
          std::sqrt(of_signal + blank_photons * summed(pixel) / maps.value[Quantity::kPhotons][pixel]));
    }
  }
  for (size_t pixel = 0; dark_counts_ > 0 && pixel < pixels; ++pixel) {
    float& photons = maps.value[Quantity::kPhotons][pixel];
    photons = std::max(photons + static_cast<float>(dark_counts_ * summed(pixel)), 0.0F);
  }
}

}  // namespace annflim
