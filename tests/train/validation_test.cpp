#include "deploy/network/model_file.h"
#include "deploy/network/network_estimator.h"
#include "tests/support/harness.h"
#include "tests/support/photons.h"
#include "train/scaled_conjugate_gradient.h"
#include "train/validation/limits.h"

namespace annflim::testing {
namespace {

using enum Quantity;

const Microscope kIdeal{.bins = 200, .bin_width_ns = 0.2, .period_ns = 0, .irf_sigma_ns = 0};

TEST(Limits, OneLifetimeHasAnFValueOfOne) {
  const Ranges ranges{.components = 1, .tau_ns = {{{1, 4}}}};
  EXPECT_NEAR(cramer_rao_bound(DecayModel(kIdeal.instrument()), ranges, {DecayParameters::single(2), 400})[kTau1],
              2.0 / 20, 1e-4);
}

TEST(Limits, TheBayesFloorOfBrightPixelsIsTheBoundAndOfEmptyOnesThePrior) {
  const Ranges ranges{.components = 1, .tau_ns = {{{1, 4}}}};
  ThreadPool pool(1);
  const auto floor_at = [&](double photons) {
    const Histograms drawn = Simulator(kIdeal.instrument(), ranges, 1)
                                 .draw({0, 1500}, 1, HammersleySet(ranges, {photons, photons}, 1500, 1));
    return bayes_floor(kIdeal.instrument(), ranges, drawn, pool).value_or(PerQuantity<double>())[kTau1];
  };
  EXPECT_NEAR(floor_at(10'000) / (std::sqrt(7.0) / 100), 1, 0.07);  // the RMS of tau is sqrt(7)
  EXPECT_NEAR(floor_at(0.001), 3 / std::sqrt(12.0), 0.01);
}

TEST(ScaledConjugateGradient, DescendsRosenbrocksValley) {
  ScaledConjugateGradient optimiser(
      [](std::span<const float> at, std::span<float> gradient) {
        const float across = at[1] - at[0] * at[0];
        gradient[0] = -400 * at[0] * across - 2 * (1 - at[0]);
        gradient[1] = 200 * across;
        return 100 * across * across + (1 - at[0]) * (1 - at[0]);
      },
      {-1.2F, 1});
  for (int step = 0; step < 200; ++step) optimiser.step();
  EXPECT_THAT(optimiser.weights(), ::testing::Each(::testing::FloatNear(1, 0.01F)));
}

std::string shipped(const std::string& name) { return ANNFLIM_SOURCE_DIR "/models/" + name + ".safetensors"; }

TEST(ShippedModels, FindTheLifetimesOfPhotonsDrawnOneByOne) {
  const auto check = [](const std::string& name, const Microscope& microscope, const DecayParameters& truth,
                        double photons) {
    const Model model = load_model(shipped(name));
    const std::vector<float> counts = microscope.draw_many(truth, photons, 300);
    on_every_target([&] {
      EXPECT_NEAR(
          mean_of(fit_counts(NetworkEstimator(model), model.instrument, counts), kTauMean) / truth.tau_mean_ns(), 1,
          0.1)
          << name;
    });
  };
  check("nadh-80mhz", {.irf_sigma_ns = 0.085, .irf_tail_ns = 0}, two_lifetimes(0.7, 0.45, 2.5, 0.04), 2000);
  check("classic-tail", {.bins = 64, .bin_width_ns = 0.333, .period_ns = 0, .irf_sigma_ns = 0},
        two_lifetimes(0.6, 0.5, 2.5), 800);
  check("classic-irf", {165, 0.032, 0, 1.296, 0.163, 0}, two_lifetimes(0.6, 0.1, 1), 2500);
}

TEST(ShippedModels, UnusedGroupsAreSkippedAndChangeNothing) {
  const Model model = load_model(shipped("classic-irf"));
  const NetworkEstimator whole(model);
  const NetworkEstimator part(model, {.outputs = {kTauMean}});
  EXPECT_EQ(whole.multiply_adds_per_pixel() - part.multiply_adds_per_pixel(), 32 * 16 + 16 * 16 + 16);
  const std::vector<float> counts =
      Microscope{165, 0.032, 0, 1.296, 0.163, 0}.draw_many(two_lifetimes(0.6, 0.1, 1), 1000, 70);
  EXPECT_TRUE(are_identical(fit_counts(part, model.instrument, counts), fit_counts(whole, model.instrument, counts)));
}

TEST(ShippedModels, GiveWayToALifetimeFarOutsideTheirRangesAndToLargeDrift) {
  const Folder folder;
  const auto messages_for = [&](double tau2_ns, double delay_ns) {
    const Microscope microscope{.irf_sigma_ns = 0.085, .irf_tail_ns = 0, .delay_ns = delay_ns};
    folder.write_counts("a.npy", {.width = 100, .bins = 256},
                        microscope.draw_many(two_lifetimes(0.7, 0.45, tau2_ns, 0.04), 4000, 100));
    return run(folder, fmt::format("fit a.npy --model '{}' --outputs tau_mean,amplitude --json --force -o r.h5",
                                   shipped("nadh-80mhz")))
        .err;
  };
  EXPECT_THAT(messages_for(2.5, 0.07), ::testing::AllOf(Not(HasSubstr("warning")), Not(HasSubstr("not used"))));
  EXPECT_THAT(messages_for(8, 0), HasSubstr("outside its range of 1.5:4"));
  EXPECT_THAT(messages_for(2.5, 0.2), HasSubstr("the model is not used, since the pulse has moved"));
}

TEST(ShippedModels, DoNotTakeALifetimeBelowTheirRangeForDrift) {
  const Folder folder;
  const Microscope microscope{.irf_sigma_ns = 0.085, .irf_tail_ns = 0};
  folder.write_counts("a.npy", {.width = 500, .bins = 256},
                      microscope.draw_many(two_lifetimes(0.8, 0.1, 2.5, 0.04), 2000, 500));
  const Outcome outcome = run(folder, fmt::format("fit a.npy --model '{}' --json -o r.h5", shipped("nadh-80mhz")));
  EXPECT_NEAR(number_in(outcome, "/pooled/tau_mean") / 0.58, 1, 0.1);
  EXPECT_THAT(outcome.err, HasSubstr("outside its range of 0.2:0.8"));
}

TEST(Validate, WritesAPageAndGatesOnItsLimits) {
  const Folder folder;
  const Microscope microscope{.bins = 64, .bin_width_ns = 0.333, .period_ns = 0, .irf_sigma_ns = 0};
  folder.write_counts("<b>&cells.npy", {.height = 20, .width = 20, .bins = 64},
                      microscope.draw_many(two_lifetimes(0.6, 0.5, 2.5), 800, 400));
  const std::string command = fmt::format("validate '{}' --json --force -o report.html ", shipped("classic-tail"));

  const Outcome met = run(folder, command + "--data '<b>&cells.npy' --max-rmse-ratio 3 --max-disagreement 0.1");
  EXPECT_GT(number_in(met, "/gates/max-rmse-ratio/value"), 1);
  EXPECT_NEAR(number_in(met, "/data/thinned/2/photons"), 200, 5);
  EXPECT_LT(number_in(met, "/levels/4/network/tau2/rmse"), number_in(met, "/levels/4/lsm/tau2/rmse"));
  EXPECT_NEAR(number_in(met, "/data/methods/lsm/mean"), 0.6 * 0.5 + 0.4 * 2.5, 0.1);
  EXPECT_EQ(
      number_in(met, "/least_photons"),
      number_in(run(folder, fmt::format("info '{}' --json", shipped("classic-tail"))), "/photons_needed/tau_mean"));
  const std::string page = read_bytes(folder / "report.html");
  EXPECT_THAT(page, ::testing::AllOf(HasSubstr("<svg"), HasSubstr("data:image/png"), Not(HasSubstr("<b>")),
                                     Not(HasSubstr("http"))));

  EXPECT_EQ(run(folder, command + "--max-rmse-ratio 1").status, 1);
  EXPECT_THAT(read_bytes(folder / "report.html"), HasSubstr("NOT MET"));
}

TEST(Validate, TriesEachBinningOnPhotonsThatItHoldsBack) {
  constexpr size_t kSide = 48;
  const Folder folder;
  const Microscope microscope{.irf_sigma_ns = 0.085, .irf_tail_ns = 0};
  std::vector<float> counts;
  for (uint64_t stripe = 0; stripe < 8; ++stripe) {
    const DecayParameters decay = two_lifetimes(stripe % 2 == 0 ? 0.85 : 0.55, 0.4, 2.5);
    std::ranges::copy(microscope.draw_many(decay, 30, 6 * kSide, stripe), std::back_inserter(counts));
  }
  folder.write_counts("stripes.npy", {.height = kSide, .width = kSide, .bins = 256}, counts);
  const Outcome outcome = run(
      folder, fmt::format("validate '{}' --data stripes.npy --bin auto --json -o report.html", shipped("nadh-80mhz")));
  const auto explained = [&](const std::string& bin) { return number_in(outcome, "/data/variance_explained/" + bin); };
  // Squares much wider than a stripe mix them, and single pixels are noisy.
  EXPECT_GT(explained("1"), explained("0"));
  EXPECT_GT(explained("1"), 2 * explained("6"));
  EXPECT_GT(explained("auto"), explained("1"));
  EXPECT_THAT(read_bytes(folder / "report.html"), HasSubstr("Which binning suits this image"));
}

TEST(Validate, JudgesTheSampleAndNotItsBackground) {
  const Folder folder;
  const Microscope microscope{.irf_sigma_ns = 0.085, .irf_tail_ns = 0};
  std::vector<float> counts = microscope.draw_many(two_lifetimes(0.7, 0.45, 2.5, 0.04), 2000, 100);
  std::ranges::copy(microscope.draw_many(two_lifetimes(0.7, 0.45, 2.5, 0.9), 8, 800), std::back_inserter(counts));
  folder.write_counts("a.npy", {.height = 30, .width = 30, .bins = 256}, counts);
  const Outcome outcome =
      run(folder, fmt::format("validate '{}' --data a.npy --bin 0 --min-photons 1 --json", shipped("nadh-80mhz")));
  EXPECT_THAT(outcome.out, Not(HasSubstr("mostly noise")));
  for (const std::string method : {"network", "mle", "lsir", "lsm"})
    EXPECT_NEAR(number_in(outcome, "/data/methods/" + method + "/mean"), 0.7 * 0.45 + 0.3 * 2.5, 0.08) << method;
}

TEST(Validate, DoubtsAnImageForWhichFitReplacesTheModel) {
  const Folder folder;
  const Microscope microscope{.bins = 64, .bin_width_ns = 0.333, .period_ns = 0, .irf_sigma_ns = 0};
  folder.write_counts("long.npy", {.height = 20, .width = 20, .bins = 64},
                      microscope.draw_many(two_lifetimes(0.6, 0.5, 6), 800, 400));
  const std::string model = shipped("classic-tail");
  ASSERT_THAT(run(folder, fmt::format("fit long.npy --model '{}' -o r.h5", model)).out,
              HasSubstr("the model is not used"));
  run(folder, fmt::format("validate '{}' --data long.npy -o report.html", model));
  EXPECT_THAT(read_bytes(folder / "report.html"),
              ::testing::AllOf(HasSubstr("annflim fit gives"), Not(HasSubstr("can stand in"))));
}

}  // namespace
}  // namespace annflim::testing
