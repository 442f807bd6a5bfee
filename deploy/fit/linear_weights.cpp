#include "deploy/fit/linear_weights.h"

#include <algorithm>
#include <cmath>

#include "deploy/core/dense_algebra.h"
#include "deploy/decay/decay_model.h"

namespace annflim {

LinearWeights::LinearWeights(const Instrument& instrument, std::span<const Interval> lifetimes_ns, Interval background)
    : response_(instrument.response()), bin_width_ns_(instrument.axis.bin_width_ns) {
  constexpr int kSamples = 12;
  const DecayModel model(instrument);
  const std::span<const double> flat = model.flat();
  std::vector<double> mean_shape(flat.begin(), flat.end());
  for (double& fraction : mean_shape) fraction *= background.fixed() ? background.low + 1e-3 : 0.05;
  std::vector<double> shape(model.bins());
  for (const Interval range : lifetimes_ns) {
    for (int sample = 0; sample < kSamples; ++sample) {
      tau_ns_.push_back(range.low * std::pow(range.high / range.low, sample / (kSamples - 1.0)));
      photons_.push_back(bin_width_ns_ / model.species(tau_ns_.back(), shape));
      for (size_t bin = 0; bin < shape.size(); ++bin) {
        mean_shape[bin] += shape[bin] / static_cast<double>(kSamples * lifetimes_ns.size());
        shapes_.push_back(shape[bin] + (background.fixed() ? flat[bin] * background.low / (1 - background.low) : 0));
      }
    }
  }
  if (!background.fixed()) shapes_.insert(shapes_.end(), flat.begin(), flat.end());
  shapes_ = response_(shapes_);
  for (const double variance : response_(mean_shape)) inverse_variances_.push_back(1 / variance);
}

std::vector<double> LinearWeights::giving(const std::function<double(double)>& wanted,
                                          std::span<const double> start) const {
  // The bias that is left is about the noise of this many photons.
  constexpr double kPhotons = 1e6;
  const size_t rows = response_.rows();
  std::vector<double> weights = response_.row_weights(start);
  std::vector<double> gram = weighted_products(shapes_, inverse_variances_, shapes_);
  std::vector<double> miss(shapes_.size() / rows);
  for (size_t k = 0; k < miss.size(); ++k) {
    gram[k * miss.size() + k] += static_cast<double>(miss.size()) / kPhotons;
    miss[k] = (k < tau_ns_.size() ? wanted(tau_ns_[k]) / photons_[k] : 0) -
              dot(weights, std::span(shapes_).subspan(k * rows, rows));
  }
  const std::vector<double> change = product(shapes_, rows, solve_positive(gram, miss));
  for (size_t row = 0; row < rows; ++row) weights[row] += change[row] * inverse_variances_[row];
  return response_.transposed(weights);
}

}  // namespace annflim
