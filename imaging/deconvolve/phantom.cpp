#include "imaging/deconvolve/phantom.h"

#include <algorithm>
#include <cmath>
#include <random>

namespace annflim::imaging {
namespace {

using Triple = std::array<double, 3>;

void add_blob(const Triple& centre, const Triple& sigma, double photons, Volume& volume) {
  const std::array sizes{volume.extent.depth, volume.extent.height, volume.extent.width};
  std::array<std::vector<std::pair<size_t, double>>, 3> fractions;
  for (size_t axis = 0; axis < 3; ++axis) {
    for (size_t index = 0; index < sizes[axis]; ++index) {
      const double off = (static_cast<double>(index) - centre[axis]) / sigma[axis];
      if (std::abs(off) < 5) fractions[axis].emplace_back(index, std::exp(-off * off / 2) / (2.506628 * sigma[axis]));
    }
  }
  for (const auto& [z, of_z] : fractions[0]) {
    for (const auto& [y, of_y] : fractions[1]) {
      for (const auto& [x, of_x] : fractions[2]) volume.at(z, y, x) += static_cast<float>(photons * of_z * of_y * of_x);
    }
  }
}

}  // namespace

BlurredPhantom blurred_phantom(Extent extent, const Triple& fwhm, double background) {
  BlurredPhantom phantom{{extent}, {extent}};
  std::mt19937_64 random(1);
  std::uniform_real_distribution<double> within(0.2, 0.8);
  const auto somewhere = [&] {
    return Triple{within(random) * extent.depth, within(random) * extent.height, within(random) * extent.width};
  };
  const auto add = [&](const Triple& centre, double sigma, double photons) {
    add_blob(centre, {sigma, sigma, sigma}, photons, phantom.truth);
    add_blob(centre,
             {std::hypot(sigma, fwhm[0] / 2.35482), std::hypot(sigma, fwhm[1] / 2.35482),
              std::hypot(sigma, fwhm[2] / 2.35482)},
             photons, phantom.recorded);
  };
  for (int bead = 0; bead < 30; ++bead) add(somewhere(), 0.8 + 0.03 * bead, 1e5);
  for (int thread = 0; thread < 5; ++thread) {
    const Triple from = somewhere();
    const Triple to = somewhere();
    for (int step = 0; step < 200; ++step)
      add({std::lerp(from[0], to[0], step / 200.0), std::lerp(from[1], to[1], step / 200.0),
           std::lerp(from[2], to[2], step / 200.0)},
          0.9, 6e3);
  }
  for (float& value : phantom.recorded.values)
    value = static_cast<float>(std::poisson_distribution<int>(value + background + 1e-9)(random));
  return phantom;
}

double relative_error(std::span<const float> values, const Volume& truth) {
  double errors = 0;
  double squares = 0;
  for (size_t index = 0; index < values.size(); ++index) {
    errors += std::pow(values[index] - truth.values[index], 2);
    squares += std::pow(truth.values[index], 2);
  }
  return std::sqrt(errors / squares);
}

}  // namespace annflim::imaging
