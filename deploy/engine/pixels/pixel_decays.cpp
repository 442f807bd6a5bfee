#include "deploy/engine/pixels/pixel_decays.h"

#include <algorithm>

#include "deploy/decay/decay_model.h"
#include "deploy/fit/pooled_fit.h"

namespace annflim {

std::vector<double> sum_of_pixels(Cube& cube, std::span<const size_t> pixels) {
  const CubeInfo& info = cube.info();
  std::vector<double> decay(info.bins);
  Buffer buffer;
  for (size_t next = 0; next < pixels.size();) {
    const size_t y = pixels[next] / info.width;
    cube.rows({y, y + 1}, buffer).visit([&](const auto* row) {
      for (; next < pixels.size() && pixels[next] / info.width == y; ++next)
        std::transform(decay.begin(), decay.end(), row + pixels[next] % info.width * info.bins, decay.begin(),
                       std::plus<double>());
    });
  }
  return decay;
}

std::vector<double> curve_of_pixels(const Maps& maps, const Instrument& instrument, const Ranges& bounds,
                                    std::span<const size_t> pixels, double photons) {
  const std::vector<Quantity> parameters = bounds.parameters();
  const auto is_known = [&](Quantity quantity) { return maps.has(quantity) || bounds.of(quantity).fixed(); };
  if (pixels.empty() || !std::ranges::all_of(parameters, is_known)) return {};
  const DecayModel model(instrument);
  std::vector<double> curve(model.bins());
  std::vector<double> fractions(model.bins());
  double weights = 0;
  for (size_t index = 0; index < pixels.size(); index += (pixels.size() / 1000) | 1U) {
    DecayParameters decay = parameters_at(maps.view(), pixels[index], bounds.components);
    for (const Quantity quantity : parameters) {
      if (!maps.has(quantity)) decay.set(quantity, bounds.of(quantity).low);
    }
    model.shape(decay, fractions);
    const double weight = pixels.size() > 1 ? maps.value(counted_in(maps))[pixels[index]] : 1;
    for (size_t bin = 0; bin < curve.size(); ++bin) curve[bin] += weight * fractions[bin];
    weights += weight;
  }
  for (double& count : curve) count *= photons / weights;
  return curve;
}

}  // namespace annflim
