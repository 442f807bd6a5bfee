#include "deploy/cuda/histograms.h"

#include "deploy/cuda/device_maths.h"

namespace annflim::cuda {
namespace {

struct HistogramJob {
  PhotonBatch photons;
  size_t pixels, pitch;
  float* histograms;
};

/// Each thread owns its histogram, so nothing is atomic.
__global__ void __launch_bounds__(kThreads) histogram_kernel(const __grid_constant__ HistogramJob job) {
  const size_t first = size_t{blockIdx.x} * kThreads;
  const size_t end = std::min(first + kThreads, job.pixels);
  for (size_t at = first * job.pitch + threadIdx.x; at < end * job.pitch; at += kThreads) job.histograms[at] = 0;
  __syncthreads();
  const size_t pixel = own_pixel();
  if (pixel >= job.pixels) return;
  const PhotonBatch& photons = job.photons;
  const size_t y = (photons.first_pixel + pixel) / photons.width;
  const size_t x = (photons.first_pixel + pixel) % photons.width;
  const size_t left = x - std::min(x, photons.radius);
  const size_t right = std::min(x + photons.radius + 1, photons.width);
  for (size_t row = y - std::min(y, photons.radius); row < std::min(y + photons.radius + 1, photons.height); ++row) {
    const uint32_t* starts = photons.starts + row * photons.width;
    for (uint32_t photon = starts[left]; photon < starts[right]; ++photon)
      job.histograms[pixel * job.pitch + photons.bins[photon]] += 1;
  }
}

}  // namespace

void make_histograms(const PhotonBatch& photons, size_t pixels, size_t pitch, float* histograms, const Stream& stream) {
  stream.launch(histogram_kernel, blocks_for(pixels), HistogramJob{photons, pixels, pitch, histograms});
}

}  // namespace annflim::cuda
