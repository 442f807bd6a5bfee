#include <complex>
#include <numbers>

#include "deploy/core/status.h"
#include "deploy/fit/closed_form.h"
#include "deploy/io/results/result_file.h"
#include "deploy/io/tiff/tiff_file.h"
#include "tests/support/harness.h"
#include "tests/support/photons.h"

namespace annflim::testing {
namespace {

using enum Quantity;

/// Coarse bins, and a window that misses a fifth of the period: where the plain closed forms are far off.
const Microscope kAwkward{.bins = 100, .bin_width_ns = 0.1, .irf_centre_ns = 2.5, .irf_sigma_ns = 0.12};

class Classical : public ::testing::Test {
 protected:
  Classical() { folder.write_irf("irf.txt", kAwkward.instrument()); }

  void write(const std::string& name, const std::vector<float>& counts) const {
    folder.write_counts(
        name, {.width = counts.size() / kAwkward.bins, .bins = kAwkward.bins, .bin_width_ns = 0.1, .period_ns = 12.5},
        counts);
  }

  Maps fit(const std::vector<float>& counts, const std::string& flags) const {
    write("a.h5", counts);
    const Outcome outcome =
        run(folder, "fit a.h5 --irf irf.txt --shift 0 --window 0:10 --force -o r.h5 --method " + flags);
    if (outcome.status != 0) throw std::runtime_error(outcome.err);
    return ResultReader(folder / "r.h5").read();
  }

  static double sigma_over_scatter(const Maps& maps, Quantity quantity) {
    return quantile(maps.sigma(quantity), 0.5) / Moments(maps.value(quantity)).deviation();
  }

