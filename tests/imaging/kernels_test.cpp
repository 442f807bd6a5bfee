#include <cmath>
#include <numeric>
#include <random>

#include "imaging/backproject/phantom.h"
#include "imaging/backproject/project_simd.h"
#include "imaging/cells/background.h"
#include "imaging/cells/phantom.h"
#include "imaging/cells/tracker.h"
#include "imaging/deconvolve/cpu_stepper.h"
#include "imaging/deconvolve/fft.h"
#include "imaging/deconvolve/phantom.h"
#include "imaging/deconvolve/psf.h"
#include "imaging/deconvolve/richardson_lucy.h"
#include "tests/support/harness.h"

namespace annflim::imaging {
namespace {

using testing::on_every_target;

TEST(Deconvolution, TenAcceleratedStepsMatchTwentyPlainOnesAndKeepTheLight) {
  const BlurredPhantom phantom = blurred_phantom({41, 67, 77}, {6, 3, 3}, 0);
  const Deconvolution problem = pose_problem(phantom.recorded, gaussian_psf({6, 3, 3}), 0);
  const auto after = [&](Iterating how, size_t threads) {
    ThreadPool pool(threads);
    const auto stepper = cpu_stepper(problem, pool);
    iterate(*stepper, how);
    return stepper->estimate();
  };
  const auto sum = [](const std::vector<float>& values) { return std::accumulate(values.begin(), values.end(), 0.0); };
  const double plain = relative_error(after({20, false}, 2), phantom.truth);
  EXPECT_LT(plain, relative_error(phantom.recorded.values, phantom.truth) / 2);
  on_every_target([&] {
    const std::vector<float> sharpened = after({10}, 2);
    EXPECT_LT(relative_error(sharpened, phantom.truth), plain);
    EXPECT_NEAR(sum(sharpened) / sum(phantom.recorded.values), 1, 0.001);
    EXPECT_EQ(sharpened, after({10}, 1));
  });
}

TEST(Deconvolution, PadsToSizesOfSmallFactors) {
  EXPECT_EQ(smooth_size(271), 288);
  EXPECT_EQ(smooth_size(103), 108);
  EXPECT_EQ(smooth_size(45), 45);
}

TEST(BackProjection, BothVariantsPlaceTheSourcesAtAnyPixelSize) {
  ThreadPool pool(2);
  // Pixels of 0.7, 1.6 and 6 samples take the three ways of looking samples up.
  for (const double sample_rate_hz : {3.5e6, 8e6, 30e6}) {
    const Geometry geometry{sample_rate_hz * 1.5, 1500, 0.03, 150};
    const AcousticPhantom phantom = acoustic_phantom(geometry, 256);
    const BackProjection job = pose_projection(phantom.signals, phantom.sensors, geometry, true);
    const Volume first = back_project(job, Driven::kByPixel, pool);
    for (const Source& source : phantom.sources) EXPECT_LT(misplacement(first, source, geometry), 1) << sample_rate_hz;
    on_every_target([&] {
      for (const Driven driven : {Driven::kByPixel, Driven::kBySensor})
        EXPECT_LT(relative_error(back_project(job, driven, pool).values, first), 1e-3) << sample_rate_hz;
    });
  }
}

TEST(Cells, EveryCellIsMeasuredAndTracked) {
  const FlowPhantom phantom = flow_phantom(500);
  const Volume background = median_frame(phantom.frames);
  ThreadPool pool(2);
  on_every_target([&] {
    std::vector<Cell> cells =
        CellFinder(background, usual_threshold(phantom.frames, background), pool).find(phantom.frames.values);
    Tracker(70).assign(cells);
    const CellErrors errors = errors_against(phantom.truth, cells);
    ASSERT_EQ(cells.size(), 100);
    EXPECT_EQ(errors.matched, 100);
    EXPECT_LT(errors.most_in_diameter, 0.03);
    EXPECT_LT(errors.most_in_deformability, 0.05);
    EXPECT_TRUE(std::ranges::equal(cells, phantom.truth, {}, &Cell::track, &Cell::track));
  });
}

}  // namespace
}  // namespace annflim::imaging
