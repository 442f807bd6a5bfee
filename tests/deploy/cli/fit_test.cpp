#include <numeric>

#include "deploy/core/status.h"
#include "deploy/io/results/result_file.h"
#include "deploy/io/tiff/tiff_file.h"
#include "tests/support/harness.h"
#include "tests/support/photons.h"

namespace annflim::testing {
namespace {

/// An image of 4 x 6 pixels whose pulse is a bin and a half late, with an empty first pixel.
class Fit : public ::testing::Test {
 protected:
  Fit() {
    const Microscope microscope{.delay_ns = 0.073};
    std::vector<float> counts = microscope.draw_many(two_lifetimes(0.7, 0.4, 2.5, 0.05), 40'000, 24);
    std::fill_n(counts.begin(), 256, 0);
    const CubeInfo info{
        .height = 4, .width = 6, .bins = 256, .bin_width_ns = microscope.bin_width_ns, .period_ns = 12.5};
    folder.write_counts("cells.h5", info, counts);
    folder.write_counts("cells.npy", info, counts);
    folder.write_irf("irf.txt", microscope.instrument());
  }

  void write_mask(size_t width, const std::vector<uint16_t>& labels) const {
    TiffFile file = TiffFile::to_write(folder / "mask.tif", "mask.tif", 0);
    file.append_page(labels.data(), SampleType::kUint16, labels.size() / width, width, "");
    file.finish();
  }

  Outcome fit(const std::string& more) const {
    return run(folder, "fit cells.h5 --method mle --irf irf.txt -o out.h5 " + more);
  }

  Folder folder;
};

TEST_F(Fit, CalibratesItselfAndWritesAResultAndAPicture) {
  const Outcome outcome = fit("--json");
  EXPECT_NEAR(number_in(outcome, "/shift_ns"), 0.073, 0.002);
  EXPECT_NEAR(number_in(outcome, "/pooled/tau_mean"), 1.03, 0.02);
  EXPECT_NEAR(number_in(outcome, "/pixels/tau_mean/mean"), 1.03, 0.02);
  EXPECT_THAT(outcome.err, ::testing::AllOf(HasSubstr("(--shift)"), HasSubstr("(--window)"), HasSubstr("(--period)")));
  EXPECT_TRUE(read_bytes(folder / "out.png").starts_with("\x89PNG"));

  const ResultReader result(folder / "out.h5");
  const Maps maps = result.read();
  EXPECT_EQ(maps.width(), 6);
  EXPECT_EQ(maps.status()[0], status::kTooDim);
  EXPECT_TRUE(std::isnan(maps.value(Quantity::kTauMean)[0]));
  EXPECT_EQ(result.attributes().number("shift_ns"), number_in(outcome, "/shift_ns"));
}

TEST_F(Fit, PoolsTheUnbinnedCountsOfAMask) {
  std::vector<uint16_t> labels(24);
  labels[7] = labels[8] = 255;
  write_mask(6, labels);
  const Outcome outcome = fit("--mask mask.tif --bin 1 --pool --window 0:12.5 --json");
  const std::vector<double> counts = load(folder / "cells.npy").counts;
  EXPECT_EQ(number_in(outcome, "/pooled/photons"), std::reduce(counts.begin() + 7L * 256, counts.begin() + 9L * 256));
  EXPECT_EQ(ResultReader(folder / "out.h5").read().pixels(), 1);
}

TEST_F(Fit, TakesFlagsOverAConfigOverTheFile) {
  std::filesystem::create_directory(folder / "lab");
  folder.write("lab/scope.json",
               R"({"Method": "MLE", "irf": "../irf.txt", "period": 25, "tau2": [1, 4], "min_photons": 5, "steps": 9})");
  ASSERT_EQ(run(folder, "fit cells.h5 --config lab/scope.json --tau2 2.5 -o out.h5").status, 0);
  const Attributes attributes = ResultReader(folder / "out.h5").attributes();
  EXPECT_EQ(attributes.number("period_ns"), 25);
  EXPECT_EQ(attributes.text("tau2_range"), "2.5");
  EXPECT_EQ(attributes.number("min_photons"), 5);
}

TEST_F(Fit, ReplacesOnlyWithForce) {
  folder.write("out.h5", "precious");
  EXPECT_EQ(fit("").status, 2);
  EXPECT_EQ(read_bytes(folder / "out.h5"), "precious");
  EXPECT_EQ(fit("--force").status, 0);
  EXPECT_THAT(fit("--force -o cells.h5").err, HasSubstr("is an input"));
}

TEST_F(Fit, RefusesWithOneLineAndNoFile) {
  folder.write("cut.npy", read_bytes(folder / "cells.npy").substr(0, 5000));
  folder.write("typo.json", R"({"tua1": 1})");
  write_mask(2, {1, 1, 1, 1});
  const std::vector<std::string> before = folder.names();
  struct Refusal {
    const char* arguments;
    int status;
    const char* cause;
  };
  for (const Refusal& refusal : {
           Refusal{"none.sdt --irf irf.txt", 1, "none.sdt does not exist"},
           {"cut.npy --irf irf.txt --bin-width 0.05", 1, "truncated"},
           {"cells.npy --irf irf.txt", 2, "--bin-width"},
           {"cells.h5 --irf none.txt", 1, "none.txt does not exist"},

           {"cells.h5 --tail --mask mask.tif", 1, "2 x 2"},
           {"cells.h5 --tail --tau1 2:1", 2, "--tau1 2:1"},
           {"cells.h5 --tail --tau1 3:4 --tau2 1:2", 2, "shortest"},
           {"cells.h5 --tail --tau1 0,5", 2, "point for decimals"},
           {"cells.h5 --tail --window 20:30", 2, "--window"},
           {"cells.h5 --tail --channel 1", 2, "count from 0"},
           {"cells.h5 --tail --config typo.json", 2, "tua1"},
           {"cells.h5 --tail --nonsense", 2, "--nonsense"},
       }) {
    const Outcome outcome = run(folder, fmt::format("fit {} --method mle -o out.h5", refusal.arguments));
    EXPECT_EQ(outcome.status, refusal.status) << refusal.arguments;
    EXPECT_THAT(outcome.err, HasSubstr(refusal.cause));
    EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1) << outcome.err;
    EXPECT_EQ(folder.names(), before);
  }
}

TEST_F(Fit, WarnsOfAWrongIrfOrPeriodAndOfNothingElse) {
  EXPECT_THAT(fit("").err, Not(HasSubstr("warning")));
  EXPECT_THAT(fit("--force --irf gaussian:1.5:0.6").err, HasSubstr("is probably wrong"));
  EXPECT_THAT(fit("--force --period 5").err, HasSubstr("2.5 periods"));
}

TEST_F(Fit, EstimatesOneIrfForABatchAndSaysSo) {
  const Outcome outcome = run(folder, "fit cells.h5 --method mle --irf auto --json -o out.h5");
  EXPECT_NEAR(number_in(outcome, "/pixels/tau_mean/mean") / 1.03, 1, 0.05);
  EXPECT_THAT(outcome.err, HasSubstr("note: the IRF is estimated"));
  EXPECT_EQ(ResultReader(folder / "out.h5").attributes().number("irf_estimated"), 1);
  folder.write("more.h5", read_bytes(folder / "cells.h5"));
  EXPECT_THAT(run(folder, "fit cells.h5 more.h5 --method cmm --verbose -o batch/").err,
              HasSubstr("estimated from the pooled decay of cells.h5 and 1 more file"));
}

TEST_F(Fit, TakesTheIrfFromADyeAndChecksItsLifetime) {
  folder.write_counts("dye.npy", {.bins = 256}, Microscope().draw_many(DecayParameters::single(2.5), 2e6, 1));
  const std::string command = "fit cells.h5 --method mle --reference dye.npy --json --force -o out.h5 --reference-tau ";
  const Outcome outcome = run(folder, command + "2.5");
  EXPECT_NEAR(number_in(outcome, "/pixels/tau_mean/mean") / 1.03, 1, 0.05);
  EXPECT_THAT(outcome.err, Not(HasSubstr("warning")));
  EXPECT_THAT(run(folder, command + "4").err, HasSubstr("but --reference-tau is 4"));
}

TEST_F(Fit, NeedsNoMeasuredIrfAtTwoThousandPhotons) {
  const Microscope microscope;
  folder.write_counts(
      "dim.h5", {.height = 20, .width = 20, .bins = 256, .bin_width_ns = microscope.bin_width_ns, .period_ns = 12.5},
      microscope.draw_many(two_lifetimes(0.7, 0.4, 2.5, 0.05), 2000, 400));
  folder.write_counts("dye.npy", {.bins = 256}, microscope.draw_many(DecayParameters::single(2.5), 2e6, 1));
  for (const char* irf : {"--irf auto", "--reference dye.npy --reference-tau 2.5"}) {
    const Outcome outcome = run(folder, fmt::format("fit dim.h5 --method mle {} --json --force -o out.h5", irf));
    EXPECT_NEAR(number_in(outcome, "/pixels/tau_mean/mean") / 1.03, 1, 0.05) << irf;
    EXPECT_NEAR(number_in(outcome, "/pooled/tau_mean") / 1.03, 1, 0.05) << irf;
  }
}

TEST_F(Fit, RebinsTheDataButNotAnIrfWithoutTiming) {
  EXPECT_NEAR(number_in(fit("--rebin 4 --json"), "/pooled/tau_mean"), 1.03, 0.03);
}

TEST_F(Fit, FollowsALifetimeThroughFrames) {
  std::vector<float> counts;
  for (const double tau_ns : {1, 1, 2, 2, 3})
    std::ranges::copy(Microscope().draw_many(DecayParameters::single(tau_ns), 20'000, 2), std::back_inserter(counts));
  {
    OutputFile output(folder / "movie.h5", false);
    Hdf5File file(output);
    file.write({"movie", {5, 1, 2, 256}, kFloat32}, counts.data());
    file.close();
    output.commit();
  }
  ASSERT_EQ(run(folder,
                "fit movie.h5 --bin-width 0.048828125 --period 12.5 --irf irf.txt --method mle --components 1 "
                "--frames-per-image 2 -o out.h5")
                .status,
            0);
  const ResultReader result(folder / "out.h5");
  ASSERT_EQ(result.images(), 2);
  EXPECT_NEAR(mean_of(result.read(0), Quantity::kTauMean), 1, 0.03);
  EXPECT_NEAR(mean_of(result.read(1), Quantity::kTauMean), 2, 0.06);
}

TEST_F(Fit, BenchAndInfoDescribeTheSameImage) {
  EXPECT_EQ(number_in(run(folder, "bench cells.h5 --method mle --tail --json"), "/pixels"), 23);
  EXPECT_EQ(number_in(run(folder, "info cells.h5 --json"), "/channels/0/width"), 6);
}

TEST(RealData, PooledFitsGiveThePublishedLifetimes) {
  if (real_data("").empty()) GTEST_SKIP() << "ANNFLIM_TEST_DATA is not set";
  const Folder folder;
  const auto pooled = [&](const std::string& image, const std::string& irf, const std::string& more) {
    return run(folder, fmt::format("fit \"{}\" --irf \"{}\" {} --method mle --pool --json --force -o out.h5",
                                   real_data(image), real_data(irf), more));
  };
  const std::string mask = fmt::format("--mask \"{}\"", real_data("vf21_roi.tif"));
  EXPECT_NEAR(number_in(pooled("vf21_hek_minus80mv.sdt", "vf21_irf.sdt", mask), "/pooled/tau_mean") / 1.675, 1, 0.03);
  EXPECT_NEAR(number_in(pooled("vf21_hek_plus80mv.sdt", "vf21_irf.sdt", mask), "/pooled/tau_mean") / 2.260, 1, 0.03);
  const Outcome atto = run(folder, fmt::format("fit \"{}\" --irf \"{}\" --method lsir --weights none --json -o atto.h5",
                                               real_data("atto550_dna.txt"), real_data("atto550_irf.txt")));
  EXPECT_NEAR(number_in(atto, "/pixels/tau1/mean") / 1.01, 1, 0.03);
  EXPECT_NEAR(number_in(atto, "/pixels/tau2/mean") / 3.89, 1, 0.03);
  EXPECT_THAT(atto.err, HasSubstr("more than 2 components"));
  const Outcome nadh = pooled("nadh.sdt", "nadh_irf.sdt", "");
  // The phasor at 80 MHz of 0.33 and 2.6 ns, with 0.86 of the amplitude in the first.
  const Outcome phasor =
      run(folder, fmt::format(R"(fit "{}" --irf "{}" --method phasor --bin 2 --min-photons 200 --json -o phasor.h5)",
                              real_data("nadh.sdt"), real_data("nadh_irf.sdt")));
  EXPECT_NEAR(number_in(phasor, "/pixels/g/mean"), 0.63, 0.03);
  EXPECT_NEAR(number_in(phasor, "/pixels/s/mean"), 0.34, 0.02);
  EXPECT_NEAR(number_in(nadh, "/pooled/tau1") / 0.330, 1, 0.08);
  EXPECT_NEAR(number_in(nadh, "/pooled/tau2") / 2.567, 1, 0.05);
  EXPECT_NEAR(number_in(pooled("beads_2p1ns.sdt", "beads_irf.csv", "--period 12.5 --components 1"), "/pooled/tau_mean"),
              2.15, 0.08);
}

}  // namespace
}  // namespace annflim::testing
