#include "deploy/cuda/device_maths.h"
#include "deploy/cuda/row_reader.h"

namespace annflim::cuda {
namespace {

struct SpreadJob {
  Tile tile;
  float* rows;
};

template <class Sample>
__global__ void __launch_bounds__(kThreads) spread_kernel(const __grid_constant__ SpreadJob job) {
  using Reader = RowReader<Sample>;
  __shared__ StagedRows<kThreads> staged;
  const Tile& tile = job.tile;
  const size_t pixel = own_pixel();
  float photons = 0;
  for (int chunk_bin = Reader::first_chunk_bin(tile); chunk_bin < tile.first_bin + tile.bins;
       chunk_bin += Reader::kChunkBins) {
    Reader::fetch(tile, chunk_bin, staged);
    __syncthreads();
    for (int unit = 0; unit < kChunkUnits; ++unit) {
      float counts[Reader::kUnitBins];
      Reader::unpack(staged.units[threadIdx.x][unit], counts);
      ANNFLIM_UNROLL
      for (int k = 0; k < Reader::kUnitBins; ++k) {
        const int bin = chunk_bin + unit * Reader::kUnitBins + k - tile.first_bin;
        if (bin < 0 || bin >= tile.bins) continue;
        job.rows[bin * tile.stride() + pixel] = counts[k];
        if (bin >= tile.first_photon_bin) photons += counts[k];
      }
    }
    __syncthreads();
  }
  if (pixel < tile.pixels) select_pixel(tile, pixel, photons);
}

}  // namespace

void spread_counts(const Tile& tile, float* rows, const Stream& stream) {
  stream.launch(tile.type == SampleType::kUint16 ? spread_kernel<uint16_t> : spread_kernel<float>,
                blocks_for(tile.pixels), SpreadJob{tile, rows});
}

}  // namespace annflim::cuda
