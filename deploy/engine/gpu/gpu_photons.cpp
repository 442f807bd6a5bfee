#include "deploy/engine/image_fit.h"

#include <numeric>

#include "deploy/spatial/band_reader.h"

namespace annflim {
namespace {

/// Photons in the order of their pixels.
struct SortedPhotons {
  SortedPhotons(PhotonRows rows, const CubeInfo& info, ThreadPool& pool)
      : starts(rows.size() * info.width + 1), bins(photons_in(rows)) {
    std::vector<uint32_t> row_starts{0};
    for (const PhotonRow& row : rows) row_starts.push_back(row_starts.back() + row.size());
    starts.back() = row_starts.back();
    pool.parallel_for(rows.size(), [&](size_t y, size_t /*worker*/) {
      const PhotonCode code(info.bins);
      const std::span own = std::span(starts).subspan(y * info.width, info.width);
      for (const Photon photon : rows[y]) ++own[code.x_of(photon)];
      // Each pixel is filled from its end, which leaves its start.
      std::inclusive_scan(own.begin(), own.end(), own.begin(), std::plus(), row_starts[y]);
      for (const Photon photon : rows[y]) bins[--own[code.x_of(photon)]] = code.bin_of(photon);
    });
  }

  std::vector<uint32_t> starts;
  std::vector<uint32_t> bins;
};

}  // namespace

bool fit_photons_on_gpu(Cube& cube, const ImageEstimator& estimator, ImageJob& job, const MapsView& maps,
                        const std::function<void(size_t)>& on_done) {
  const CubeInfo& info = cube.info();
  const size_t radius = std::min(job.pixels.bin_radius, std::max(info.height, info.width));
  const size_t band_rows = divide_up(estimator.band_pixels(), info.width);
  for (size_t first = 0; first < info.height; first += band_rows) {
    const IndexRange rows{first, std::min(first + band_rows, info.height)};
    const IndexRange read = within_reach(rows, radius, info.height);
    const SortedPhotons sorted(cube.photons(read), info, job.pool);
    const cuda::PhotonBatch photons{
        sorted.starts.data(), sorted.bins.data(), read.size(), info.width, (first - read.begin) * info.width, radius};
    if (!estimator.gpu()->fit_photons(photons, rows.size() * info.width, info.bins,
                                      job.selection_from(first * info.width), maps.from(first * info.width), job.pool))
      return false;
    on_done(rows.end * info.width);
  }
  return true;
}

}  // namespace annflim
