#include "deploy/io/buffer_file.h"

#include "deploy/io/photon_cube.h"

namespace annflim {
namespace {

class BufferCube : public Cube {
 public:
  BufferCube(const CubeInfo& info, const void* counts)
      : Cube(info), whole_{counts, info.type, info.pixels(), info.bins} {}

  CountsView rows(IndexRange range, Buffer& /*buffer*/) override {
    return whole_.slice(range.begin * info().width, range.size() * info().width);
  }

 private:
  CountsView whole_;
};

}  // namespace

BufferFile::BufferFile(const CubeInfo& info, Counts counts, std::vector<double> photons_by_channel,
                       std::optional<size_t> first_detector)
    : counts_(std::move(counts)), photons_by_channel_(std::move(photons_by_channel)) {
  format_ = "counts in memory";
  channels_.assign(photons_by_channel_.size(), info);
  for (CubeInfo& channel : channels_) channel.planes = 1;
  first_detector_ = first_detector;
}

std::unique_ptr<Cube> BufferFile::open(const Slice& slice, Log& /*log*/) {
  const CubeInfo& info = channels_[slice.channel];
  if (const auto* list = std::get_if<std::shared_ptr<const PhotonList>>(&counts_)) return cube_of(info, *list);
  return std::make_unique<BufferCube>(info, std::get<const void*>(counts_));
}

}  // namespace annflim
