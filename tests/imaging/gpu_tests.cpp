// The tools' kernels on the emulated GPU, beside the CPU's. Built by tests/gpu/emulation.

#include <complex>
#include <numbers>
#include <random>

#include "imaging/backproject/project_simd.h"
#include "imaging/backproject/setup.h"
#include "imaging/cells/background.h"
#include "imaging/cells/phantom.h"
#include "imaging/deconvolve/cpu_stepper.h"
#include "imaging/deconvolve/psf.h"
#include "imaging/deconvolve/richardson_lucy.h"
#include "imaging/gpu/volume_fft.h"
#include "tests/support/harness.h"

namespace annflim::imaging {

/// In place of cuFFT: the transform by its definition.
struct VolumeFft::Plans {
  Extent extent;
  const cuda::Stream& stream;

  /// Visits each pair of a voxel and a stored frequency, with the factor between them.
  template <class Visit>
  void for_each_term(Visit visit) const {
    stream.wait();
    const size_t half = extent.width / 2 + 1;
    const auto turns = [](size_t a, size_t b, size_t size) {
      return static_cast<double>(a * b % size) / static_cast<double>(size);
    };
    for (size_t k = 0; k < extent.depth * extent.height * half; ++k) {
      for (size_t v = 0; v < extent.voxels(); ++v) {
        const double angle = turns(k % half, v, extent.width) + turns(k / half, v / extent.width, extent.height) +
                             turns(k / half / extent.height, v / extent.plane(), extent.depth);
        visit(v, k, std::polar(1.0F, static_cast<float>(-2 * std::numbers::pi * angle)),
              2 * (k % half) % extent.width == 0 ? 1.0F : 2.0F);
      }
    }
  }
};

VolumeFft::VolumeFft(Extent extent, const cuda::Stream& stream) : plans_(new Plans{extent, stream}) {}
VolumeFft::~VolumeFft() = default;

void VolumeFft::forward(float* values, float* spectrum) const {
  auto* sums = reinterpret_cast<std::complex<float>*>(spectrum);
  plans_->for_each_term([&](size_t voxel, size_t k, std::complex<float> factor, float) {
    sums[k] = (voxel == 0 ? 0 : sums[k]) + values[voxel] * factor;
  });
}

void VolumeFft::backward(float* spectrum, float* values) const {
  const auto* terms = reinterpret_cast<std::complex<float>*>(spectrum);
  plans_->for_each_term([&](size_t voxel, size_t k, std::complex<float> factor, float copies) {
    values[voxel] = (k == 0 ? 0 : values[voxel]) + copies * (terms[k] * std::conj(factor)).real();
  });
}

namespace {

using ::testing::FloatNear;
using ::testing::Pointwise;

Volume noise(Extent extent) {
  std::mt19937 random(1);
  Volume volume{extent};
  for (float& value : volume.values) value = static_cast<float>(random() % 100);
  return volume;
}

TEST(ImagingOnGpu, DeconvolvesAsTheCpuDoes) {
  emulation::card = {};
  Log log;
  ThreadPool pool(1);
  const Volume recorded = noise({3, 6, 9});
  const Deconvolution problem = pose_problem(recorded, measured_psf(noise({2, 2, 3}), "psf", log), 2);
  const auto gpu = gpu_stepper(problem);
  const auto cpu = cpu_stepper(problem, pool);
  EXPECT_THAT(iterate(*gpu, {4}), Pointwise(::testing::DoubleNear(0.1), iterate(*cpu, {4})));
  EXPECT_THAT(gpu->estimate(), Pointwise(FloatNear(0.02), cpu->estimate()));
}

TEST(ImagingOnGpu, BackProjectsAsTheCpuDoes) {
  emulation::card = {};
  ThreadPool pool(1);
  for (const auto& [count, size, driven] :
       {std::tuple{131, 13, Driven::kByPixel}, std::tuple{3, 5, Driven::kBySensor}}) {
    Sensors sensors{{}, driven == Driven::kBySensor};
    for (int sensor = 0; sensor < count; ++sensor)
      sensors.places_m.push_back({0.02 * std::cos(sensor), 0.03 * std::sin(sensor), sensors.has_z ? 0.01 : 0});
    const BackProjection job = pose_projection(noise({1, sensors.places_m.size(), 30}), sensors,
                                               {1.5e6, 1500, 0.013, static_cast<size_t>(size)}, false);
    EXPECT_THAT(back_project_on_gpu(job, driven).values,
                Pointwise(FloatNear(0.05), back_project(job, driven, pool).values));
  }
}

TEST(ImagingOnGpu, MeasuresCellsAsTheCpuDoes) {
  emulation::card = {};
  ThreadPool pool(1);
  const FlowPhantom phantom = flow_phantom(15);
  const std::span frames = std::span(phantom.frames.values).first(2 * phantom.frames.extent.plane());
  const std::vector<Cell> found = CellFinder(median_frame(phantom.frames), 10, pool, true).find(frames);
  const std::vector<Cell> expected = CellFinder(median_frame(phantom.frames), 10, pool).find(frames);
  ASSERT_EQ(found.size(), 2);
  const CellErrors errors = errors_against(expected, found);
  EXPECT_EQ(errors.matched, 2);
  EXPECT_LT(errors.most_in_diameter + errors.most_in_deformability, 1e-3);
}

}  // namespace
}  // namespace annflim::imaging
