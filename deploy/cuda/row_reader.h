#pragma once

#include "deploy/cuda/tile.h"

namespace annflim::cuda {

/// A file's layout gives each pixel a row, and a thread that read its own would waste most of every transaction. So a
/// block fetches 64 bytes of each of its rows together, and its threads take theirs from shared memory.
constexpr int kChunkUnits = 4;

template <int Rows>
struct StagedRows {
  /// The spare unit spreads the rows over the banks.
  uint4 units[Rows][kChunkUnits + 1];
};

template <class Sample>
struct RowReader {
  static constexpr int kUnitBins = kUnitBytes / sizeof(Sample);
  static constexpr int kChunkBins = kChunkUnits * kUnitBins;

  /// Chunks begin at whole units, so the first may begin before the window.
  __device__ static int first_chunk_bin(const Tile& tile) { return tile.first_bin / kUnitBins * kUnitBins; }

  /// What lies past the tile reads as zero. The caller puts a barrier before and after.
  template <int Rows>
  __device__ static void fetch(const Tile& tile, int chunk_bin, StagedRows<Rows>& staged) {
    constexpr int kLoads = Rows * kChunkUnits / kThreads;
    const unsigned unit = threadIdx.x % kChunkUnits;
    const size_t offset = chunk_bin * sizeof(Sample) + unit * kUnitBytes;
    uint4 loaded[kLoads];
    ANNFLIM_UNROLL
    for (int load = 0; load < kLoads; ++load) {
      const size_t pixel = size_t{blockIdx.x} * Rows + (load * kThreads + threadIdx.x) / kChunkUnits;
      loaded[load] = uint4{0, 0, 0, 0};
      if (pixel < tile.pixels && offset < tile.pitch_bytes)
        loaded[load] = *reinterpret_cast<const uint4*>(tile.counts + pixel * tile.pitch_bytes + offset);
    }
    ANNFLIM_UNROLL
    for (int load = 0; load < kLoads; ++load)
      staged.units[(load * kThreads + threadIdx.x) / kChunkUnits][unit] = loaded[load];
  }

  __device__ static void unpack(const uint4 unit, float (&counts)[kUnitBins]) {
    const unsigned words[4] = {unit.x, unit.y, unit.z, unit.w};
    ANNFLIM_UNROLL
    for (int word = 0; word < 4; ++word) {
      if constexpr (sizeof(Sample) == 2) {
        counts[2 * word] = static_cast<float>(words[word] & 0xFFFFU);
        counts[2 * word + 1] = static_cast<float>(words[word] >> 16U);
      } else {
        counts[word] = __uint_as_float(words[word]);
      }
    }
  }
};

}  // namespace annflim::cuda
