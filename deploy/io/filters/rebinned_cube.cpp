#include "deploy/io/filters/filters.h"

#include <numeric>
#include <utility>
#include <vector>

#include "deploy/core/error.h"
#include "deploy/io/numbers.h"
#include "deploy/io/photon_cube.h"

namespace annflim {
namespace {

CubeInfo coarser(CubeInfo info, size_t factor) {
  if (factor > info.bins) bad_call("--rebin is {}, but the data have {} bins", factor, info.bins);
  info.bins /= factor;
  if (info.bin_width_ns) *info.bin_width_ns *= static_cast<double>(factor);
  if (info.type == SampleType::kUint16) info.type = SampleType::kUint32;
  return info;
}

class RebinnedCube : public Cube {
 public:
  RebinnedCube(std::unique_ptr<Cube> fine, size_t factor)
      : Cube(coarser(fine->info(), factor)), fine_(std::move(fine)), factor_(factor) {}

  CountsView rows(IndexRange range, Buffer& buffer) override {
    const CubeInfo& cube = info();
    auto* counts = buffer.reserve<std::byte>(range.size() * cube.row_bytes());
    std::fill_n(counts, range.size() * cube.row_bytes(), std::byte{0});
    std::vector<double> sums(cube.width * cube.bins);
    for (size_t row = range.begin; row < range.end; ++row) {
      const CountsView fine = fine_->rows({row, row + 1}, stored_);
      fine.visit([&](const auto* samples) {
        for (size_t x = 0, index = 0; x < cube.width; ++x) {
          const auto* first = samples + x * fine.bins;
          for (size_t bin = 0; bin < cube.bins; ++bin, first += factor_)
            sums[index++] = std::accumulate(first, first + factor_, 0.0);
        }
      });
      add_to_counts(sums.data(), sums.size(), cube.type, counts + (row - range.begin) * cube.row_bytes(), false,
                    "the rebinned image");
    }
    return {counts, cube.type, range.size() * cube.width, cube.bins};
  }

 private:
  std::unique_ptr<Cube> fine_;
  size_t factor_;
  Buffer stored_;
};

class RebinnedPhotons : public PhotonCube {
 public:
  RebinnedPhotons(std::unique_ptr<Cube> fine, size_t factor)
      : PhotonCube(coarser(fine->info(), factor)), fine_(std::move(fine)), factor_(static_cast<uint32_t>(factor)) {}

  PhotonRows photons(IndexRange range) override {
    const PhotonCode from(fine_->info().bins);
    const PhotonCode to(info().bins);
    const PhotonRows fine = fine_->photons(range);
    rows_.resize(fine.size());
    for (size_t y = 0; y < fine.size(); ++y) {
      rows_[y].clear();
      for (const Photon photon : fine[y]) {
        const uint32_t bin = static_cast<uint32_t>(from.bin_of(photon)) / factor_;
        if (bin < info().bins) rows_[y].push_back(to.of(from.x_of(photon), bin));
      }
    }
    return rows_;
  }

 private:
  std::unique_ptr<Cube> fine_;
  uint32_t factor_;
  PhotonList rows_;
};

}  // namespace

std::unique_ptr<Cube> rebinned(std::unique_ptr<Cube> cube, size_t factor) {
  if (factor == 1) return cube;
  if (cube->lists_photons()) return std::make_unique<RebinnedPhotons>(std::move(cube), factor);
  return std::make_unique<RebinnedCube>(std::move(cube), factor);
}

}  // namespace annflim
