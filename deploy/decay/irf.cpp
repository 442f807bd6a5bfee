#include "deploy/decay/irf.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace annflim {

double Irf::peak_ns() const {
  return start_ns + (static_cast<double>(std::ranges::max_element(counts) - counts.begin()) + 0.5) * bin_width_ns;
}

double Irf::fwhm_ns() const {
  const auto peak = std::ranges::max_element(counts) - counts.begin();
  const double half = counts[peak] / 2;
  const auto count_at = [&](ptrdiff_t bin) { return bin < 0 || bin >= std::ssize(counts) ? 0.0 : counts[bin]; };
  double bins = 0;
  for (const ptrdiff_t side : {-1, 1}) {
    ptrdiff_t bin = peak;
    while (count_at(bin + side) > half) bin += side;
    bins += static_cast<double>(std::abs(bin - peak)) + (counts[bin] - half) / (counts[bin] - count_at(bin + side));
  }
  return bins * bin_width_ns;
}

double Irf::edge_ns() const {
  constexpr double kOfGaussian = 1.43;
  double steepest = std::max(counts.front(), counts.back());
  for (size_t bin = 1; bin < counts.size(); ++bin)
    steepest = std::max(steepest, std::abs(counts[bin] - counts[bin - 1]));
  return std::min(fwhm_ns(), kOfGaussian * bin_width_ns * std::ranges::max(counts) / steepest);
}

double Irf::centre_ns() const {
  double moment = 0;
  for (size_t bin = 0; bin < counts.size(); ++bin) moment += (static_cast<double>(bin) + 0.5) * counts[bin];
  return start_ns + bin_width_ns * moment / std::reduce(counts.begin(), counts.end());
}

Irf gaussian_irf(double centre_ns, double fwhm_ns) {
  constexpr int kBinsPerSigma = 8;
  constexpr int kSigmas = 6;
  const double sigma_ns = fwhm_ns / (2 * std::sqrt(2 * std::numbers::ln2));
  Irf irf{centre_ns - kSigmas * sigma_ns, sigma_ns / kBinsPerSigma, {}};
  const auto below = [](int edge) { return std::erf(edge / (kBinsPerSigma * std::numbers::sqrt2)) / 2; };
  for (int bin = -kSigmas * kBinsPerSigma; bin < kSigmas * kBinsPerSigma; ++bin) {
    irf.counts.push_back(below(bin + 1) - below(bin));
  }
  return irf;
}

IrfCurve::IrfCurve(const Irf& irf) : start_ns_(irf.start_ns), bin_width_ns_(irf.bin_width_ns), fractions_(irf.counts) {
  const double total = std::reduce(fractions_.begin(), fractions_.end());
  for (double& fraction : fractions_) fraction /= total;
  const auto at = [&](ptrdiff_t bin) { return bin < 0 || bin >= std::ssize(fractions_) ? 0.0 : fractions_[bin]; };
  for (ptrdiff_t edge = 0; edge <= std::ssize(fractions_); ++edge) {
    // The slope of the cumulative counts to fourth order, limited so that no parabola dips below zero.
    const double density = (7 * (at(edge - 1) + at(edge)) - at(edge - 2) - at(edge + 1)) / 12;
    edge_density_.push_back(std::clamp(density, 0.0, 3 * std::min(at(edge - 1), at(edge))));
  }
}

std::array<double, 3> IrfCurve::moments(Interval time_ns, double end_ns, double unit_ns) const {
  // Three Gauss points integrate a parabola times z^2 exactly.
  constexpr std::array kNodes{0.1127016653792583, 0.5, 0.8872983346207417};
  constexpr std::array kWeights{5.0 / 18, 8.0 / 18, 5.0 / 18};
  const double from = std::max((time_ns.low - start_ns_) / bin_width_ns_, 0.0);
  const double to = std::min((time_ns.high - start_ns_) / bin_width_ns_, static_cast<double>(fractions_.size()));
  std::array<double, 3> sums{};
  if (to <= from) return sums;
  const double z_of_start = (end_ns - start_ns_) / unit_ns;
  const double z_per_bin = bin_width_ns_ / unit_ns;
  for (auto bin = static_cast<size_t>(from); static_cast<double>(bin) < to; ++bin) {
    const auto origin = static_cast<double>(bin);
    const Interval part{std::max(from - origin, 0.0), std::min(to - origin, 1.0)};
    const double left = edge_density_[bin];
    const double right = edge_density_[bin + 1];
    const double bulge = 6 * fractions_[bin] - 3 * (left + right);
    for (size_t node = 0; node < kNodes.size(); ++node) {
      const double u = part.at(kNodes[node]);
      const double mass = kWeights[node] * part.span() * (left + u * (right - left + bulge * (1 - u)));
      const double z = z_of_start - (origin + u) * z_per_bin;
      sums[0] += mass;
      sums[1] += mass * z;
      sums[2] += mass * z * z;
    }
  }
  return sums;
}

}  // namespace annflim
