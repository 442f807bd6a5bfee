#include "synth/training_set.h"

#include "deploy/io/hdf5/hdf5_file.h"
#include "deploy/io/results/result_file.h"
#include "tests/support/harness.h"
#include "tests/support/photons.h"

namespace annflim::testing {
namespace {

TEST(Random, PoissonCountsHaveTheirMeanVarianceAndZeros) {
  constexpr size_t kDraws = 100'003;
  std::vector<float> values(kDraws);
  for (const double mean : {0.0, 0.02, 1.5, 63.0, 65.0, 5000.0}) {
    Random(1, 0).poisson(mean, kDraws, values.data(), 1);
    const Moments moments(values);
    EXPECT_NEAR(moments.mean(), mean, 4 * std::sqrt(mean / kDraws));
    EXPECT_NEAR(std::pow(moments.deviation(), 2), mean, 4 * std::sqrt((mean + 2 * mean * mean) / kDraws));
    EXPECT_NEAR(static_cast<double>(std::ranges::count(values, 0)) / kDraws, std::exp(-mean), 0.005);
  }
}

TEST(HammersleySet, CoversTheRangesFarMoreEvenlyThanChance) {
  const HammersleySet set(nadh_ranges(), {10, 1000}, 4096, 7);
  int in_corner = 0;
  for (size_t point = 0; point < 4096; ++point) {
    const auto [decay, photons] = set(point);
    in_corner += photons < 100 && decay.fraction[0] < 0.5 && decay.tau_ns[0] < 0.5 && decay.tau_ns[1] > 2.75 ? 1 : 0;
  }
  EXPECT_NEAR(in_corner, 256, 5);  // chance would scatter by 15
}

const std::string kInstrument = "--bins 64 --bin-width 0.2 --irf gaussian:1:0.3 --tau1 0.3:0.8 --tau2 2:4 ";

TEST(Synth, ASetDependsOnItsSeedAndNotOnThreads) {
  const Folder folder;
  for (const char* more : {"--threads 1 -o a.h5", "--threads 3 -o b.h5", "--seed 2 -o c.h5"}) {
    ASSERT_EQ(run(folder, "synth --points 1500 --repeats 4 " + kInstrument + more).status, 0);
  }
  const auto labels_in = [&](const char* name) {
    std::vector<uint32_t> bits(6000);
    std::vector<float> labels(6000);
    Hdf5File(std::filesystem::path(folder / name)).read("mle/tau_mean", {0}, {6000}, kFloat32, labels.data());
    std::memcpy(bits.data(), labels.data(), 6000 * sizeof(float));
    return bits;
  };
  EXPECT_EQ(load(folder / "a.h5").counts, load(folder / "b.h5").counts);
  EXPECT_EQ(labels_in("a.h5"), labels_in("b.h5"));
  EXPECT_NE(load(folder / "a.h5").counts, load(folder / "c.h5").counts);
}

TEST(Synth, BrightLabelsAreTheTruth) {
  const Folder folder;
  ASSERT_EQ(
      run(folder, "synth --points 64 --repeats 2 --photons 1e6 --fraction1 0.3:0.7 -o set.h5 " + kInstrument).status,
      0);
  ThreadPool pool(1);
  size_t seen = 0;
  TrainingSet::stored(folder / "set.h5")->for_each_chunk(true, pool, {}, [&](size_t, const Histograms& chunk) {
    ASSERT_TRUE(chunk.mle);
    for (size_t index = 0; chunk.mle && index < chunk.size(); ++index, ++seen) {
      EXPECT_NEAR(chunk.mle->value(Quantity::kTauMean)[index] / chunk.truth.value(Quantity::kTauMean)[index], 1, 0.03);
      EXPECT_NEAR(chunk.mle->value(Quantity::kAmplitude)[index] / chunk.truth.value(Quantity::kAmplitude)[index], 1,
                  0.03);
    }
  });
  EXPECT_EQ(seen, 128);
}

TEST(Synth, APhantomIsFittedBackToItsTruth) {
  const Folder folder;
  for (const char* name : {"cells", "bars", "ramp"}) {
    ASSERT_EQ(
        run(folder, fmt::format("synth --phantom {} --size 24 --photons 20000:50000 -o p.h5 --force", name)).status, 0);
    const Outcome outcome = run(
        folder, "fit p.h5 --irf p.irf.txt --method mle --min-photons 5000 --truth p.truth.h5 --json --force -o r.h5");
    EXPECT_NEAR(number_in(outcome, "/pixels/tau_mean/bias"), 0, 0.02) << name;
  }
}

}  // namespace
}  // namespace annflim::testing
