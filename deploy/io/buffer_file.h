#pragma once

#include <variant>

#include "deploy/io/data_file.h"

namespace annflim {

/// Counts that lie in someone else's memory, as (y, x, bin) or as photons, where a file is expected. They are not
/// copied.
class BufferFile : public DataFile {
 public:
  using Counts = std::variant<const void*, std::shared_ptr<const PhotonList>>;

  /// The counts are the sum of `info.frames` frames, and one channel of as many as `photons_by_channel` has.
  BufferFile(const CubeInfo& info, Counts counts, std::vector<double> photons_by_channel = {0},
             std::optional<size_t> first_detector = std::nullopt);

  std::unique_ptr<Cube> open(const Slice& slice, Log& log) override;
  std::vector<double> photons_by_channel() override { return photons_by_channel_; }

 private:
  Counts counts_;
  std::vector<double> photons_by_channel_;
};

}  // namespace annflim
