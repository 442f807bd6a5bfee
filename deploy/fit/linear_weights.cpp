#include "deploy/fit/linear_weights.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "deploy/decay/decay_model.h"
#include "deploy/fit/dense_algebra.h"

namespace annflim {

LinearWeights::LinearWeights(const Instrument& instrument, std::span<const Interval> lifetimes_ns, Interval background)
    : bin_width_ns_(instrument.axis.bin_width_ns), background_(background) {
  constexpr int kSamples = 12;
  const DecayModel model(instrument);
  const double flat = 1 / static_cast<double>(model.bins());
  mean_shape_.assign(model.bins(), flat * (background.fixed() ? background.low + 1e-3 : 0.05));
  for (const Interval range : lifetimes_ns) {
    for (int sample = 0; sample < kSamples; ++sample) {
      tau_ns_.push_back(range.low * std::pow(range.high / range.low, sample / (kSamples - 1.0)));
      std::vector<double>& shape = shapes_.emplace_back(model.bins());
      photons_.push_back(bin_width_ns_ / model.species(tau_ns_.back(), shape));
      for (size_t bin = 0; bin < shape.size(); ++bin) {
        mean_shape_[bin] += shape[bin] / static_cast<double>(kSamples * lifetimes_ns.size());
        if (background.fixed()) shape[bin] += flat * background.low / (1 - background.low);
      }
    }
  }
  if (!background.fixed()) shapes_.emplace_back(model.bins(), flat);
}

std::vector<double> LinearWeights::giving(const std::function<double(double)>& wanted,
                                          std::vector<double> start) const {
  // The bias that is left is about the noise of this many photons.
  constexpr double kPhotons = 1e6;
  const size_t count = shapes_.size();
  std::vector<double> gram(count * count);
  std::vector<double> miss(count);
  for (size_t row = 0; row < count; ++row) {
    for (size_t k = 0; k < count; ++k) {
      for (size_t bin = 0; bin < start.size(); ++bin)
        gram[row * count + k] += shapes_[row][bin] * shapes_[k][bin] / mean_shape_[bin];
    }
    gram[row * count + row] += static_cast<double>(count) / kPhotons;
    miss[row] = (row < tau_ns_.size() ? wanted(tau_ns_[row]) / photons_[row] : 0) -
                std::inner_product(start.begin(), start.end(), shapes_[row].begin(), 0.0);
  }
  const std::vector<double> amounts = solve_positive(gram, miss);
  for (size_t row = 0; row < count; ++row) {
    for (size_t bin = 0; bin < start.size(); ++bin) start[bin] += amounts[row] * shapes_[row][bin] / mean_shape_[bin];
  }
  return start;
}

}  // namespace annflim
