#include "tests/support/harness.h"
#include "tests/support/photons.h"

namespace annflim::testing {
namespace {

TEST(Trust, TheDevianceMapAveragesOneAlsoOnSparseBins) {
  const Folder folder;
  folder.write_irf("irf.txt", Microscope().instrument());
  const auto mean_deviance = [&](const DecayParameters& decay, double photons) {
    folder.write_counts("a.h5", {.width = 1000, .bins = 256, .bin_width_ns = 12.5 / 256, .period_ns = 12.5},
                        Microscope().draw_many(decay, photons, 1000));
    return number_in(run(folder,
                         "fit a.h5 --irf irf.txt --shift 0 --method mle --components 1 --min-photons 1 --deviance "
                         "--json --force -o r.h5"),
                     "/pixels/deviance/mean");
  };
  for (const double photons : {25.6, 500.0, 10'000.0})
    EXPECT_NEAR(mean_deviance(two_lifetimes(1, 2, 3, 0.05), photons), 1, 0.03) << photons;
  EXPECT_GT(mean_deviance(two_lifetimes(0.8, 0.3, 3), 10'000), 2);
}

TEST(Trust, PileUpIsWarnedOfAndCorrected) {
  // Pulse by pulse, with a detector that is dead for 30 ns after each photon that it counts.
  constexpr int kPulses = 2'000'000;
  std::mt19937_64 random(1);
  std::exponential_distribution<double> delay(1 / 2.0);
  std::poisson_distribution<int> photons(0.3);
  std::vector<double> times;
  for (int pulse = 0; pulse < kPulses; ++pulse) {
    for (int photon = photons(random); photon > 0; --photon) times.push_back(12.5 * pulse + delay(random));
  }
  std::ranges::sort(times);
  std::vector<float> counts(125);
  double live_from = 0;
  for (const double time : times) {
    if (time < live_from) continue;
    ++counts[static_cast<size_t>(std::fmod(time, 12.5) * 10)];
    live_from = time + 30;
  }
  const Folder folder;
  folder.write_counts("a.h5", {.bins = 125, .bin_width_ns = 0.1, .period_ns = 12.5, .pulses_per_pixel = kPulses},
                      counts);
  const std::string command =
      "fit a.h5 --tail --window 0:12.5 --method mle --components 1 --background 0 --json --force -o r.h5";
  const Outcome piled = run(folder, command);
  EXPECT_LT(number_in(piled, "/pooled/tau_mean"), 1.93);
  EXPECT_THAT(piled.err, HasSubstr("--dead-time"));
  EXPECT_NEAR(number_in(run(folder, command + " --dead-time 30"), "/pooled/tau_mean"), 2, 0.015);
}

TEST(Trust, AThresholdThatLeavesOnlySpecksIsWarnedOf) {
  const Folder folder;
  const Microscope microscope;
  folder.write_irf("irf.txt", microscope.instrument());
  // 900 pixels of 10 photons, and 100 brighter ones: at 30 photons, those have a quarter of the light.
  const auto warnings = [&](size_t bright_photons, const std::string& more) {
    std::vector<float> counts = microscope.draw_many(DecayParameters::single(1), 10, 900);
    std::ranges::copy(microscope.draw_many(DecayParameters::single(1), bright_photons, 100),
                      std::back_inserter(counts));
    folder.write_counts(
        "a.h5", {.height = 10, .width = 100, .bins = 256, .bin_width_ns = 12.5 / 256, .period_ns = 12.5}, counts);
    const Outcome outcome = run(folder, "fit a.h5 --irf irf.txt --method mle --window 0:12.5 -o r.h5 --force " + more);
    EXPECT_EQ(outcome.status, 0);
    return outcome.err;
  };
  EXPECT_THAT(warnings(30, ""), Not(HasSubstr("specks")));
  EXPECT_THAT(warnings(30, "--bin 0"),
              ::testing::AnyOf(HasSubstr("74% of the photons"), HasSubstr("75% of the photons")));
  EXPECT_THAT(warnings(30, "--bin 2"), Not(HasSubstr("specks")));
  EXPECT_THAT(warnings(30, "--bin 0 --min-photons 25"), Not(HasSubstr("specks")));
  EXPECT_THAT(warnings(80, "--bin 0"), Not(HasSubstr("specks")));
}

TEST(Trust, ScatteredLightIsWarnedOfUnlessItIsFitted) {
  const Folder folder;
  folder.write_irf("irf.txt", Microscope().instrument());
  DecayParameters decay = two_lifetimes(0.7, 0.5, 2.5, 0.02);
  decay.scatter = 0.04;
  folder.write_counts("a.h5", {.bins = 256, .type = SampleType::kFloat, .bin_width_ns = 12.5 / 256, .period_ns = 12.5},
                      Microscope().draw_many(decay, 3e6, 1));
  const std::string command = "fit a.h5 --irf irf.txt --method mle --json --force -o r.h5";
  EXPECT_THAT(run(folder, command).err, HasSubstr("--scatter"));
  const Outcome fitted = run(folder, command + " --scatter 0:0.2");
  EXPECT_THAT(fitted.err, Not(HasSubstr("warning")));
  EXPECT_NEAR(number_in(fitted, "/pooled/tau_mean") / 1.1, 1, 0.04);
}

}  // namespace
}  // namespace annflim::testing
