#include "deploy/decay/double_maths.h"
#include "deploy/fit/fit_plan.h"
#include "tests/support/harness.h"
#include "tests/support/photons.h"

namespace annflim::testing {
namespace {

template <class L>
void check_against_differences(const Microscope& microscope, FitOptions options) {
  Instrument instrument = microscope.instrument();
  instrument.window = {3, microscope.bins - 5};
  if (L::kHasExtras) {
    instrument.excluded = {{60, 70}};
    for (size_t bin = 0; bin < instrument.window.size(); ++bin)
      options.blank.counts.push_back(static_cast<double>(bin % 5));
  }
  const FitPlan plan(instrument, options);
  const FitTables<double>& tables = plan.double_tables;
  const std::vector<double> counts = as_doubles(microscope.draw_many(two_lifetimes(0.6, 0.3, 2, 0.1), 5000, 1));
  const std::array<double, slot::kCount> point{
      std::log(0.015), std::log(0.9), std::log(7.0), 0.3, 0.6, 0.08, 0.03, 1.1};
  constexpr double kStep = 1e-5;

  const auto mixture_at = [&](int moved, double by) {
    double parameters[L::kSize];
    for (int k = 0; k < L::kSize; ++k) parameters[k] = point[L::slot_of(k)] + (k == moved ? by : 0);
    return double_precision::Mixture<L>(tables, parameters);
  };
  const auto equations_at = [&](int moved, double by) {
    return double_precision::cost_equations(tables, mixture_at(moved, by), &counts[3], 5000.0);
  };
  const auto centre = equations_at(-1, 0);
  const auto amplitude = mixture_at(-1, 0).amplitude_per_photon_from(0);
  for (int k = 0; k < L::kSize; ++k) {
    const double slope = (equations_at(k, kStep).cost - equations_at(k, -kStep).cost) / (2 * kStep);
    EXPECT_NEAR(-centre.negative_gradient[k], slope, 1e-5 * std::abs(slope) + 1e-4) << "parameter " << k;
    const double rise = mixture_at(k, kStep).amplitude_per_photon_from(0).value -
                        mixture_at(k, -kStep).amplitude_per_photon_from(0).value;
    EXPECT_NEAR(amplitude.by[k], rise / (2 * kStep), 1e-6 * amplitude.value) << "parameter " << k;
  }
}

Ranges bounds(int components, double scatter = 0) {
  Ranges ranges{.components = components, .background = {0, 0.5}, .scatter = {0, scatter}};
  ranges.tau_ns.fill({0.01, 20});
  return ranges;
}

TEST(Derivatives, OfTheLikelihoodMatchFiniteDifferences) {
  for (const Microscope& microscope :
       {Microscope{}, Microscope{.period_ns = 0}, Microscope{.period_ns = 5.1, .delay_ns = -1.45}}) {
    check_against_differences<double_precision::Layout<1, false, false>>(microscope, {bounds(1)});
    check_against_differences<double_precision::Layout<2, false, false>>(microscope, {bounds(2)});
    check_against_differences<double_precision::Layout<3, true, false>>(microscope, {bounds(3, 0.2)});
  }
}

TEST(Derivatives, OfATailFitMatchFiniteDifferences) {
  check_against_differences<double_precision::Layout<3, false, false>>({.irf_sigma_ns = 0}, {bounds(3)});
}

TEST(Derivatives, OfLeastSquaresMatchFiniteDifferences) {
  check_against_differences<double_precision::Layout<2, true, true>>({},
                                                                     {bounds(2, 0.2), Cost::kSquaresWeightedByCount});
  check_against_differences<double_precision::Layout<2, false, true>>({}, {bounds(2), Cost::kSquares});
}

TEST(Derivatives, ByAmplitudeFractionsMatchFiniteDifferences) {
  Ranges ranges = bounds(3);
  ranges.fraction = {{{0.3, 0.3}, {0.1, 0.6}}};
  check_against_differences<double_precision::Layout<3, false, false>>({}, {ranges});
}

}  // namespace
}  // namespace annflim::testing
