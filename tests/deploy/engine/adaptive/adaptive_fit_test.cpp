#include <cmath>
#include <numeric>

#include "tests/support/scope.h"

namespace annflim::testing {
namespace {

using enum Quantity;

class AdaptiveBinning : public Scope {
 protected:
  static constexpr size_t kWidth = 64;
  static constexpr size_t kPixels = kWidth * kWidth;

  struct Pixel {
    double photons;
    double fraction1;

    double tau_mean_ns() const { return 2.5 - 2.1 * fraction1; }
  };
  using Picture = std::function<Pixel(size_t y, size_t x)>;

  static Picture even(double photons, double fraction1) {
    return [=](size_t /*y*/, size_t /*x*/) { return Pixel{photons, fraction1}; };
  }
  /// Bright discs of a longer lifetime, and an edge that only the lifetime shows.
  static Picture organelles(double photons, size_t moved_px = 0) {
    return [=](size_t y, size_t x) {
      const bool is_disc =
          std::hypot(static_cast<double>(y % 16) - 8, static_cast<double>((x + moved_px) % 16) - 8) < 3.2;
      return is_disc ? Pixel{3 * photons, 0.55} : Pixel{photons, x < 33 ? 0.85 : 0.72};
    };
  }

  /// Into a.npy, with an image for each picture.
  void photograph(const std::vector<Picture>& pictures) {
    std::vector<float> counts;
    for (const Picture& picture : pictures) {
      for (size_t pixel = 0; pixel < kPixels; ++pixel) {
        const Pixel own = picture(pixel / kWidth, pixel % kWidth);
        const size_t photons = own.photons > 0 ? std::poisson_distribution<size_t>(own.photons)(random_) : 0;
        const DecayParameters decay =
            own.fraction1 < 0 ? two_lifetimes(1, 1, 2, 1) : two_lifetimes(own.fraction1, 0.4, 2.5, 0.01);
        std::ranges::copy(kUsual.draw(decay, photons, random_), std::back_inserter(counts));
      }
    }
    folder.write_array("a.npy", {pictures.size(), kWidth, kWidth, kUsual.bins}, counts);
  }

  Outcome by_network(const std::string& flags) { return fit("a.npy", kNetwork, "--shift 0 " + flags); }

  static Moments errors_of(const Maps& maps, const Picture& truth, bool in_sigmas = false) {
    Moments errors;
    for (size_t pixel = 0; pixel < kPixels; ++pixel) {
      const double error = maps.value(kTauMean)[pixel] - truth(pixel / kWidth, pixel % kWidth).tau_mean_ns();
      errors.add(!in_sigmas ? error : std::abs(error) < 2 * maps.sigma(kTauMean)[pixel] ? 1 : 0);
    }
    return errors;
  }
  static Moments in_columns(std::span<const float> map, IndexRange columns) {
    Moments moments;
    for (size_t pixel = 0; pixel < kPixels; ++pixel) {
      if (pixel % kWidth >= columns.begin && pixel % kWidth < columns.end) moments.add(map[pixel]);
    }
    return moments;
  }

  static constexpr const char* kTiming = "--bin-width 0.048828125 --period 12.5 --irf gaussian:1.5:0.2 --shift 0";

