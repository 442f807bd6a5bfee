#include <algorithm>
#include <cmath>

#include "deploy/core/dense_algebra.h"
#include "deploy/decay/decay_model.h"
#include "deploy/network/specialise.h"

namespace annflim {

// The log-likelihood of counts N is the sum of N log p. So if a few vectors span log p for all decays p in the ranges,
// the counts' products with them are sufficient statistics. These are the principal components of log p, with each bin
// weighted by its mean fraction of the photons; in that measure they have equal and independent noise.
std::vector<float> informative_projection(const Instrument& instrument, std::span<const DecayParameters> decays,
                                          size_t columns) {
  const DecayModel model(instrument);
  const size_t bins = model.bins();
  std::vector<double> logs(bins * decays.size());
  const auto of_decay = [&](size_t index) { return std::span(logs).subspan(index * bins, bins); };
  for (size_t index = 0; index < decays.size(); ++index) model.shape(decays[index], of_decay(index));
  // The floor keeps the weights of nearly empty bins small, so that a stray photon there does little harm.
  std::vector<double> mean = product(logs, bins, std::vector(decays.size(), 1 / static_cast<double>(decays.size())));
  for (double& fraction : mean) fraction = (fraction + 0.01 / static_cast<double>(bins)) / 1.01;
  for (size_t index = 0; index < decays.size(); ++index) {
    // Where a decay has next to no photons, the exact value of its logarithm does not matter.
    const std::span<double> own = of_decay(index);
    for (size_t bin = 0; bin < bins; ++bin) own[bin] = std::log(own[bin] / mean[bin] + 0.02);
    const double level = dot(mean, own);
    for (double& value : own) value -= level;
  }
  const auto [variances, directions] = eigenpairs(weighted_products(logs, mean, logs), decays.size());

  std::vector<float> projection(columns * bins);
  // Ranges with few free parameters span fewer directions; what rounding finds beyond them is left at zero.
  for (size_t column = 0; column < columns && variances[column] > 1e-13 * variances[0]; ++column) {
    const std::vector<double> weights =
        product(logs, bins, std::span(directions).subspan(column * decays.size(), decays.size()));
    // On the grid of the runtime's 16-bit weights, so that those are exact.
    const double unit = std::max(std::ranges::max(weights), -std::ranges::min(weights)) / 32767;
    for (size_t bin = 0; bin < bins; ++bin)
      projection[column * bins + bin] =
          static_cast<float>(std::round(weights[bin] / unit) * unit / std::sqrt(variances[column]));
  }
  return projection;
}

}  // namespace annflim
