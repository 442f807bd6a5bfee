#include "deploy/core/status.h"
#include "tests/support/scope.h"

namespace annflim::testing {
namespace {

using Warnings = Scope;

TEST_F(Warnings, DataThatSuitTheirModelDrawNone) {
  for (const double photons : {200.0, 1000.0, 4000.0}) {
    write("a.h5", draw(nadh(), photons));
    for (const char* flags : {kNetwork, kIdeal}) EXPECT_THAT(fit("a.h5", flags).err, Not(HasSubstr("warning")));
  }
}

TEST_F(Warnings, ClippedPixelsAreFlaggedWithTheSumsThatHoldThem) {
  std::vector<float> counts = draw(nadh(), 1000);
  std::ranges::copy(draw(nadh(), 2e4, kUsual, 1), counts.begin());
  write("whole.h5", counts);
  EXPECT_THAT(fit("whole.h5", kIdeal).err, Not(HasSubstr("clipped")));
  for (const float ceiling : {255.0F, 400.0F}) {
    std::vector<float> clipped = counts;
    for (float& count : clipped) count = std::min(count, ceiling);
    write("a.h5", clipped);
    EXPECT_THAT(fit("a.h5", kIdeal, "--bin 1").err, HasSubstr("warning: the counts of 4 pixels are clipped"));
    const Maps found = maps();
    EXPECT_NE(found.status()[kSide + 1] & status::kClipped, 0);
    EXPECT_EQ(found.status()[2] & status::kClipped, 0);
  }
}

TEST_F(Warnings, ScaledCountsAreNamed) {
  const std::vector<float> counts = draw(nadh(), 3e4, kUsual, 1);
  for (const auto& [factor, words] : {std::pair(1 / std::ranges::max(counts), "less noisy"), {20.3F, "noisier"}}) {
    std::vector<float> scaled = counts;
    for (float& count : scaled) count *= factor;
    write("a.h5", scaled);
    EXPECT_THAT(fit("a.h5", kIdeal).err, HasSubstr(fmt::format("warning: the counts are {} than photons", words)));
  }
}

TEST_F(Warnings, ADecayThatWrapsRoundAsksForThePeriod) {
  for (const double tau_ns : {0.8, 4.0}) {
    write("a.h5", draw(dye(tau_ns), 500), {.period_ns = 0});
    EXPECT_EQ(fit("a.h5", kIdeal).err.find("give the laser's --period") != std::string::npos, tau_ns > 1);
  }
  EXPECT_THAT(fit("a.h5", kIdeal, "--period 12.5").err, Not(HasSubstr("warning")));
}

TEST_F(Warnings, ZerosAfterTheHistogramAreNoLongerRecording) {
  std::vector<float> counts = draw(dye(3), 1e5, kUsual, 1);
  counts.resize(1024);
  write("a.h5", counts, {.bins = 1024});
  EXPECT_THAT(fit("a.h5", kIdeal).err, Not(HasSubstr("warning")));
}

TEST_F(Warnings, AnEmptyBackgroundGetsNoLifetimeButDimCellsDo) {
  constexpr size_t kCells = 100;
  const auto with_cells = [&](const DecayParameters& others) {
    std::vector<float> counts = draw(others, 40);
    std::ranges::copy(sum(draw(nadh(), 3000, kUsual, kCells), draw(others, 40, kUsual, kCells)), counts.begin());
    write("a.h5", counts);
  };
  with_cells(two_lifetimes(1, 1, 2, 1));
  for (const char* flags : {kNetwork, kIdeal}) {
    const Outcome outcome = fit("a.h5", flags);
    EXPECT_NEAR(pixels_mean(outcome), kNadhNs, 0.03);
    EXPECT_EQ(number_in(outcome, "/pooled/pixels"), kCells);
    EXPECT_EQ(maps().status().back(), status::kTooDim | status::kOnlyBackground);
    EXPECT_THAT(outcome.err, Not(HasSubstr("warning")));
  }
  EXPECT_EQ(number_in(fit("a.h5", kIdeal, "--min-photons 1"), "/pooled/pixels"), kSide * kSide);
  with_cells(two_lifetimes(0.7, 0.4, 2.5, 0.5));
  EXPECT_EQ(number_in(fit("a.h5", kIdeal), "/status/only_background"), 0);
}

TEST_F(Warnings, AFitThatRestsOnABoundNamesIt) {
  write("a.h5", draw(nadh(), 1000));
  const std::string messages = fit("a.h5", kIdeal, "--method mle --tau2 1:2").err;
  EXPECT_THAT(messages, HasSubstr("warning: the pooled fit rests on the upper bound of --tau2, 2"));
  EXPECT_THAT(messages, HasSubstr("of the pixels rest on the upper bound of --tau2"));
}

TEST_F(Warnings, AnEstimatedIrfThatLeavesResidualsIsNamed) {
  write("plain.h5", draw(dye(2), 1e6, kUsual, 1));
  EXPECT_THAT(fit("plain.h5", "--irf auto").err, Not(HasSubstr("residuals")));
  write("echo.h5", sum(draw(dye(2), 1e6, kUsual, 1), draw(dye(2), 1e5, {.irf_centre_ns = 3}, 1)));
  EXPECT_THAT(fit("echo.h5", "--irf auto").err, HasSubstr("the estimated IRF leaves residuals"));
}

TEST_F(Warnings, APhasorIsApparentAndFlaggedOutsideTheSemicircle) {
  write("a.h5", draw(dye(2.5), 4000));
  const Outcome right = fit("a.h5", kIdeal, "--method phasor");
  EXPECT_THAT(right.out, HasSubstr(R"("apparent_lifetimes":true)"));
  EXPECT_THAT(right.err, Not(HasSubstr("warning")));
  const Outcome early = fit("a.h5", kIdeal, "--method phasor --shift=-0.25");
  EXPECT_THAT(early.err, HasSubstr("outside the semicircle"));
  EXPECT_GT(number_in(early, "/status/outside_semicircle"), kSide * kSide / 2);
}

TEST_F(Warnings, TheReducedDevianceOfSparseBinsIsOne) {
  const Microscope fine{
      .bins = 4096, .bin_width_ns = 50.0 / 4096, .period_ns = 50, .irf_sigma_ns = 0.085, .irf_tail_ns = 0};
  write("a.h5", draw(two_lifetimes(1, 0.5, 9, 0.13), 3000, fine, 1), fine);
  EXPECT_NEAR(number_in(fit("a.h5", kIdeal), "/pooled/reduced_deviance"), 1, 0.1);
}

}  // namespace
}  // namespace annflim::testing
