#include "deploy/core/status.h"
#include "deploy/engine/methods/refined_network.h"
#include "deploy/fit/pixel_fitter.h"
#include "deploy/io/safetensors.h"
#include "deploy/network/model_file.h"
#include "tests/support/harness.h"
#include "tests/support/photons.h"

namespace annflim::testing {
namespace {

using enum Quantity;

const Microscope kMicroscope{.bins = 101, .bin_width_ns = 0.12, .irf_sigma_ns = 0.15};

class Train : public ::testing::Test {
 protected:
  Train() { folder.write_irf("irf.txt", kMicroscope.instrument()); }

  /// Far shorter than a real training, and so less precise.
  Model train(const std::string& more, const std::string& size = "--steps 3000 --points 16384") const {
    const Outcome outcome =
        run(folder,
            fmt::format("train --bins 101 --bin-width 0.12 --period 12.5 --tau1 0.2:0.8 --tau2 1.5:4 --photons 50:5000 "
                        "{} {} {} -o m.safetensors --force",
                        more.find("--tail") == std::string::npos ? "--irf irf.txt" : "", size, more));
    if (outcome.status != 0) throw std::runtime_error(outcome.err);
    return load_model(folder / "m.safetensors");
  }

  static double recovered(const Model& model, double photons, const Microscope& microscope = kMicroscope) {
    const NetworkEstimator network(model);
    const DecayParameters low = two_lifetimes(0.8, 0.45, 2.5, 0.05);
    const DecayParameters high = two_lifetimes(0.3, 0.45, 2.5, 0.05);
    const auto mean = [&](const DecayParameters& decay) {
      return mean_of(fit_counts(network, model.instrument, microscope.draw_many(decay, photons, 1500)), kTauMean);
    };
    return (mean(high) - mean(low)) / (high.tau_mean_ns() - low.tau_mean_ns());
  }

