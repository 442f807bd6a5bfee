#pragma once

#include "deploy/io/data_file.h"

namespace annflim {

/// Counts that lie in someone else's memory, as (y, x, bin), where a file is expected. They are not copied.
class BufferFile : public DataFile {
 public:
  /// The counts are the sum of `info.frames` frames, and one channel of as many as `photons_by_channel` has.
  BufferFile(const CubeInfo& info, const void* counts, std::vector<double> photons_by_channel = {0},
             std::optional<size_t> first_detector = std::nullopt);

  std::unique_ptr<Cube> open(const Slice& slice, Log& log) override;
  std::vector<double> photons_by_channel() override { return photons_by_channel_; }

 private:
  const void* counts_;
  std::vector<double> photons_by_channel_;
};

}  // namespace annflim
