#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "deploy/core/log.h"
#include "deploy/io/cube.h"

namespace annflim {

/// A file of photon counts, in any format that the program reads.
class DataFile {
 public:
  virtual ~DataFile() = default;

  const std::string& format() const { return format_; }
  const std::vector<CubeInfo>& channels() const { return channels_; }

  /// The cube sums `frames`, and must not outlive the file.
  virtual std::unique_ptr<Cube> open(size_t channel, IndexRange frames, Log& log) = 0;
  virtual std::vector<double> photons_by_channel();

 protected:
  std::string format_;
  std::vector<CubeInfo> channels_;
};

/// Chooses the reader by the file's first bytes, or else by its name.
std::unique_ptr<DataFile> open_data_file(const std::filesystem::path& path, const ReadOptions& options = {});

}  // namespace annflim
