#include "tests/support/scope.h"

namespace annflim::testing {
namespace {

using RealBench = Scope;

TEST_F(RealBench, EveryKindOfMethodLeavesOutAReflection) {
  write("a.h5", sum(draw(nadh(), 1000), draw(pulse(), 60, {.irf_centre_ns = 5})));
  EXPECT_THAT(fit("a.h5", kNetwork).err, HasSubstr("warning"));
  for (const std::string& flags :
       {std::string(kNetwork), fmt::format("{} --refine", kNetwork), std::string(kIdeal),
        fmt::format("{} --method global", kIdeal), fmt::format("{} --method bcmm", kIdeal)}) {
    const Outcome outcome = fit("a.h5", flags, "--exclude 4.6:5.6,11:11.2");
    EXPECT_NEAR(pooled_mean(outcome), kNadhNs, 0.015) << flags;
    EXPECT_NEAR(pixels_mean(outcome), kNadhNs, 0.035) << flags;
    EXPECT_NEAR(number_in(outcome, "/pooled/reduced_deviance"), 1, 0.3) << flags;
    EXPECT_THAT(outcome.err, Not(HasSubstr("warning"))) << flags;
  }
  EXPECT_THAT(run(folder, "fit a.h5 --exclude 4600:5600 -o b.h5").err, HasSubstr("holds no bin"));
  EXPECT_THAT(run(folder, "fit a.h5 --exclude 0:13 -o b.h5").err, HasSubstr("leaves 0 bins"));
}

TEST_F(RealBench, ABlankIsPartOfTheModelHoweverPixelsAreSummed) {
  write("blank.h5", draw(dye(4), 300));
  write("a.h5", sum(draw(dye(4), 300), draw(nadh(), 500)));
  EXPECT_GT(pixels_mean(fit("a.h5", kIdeal)), 1.3);
  for (const std::string& flags : {std::string(kNetwork), fmt::format("{} --bin 1", kNetwork), std::string(kIdeal),
                                   fmt::format("{} --pool", kIdeal), fmt::format("{} --bin 12", kIdeal)}) {
    const Outcome outcome = fit("a.h5", flags, "--background-decay blank.h5");
    EXPECT_NEAR(pooled_mean(outcome), kNadhNs, 0.03) << flags;
    EXPECT_NEAR(pixels_mean(outcome), kNadhNs, 0.05) << flags;
    EXPECT_GT(number_in(outcome, "/error_budget/blank"), 0) << flags;
  }
  EXPECT_THAT(run(folder, "fit blank.h5 --background-decay a.h5 -o b.h5").err, HasSubstr("a pixel of the blank has"));
}

TEST_F(RealBench, ABlankIsScaledToTheFramesOfEachImage) {
  write("blank.h5", draw(dye(4), 300));
  write("a.npy", sum(draw(dye(4), 300, kUsual, 3 * kSide * kSide), draw(dye(1), 300, kUsual, 3 * kSide * kSide)));
  const Outcome outcome =
      fit("a.npy", kIdeal, "--bin-width 0.048828125 --period 12.5 --background-decay blank.h5 --frames-per-image 1");
  EXPECT_NEAR(pixels_mean(outcome), 1, 0.03);
  EXPECT_NEAR(mean_of(maps(2), Quantity::kTauMean), 1, 0.03);
}

TEST_F(RealBench, OfTwoLasersOneIsFitted) {
  const Microscope first{.bins = 500, .bin_width_ns = 0.1, .period_ns = 50, .irf_centre_ns = 2, .irf_sigma_ns = 0.1};
  Microscope second = first;
  second.irf_centre_ns = 27;
  second.irf_sigma_ns = 0.25;
  write("a.h5", sum(draw(dye(5.9), 3e5, first, 1), draw(dye(3), 1e5, second, 1)), first);
  write("irf.h5", sum(draw(pulse(), 1e5, first, 1), draw(pulse(), 4e5, second, 1)), first);
  for (const char* flags : {"--tail", "--irf irf.h5"}) {
    const Outcome outcome = fit("a.h5", flags);
    EXPECT_NEAR(pooled_mean(outcome), 5.9, 0.1) << flags;
    EXPECT_THAT(outcome.err, HasSubstr("more than one pulse")) << flags;
  }
  EXPECT_NEAR(pooled_mean(fit("a.h5", "--irf irf.h5 --window 25:50")), 3, 0.15);
  EXPECT_THAT(fit("a.h5", "--tail --window 3:50").err, HasSubstr("the window holds more than one pulse"));
}

TEST_F(RealBench, ADecayIsNeverItsOwnIrf) {
  const auto write_table = [&](const std::string& name, const std::vector<float>& a, const std::vector<float>& b) {
    std::string text = "time (ns),a,b\n";
    for (size_t bin = 0; bin < a.size(); ++bin)
      text += fmt::format("{},{},{}\n", static_cast<double>(bin) * kUsual.bin_width_ns, a[bin], b[bin]);
    folder.write(name, text);
  };
  write_table("first.csv", draw(pulse(), 3e4, kUsual, 1), draw(dye(3), 2e5, kUsual, 1));
  write_table("bright.csv", draw(dye(3), 2e5, kUsual, 1), draw(pulse(), 5e5, kUsual, 1));
  write_table("other.csv", draw(pulse(), 3e4, kUsual, 1), draw(dye(3), 2e5, kUsual, 1));
  for (const char* flags : {"first.csv --irf first.csv", "bright.csv --irf bright.csv", "other.csv --irf first.csv",
                            "bright.csv --irf bright.csv --irf-channel 1"})
    EXPECT_NEAR(pooled_mean(fit(flags, "--period 12.5")), 3, 0.05) << flags;
  const Outcome refused = run(folder, "fit first.csv --irf first.csv --channel 1 --irf-channel 1 -o b.h5");
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, HasSubstr("both the decay and its IRF"));
}

TEST_F(RealBench, RhodamineHasOneLifetimeInEachSolvent) {
  if (real_data("").empty()) GTEST_SKIP() << "ANNFLIM_TEST_DATA is not set";
  const std::string file = fmt::format(R"("{}")", real_data("rhodamine_b.txt"));
  // By an independent Poisson fit.
  for (const auto& [column, tau_ns] : {std::pair(0, 3.591), {4, 3.330}, {7, 1.796}, {10, 3.563}}) {
    const Outcome outcome = fit(file, "--irf " + file, fmt::format("--channel {}", column));
    EXPECT_NEAR(number_in(outcome, "/pooled/tau_intensity") / tau_ns, 1, 0.01);
    EXPECT_THAT(outcome.err, Not(HasSubstr("warning")));
  }
}

}  // namespace
}  // namespace annflim::testing
