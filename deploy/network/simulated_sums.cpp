#include "deploy/network/simulated_sums.h"

#include <cmath>

#include "deploy/core/dense_algebra.h"
#include "deploy/core/statistics.h"
#include "deploy/decay/decay_model.h"

namespace annflim {
namespace {

constexpr size_t kSums = SimulatedSums::kSums;
/// Of one photon: the sums' means, and then their products as a lower triangle.
using PhotonMoments = std::array<double, kSums + kSums*(kSums + 1) / 2>;

SimulatedSums::Point point_of(const NetworkPrior& prior, size_t index) {
  std::array<double, Ranges::kDimensions> unit{};
  for (size_t dimension = 0; dimension < unit.size(); ++dimension)
    unit[dimension] = radical_inverse(index / 2 + 1, dimension);
  // The golden ratio's multiples, which no dimension above follows.
  const size_t pair = index / 2;
  const double brightness =
      (static_cast<double>(index % 2) + std::fmod(0.6180339887498949 * static_cast<double>(pair), 1)) / 2;
  for (double& place : unit) place = std::fmod(place + 0.37 * static_cast<double>(index % 2), 1);
  const Ranges& ranges = prior.ranges;
  const bool is_outlier = prior.outliers_ns && index % 19 < 2;
  const bool is_typical = prior.typical && !is_outlier && index % 23 < 12;
  // Most bright pixels are much like the pooled decay, and their mean should agree with it.
  const bool is_near = is_typical && brightness > 0.55 && index % 23 < 6;
  // Pure species are common, and lie at the very edge.
  const double pure = is_typical ? 0.15 : 0.05;
  for (int k = 0; k + 1 < ranges.components; ++k) unit[k] = std::clamp(unit[k] * (1 + 2 * pure) - pure, 0.0, 1.0);
  DecayParameters decay = ranges.at(unit);

  if (is_typical) {
    const double spread = is_near ? 0.12 : 0.3;
    for (int k = 0; is_near && k < ranges.components; ++k)
      decay.fraction[k] = std::lerp(prior.typical->fraction[k], decay.fraction[k], spread * 2);
    for (int k = 0; k < ranges.components; ++k) {
      const double centre_ns = ranges.tau_ns[k].clamp(prior.typical->tau_ns[k]);
      decay.tau_ns[k] = centre_ns * std::pow(decay.tau_ns[k] / centre_ns, spread);
    }
    decay.background = std::lerp(ranges.background.clamp(prior.typical->background), decay.background,
                                 is_near && index % 23 < 3 ? 0.1 : 0.6);
  } else if (is_outlier) {
    const double tau_ns = prior.outliers_ns->low *
                          std::pow(prior.outliers_ns->high / prior.outliers_ns->low, unit[ranges.components - 1]);
    const bool is_short = tau_ns * tau_ns < ranges.tau_ns[0].high * ranges.tau_ns[ranges.components - 1].low;
    decay.tau_ns.fill(tau_ns);
    decay.fraction.fill(0);
    decay.fraction[is_short ? 0 : ranges.components - 1] = 1;
  }
  return {decay, kSolvedPhotons.low * std::pow(kSolvedPhotons.high / kSolvedPhotons.low, brightness), 0, is_near,
          is_outlier};
}

/// The moments of any decay, from a table over the lifetime.
class MomentTable {
 public:
  MomentTable(const DecayModel& model, std::span<const float> projection, Interval tau_ns)
      : log_tau_{std::log(tau_ns.low) - 1e-3, std::log(tau_ns.high) + 1e-3} {
    const size_t bins = model.bins();
    std::vector<double> weights(projection.begin(), projection.end());
    for (size_t row = 0; row < kSums; ++row) {
      for (size_t at = 0; at < (row + 1) * bins; ++at) weights.push_back(weights[row * bins + at % bins] * weights[at]);
    }
    std::vector<double> shapes((kLifetimeCount + 2) * bins);
    std::ranges::copy(model.flat(), &shapes[kLifetimeCount * bins]);
    std::ranges::copy(model.scatter(), &shapes[(kLifetimeCount + 1) * bins]);
    for (size_t k = 0; k < kLifetimeCount; ++k) {
      const double own_ns = std::exp(log_tau_.at(static_cast<double>(k) / (kLifetimeCount - 1)));
      log_photons_[k] = -std::log(model.species(own_ns, std::span(shapes).subspan(k * bins, bins)));
    }
    moments_ = weighted_products(weights, std::vector(bins, 1.0), shapes);
  }