  Folder folder;
};

constexpr const char* kBrief = "--steps 60 --points 512";

TEST_F(Train, LowBiasKeepsADifferenceOnDimPixelsThatLowNoiseShrinks) {
  const double by_low_bias = recovered(train(""), 80);
  EXPECT_NEAR(by_low_bias, 1, 0.12);
  const Model low_noise = train("--objective low-noise");
  // Each figure has a noise of about 0.02.
  EXPECT_LT(recovered(low_noise, 80), by_low_bias - 0.08);
  EXPECT_GT(low_noise.photons_needed(kTauMean), 80);
}

TEST_F(Train, ATailModelLearnsFromMaximumLikelihoodLabels) {
  Microscope tail = kMicroscope;
  tail.irf_sigma_ns = 0;
  EXPECT_NEAR(recovered(train("--tail --labels mle"), 2000, tail), 1, 0.1);
}

TEST_F(Train, TheNetworkIsHonestInsideItsRangesAndTameOutside) {
  const Model model = train("");
  const NetworkEstimator network(model);
  const DecayParameters truth = two_lifetimes(0.6, 0.5, 2.7, 0.05);
  const auto fit = [&](const DecayParameters& decay, double photons, size_t pixels) {
    return fit_counts(network, model.instrument, kMicroscope.draw_many(decay, photons, pixels));
  };
  const Maps usual = fit(truth, 1000, 500);
  EXPECT_NEAR(mean_of(usual, kTauMean) / truth.tau_mean_ns(), 1, 0.04);
  EXPECT_NEAR(Moments(usual.sigma(kTauMean)).mean() / Moments(usual.value(kTauMean)).deviation(), 1, 0.25);

  const Maps bright = fit(truth, 500'000, 2);
  EXPECT_NEAR(bright.value(kTauMean)[0] / truth.tau_mean_ns(), 1, 0.05);
  EXPECT_EQ(bright.status()[0], status::kBrighterThanTrained);
  const Maps dim = fit(truth, 9, 300);
  EXPECT_NEAR(mean_of(dim, kTauMean) / truth.tau_mean_ns(), 1, 0.3);
  EXPECT_NE(dim.status()[0] & status::kDimmerThanTrained, 0);
  const Maps slow = fit(DecayParameters::single(9), 2000, 20);
  EXPECT_THAT(slow.value(kTauMean), ::testing::Each(::testing::AllOf(::testing::Gt(2), ::testing::Lt(9))));
  EXPECT_THAT(slow.status(), ::testing::Each(status::kAtLimit));

  const std::vector<float> counts = kMicroscope.draw_many(truth, 3000, 100);
  const Maps refined = fit_counts(RefinedNetwork(model, model.instrument, {model.ranges}), model.instrument, counts);
  const Maps mle = fit_counts(DecayFitter(model.instrument, {.bounds = model.ranges, .is_double_precision = true}),
                              model.instrument, counts);
  for (size_t pixel = 0; pixel < 100; ++pixel) {
    EXPECT_NEAR(refined.value(kTauMean)[pixel], mle.value(kTauMean)[pixel], 0.1 * mle.sigma(kTauMean)[pixel]);
  }

  for (const double drift_bins : {-1.5, 1.5}) {
    Microscope drifted = kMicroscope;
    drifted.delay_ns = drift_bins * drifted.bin_width_ns;
    folder.write_counts("drifted.npy", {.width = 500, .bins = 101}, drifted.draw_many(truth, 1000, 500));
    const Outcome outcome = run(folder, "fit drifted.npy --model m.safetensors --json --force -o r.h5");
    EXPECT_NEAR(number_in(outcome, "/drift_ns"), drifted.delay_ns, 0.01);
    EXPECT_NEAR(number_in(outcome, "/pixels/tau_mean/mean") / mean_of(usual, kTauMean), 1, 0.03);
  }
}

TEST_F(Train, EveryTargetGivesTheTrainersOutputsForAnyShape) {
  for (const char* shape :
       {"", "--layers 7,19,5 --activation tanh --projection 21", "--activation sigmoid --tau3 5:8 --scatter 0:0.1",
        "--window 1:9.3 --fraction1 0.5 --background 0"}) {
    Model model = train(shape, kBrief);
    const IndexRange window = model.instrument.window;
    const size_t histograms = model.check.counts.size() / window.size();
    const size_t outputs = model.network.outputs.size();
    // Enough copies to fill blocks and tiles unevenly.
    std::vector<uint16_t> counts(211 * kMicroscope.bins, 7);
    for (size_t pixel = 0; pixel < 211; ++pixel) {
      std::copy_n(&model.check.counts[pixel % histograms * window.size()], window.size(),
                  &counts[pixel * kMicroscope.bins + window.begin]);
    }
    on_every_target([&] {
      ThreadPool pool(2);
      const Maps maps = fit_all(NetworkEstimator(model), window, CountsView::of(counts, kMicroscope.bins), pool);
      for (size_t index = 0; index < 211 * outputs; ++index) {
        const Quantity quantity = model.network.outputs[index % outputs].quantity;
        const size_t stored = index % (histograms * outputs);
        const float room = 0.002F * model.check.sigmas[stored] + 1e-6F;
        ASSERT_NEAR(maps.value(quantity)[index / outputs], model.check.values[stored], room)
            << shape << name_of(quantity);
        ASSERT_NEAR(maps.sigma(quantity)[index / outputs], model.check.sigmas[stored], room)
            << shape << name_of(quantity);
      }
    });
    for (float& bias : model.network.groups[0].back().bias) bias += 0.2F;
    EXPECT_THAT(error_of([&] { NetworkEstimator{model}; }), HasSubstr("self-check"));
  }
}

TEST_F(Train, TheModelDependsOnItsSeedAndNotOnThreads) {
  const std::string hash = train("--threads 1", kBrief).hash;
  EXPECT_EQ(train("--threads 3", kBrief).hash, hash);
  EXPECT_NE(train("--seed 2", kBrief).hash, hash);
}

TEST_F(Train, TakesASetWithItsInstrument) {
  ASSERT_EQ(
      run(folder, "synth --bins 64 --bin-width 0.2 --tail --components 1 --tau1 1:3 --points 2048 -o set.h5").status,
      0);
  const Outcome outcome = run(folder, "train --set set.h5 --steps 1500 -o m.safetensors --json");
  EXPECT_EQ(number_in(outcome, "/instrument/bins"), 64);
  EXPECT_EQ(number_in(outcome, "/photons_needed/tau_mean"), 50);
  EXPECT_THAT(run(folder, "train --set set.h5 --tau1 1:2 -o n.safetensors").err,
              HasSubstr("--tau1 does not go with --set"));
}

TEST_F(Train, ABrokenNewerOrForeignModelIsRefused) {
  train("", kBrief);
  const std::string bytes = read_bytes(folder / "m.safetensors");
  for (size_t size = 0; size < bytes.size(); size += 97) {
    EXPECT_NE(error_of([&] { parse_model(bytes.substr(0, size), "m"); }), "no error") << size;
    std::string flipped = bytes;
    flipped[size] ^= 1;
    EXPECT_NE(error_of([&] { parse_model(flipped, "m"); }), "no error") << size;
  }
  Safetensors newer = Safetensors::parse(bytes, "m");
  newer.metadata["format_version"] = "2";
  EXPECT_THAT(error_of([&] { parse_model(newer.serialise(), "m"); }), HasSubstr("format 2"));

  const auto error_for = [&](const CubeInfo& info) {
    folder.write_counts("other.h5", info, std::vector<float>(info.bins, 1));
    return run(folder, "fit other.h5 --model m.safetensors -o r.h5").err;
  };
  EXPECT_THAT(error_for({.bins = 100}), HasSubstr("100 bins"));
  EXPECT_THAT(error_for({.bins = 101, .bin_width_ns = 0.122}), HasSubstr("bins of 0.122 ns"));
  EXPECT_THAT(error_for({.bins = 101, .period_ns = 25}), HasSubstr("period of 25 ns"));
}

TEST_F(Train, AClassicNetworkIsGivenCountsWithoutTheirDrift) {
  const Model model = train("--recipe classic --labels truth --layers 12 --group-layers 4", "--steps 150 --points 512");
  const DecayParameters truth = two_lifetimes(0.6, 0.5, 2.7, 0.05);
  const auto mean_with = [&](double delay_bins, double known_bins) {
    Microscope drifted = kMicroscope;
    drifted.delay_ns = delay_bins * drifted.bin_width_ns;
    const NetworkEstimator network(model, {.drift_ns = known_bins * drifted.bin_width_ns});
    return mean_of(fit_counts(network, model.instrument, drifted.draw_many(truth, 4000, 200)), kTauMean);
  };
  EXPECT_GT(std::abs(mean_with(1.5, 0) / mean_with(0, 0) - 1), 0.06);
  EXPECT_NEAR(mean_with(1.5, 1.5) / mean_with(0, 0), 1, 0.03);
  EXPECT_NEAR(mean_with(-1.5, -1.5) / mean_with(0, 0), 1, 0.03);
}

TEST_F(Train, ARealImageDrawsNoWarningFromItsOwnModel) {
  if (real_data("").empty()) GTEST_SKIP() << "ANNFLIM_TEST_DATA is not set";
  const std::string image = real_data("vf21_hek_minus80mv.sdt");
  ASSERT_EQ(run(folder, fmt::format("train --like '{}' --irf '{}' --bin 1 --steps 4000 --points 16384 -o m.safetensors",
                                    image, real_data("vf21_irf.sdt")))
                .status,
            0);
  const Outcome outcome = run(folder, fmt::format("fit '{}' --model m.safetensors --bin 1 -o r.h5", image));
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, Not(HasSubstr("warning")));
}

TEST_F(Train, EveryConfigTrains) {
  for (const auto& entry : std::filesystem::directory_iterator(ANNFLIM_SOURCE_DIR "/configs")) {
    if (entry.is_directory()) continue;
    const Outcome outcome =
        run(folder, fmt::format("train --config '{}' {} -o m.safetensors --force", entry.path().string(), kBrief));
    EXPECT_EQ(outcome.status, 0) << outcome.err;
  }
}

}  // namespace
}  // namespace annflim::testing
