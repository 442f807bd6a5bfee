#include "deploy/io/filters/filters.h"

#include <algorithm>
#include <list>

#include "deploy/io/photon_cube.h"

namespace annflim {
namespace {

uint64_t bytes_of(Cube& cube) {
  return cube.lists_photons() ? static_cast<uint64_t>(cube.count_photons()) * sizeof(Photon)
                              : cube.info().height * cube.info().row_bytes();
}

class SharedCube : public Cube {
 public:
  explicit SharedCube(std::shared_ptr<Cube> counts) : Cube(counts->info()), counts_(std::move(counts)) {}
  CountsView rows(IndexRange range, Buffer& buffer) override { return counts_->rows(range, buffer); }
  bool lists_photons() const override { return counts_->lists_photons(); }
  PhotonRows photons(IndexRange range) override { return counts_->photons(range); }

 private:
  std::shared_ptr<Cube> counts_;
};

class CachedFile : public DataFile {
 public:
  CachedFile(std::unique_ptr<DataFile> file, uint64_t memory_bytes)
      : DataFile(*file), file_(std::move(file)), memory_bytes_(memory_bytes) {}

  std::unique_ptr<Cube> open(const Slice& slice, Log& log) override {
    const auto known = std::ranges::find_if(kept_, [&](const Kept& kept) {
      return kept.slice.channel == slice.channel && kept.slice.frames == slice.frames &&
             kept.slice.plane == slice.plane;
    });
    if (known != kept_.end()) {
      kept_.splice(kept_.begin(), kept_, known);
    } else {
      Log said;
      std::unique_ptr<Cube> cube = file_->open(slice, said);
      if (auto list = list_if_dim(*cube, memory_bytes_)) cube = cube_of(cube->info(), std::move(list));
      if (bytes_of(*cube) > memory_bytes_) {
        log.add(said.all());
        return cube;
      }
      make_room(bytes_of(*cube));
      kept_.push_front({slice, snapshot_of(*cube), said});
    }
    log.add(kept_.front().said.all());
    return std::make_unique<SharedCube>(kept_.front().counts);
  }

  std::vector<double> photons_by_channel() override {
    if (photons_.empty()) photons_ = file_->photons_by_channel();
    return photons_;
  }

  std::optional<double> dead_time_ns(size_t channel) override { return file_->dead_time_ns(channel); }

 private:
  struct Kept {
    Slice slice;
    std::shared_ptr<Cube> counts;
    Log said;
  };

  void make_room(uint64_t bytes) {
    const auto first_too_many = std::ranges::find_if(
        kept_, [&](const Kept& kept) { return (bytes += bytes_of(*kept.counts)) > memory_bytes_; });
    kept_.erase(first_too_many, kept_.end());
  }

  std::unique_ptr<DataFile> file_;
  uint64_t memory_bytes_;
  std::list<Kept> kept_;  ///< The latest first.
  std::vector<double> photons_;
};

}  // namespace

std::unique_ptr<DataFile> with_cache(std::unique_ptr<DataFile> file, uint64_t memory_bytes) {
  return std::make_unique<CachedFile>(std::move(file), memory_bytes);
}

}  // namespace annflim
