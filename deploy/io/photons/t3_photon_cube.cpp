#include "deploy/io/photons/t3_photon_cube.h"

#include <limits>
#include <utility>

#include "deploy/io/photon_cube.h"

namespace annflim {
namespace {

class PhotonBands : public PhotonCube {
 public:
  PhotonBands(const CubeInfo& info, ScanSetup setup, size_t detector, LineWalk walk, std::vector<size_t> row_photons,
              size_t most_photons)
      : PhotonCube(info),
        setup_(std::move(setup)),
        detector_(detector),
        walk_(std::move(walk)),
        row_photons_(std::move(row_photons)),
        most_photons_(most_photons) {}

  PhotonRows photons(IndexRange range) override {
    if (range.begin < held_.begin || range.end > held_.end) read_from(range);
    return PhotonRows(rows_).subspan(range.begin - held_.begin, range.size());
  }

 private:
  void read_from(IndexRange wanted) {
    held_ = {};
    rows_.clear();
    size_t photons = 0;
    for (size_t y = wanted.begin; y < info().height; ++y) {
      photons += row_photons_[y];
      if (y >= wanted.end && photons > most_photons_) break;
      rows_.emplace_back().reserve(row_photons_[y]);
    }
    PhotonRow of_line;
    walk_([&](const ScanLine& line, size_t y) {
      if (y < wanted.begin || y >= wanted.begin + rows_.size()) return;
      of_line.clear();
      list_line(line, setup_, detector_, info().bins, of_line);
      PhotonRow& row = rows_[y - wanted.begin];
      row.insert(row.end(), of_line.begin(), of_line.end());
    });
    held_ = {wanted.begin, wanted.begin + rows_.size()};
  }

  ScanSetup setup_;
  size_t detector_;
  LineWalk walk_;
  std::vector<size_t> row_photons_;
  size_t most_photons_;
  IndexRange held_;
  PhotonList rows_;
};

}  // namespace

std::unique_ptr<Cube> open_photons(CubeInfo info, const ScanSetup& setup, size_t detector, const LineWalk& walk,
                                   uint64_t memory_bytes, uint64_t& late_photons) {
  const size_t most_photons = list_bytes_within(memory_bytes) / sizeof(Photon);
  auto list = std::make_shared<PhotonList>(info.height);
  std::vector<size_t> row_photons(info.height);
  size_t room = 0;
  PhotonRow only_counted;
  walk([&](const ScanLine& line, size_t y) {
    only_counted.clear();
    PhotonRow& row = list ? (*list)[y] : only_counted;
    const size_t photons_before = row.size();
    const size_t room_before = row.capacity();
    late_photons += list_line(line, setup, detector, info.bins, row);
    row_photons[y] += row.size() - photons_before;
    room += row.capacity() - room_before;
    if (room > most_photons) list.reset();
  });
  if (list) {
    info.type = type_for(*list);
    return cube_of(info, std::move(list));
  }
  info.type =
      std::ranges::max(row_photons) > std::numeric_limits<uint16_t>::max() ? SampleType::kUint32 : SampleType::kUint16;
  return std::make_unique<PhotonBands>(info, setup, detector, walk, std::move(row_photons), most_photons);
}

}  // namespace annflim
