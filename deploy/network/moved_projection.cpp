#include "deploy/network/network_plan.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "deploy/core/dense_algebra.h"
#include "deploy/decay/decay_model.h"

namespace annflim {

// Sliding the weights along the bins is nearly right, but blurs them, and the window's ends do not slide. So the
// slid weights W get the correction of least noise that makes W p' = W0 p hold for decays p over the whole ranges.
std::vector<float> moved_projection(const Model& model, double drift_ns, const std::optional<Irf>& irf) {
  constexpr size_t kDecays = 96;
  const size_t bins = model.instrument.window.size();
  const std::vector<double> trained(model.network.input.projection.begin(), model.network.input.projection.end());

  std::vector<double> moved(trained.size());
  for (size_t index = 0; index < moved.size(); ++index) {
    const double source =
        std::clamp(static_cast<double>(index % bins) -
                       (model.instrument.axis.is_even() ? drift_ns / model.instrument.axis.bin_width_ns : 0),
                   0.0, static_cast<double>(bins - 1));
    const auto early = std::min(static_cast<size_t>(source), bins - 2);
    const double* own = &trained[index / bins * bins + early];
    moved[index] = std::lerp(own[0], own[1], source - static_cast<double>(early));
  }

  const DecayModel before(model.instrument);
  Instrument today = model.instrument.shifted_by(drift_ns);
  if (irf) {
    today.irf = irf;
    today.shift_ns = 0;
  }
  const DecayModel after(today);
  std::vector<double> old_shapes(bins * kDecays);
  std::vector<double> new_shapes(bins * kDecays);
  for (size_t index = 0; index < kDecays; ++index) {
    const DecayParameters decay = model.ranges.spread(index);
    before.shape(decay, std::span(old_shapes).subspan(index * bins, bins));
    after.shape(decay, std::span(new_shapes).subspan(index * bins, bins));
  }
  std::vector<double> weights = product(new_shapes, bins, std::vector<double>(kDecays, 1.0 / kDecays));
  for (double& weight : weights) weight = 1 / (weight + 1e-9);
  std::vector<double> gram = weighted_products(new_shapes, weights, new_shapes);
  // The ridge trades a bias against noise as at the brightest trained pixels.
  for (size_t k = 0; k < kDecays; ++k) gram[k * kDecays + k] += kDecays / (10 * model.photons.high);
  const std::vector<double> ones(bins, 1);
  std::vector<double> miss = weighted_products(old_shapes, ones, trained);
  std::ranges::transform(miss, weighted_products(new_shapes, ones, moved), miss.begin(), std::minus());
  const std::vector<double> correction = product(new_shapes, bins, solve_positive(gram, miss));
  for (size_t index = 0; index < moved.size(); ++index) moved[index] += weights[index % bins] * correction[index];
  return {moved.begin(), moved.end()};
}

}  // namespace annflim
