#include "deploy/fit/component_selection.h"

#include "deploy/core/status.h"
#include "tests/support/scope.h"

namespace annflim::testing {
namespace {

using Components = Scope;
using enum Quantity;

SupportedFit select(const std::vector<float>& counts, const Instrument& instrument, int most = 2) {
  return fit_supported(instrument, as_doubles(counts), widest_bounds(instrument, most));
}

TEST_F(Components, APureDyeKeepsItsLifetimeWhenTheShiftIsOff) {
  for (const double error_ns : {-0.02, 0.0, 0.02}) {
    const SupportedFit found = select(draw(dye(4), 3e5, kUsual, 1), kUsual.instrument().shifted_by(error_ns));
    EXPECT_EQ(found.supported, 1) << error_ns;
    for (const Quantity quantity : {kTauMean, kTauIntensity, kTau1, kTau2})
      EXPECT_NEAR(found.fit.value(quantity), 4, 0.1) << error_ns;
    EXPECT_EQ(found.fit.value(kFraction1), 0);
    EXPECT_NE(found.fit.maps.status()[0] & status::kUnresolved, 0);
  }
}

TEST_F(Components, WeakFastAndCloseOnesSurvive) {
  for (const DecayParameters& truth :
       {two_lifetimes(0.2, 0.5, 2.6, 0.01), two_lifetimes(0.8, 0.1, 2.5, 0.01), two_lifetimes(0.5, 1.5, 3, 0.01)}) {
    const SupportedFit found = select(draw(truth, 1e6, kUsual, 1), kUsual.instrument(), 3);
    EXPECT_EQ(found.supported, 2);
    EXPECT_NEAR(found.fit.value(kTauMean) / truth.tau_mean_ns(), 1, 0.03);
    EXPECT_NEAR(found.fit.value(kFraction2), truth.fraction[0], 0.1);
  }
}

TEST_F(Components, ScatteredLightAndAnAfterglowStayOutOfTheMeans) {
  DecayParameters scattering = dye(3);
  scattering.scatter = 0.02;
  const SupportedFit with_scatter = select(draw(scattering, 3e5, kUsual, 1), kUsual.instrument());
  EXPECT_NEAR(with_scatter.fit.value(kTauMean), 3, 0.04);
  EXPECT_NEAR(with_scatter.fit.decay.scatter, 0.02, 0.003);

  const Microscope slow{.bin_width_ns = 0.1, .period_ns = 0};
  const SupportedFit glowing = select(draw(two_lifetimes(0.997, 1, 60, 0.01), 1e6, slow, 1), slow.instrument());
  EXPECT_EQ(glowing.trials.back().support, LrtOutcome::kBackground);
  EXPECT_NEAR(glowing.fit.value(kTauIntensity), 1, 0.03);
}

TEST_F(Components, ANormalisedDecayKeepsThem) {
  std::vector<float> counts = draw(two_lifetimes(0.2, 0.5, 2.6, 0.01), 1e6, kUsual, 1);
  for (float& count : counts) count /= 3e4;
  EXPECT_NEAR(select(counts, kUsual.instrument()).fit.value(kTauMean), 2.18, 0.07);
}

TEST_F(Components, AutoFindsThreeAndShowsTheEvidence) {
  const DecayParameters three{.components = 3, .tau_ns = {0.25, 1, 4}, .fraction = {0.5, 0.35, 0.15}};
  write("a.h5", draw(three, 4000));
  EXPECT_NEAR(number_in(fit("a.h5", kIdeal, "--components Auto"), "/pooled/tau2"), 1, 0.15);
  EXPECT_TRUE(maps().has(kTau3));
  write("b.h5", draw(dye(2), 300));
  EXPECT_THAT(run(folder, fmt::format("fit b.h5 {} --components auto -o b_fit.h5", kIdeal)).out,
              ::testing::ContainsRegex("\n  2 .*no better than chance"));
  EXPECT_FALSE(ResultReader(folder / "b_fit.h5").read().has(kTau2));
}

TEST_F(Components, DimPixelsOfADyeAreUnbiasedAndKeepTheirMaps) {
  write("a.h5", draw(dye(4), 300));
  for (const char* method : {"mle", "global", "laguerre"}) {
    const Outcome outcome = fit("a.h5", kIdeal, fmt::format("--method {}", method));
    EXPECT_NEAR(pixels_mean(outcome), 4, method[0] == 'm' ? 0.14 : 0.3) << method;
    EXPECT_NEAR(mean_of(maps(), kTau2), pixels_mean(outcome), 0.05) << method;
    EXPECT_GT(number_in(outcome, "/status/unresolved"), 0.99 * kSide * kSide) << method;
    EXPECT_THAT(outcome.err, Not(HasSubstr("warning"))) << method;
  }
}

TEST_F(Components, DimPixelsOfAMixtureKeepBoth) {
  for (const double photons : {50.0, 300.0}) {
    write("a.h5", draw(nadh(), photons));
    EXPECT_NEAR(pixels_mean(fit("a.h5", kIdeal)), kNadhNs, 0.07) << photons;
  }
}

TEST_F(Components, ANumberThatIsGivenIsFittedAndFlagged) {
  write("a.h5", draw(dye(2.5), 300));
  const Outcome outcome = fit("a.h5", kIdeal, "--components 2");
  EXPECT_THAT(outcome.err, HasSubstr("warning: the pooled decay supports fewer than 2 components"));
  // A component that is dropped has no fraction, and the lifetime of the other.
  EXPECT_GT(mean_of(maps(), kFraction1), 0);
  EXPECT_LT(mean_of(maps(), kTau1), 0.9 * mean_of(maps(), kTau2));
}

TEST_F(Components, EachRegionHasItsOwn) {
  std::vector<float> counts = draw(dye(2.5), 500, kUsual, kSide * kSide / 2);
  std::ranges::copy(draw(nadh(), 500, kUsual, kSide * kSide / 2), std::back_inserter(counts));
  write("a.h5", counts);
  std::vector<uint16_t> labels(kSide * kSide, 2);
  std::fill_n(labels.begin(), labels.size() / 2, 1);
  folder.write_labels("cells.tif", kSide, kSide, labels);
  fit("a.h5", kIdeal, "--regions cells.tif");
  const std::vector<Row> rows = read_csv(folder / "r.regions.csv");
  EXPECT_EQ(rows[0].at("supported_components"), "1");
  EXPECT_EQ(rows[1].at("supported_components"), "2");
  EXPECT_NEAR(std::stod(rows[0].at("pooled_tau_mean")), 2.5, 0.03);
  EXPECT_GT(std::stod(rows[1].at("pooled_tau_mean_total_sigma")), std::stod(rows[1].at("pooled_tau_mean_sigma")));
}

}  // namespace
}  // namespace annflim::testing
