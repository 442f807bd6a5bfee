#pragma once

#include <filesystem>
#include <functional>

#include "deploy/io/output_file.h"
#include "imaging/common/volume.h"

namespace annflim::imaging {

/// Images one after another: a TIFF file, a .npy file of ([[channel,] z,] y, x), or the photons of a result.
class StackFile {
 public:
  /// Throws on a file whose channels cannot be told from its planes.
  explicit StackFile(const std::filesystem::path& path);

  const std::string& name() const { return name_; }
  size_t channels() const { return channels_; }
  /// Of one channel.
  Extent extent() const { return extent_; }

  /// Whether the file says that its images are times, and not planes.
  bool is_series() const { return is_series_; }

  /// Quickest in ascending order. Throws on a value that is not finite.
  void read(size_t channel, size_t z, std::span<float> plane) const;
  /// Throws on one past the limit.
  Volume read(size_t channel) const;

 private:
  void open_tiff(const std::filesystem::path& path);
  void open_npy(const std::filesystem::path& path);
  void open_result(const std::filesystem::path& path);

  std::string name_;
  size_t channels_ = 1;
  bool is_series_ = false;
  Extent extent_;
  std::function<void(size_t, size_t, std::span<float>)> read_;
};

/// As float OME-TIFF. The channels have one extent. Does not commit.
void write_stack(std::span<const Volume> channels, OutputFile& output, double pixel_size_um = 0);

}  // namespace annflim::imaging
