#include <cmath>

#include "synth/scenes/shapes.h"
#include "tests/support/harness.h"
#include "train/guide_loss.h"

namespace annflim::testing {
namespace {

TEST(GuideScenes, HavePhotonNoiseAroundWhatIsExpected) {
  Moments photons;
  Moments delays;
  for (uint64_t number = 0; number < 40; ++number) {
    const Scene scene = random_scene(40, 1, number);
    for (const size_t pixel : scene.scored) {
      const DelaySums& drawn = scene.image.sums[pixel];
      const DelaySums& expected = scene.expected[pixel];
      photons.add((drawn.photons - expected.photons) / std::sqrt(expected.photons));
      delays.add((drawn.delay[0] - drawn.photons * expected.delay[0] / expected.photons) / std::sqrt(expected.photons));
    }
  }
  EXPECT_NEAR(photons.mean(), 0, 0.03);
  EXPECT_NEAR(photons.rms(), 1, 0.03);
  EXPECT_NEAR(delays.mean(), 0, 0.03);
  EXPECT_NEAR(delays.rms(), 1, 0.1);
}

TEST(GuideLoss, HasTheGradientOfFiniteDifferences) {
  const Scene scene = random_scene(32, 2, 0);
  Dice dice(1, 1);
  std::vector<float> outputs(scene.expected.size() * guide::kOutputs);
  for (float& output : outputs) output = 0.15F * dice.normal();
  for (size_t at = guide::kOutputs - 1; at < outputs.size(); at += guide::kOutputs) outputs[at] += 4;
  std::vector<float> gradient(outputs.size());
  std::vector<float> unused(outputs.size());
  on_every_target([&] {
    guide_loss(scene, outputs, gradient);
    for (size_t output = 0; output < guide::kOutputs; ++output) {
      constexpr float kStep = 2e-3F;
      double slope = 0;
      for (size_t at = output; at < outputs.size(); at += guide::kOutputs) slope += std::abs(gradient[at]);
      const auto loss_at = [&](float step) {
        std::vector<float> moved = outputs;
        for (size_t at = output; at < moved.size(); at += guide::kOutputs)
          moved[at] += std::copysign(1.0F, gradient[at]) * step;
        const GuideLoss loss = guide_loss(scene, moved, unused);
        return output + 1 < guide::kOutputs ? loss.log_error : loss.surprise / 10;
      };
      EXPECT_NEAR((loss_at(kStep) - loss_at(-kStep)) / (2 * kStep), slope, 0.02 * slope) << output;
    }
  });
}

TEST(TrainGuide, LearnsAndThreadsDoNotChangeIt) {
  const Folder folder;
  const Outcome learnt = run(folder, "train --recipe guide --steps 120 --json -o long.safetensors");
  EXPECT_LT(number_in(learnt, "/rmse_over_best_fixed_reach"), 1);
  for (const int threads : {1, 3})
    ASSERT_EQ(
        run(folder, fmt::format("train --recipe guide --steps 3 --threads {0} -o {0}.safetensors", threads)).status, 0);
  EXPECT_TRUE(read_bytes(folder / "1.safetensors") == read_bytes(folder / "3.safetensors"));
  EXPECT_THAT(run(folder, "train --recipe guide --tau1 1:2 -o other.safetensors").err, HasSubstr("its own scenes"));
}

}  // namespace
}  // namespace annflim::testing
