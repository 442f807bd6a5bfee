#include "tests/support/photons.h"

#include <cmath>
#include <numbers>

namespace annflim::testing {

Instrument Microscope::instrument(size_t finer) const {
  Instrument made{.axis = {bins, bin_width_ns}, .window = {0, bins}, .shift_ns = delay_ns};
  if (period_ns > 0) made.period_ns = period_ns;
  if (irf_sigma_ns == 0) return made;
  // The cumulative distribution of a Gaussian plus an exponential.
  const auto below = [&](double time_ns) {
    const auto normal = [](double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; };
    const double z = (time_ns - irf_centre_ns) / irf_sigma_ns;
    if (irf_tail_ns == 0 || z < -8) return normal(z);
    const double ratio = irf_sigma_ns / irf_tail_ns;
    return normal(z) - std::exp(ratio * (ratio / 2 - z)) * normal(z - ratio);
  };
  Irf irf{0, bin_width_ns / static_cast<double>(finer), {}};
  for (size_t bin = 0; bin < bins * finer; ++bin) {
    const double start_ns = static_cast<double>(bin) * irf.bin_width_ns;
    irf.counts.push_back(std::max(1e6 * (below(start_ns + irf.bin_width_ns) - below(start_ns)), 0.0));
  }
  made.irf = irf;
  return made;
}

std::vector<float> Microscope::draw(const DecayParameters& decay, size_t photons, std::mt19937_64& random) const {
  std::uniform_real_distribution<double> uniform;
  std::normal_distribution<double> normal;
  std::exponential_distribution<double> exponential;
  std::vector<double> emitted(decay.components);
  for (int k = 0; k < decay.components; ++k) emitted[k] = decay.fraction[k] * decay.tau_ns[k];
  std::discrete_distribution<size_t> species(emitted.begin(), emitted.end());
  const double span_ns = static_cast<double>(bins) * bin_width_ns;

  std::vector<float> counts(bins);
  for (size_t photon = 0; photon < photons; ++photon) {
    const double kind = uniform(random);
    double time_ns = kind < decay.background ? span_ns * uniform(random) : -1;
    while (time_ns < 0 || time_ns >= span_ns) {
      time_ns = kind < decay.background + decay.scatter ? 0 : decay.tau_ns[species(random)] * exponential(random);
      if (irf_sigma_ns > 0)
        time_ns += irf_centre_ns + delay_ns + irf_sigma_ns * normal(random) + irf_tail_ns * exponential(random);
      if (period_ns == 0) continue;
      // Any of the pulses within the recording may be the one.
      time_ns += period_ns * (std::floor(uniform(random) * std::ceil(span_ns / period_ns - 1e-9)) -
                              std::floor(time_ns / period_ns));
    }
    ++counts[static_cast<size_t>(time_ns / bin_width_ns)];
  }
  return counts;
}

std::vector<float> Microscope::draw_many(const DecayParameters& decay, double photons, size_t pixels,
                                         uint64_t seed) const {
  std::mt19937_64 random(seed);
  std::vector<float> counts;
  for (size_t pixel = 0; pixel < pixels; ++pixel) {
    const std::vector<float> one = draw(decay, std::poisson_distribution<size_t>(photons)(random), random);
    counts.insert(counts.end(), one.begin(), one.end());
  }
  return counts;
}

}  // namespace annflim::testing
