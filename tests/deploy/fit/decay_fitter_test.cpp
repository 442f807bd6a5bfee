#include "deploy/fit/decay_fitter.h"

#include "deploy/core/status.h"
#include "deploy/decay/decay_model.h"
#include "deploy/fit/fit_plan.h"
#include "deploy/fit/pooled_fit.h"
#include "tests/support/harness.h"
#include "tests/support/photons.h"

namespace annflim::testing {
namespace {

using enum Quantity;

TEST(Mle, RecoversALifetimeShorterThanOneBin) {
  const Microscope microscope{
      .bins = 165, .bin_width_ns = 0.032, .period_ns = 0, .irf_sigma_ns = 0.163, .irf_tail_ns = 0};
  const std::vector<float> counts = microscope.draw_many(DecayParameters::single(0.024), 2e6, 1);
  const DecayFitter fitter(microscope.instrument(), {{.components = 1, .tau_ns = {{{0.005, 1}}}}});
  on_every_target(
      [&] { EXPECT_NEAR(fit_counts(fitter, microscope.instrument(), counts).value(kTau1)[0], 0.024, 0.0005); });
}

/// How many pixels have a value that is over a tenth of a sigma from the expected one.
size_t pixels_apart(const Maps& found, const Maps& expected) {
  size_t apart = 0;
  for (size_t pixel = 0; pixel < found.pixels(); ++pixel) {
    const auto is_near = [&](const auto& output) {
      const float difference = found.value(output.quantity)[pixel] - expected.value(output.quantity)[pixel];
      return !output.has_sigma || std::abs(difference) <= expected.sigma(output.quantity)[pixel] / 10;
    };
    apart += std::ranges::all_of(found.outputs(), is_near) ? 0 : 1;
  }
  return apart;
}

// In a flat valley the search on all bins itself stops short of the optimum, so it cannot be the measure of each pixel.
TEST(Mle, OnMergedBinsEndsAsNearTheOptimumAsOnAll) {
  for (const auto& [microscope, photons] : {std::pair{Microscope{}, 1000.0},
                                            {{.irf_tail_ns = 0.6}, 30'000},
                                            {{.bins = 1000, .bin_width_ns = 0.0125}, 300},
                                            {{.period_ns = 0, .irf_sigma_ns = 0}, 3000}}) {
    const Instrument instrument = microscope.instrument();
    const std::vector<float> counts = microscope.draw_many(two_lifetimes(0.7, 0.4, 2.5, 0.02), photons, 600);
    const DecayFitter merging(instrument, {nadh_ranges()});
    ASSERT_GT(merging.plan().merged.groups(), 0);
    const Maps on_all =
        fit_counts(DecayFitter(instrument, {.bounds = nadh_ranges(), .may_merge_bins = false}), instrument, counts);
    const Maps optimum =
        fit_counts(DecayFitter(instrument, {.bounds = nadh_ranges(), .is_double_precision = true}), instrument, counts);
    on_every_target([&] {
      SCOPED_TRACE(photons);
      const Maps found = fit_counts(merging, instrument, counts);
      EXPECT_LE(pixels_apart(found, optimum), pixels_apart(on_all, optimum) + 3);
      EXPECT_LE(pixels_apart(found, on_all), found.pixels() / 20);
      const double sigma = Moments(optimum.sigma(kTau1)).mean();
      EXPECT_NEAR(mean_of(found, kTau1), mean_of(optimum, kTau1), sigma / 100);
      EXPECT_NEAR(Moments(found.sigma(kTau1)).mean(), sigma, sigma / 100);
    });
  }
}

TEST(Mle, IsUnbiasedAndItsSigmasAreTheScatterOfRepeats) {
  const Microscope microscope;
  const DecayParameters truth = two_lifetimes(0.7, 0.45, 2.6, 0.05);
  const std::vector<float> counts = microscope.draw_many(truth, 20'000, 403);
  const DecayFitter fitter(microscope.instrument(), {widest_bounds(microscope.instrument(), 2)});
  on_every_target([&] {
    const Maps maps = fit_counts(fitter, microscope.instrument(), counts);
    EXPECT_THAT(maps.status(), ::testing::Each(0));
    for (const auto [quantity, has_sigma] : maps.outputs()) {
      const Moments values(maps.value(quantity));
      if (quantity != kAmplitude) {
        EXPECT_NEAR(values.mean(), truth.value(quantity), 0.2 * values.deviation()) << name_of(quantity);
      }
      EXPECT_NEAR(Moments(maps.sigma(quantity)).mean() / values.deviation(), 1, 0.12) << name_of(quantity);
    }
  });
}

TEST(Mle, FindsThreeLifetimesAndScatteredLight) {
  const Microscope microscope;
  const DecayParameters truth{3, {0.3, 1.2, 4}, {0.5, 0.3, 0.2}, 0.02, 0.03};
  Ranges bounds = widest_bounds(microscope.instrument(), 3);
  bounds.scatter = {0, 0.2};
  const std::vector<float> counts = microscope.draw_many(truth, 5e6, 1);
  for (const bool is_double_precision : {false, true}) {
    const Maps maps =
        fit_counts(DecayFitter(microscope.instrument(), {.bounds = bounds, .is_double_precision = is_double_precision}),
                   microscope.instrument(), counts);
    for (const Quantity quantity : bounds.parameters()) {
      EXPECT_NEAR(maps.value(quantity)[0], truth.value(quantity), 4 * maps.sigma(quantity)[0]) << name_of(quantity);
      EXPECT_LT(maps.sigma(quantity)[0], 0.25 * truth.value(quantity)) << name_of(quantity);
    }
  }
}

TEST(Mle, NeverEndsLessLikelyThanTheTruth) {
  const Microscope microscope;
  const Instrument instrument = microscope.instrument();
  const DecayModel model(instrument);
  const DecayFitter fitter(instrument, {nadh_ranges()});
  for (size_t index = 0; index < 300; ++index) {
    const DecayParameters truth = nadh_ranges().spread(index);
    const std::vector<float> counts = microscope.draw_many(truth, index % 2 == 0 ? 100 : 3000, 1, index);
    const Maps maps = fit_counts(fitter, instrument, counts);
    const auto deviance = [&](const DecayParameters& decay) {
      std::vector<double> expected = model.shape(decay);
      for (double& count : expected) count *= maps.value(kPhotons)[0];
      return poisson_deviance(instrument.response(), as_doubles(counts), expected);
    };
    EXPECT_LT(deviance(parameters_at(maps.view(), 0, 2)), deviance(truth) + 0.05) << index;
  }
}

TEST(Mle, KeepsFixedParametersAndGivesThemNoSigma) {
  const Microscope microscope;
  Ranges bounds = widest_bounds(microscope.instrument(), 2);
  bounds.tau_ns[1] = {2.5, 2.5};
  bounds.fraction[0] = {0.6, 0.6};
  const Maps maps = fit_counts(DecayFitter(microscope.instrument(), {bounds}), microscope.instrument(),
                               microscope.draw_many(two_lifetimes(0.6, 0.5, 2.5), 5000, 50));
  EXPECT_THAT(maps.value(kTau2), ::testing::Each(::testing::FloatNear(2.5, 1e-5)));
  EXPECT_THAT(maps.value(kFraction1), ::testing::Each(::testing::FloatNear(0.6, 1e-5)));
  EXPECT_THAT(maps.sigma(kFraction1), ::testing::Each(::testing::Lt(1e-5)));
  EXPECT_THAT(maps.status(), ::testing::Each(0));
  EXPECT_NEAR(mean_of(maps, kTau1), 0.5, 0.02);
}

TEST(Mle, FlagsALifetimeBeyondItsBound) {
  const Microscope microscope;
  const DecayFitter fitter(microscope.instrument(), {{.components = 1, .tau_ns = {{{0.5, 2}}}}});
  const Maps maps =
      fit_counts(fitter, microscope.instrument(), microscope.draw_many(DecayParameters::single(3), 5000, 1));
  EXPECT_FLOAT_EQ(maps.value(kTau1)[0], 2);
  EXPECT_EQ(maps.status()[0], status::kAtLimit);
}

TEST(Mle, GivesTheSameBitsOnAnyNumberOfThreadsAndBesideAnyPixels) {
  const Microscope microscope;
  const DecayFitter fitter(microscope.instrument(), {nadh_ranges()});
  const std::vector<float> counts = microscope.draw_many(two_lifetimes(0.7, 0.4, 2.5, 0.05), 150, 2500);
  const Maps one = fit_counts(fitter, microscope.instrument(), counts, 1);
  EXPECT_TRUE(are_identical(one, fit_counts(fitter, microscope.instrument(), counts, 3)));
  const Maps alone = fit_counts(fitter, microscope.instrument(), {counts.end() - 256, counts.end()});
  EXPECT_EQ(alone.value(kTauMean)[0], one.value(kTauMean).back());
}

TEST(Mle, RefusesImpossibleBounds) {
  const auto error_with = [](const Ranges& bounds) {
    return error_of([&] { DecayFitter(Microscope().instrument(), {bounds}); });
  };
  EXPECT_THAT(error_with({.tau_ns = {{{3, 4}, {1, 2}}}}), HasSubstr("numbered from the shortest"));
  EXPECT_THAT(error_with({.tau_ns = {{{0, 1}, {1, 2}}}}), HasSubstr("--tau1"));
  EXPECT_THAT(error_with({.tau_ns = {{{1, 2}, {2, 3}}}, .background = {0, 2}}), HasSubstr("--background"));
}

}  // namespace
}  // namespace annflim::testing
