#include <algorithm>
#include <cmath>

#include "deploy/cuda/runtime.h"
#include "imaging/gpu/backend.h"

namespace annflim::imaging {
namespace {

using cuda::kThreads;

/// Adds some sensors to one plane, with a thread for each pixel.
struct PlaneJob {
  const float* sensors;  ///< (sensor, 3)
  const float *values, *slopes;
  size_t samples, stride;
  size_t first_sensor, end_sensor;
  size_t width, pixels;
  float pixel_step, z;
  bool starts;
  float* plane;
};

__global__ void project_kernel(const PlaneJob job) {
  __shared__ float places[kThreads][3];
  const size_t pixel = size_t{blockIdx.x} * kThreads + threadIdx.x;
  const size_t row = pixel / job.width;
  const float x = static_cast<float>(pixel % job.width) * job.pixel_step;
  const float y = static_cast<float>(row) * job.pixel_step;
  float sum = job.starts || pixel >= job.pixels ? 0 : job.plane[pixel];
  for (size_t first = job.first_sensor; first < job.end_sensor; first += kThreads) {
    const size_t count = std::min(job.end_sensor - first, size_t{kThreads});
    for (int axis = 0; axis < 3 && threadIdx.x < count; ++axis)
      places[threadIdx.x][axis] = job.sensors[3 * (first + threadIdx.x) + axis];
    __syncthreads();
    for (size_t index = 0; index < count; ++index) {
      const float dx = x - places[index][0];
      const float dy = y - places[index][1];
      const float dz = job.z - places[index][2];
      const float way = fminf(sqrtf(dx * dx + dy * dy + dz * dz), static_cast<float>(job.samples));
      const size_t at = (first + index) * job.stride + static_cast<size_t>(way);
      sum += fmaf(way - floorf(way), job.slopes[at], job.values[at]);
    }
    __syncthreads();
  }
  if (pixel < job.pixels) job.plane[pixel] = sum;
}

}  // namespace

Volume back_project_on_gpu(const BackProjection& job, Driven driven, const std::function<void(double)>& progress) {
  Volume image{job.image};
  cuda::DeviceTables tables;
  cuda::Memory plane;
  const cuda::Stream stream;
  const size_t sensors = job.sensors.size();
  const size_t pixels = job.image.plane();
  PlaneJob part{tables.upload(job.sensors[0].data(), 3 * sensors),
                tables.upload(job.values),
                tables.upload(job.slopes),
                job.samples,
                job.stride(),
                0,
                0,
                job.image.width,
                pixels,
                job.pixel_step,
                0,
                true,
                plane.reserve<float>(pixels)};
  const size_t at_once = driven == Driven::kByPixel ? sensors : 1;
  for (size_t z = 0; z < job.image.depth; ++z) {
    part.z = static_cast<float>(z) * job.pixel_step;
    for (part.first_sensor = 0; part.first_sensor < sensors; part.first_sensor += at_once) {
      part.end_sensor = part.first_sensor + at_once;
      part.starts = part.first_sensor == 0;
      stream.launch(project_kernel, cuda::blocks_for(pixels), part);
    }
    stream.copy(image.plane(z).data(), part.plane, pixels * sizeof(float));
    stream.wait();
    if (progress) progress(static_cast<double>(z + 1) / static_cast<double>(job.image.depth));
  }
  return image;
}

}  // namespace annflim::imaging
