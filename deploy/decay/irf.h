#pragma once

#include <array>
#include <vector>

#include "deploy/core/interval.h"

namespace annflim {

/// The instrument's response to one laser pulse, on a time axis of its own.
struct Irf {
  double start_ns = 0;  ///< Of the first bin, on the data's clock.
  double bin_width_ns = 0;
  std::vector<double> counts;

  Interval time_ns() const { return {start_ns, start_ns + static_cast<double>(counts.size()) * bin_width_ns}; }
  double peak_ns() const;
  double fwhm_ns() const;
  /// That of a Gaussian whose flanks are as steep. It is far less for an IRF that was recorded through a wide gate.
  double edge_ns() const;
  /// The mean arrival time.
  double centre_ns() const;
  bool operator==(const Irf&) const = default;
};

Irf gaussian_irf(double centre_ns, double fwhm_ns);

/// A smooth, non-negative density of area 1 whose bin integrals are proportional to an IRF's counts.
class IrfCurve {
 public:
  explicit IrfCurve(const Irf& irf);

  /// The integrals over `time_ns` of the density times 1, z and z^2, where z = (end_ns - t) / unit_ns.
  std::array<double, 3> moments(Interval time_ns, double end_ns, double unit_ns) const;

 private:
  double start_ns_;
  double bin_width_ns_;
  std::vector<double> fractions_;
  std::vector<double> edge_density_;  // per bin
};

}  // namespace annflim
