#include "deploy/io/photon_cube.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <utility>

#include "deploy/core/count_sums.h"

namespace annflim {
namespace {

class ListedCube : public PhotonCube {
 public:
  ListedCube(const CubeInfo& info, std::shared_ptr<const PhotonList> photons)
      : PhotonCube(info), photons_(std::move(photons)) {}

  PhotonRows photons(IndexRange range) override { return PhotonRows(*photons_).subspan(range.begin, range.size()); }

 private:
  std::shared_ptr<const PhotonList> photons_;
};

template <class Sample>
CountsView histograms_of(PhotonRows rows, const CubeInfo& info, Buffer& buffer) {
  const PhotonCode code(info.bins);
  const size_t bins = info.bins;
  auto* counts = buffer.reserve<Sample>(rows.size() * info.width * bins);
  for (size_t y = 0; y < rows.size(); ++y) {
    Sample* row = counts + y * info.width * bins;
    std::memset(row, 0, info.row_bytes());
    for (const Photon photon : rows[y]) ++row[code.x_of(photon) * bins + code.bin_of(photon)];
  }
  return {counts, kSampleType<Sample>, rows.size() * info.width, bins};
}

}  // namespace

CountsView PhotonCube::rows(IndexRange range, Buffer& buffer) {
  return info().type == SampleType::kUint16 ? histograms_of<uint16_t>(photons(range), info(), buffer)
                                            : histograms_of<uint32_t>(photons(range), info(), buffer);
}

std::unique_ptr<Cube> cube_of(const CubeInfo& info, std::shared_ptr<const PhotonList> photons) {
  return std::make_unique<ListedCube>(info, std::move(photons));
}

SampleType type_for(PhotonRows photons) {
  constexpr size_t kMost = std::numeric_limits<uint16_t>::max();
  for (const PhotonRow& row : photons) {
    if (row.size() <= kMost) continue;
    // Photons of one bin are equal in their lower half too, so most rows need no sorting.
    std::vector<size_t> alike(kMost + 1);
    for (const Photon photon : row) ++alike[photon & kMost];
    if (std::ranges::max(alike) <= kMost) continue;
    PhotonRow sorted = row;
    std::ranges::sort(sorted);
    for (size_t index = kMost; index < sorted.size(); ++index) {
      if (sorted[index] == sorted[index - kMost]) return SampleType::kUint32;
    }
  }
  return SampleType::kUint16;
}

std::shared_ptr<const PhotonList> list_if_dim(Cube& cube, uint64_t memory_bytes) {
  constexpr size_t kBinsForEachPhoton = 16;
  // From here on a count may have been clipped, which only histograms show.
  constexpr double kLowestCeiling = 255;
  const CubeInfo& info = cube.info();
  if (cube.lists_photons() || info.type == SampleType::kFloat) return nullptr;
  auto list = std::make_shared<PhotonList>();
  Buffer stored;
  Buffer found;
  size_t photons = 0;
  for (size_t first = 0; first < info.height; first += cube.band_rows()) {
    const IndexRange band{first, std::min(first + cube.band_rows(), info.height)};
    const CountsView counts = cube.rows(band, stored);
    for (size_t y = band.begin; y < band.end; ++y) {
      const CountsView row = counts.slice((y - first) * info.width, info.width);
      // The first rows may be brighter than the rest.
      const size_t rows = std::min(y + 1 + info.height / 16, info.height);
      const size_t most = std::min<uint64_t>(rows * info.width * info.bins / kBinsForEachPhoton,
                                             list_bytes_within(memory_bytes) / sizeof(Photon));
      const std::span room(found.reserve<Photon>(info.width * info.bins),
                           std::min(most - photons, info.width * info.bins));
      const std::optional<size_t> listed = largest_count(row) < kLowestCeiling ? list_photons(row, room) : std::nullopt;
      if (!listed) return nullptr;
      list->emplace_back(room.data(), room.data() + *listed);
      photons += *listed;
    }
  }
  return list;
}

std::unique_ptr<Cube> snapshot_of(Cube& cube) {
  if (!cube.lists_photons()) return copy_of(cube);
  auto list = std::make_shared<PhotonList>();
  cube.for_each_listed_band([&](IndexRange, PhotonRows rows) { list->insert(list->end(), rows.begin(), rows.end()); });
  return cube_of(cube.info(), std::move(list));
}

}  // namespace annflim