  Folder folder;
};

TEST_F(Classical, EveryMethodFindsOneLifetimeWithAnHonestSigma) {
  for (const double background : {0.0, 0.1}) {
    DecayParameters truth = DecayParameters::single(2.2);
    truth.background = background;
    const std::vector<float> counts = kAwkward.draw_many(truth, 20'000, 300);
    for (const std::string method :
         {"iem", "cmm", "phasor", "phasor --harmonic 2", "lsm", "lsir", "lsir --weights none", "laguerre"}) {
      // A background that is free but rests on its bound of 0 scatters less than its sigma allows for.
      const Maps maps = fit(counts, method + " --components 1" + (background == 0 ? " --background 0" : ""));
      EXPECT_NEAR(mean_of(maps, kTauMean) / 2.2, 1, 0.02) << method << ", background " << background;
      if (method == "laguerre") continue;
      EXPECT_NEAR(sigma_over_scatter(maps, kTauMean), 1, 0.15) << method << ", background " << background;
    }
  }
}

TEST_F(Classical, EveryMethodOfTwoComponentsFindsThem) {
  const std::vector<float> counts = kAwkward.draw_many(two_lifetimes(0.6, 0.6, 2.5, 0.03), 50'000, 100);
  for (const char* method : {"phasor --tau2 2.5", "bcmm --tau2 2.5", "bcmm", "lsir", "global", "laguerre"}) {
    const Maps maps = fit(counts, method);
    EXPECT_NEAR(mean_of(maps, kTauMean) / 1.36, 1, 0.03) << method;
    EXPECT_NEAR(mean_of(maps, kTau1) / 0.6, 1, 0.1) << method;
    EXPECT_NEAR(mean_of(maps, kFraction1), 0.6, 0.03) << method;
  }
}

TEST_F(Classical, APhasorIsTheWeightedSumOfPointsOnTheSemicircle) {
  const std::vector<float> counts = kAwkward.draw_many(two_lifetimes(0.75, 0.5, 3, 0.05), 200'000, 10);
  const ClosedForm phasor(kAwkward.instrument(), {ClosedFormKind::kPhasor, nadh_ranges(), {{0.3, 4}}, 2});
  // A third of the photons are the short lifetime's.
  const std::complex<double> i_omega(0, 2 * 2 * std::numbers::pi / 12.5);
  const std::complex<double> expected = 1.0 / 3 / (1.0 - 0.5 * i_omega) + 2.0 / 3 / (1.0 - 3.0 * i_omega);
  on_every_target([&] {
    const Maps maps = fit_counts(phasor, kAwkward.instrument(), counts);
    EXPECT_NEAR(mean_of(maps, kG), expected.real(), 0.003);
    EXPECT_NEAR(mean_of(maps, kS), expected.imag(), 0.003);
  });
}

TEST_F(Classical, AGlobalFitSharesLifetimesWithinRegionsAndSegments) {
  std::vector<float> counts;
  std::vector<uint16_t> labels;
  for (size_t pixel = 0; pixel < 512; ++pixel) {
    const std::vector<float> one =
        kAwkward.draw_many(two_lifetimes(pixel % 2 == 0 ? 0.8 : 0.3, pixel < 256 ? 0.4 : 0.8, 3), 1500, 1, pixel);
    counts.insert(counts.end(), one.begin(), one.end());
    labels.push_back(pixel == 1 ? 0 : pixel < 256 ? 700 : 3);
  }
  TiffFile file = TiffFile::to_write(folder / "regions.tif", "regions.tif", 0);
  file.append_page(labels.data(), SampleType::kUint16, 1, 512, "");
  file.finish();

  const Maps regions = fit(counts, "global --background 0 --regions regions.tif");
  EXPECT_EQ(regions.status()[1], status::kMasked);
  for (const size_t first : {2, 256}) {
    EXPECT_THAT(regions.value(kTau1).subspan(first, 254), ::testing::Each(regions.value(kTau1)[first]));
    EXPECT_NEAR(regions.value(kTau1)[first], first < 256 ? 0.4 : 0.8, 4 * regions.sigma(kTau1)[first]);
    EXPECT_LT(regions.sigma(kTau1)[first], 0.02);
    EXPECT_NEAR(regions.value(kFraction1)[first], 0.8, 4 * regions.sigma(kFraction1)[first]);
    EXPECT_NEAR(regions.value(kFraction1)[first + 1], 0.3, 4 * regions.sigma(kFraction1)[first + 1]);
  }
  EXPECT_TRUE(are_identical(fit(counts, "global --background 0 --regions regions.tif --threads 1"),
                            fit(counts, "global --background 0 --regions regions.tif --threads 3")));
}

TEST_F(Classical, FretIsZeroOnADonorAndRightOnAMixture) {
  const std::vector<float> control = kAwkward.draw_many(DecayParameters::single(2.5), 3000, 1000);
  write("donor.h5", kAwkward.draw_many(DecayParameters::single(2.5), 3000, 1000, 2));
  for (const std::string method : {"mle", "mle --tau2 2.5", "cmm", "phasor", "phasor --tau2 2.5", "bcmm --tau2 2.5",
                                   "global --tau2 2.5 --tau1 0.5:1.5"}) {
    EXPECT_NEAR(mean_of(fit(control, method + " --donor-tau 2.5"), kFretEfficiency), 0, 0.02) << method;
  }
  for (const std::string method : {"lsm", "laguerre", "iem"})
    EXPECT_NEAR(mean_of(fit(control, method + " --donor donor.h5"), kFretEfficiency), 0, 0.02) << method;
  const std::vector<float> sample = kAwkward.draw_many(two_lifetimes(0.5, 0.7, 2.5), 10'000, 100);
  EXPECT_NEAR(mean_of(fit(sample, "mle --tau2 2.5 --donor-tau 2.5"), kFretEfficiency), 1 - 1.6 / 2.5, 0.02);
}

TEST_F(Classical, ADonorAgainstItselfHasNoFretInThePooledFitEither) {
  write("donor.h5", kAwkward.draw_many(two_lifetimes(0.4, 1, 3), 500, 200));
  for (const char* method : {"iem", "cmm", "lsm"}) {
    const Outcome outcome = run(
        folder, fmt::format("fit donor.h5 --donor donor.h5 --irf irf.txt --method {} --json --force -o r.h5", method));
    EXPECT_NEAR(number_in(outcome, "/pooled/fret_efficiency"), 0, 1e-4) << method;
    EXPECT_NEAR(number_in(outcome, "/pixels/fret_efficiency/mean"), 0, 1e-4) << method;
  }
}

TEST_F(Classical, BinningDoesNotMakeSharedLifetimesSeemMorePrecise) {
  folder.write_counts("a.h5", {.height = 20, .width = 20, .bins = 100, .bin_width_ns = 0.1, .period_ns = 12.5},
                      kAwkward.draw_many(two_lifetimes(0.7, 0.4, 2.5), 200, 400));
  const Outcome outcome =
      run(folder, "fit a.h5 --irf irf.txt --shift 0 --background 0 --method global --bin 2 --json -o r.h5");
  EXPECT_NEAR(number_in(outcome, "/pixels/tau1/median_sigma") / number_in(outcome, "/pooled/tau1_sigma"), 1, 0.2);
}

TEST_F(Classical, EmptyFlatAndNinePhotonPixelsGiveAValueOrAStatus) {
  std::vector<float> counts = kAwkward.draw_many(two_lifetimes(0.6, 0.6, 2.5, 0.03), 5000, 40);
  std::fill_n(counts.begin(), 100, 0);
  std::fill_n(counts.begin() + 100, 100, 3);
  std::fill_n(counts.begin() + 200, 300, 0);
  for (const size_t bin : {25, 26, 26, 28, 31, 35, 41, 52, 70}) ++counts[200 + bin];
  counts[300] = counts[499] = 1;
  for (const char* method : {"mle", "lsm", "lsir", "global", "laguerre", "iem", "cmm", "phasor", "phasor --tau2 2.5",
                             "bcmm", "bcmm --tau2 2.5"}) {
    const Maps maps = fit(counts, fmt::format("{} --min-photons 0", method));
    EXPECT_EQ(maps.status()[0], status::kTooDim) << method;
    for (size_t pixel = 0; pixel < maps.pixels(); ++pixel) {
      const bool has_estimate = (maps.status()[pixel] & status::kNoEstimate) == 0;
      EXPECT_TRUE(has_estimate || pixel < 5) << method;
      for (const auto& [quantity, has_sigma] : maps.outputs()) {
        EXPECT_EQ(std::isfinite(maps.value(quantity)[pixel]), has_estimate)
            << method << ", " << name_of(quantity) << ", pixel " << pixel;
        EXPECT_TRUE(!has_sigma || std::isfinite(maps.sigma(quantity)[pixel]) == has_estimate)
            << method << ", " << name_of(quantity) << ", pixel " << pixel;
      }
    }
  }
}

}  // namespace
}  // namespace annflim::testing
