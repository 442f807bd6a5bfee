#include "train/validation/limits.h"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <numeric>

#include "deploy/core/dense_algebra.h"
#include "deploy/core/statistics.h"

namespace annflim {

PerQuantity<double> cramer_rao_bound(const DecayModel& model, const Ranges& ranges, const Specimen& specimen) {
  std::vector<std::vector<double>> slopes;
  std::vector<std::array<DecayParameters, 2>> ends;
  for (const Quantity parameter : ranges.parameters()) {
    if (ranges.of(parameter).fixed()) continue;
    std::array<DecayParameters, 2>& pair = ends.emplace_back(std::array{specimen.decay, specimen.decay});
    pair[1].set(parameter, specimen.decay.value(parameter) + 1e-5 * ranges.of(parameter).span());
    std::vector<double>& slope = slopes.emplace_back(model.shape(pair[1]));
    std::ranges::transform(slope, model.shape(pair[0]), slope.begin(), std::minus());
  }
  // The steps are the parameters' units; the result does not depend on them.
  const std::vector<double> shape = model.shape(specimen.decay);
  const size_t count = slopes.size();
  std::vector<double> information(count * count);
  for (size_t item = 0; item < information.size(); ++item) {
    for (size_t bin = 0; bin < shape.size(); ++bin) {
      information[item] +=
          specimen.photons * slopes[item / count][bin] * slopes[item % count][bin] / (shape[bin] + 1e-12);
    }
  }
  PerQuantity<double> sigmas;
  for (const Quantity quantity : ranges.estimates()) {
    std::vector<double> gradient(count);
    std::ranges::transform(ends, gradient.begin(),
                           [&](const auto& pair) { return pair[1].value(quantity) - pair[0].value(quantity); });
    const std::vector<double> response = solve_positive(information, gradient);
    sigmas[quantity] = std::sqrt(std::inner_product(gradient.begin(), gradient.end(), response.begin(), 0.0));
  }
  return sigmas;
}

std::optional<PerQuantity<double>> bayes_floor(const Instrument& instrument, const Ranges& ranges,
                                               const Histograms& histograms, ThreadPool& pool) {
  constexpr Eigen::Index kBatch = 50;
  const DecayModel model(instrument);
  const auto bins = static_cast<Eigen::Index>(model.bins());
  const Eigen::Index decays = std::clamp<Eigen::Index>((1 << 23) / bins, 1024, 1 << 16);
  const std::vector<Quantity> quantities = ranges.estimates();
  Eigen::MatrixXf log_shapes(bins, decays);
  Eigen::MatrixXf values(quantities.size(), decays);
  pool.parallel_for(decays, [&](size_t index, size_t /*worker*/) {
    const DecayParameters decay = ranges.spread(index);
    std::ranges::transform(model.shape(decay), log_shapes.col(index).begin(),
                           [](double fraction) { return std::log(fraction + 1e-12); });
    std::ranges::transform(quantities, values.col(index).begin(),
                           [&](Quantity quantity) { return decay.value(quantity); });
  });
  // What all decays share would only cost digits.
  log_shapes.colwise() -= log_shapes.rowwise().mean().eval();

  const auto count = static_cast<Eigen::Index>(histograms.size());
  const auto counts =
      Eigen::MatrixXf::Map(histograms.counts.data(), histograms.bins, count).middleRows(instrument.window.begin, bins);
  Eigen::MatrixXf means(quantities.size(), count);
  std::vector<double> effective_decays(count);
  pool.parallel_for(divide_up(count, kBatch), [&](size_t batch, size_t /*worker*/) {
    const auto first = static_cast<Eigen::Index>(batch) * kBatch;
    const Eigen::MatrixXf likelihood =
        log_shapes.transpose() * counts.middleCols(first, std::min(kBatch, count - first));
    for (Eigen::Index index = 0; index < likelihood.cols(); ++index) {
      const Eigen::VectorXf weights = (likelihood.col(index).array() - likelihood.col(index).maxCoeff()).max(-40).exp();
      means.col(first + index) = values * weights / weights.sum();
      effective_decays[first + index] = weights.sum() * weights.sum() / weights.squaredNorm();
    }
  });
  if (quantile(effective_decays, 0.5) < 15) return std::nullopt;

  PerQuantity<double> floor;
  for (size_t row = 0; row < quantities.size(); ++row) {
    Moments errors;
    for (Eigen::Index index = 0; index < count; ++index)
      errors.add(means(row, index) - histograms.truth.value(quantities[row])[index]);
    floor[quantities[row]] = errors.rms();
  }
  return floor;
}

}  // namespace annflim
