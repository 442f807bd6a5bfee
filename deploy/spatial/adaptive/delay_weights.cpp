#include "deploy/spatial/adaptive/photon_image.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "deploy/maths/guide_tables.h"

namespace annflim {
namespace {

/// The bins before it hold the end of the previous pulse's decay.
size_t rising_edge(std::span<const double> decay) {
  auto bin = static_cast<size_t>(std::ranges::max_element(decay) - decay.begin());
  const double floor = std::ranges::min(decay.first(bin + 1));
  const double level = floor + 0.03 * (decay[bin] - floor);
  while (bin > 0 && decay[bin - 1] > level) --bin;
  return bin;
}

}  // namespace

std::vector<float> delay_weights(std::span<const double> decay) {
  const size_t bins = decay.size();
  // One more photon, spread evenly, gives an empty image ranks too.
  const double photons = std::reduce(decay.begin(), decay.end()) + 1;
  std::vector<double> fraction(bins);
  std::vector<std::vector<double>> functions(DelaySums::kDelays + 1, std::vector<double>(bins, 1));
  double earlier = 0;
  for (size_t step = 0, first = rising_edge(decay); step < bins; ++step) {
    const size_t bin = (first + step) % bins;
    fraction[bin] = (decay[bin] + 1 / static_cast<double>(bins)) / photons;
    const double rank = earlier + fraction[bin] / 2;
    earlier += fraction[bin];
    // Between the delay itself, which is best for one lifetime, and the rank, which is for a short one's fraction.
    functions[1][bin] = -std::log(1.2 - rank);
    functions[2][bin] = (1 - rank) * (1 - rank);
    functions[3][bin] = -std::pow(1 - rank, 4);
  }

  const auto product = [&](const std::vector<double>& a, const std::vector<double>& b) {
    double sum = 0;
    for (size_t bin = 0; bin < bins; ++bin) sum += fraction[bin] * a[bin] * b[bin];
    return sum;
  };
  std::vector<float> weights;
  for (size_t index = 1; index < functions.size(); ++index) {
    std::vector<double>& own = functions[index];
    for (size_t other = 0; other < index; ++other) {
      const double overlap = product(own, functions[other]);
      for (size_t bin = 0; bin < bins; ++bin) own[bin] -= overlap * functions[other][bin];
    }
    // With very few bins, nothing is left of the later functions.
    const double norm = std::sqrt(product(own, own));
    for (double& value : own) value = norm > 1e-5 ? std::clamp(value / norm, -10.0, 10.0) : 0;
    weights.insert(weights.end(), own.begin(), own.end());
  }
  return weights;
}

}  // namespace annflim