 private:
  std::mt19937_64 random_{1};
};

TEST_F(AdaptiveBinning, BeatsEverySquareAndItsSigmasCoverTheTruth) {
  photograph({organelles(10)});
  by_network("--bin auto");
  const Maps found = maps();
  EXPECT_EQ(errors_of(found, organelles(10)).count(), kPixels);
  EXPECT_GT(errors_of(found, organelles(10), true).mean(), 0.85);
  for (const int radius : {1, 2, 3, 5}) {
    by_network(fmt::format("--bin {} --min-photons 0", radius));
    EXPECT_LT(errors_of(found, organelles(10)).rms(), 0.8 * errors_of(maps(), organelles(10)).rms()) << radius;
  }
}

TEST_F(AdaptiveBinning, ABrightPixelDoesNotDifferFromADimOneOfTheSameDecay) {
  // The 12,000 photons of one dim half leave its mean uncertain by 0.022 ns.
  Moments dim, bright;
  for (int image = 0; image < 9; ++image) {
    photograph({[](size_t /*y*/, size_t x) { return Pixel{x < 32 ? 6.0 : 60.0, 0.7}; }});
    by_network("--bin auto");
    const Maps found = maps();
    dim.add(in_columns(found.value(kTauMean), {0, 32}));
    bright.add(in_columns(found.value(kTauMean), {32, 64}));
  }
  EXPECT_NEAR(dim.mean(), kNadhNs, 0.025);
  EXPECT_NEAR(bright.mean(), kNadhNs, 0.02);
}

TEST_F(AdaptiveBinning, ThePooledFitAndTheRawPhotonsAreThoseThatWereCounted) {
  photograph({organelles(30)});
  const Outcome unbinned = by_network("--bin 0 --min-photons 0");
  const Maps counted = maps();
  const Outcome binned = by_network("--bin AUTO");
  EXPECT_EQ(pooled_mean(binned), pooled_mean(unbinned));
  EXPECT_EQ(number_in(binned, "/pooled/photons"), number_in(unbinned, "/pooled/photons"));
  const Maps found = maps();
  EXPECT_TRUE(std::ranges::equal(found.value(kRawPhotons), counted.value(kPhotons)));
  // No weighted sum is worth more than all photons within reach, and a disc is smaller than the plain around it.
  EXPECT_LT(std::ranges::max(found.value(kPhotons)), 530 * 30);
  EXPECT_LT(found.value(kEffectiveRadius)[24 * kWidth + 8], found.value(kEffectiveRadius)[16 * kWidth + 16]);
  EXPECT_EQ(ResultReader(folder / "r.h5").attributes().text("bin"), "auto");
}

TEST_F(AdaptiveBinning, NoWeightCrossesAMaskOrARegionsEdge) {
  // Too small a step to be seen, so only the labels keep the sides apart.
  photograph({[](size_t /*y*/, size_t x) { return Pixel{x == 2 ? 1000.0 : 5.0, 0.7}; }});
  std::vector<uint16_t> regions(kPixels);
  std::vector<uint16_t> mask(kPixels);
  for (size_t pixel = 0; pixel < kPixels; ++pixel) {
    regions[pixel] = pixel % kWidth == 0 ? 1 : 2;
    mask[pixel] = pixel % kWidth == 1 ? 0 : 1;
  }
  folder.write_labels("regions.tif", kWidth, kWidth, regions);
  folder.write_labels("mask.tif", kWidth, kWidth, mask);
  for (const char* labels : {"--regions regions.tif", "--mask mask.tif"}) {
    by_network(fmt::format("--bin auto --min-photons 0 {}", labels));
    const Maps found = maps();
    for (size_t y = 0; y < kWidth; ++y) {
      float within_reach = 0;
      for (size_t row = y - std::min<size_t>(y, 12); row < std::min(y + 13, kWidth); ++row)
        within_reach += found.value(kRawPhotons)[row * kWidth];
      EXPECT_LE(found.value(kPhotons)[y * kWidth], within_reach) << labels;
    }
  }
}

TEST_F(AdaptiveBinning, EmptyBackgroundGetsNoLifetime) {
  for (const double dark_photons : {0.0, 0.3}) {
    photograph({[=](size_t /*y*/, size_t x) { return x < 24 ? Pixel{4, 0.7} : Pixel{dark_photons, -1}; }});
    by_network("--bin auto");
    const Maps found = maps();
    EXPECT_GT(in_columns(found.value(kTauMean), {0, 24}).count(), 0.99 * 24 * kWidth) << dark_photons;
    EXPECT_LT(in_columns(found.value(kTauMean), {27, 64}).count(), 0.01 * 37 * kWidth) << dark_photons;
  }
}

TEST_F(AdaptiveBinning, WorksWithEveryMethodAndThreadsChangeNothing) {
  photograph({organelles(30)});
  for (const char* method :
       {"mle --deviance", "lsir --weights none", "lsm", "global", "laguerre", "cmm", "iem", "phasor", "bcmm"}) {
    fit("a.npy", kTiming, fmt::format("--bin auto --threads 1 --method {}", method));
    const Maps found = maps();
    const std::span<const float> tau_ns = found.value(kTauMean);
    EXPECT_GT(count_finite(tau_ns), 0.95 * kPixels) << method;
    EXPECT_GT(in_columns(tau_ns, {45, 52}).mean(), 1.1 * in_columns(tau_ns, {13, 20}).mean()) << method;
  }
  const std::string estimating_the_irf = "--bin-width 0.048828125 --period 12.5";
  for (const std::string& flags : {std::string(kNetwork), fmt::format("{} --refine", kNetwork), estimating_the_irf}) {
    fit("a.npy", flags, "--bin auto --threads 1");
    const Maps alone = maps();
    fit("a.npy", flags, "--bin auto --threads 3");
    EXPECT_TRUE(are_identical(alone, maps())) << flags;
  }
}

TEST_F(AdaptiveBinning, SumsGiveWhatHistogramsDo) {
  photograph({organelles(10)});
  by_network("--bin auto");
  const Maps by_sums = maps();
  // A blank without photons changes nothing, but sends the network by way of the histograms.
  folder.write_array("blank.npy", {kWidth, kWidth, kUsual.bins}, [] {
    std::vector<float> counts(kPixels * kUsual.bins);
    counts[100] = 1;
    return counts;
  }());
  by_network("--bin auto --background-decay blank.npy");
  const Maps by_histograms = maps();
  for (size_t pixel = 0; pixel < kPixels; ++pixel)
    ASSERT_NEAR(by_histograms.value(kTauMean)[pixel], by_sums.value(kTauMean)[pixel],
                0.05 * by_sums.sigma(kTauMean)[pixel]);
}

TEST_F(AdaptiveBinning, NeighboursInTimeAndDepthCountUnlessTurnedOff) {
  photograph(std::vector(7, organelles(3)));
  for (const std::string flags : {"--frames-per-image 1", "--axes ZYXH", "--axes ZYXH --refine"}) {
    by_network("--bin auto " + flags);
    const Maps across = maps(3);
    by_network("--bin auto --bin-2d " + flags);
    EXPECT_LT(errors_of(across, organelles(3)).rms(), 0.7 * errors_of(maps(3), organelles(3)).rms()) << flags;
    EXPECT_GT(errors_of(across, organelles(3), true).mean(), 0.85) << flags;
    EXPECT_TRUE(std::ranges::equal(across.value(kRawPhotons), maps(3).value(kRawPhotons)));
  }
}

TEST_F(AdaptiveBinning, AStepInTimeStaysAStep) {
  const Picture half = [](size_t /*y*/, size_t x) { return Pixel{10, x < 32 ? 0.7 : 0.8}; };
  for (const Picture& after : {even(10, 0.8), half}) {
    photograph({even(10, 0.7), even(10, 0.7), even(10, 0.7), after, after, after});
    by_network("--bin auto --frames-per-image 1");
    EXPECT_NEAR(in_columns(maps(2).value(kTauMean), {40, 64}).mean(), kNadhNs, 0.035);
    EXPECT_NEAR(in_columns(maps(3).value(kTauMean), {40, 64}).mean(), 0.82, 0.035);
  }
}

TEST_F(AdaptiveBinning, WhatMovesLeavesNoTrail) {
  photograph({organelles(10, 0), organelles(10, 4), organelles(10, 8), organelles(10, 12), organelles(10, 16)});
  by_network("--bin auto --frames-per-image 1");
  const Maps across = maps(2);
  by_network("--bin auto --frames-per-image 1 --bin-2d");
  EXPECT_LT(errors_of(across, organelles(10, 8)).rms(), 1.1 * errors_of(maps(2), organelles(10, 8)).rms());
  EXPECT_GT(errors_of(across, organelles(10, 8), true).mean(), 0.85);
}

TEST_F(AdaptiveBinning, TakesASingleDecayALineAndAnImageWithoutPhotons) {
  write("one.h5", draw(nadh(), 1e4, kUsual, 1));
  EXPECT_NEAR(pixels_mean(fit("one.h5", kIdeal, "--bin auto")), pixels_mean(fit("one.h5", kIdeal)), 1e-4);
  folder.write_array("line.npy", {301, kUsual.bins}, draw(nadh(), 50, kUsual, 301));
  EXPECT_NEAR(pixels_mean(fit("line.npy", kNetwork, "--bin auto")), kNadhNs, 0.05);
  photograph({even(0, 0)});
  EXPECT_THAT(by_network("--bin auto").err, HasSubstr("no pixel has an estimate"));
  EXPECT_THAT(run(folder, "fit a.npy --bin automatic -o s.h5").err, HasSubstr("or auto"));
}

}  // namespace
}  // namespace annflim::testing
