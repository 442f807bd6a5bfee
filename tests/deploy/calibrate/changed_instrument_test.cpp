#include "tests/support/scope.h"

namespace annflim::testing {
namespace {

using ChangedInstrument = Scope;

/// The mean tau_mean of the first four columns over that of the last four.
double edge_ratio(const Maps& maps) {
  std::array<Moments, 2> edges;
  for (size_t pixel = 0; pixel < maps.pixels(); ++pixel) {
    const size_t x = pixel % maps.width();
    if (x < 4 || x + 4 >= maps.width()) edges[x < 4 ? 0 : 1].add(maps.value(Quantity::kTauMean)[pixel]);
  }
  return edges[0].mean() / edges[1].mean();
}

TEST_F(ChangedInstrument, AWiderIrfIsNamedAndTodaysMendsIt) {
  for (const Microscope& today : {Microscope{.irf_sigma_ns = 0.105, .irf_tail_ns = 0},
                                  Microscope{.irf_centre_ns = 1.8, .irf_sigma_ns = 0.085, .irf_tail_ns = 0.1}}) {
    write("a.h5", draw(nadh(), 1000, today));
    EXPECT_THAT(fit("a.h5", kNetwork).err, HasSubstr("wider than the IRF"));
    folder.write_irf("today.txt", today.instrument());
    for (const char* flags : {"--irf today.txt", "--irf today.txt --refine"}) {
      const Outcome outcome = fit("a.h5", kNetwork, flags);
      EXPECT_NEAR(pixels_mean(outcome), kNadhNs, 0.03) << flags;
      EXPECT_THAT(outcome.err, Not(HasSubstr("warning"))) << flags;
    }
  }
}

TEST_F(ChangedInstrument, AWiderIrfIsNamedAlsoWithAGivenShift) {
  write("a.h5", draw(nadh(), 1000, {.irf_sigma_ns = 0.085, .irf_tail_ns = 0.08}));
  EXPECT_THAT(fit("a.h5", kNetwork, "--shift 0").err, HasSubstr("wider than the IRF"));
}

TEST_F(ChangedInstrument, ABatchSharesTodaysIrf) {
  const Microscope today{.irf_sigma_ns = 0.11};
  folder.write_irf("today.txt", today.instrument());
  for (const char* name : {"a.h5", "b.h5"}) write(name, draw(nadh(), 500, today));
  ASSERT_EQ(run(folder, fmt::format("fit a.h5 b.h5 {} --irf today.txt -o out/", kNetwork)).status, 0);
  for (const Row& row : read_csv(folder / "out/summary.csv"))
    EXPECT_NEAR(std::stod(row.at("mean_tau_mean")), kNadhNs, 0.04);
}

TEST_F(ChangedInstrument, AShiftAcrossTheFieldIsTakenFromTheSampleOrFromAnImageOfTheIrf) {
  write("a.h5", draw_across(nadh(), 2000, 0.04));
  EXPECT_THAT(fit("a.h5", kNetwork).err, HasSubstr("later in one part of the field"));
  EXPECT_NEAR(edge_ratio(maps()), 1, 0.05);
  EXPECT_THAT(fit("a.h5", kNetwork, "--no-shift-map").err, HasSubstr("warning: the pulse comes"));
  EXPECT_LT(edge_ratio(maps()), 0.85);
  write("irf.h5", draw_across(pulse(), 500, 0.04));
  ASSERT_EQ(run(folder, "calibrate a.h5 --irf irf.h5 -o scope.json").status, 0);
  for (const std::string& flags : {std::string("--irf irf.h5"), std::string("--calibration scope.json"),
                                   fmt::format("{} --irf irf.h5", kNetwork)}) {
    const Outcome outcome = fit("a.h5", flags);
    EXPECT_NEAR(edge_ratio(maps()), 1, 0.03) << flags;
    EXPECT_NEAR(pooled_mean(outcome), kNadhNs, 0.015) << flags;
    EXPECT_THAT(outcome.err, Not(HasSubstr("warning"))) << flags;
  }
  EXPECT_THAT(fit("a.h5", "--irf irf.h5 --no-shift-map").err, HasSubstr("field"));
}

TEST_F(ChangedInstrument, LifetimesThatDifferAcrossTheFieldAreNoShift) {
  std::vector<float> counts = draw(two_lifetimes(0.85, 0.25, 2, 0.01), 2000, kUsual, kSide * kSide / 2);
  std::ranges::copy(draw(two_lifetimes(0.2, 0.7, 3.5, 0.05), 1000, kUsual, kSide * kSide / 2),
                    std::back_inserter(counts));
  write("a.h5", counts);
  write("irf.h5", draw(pulse(), 2000));
  const std::string messages = fit("a.h5", "--irf irf.h5").err;
  EXPECT_THAT(messages, ::testing::AllOf(Not(HasSubstr("field")), Not(HasSubstr("wider"))));
}

TEST_F(ChangedInstrument, ATailFitNamesAPulseThatHasMoved) {
  write("before.h5", draw(nadh(), 300));
  write("after.h5", draw(nadh(), 300, {.irf_centre_ns = 1.2}));
  ASSERT_EQ(run(folder, "calibrate before.h5 --tail -o scope.json").status, 0);
  EXPECT_THAT(fit("after.h5", "--calibration scope.json").err, HasSubstr("earlier than in the calibration"));
}

}  // namespace
}  // namespace annflim::testing