  /// Also finds the point's amplitude.
  PhotonMoments of(SimulatedSums::Point& point) const {
    const DecayParameters& decay = point.decay;
    PhotonMoments sum{};
    const auto add = [&](size_t entry, double photons) {
      for (size_t k = 0; k < sum.size(); ++k) sum[k] += photons * moments_[entry * sum.size() + k];
    };
    double photons = 0;
    for (int k = 0; k < decay.components; ++k) {
      const double place = (std::log(decay.tau_ns[k]) - log_tau_.low) / log_tau_.span() * (kLifetimeCount - 1);
      const auto below = static_cast<size_t>(place);
      const double beyond = place - std::floor(place);
      const double own = decay.fraction[k] * std::exp(std::lerp(log_photons_[below], log_photons_[below + 1], beyond));
      add(below, own * (1 - beyond));
      add(below + 1, own * beyond);
      photons += own;
    }
    point.amplitude_per_photon = (1 - decay.background - decay.scatter) / photons;
    for (double& moment : sum) moment *= point.amplitude_per_photon;
    add(kLifetimeCount, decay.background);
    add(kLifetimeCount + 1, decay.scatter);
    return sum;
  }

 private:
  static constexpr size_t kLifetimeCount = 128;

  Interval log_tau_;
  std::array<double, kLifetimeCount> log_photons_{};  ///< In the window, for an amplitude of 1.
  std::vector<double> moments_;                       ///< Of each lifetime, of the background and of scattered light.
};

/// Turns the products into the Cholesky factor of the covariance.
void factorise(PhotonMoments& moments) {
  const auto at = [&](size_t row, size_t k) -> double& { return moments[kSums + row * (row + 1) / 2 + k]; };
  for (size_t row = 0; row < kSums; ++row) {
    for (size_t k = 0; k <= row; ++k) {
      double rest = at(row, k) - moments[row] * moments[k];
      for (size_t earlier = 0; earlier < k; ++earlier) rest -= at(row, earlier) * at(k, earlier);
      at(row, k) = k == row ? std::sqrt(std::max(rest, 0.0) + 1e-6) : rest / at(k, k);
    }
  }
}

}  // namespace

SimulatedSums::SimulatedSums(const Instrument& instrument, const NetworkPrior& prior, Random& random,
                             ThreadPool& threads) {
  std::vector<DecayParameters> some;
  Interval tau_ns = prior.ranges.of(Quantity::kTauMean);
  if (const auto& wide = prior.outliers_ns)
    tau_ns = {std::min(tau_ns.low, wide->low), std::max(tau_ns.high, wide->high)};
  points.resize(kPoints);
  threads.parallel_for(kPoints, [&](size_t index, size_t /*worker*/) { points[index] = point_of(prior, index); });
  constexpr size_t kSome = 96;
  some.reserve(kSome);
  for (size_t index = 0; index < kSome; ++index) some.push_back(points[index].decay);
  input.projection = informative_projection(instrument, some, kSums);

  const MomentTable table(DecayModel(instrument), input.projection, tau_ns);
  std::vector<PhotonMoments> moments(kPoints);
  threads.parallel_for(kPoints,
                       [&](size_t index, size_t /*worker*/) { factorise(moments[index] = table.of(points[index])); });
  std::array<Moments, kSums> spreads;
  for (const PhotonMoments& own : moments) {
    for (size_t k = 0; k < kSums; ++k) spreads[k].add(own[k]);
  }
  // Wiener's factor, so that each input has about the same size at any brightness.
  constexpr double kNoiseOfPhoton = 0.5;
  for (const Moments& spread : spreads) {
    const double deviation = std::max(spread.deviation(), 1e-5);
    input.offset.push_back(static_cast<float>(spread.mean()));
    input.scale.push_back(static_cast<float>(1 / deviation));
    input.half_photons.push_back(static_cast<float>(kNoiseOfPhoton / (deviation * deviation)));
  }
  input.offset.push_back(static_cast<float>(std::log(kSolvedPhotons.low * kSolvedPhotons.high) / 2));
  input.scale.push_back(static_cast<float>(3.5 / std::log(kSolvedPhotons.high / kSolvedPhotons.low)));

  for (size_t draw = 0; draw < inputs.rows; draw += 2) {
    const double photons = points[draw / kDraws].photons;
    const PhotonMoments& own = moments[draw / kDraws];
    std::array<double, kSums> normals{};
    for (size_t k = 0; k < kSums; ++k) {
      normals[k] = random.normal() / std::sqrt(photons);
      const double noise = dot(std::span(own).subspan(kSums + k * (k + 1) / 2, k + 1), normals);
      const double scale = input.scale[k] * photons / (photons + input.half_photons[k]);
      inputs[draw][k] = static_cast<float>((own[k] - input.offset[k] + noise) * scale);
      inputs[draw + 1][k] = static_cast<float>((own[k] - input.offset[k] - noise) * scale);
    }
    inputs[draw][kSums] = inputs[draw + 1][kSums] =
        static_cast<float>((std::log(photons) - input.offset[kSums]) * input.scale[kSums]);
    inputs[draw][kSums + 1] = inputs[draw + 1][kSums + 1] = 1;
  }
}

}  // namespace annflim
