#include "deploy/decay/irf_floor.h"
#include "tests/support/scope.h"

namespace annflim::testing {
namespace {

using ErrorBars = Scope;

TEST_F(ErrorBars, CoverTheNoiseOfTheIrfAndOfTheShift) {
  Moments over_total;
  Moments over_photon_noise;
  for (int repeat = 0; repeat < 24; ++repeat) {
    write("irf.h5", draw(pulse(), 3000, kUsual, 1));
    write("a.h5", draw(nadh(), 1e6, kUsual, 1));
    const Outcome outcome = fit("a.h5", "--irf irf.h5");
    over_total.add((pooled_mean(outcome) - kNadhNs) / number_in(outcome, "/pooled/tau_mean_total_sigma"));
    over_photon_noise.add((pooled_mean(outcome) - kNadhNs) / number_in(outcome, "/pooled/tau_mean_sigma"));
    EXPECT_THAT(outcome.out, HasSubstr(R"("largest":"irf")"));
  }
  EXPECT_NEAR(over_total.rms(), 1, 0.4);
  EXPECT_GT(over_photon_noise.rms(), 1.5);
}

TEST_F(ErrorBars, TheFlanksOfASparseIrfAreNoFloor) {
  for (int repeat = 0; repeat < 40; ++repeat) {
    const std::vector<float> counts = draw(pulse(), 3000, kUsual, 1);
    EXPECT_EQ(find_floor({0, kUsual.bin_width_ns, {counts.begin(), counts.end()}}).level, 0);
  }
}

TEST_F(ErrorBars, AreThePhotonNoiseWhereAllElseIsGiven) {
  write("a.h5", draw(nadh(), 1e5, kUsual, 1));
  const Outcome outcome = fit("a.h5", kIdeal, "--shift 0");
  EXPECT_EQ(number_in(outcome, "/pooled/tau1_total_sigma"), number_in(outcome, "/pooled/tau1_sigma"));
}

TEST_F(ErrorBars, TheShiftsPartIsWhatMovingItBySigmaDoes) {
  write("a.h5", draw(nadh(), 1e6, kUsual, 1));
  const Outcome outcome = fit("a.h5", kIdeal);
  const std::string calibration = ResultReader(folder / "r.h5").attributes().text("calibration").value_or("");
  const double moved_ns =
      number_in(outcome, "/shift_ns") + number_in({0, calibration, ""}, "/channels/0/instrument/shift_sigma_ns");
  const double change_ns = pooled_mean(fit("a.h5", kIdeal, fmt::format("--shift={}", moved_ns))) - pooled_mean(outcome);
  EXPECT_NEAR(number_in(outcome, "/error_budget/shift") / std::abs(change_ns), 1, 0.1);
}

}  // namespace
}  // namespace annflim::testing
