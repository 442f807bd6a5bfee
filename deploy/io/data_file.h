#pragma once

#include <cmath>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "deploy/core/outline.h"
#include "deploy/diagnostics/log.h"
#include "deploy/io/cube.h"

namespace annflim {

/// A file of photon counts, in any format that the program reads.
class DataFile {
 public:
  virtual ~DataFile() = default;

  const std::string& format() const { return format_; }
  const std::vector<CubeInfo>& channels() const { return channels_; }

  /// The instrument's own number for channel 0, where a file has only the detectors that counted.
  std::optional<size_t> first_detector() const { return first_detector_; }

  /// The numbers after that which have no channel.
  const std::vector<size_t>& skipped_detectors() const { return skipped_detectors_; }
  /// A stream opens while it is being written. Nothing for one that does not say how long it is.
  std::optional<bool> is_whole() const { return is_whole_; }

  /// What the reader assumed or doubts of the whole file.
  const Log& remarks() const { return remarks_; }

  void set_pixel_size_um(double size_um) {
    for (CubeInfo& channel : channels_) channel.pixel_size_um = size_um;
  }

  /// When each frame began, counted from the first. Empty where the file does not say.
  const std::vector<double>& frame_times_s() const { return frame_times_s_; }
  /// Of the microscope's stage or scanner, where the file has it.
  std::optional<Point> stage_position_um() const { return stage_position_um_; }
  void set_stage_position_um(std::optional<double> x_um, std::optional<double> y_um) {
    if (x_um && y_um && std::isfinite(*x_um + *y_um)) stage_position_um_ = {*x_um, *y_um};
  }
  /// Ignores one that no recording has.
  void set_frame_interval_s(double interval_s);

  /// The cube must not outlive the file.
  virtual std::unique_ptr<Cube> open(const Slice& slice, Log& log) = 0;
  /// Of all frames and planes.
  virtual std::vector<double> photons_by_channel();
  /// Of a channel whose photons show it, and come fast enough for it to matter.
  virtual std::optional<double> dead_time_ns(size_t /*channel*/) { return std::nullopt; }

 protected:
  std::string format_;
  std::vector<CubeInfo> channels_;
  std::optional<size_t> first_detector_;
  std::vector<size_t> skipped_detectors_;
  std::optional<bool> is_whole_ = true;
  std::vector<double> frame_times_s_;
  std::optional<Point> stage_position_um_;
  Log remarks_;
};

/// Chooses the reader by the file's first bytes, or else by its name.
std::unique_ptr<DataFile> open_data_file(const std::filesystem::path& path, const ReadOptions& options = {});

/// Of the channel and the frames of `slice`.
size_t brightest_plane(DataFile& file, Slice slice);

/// The files that hold the data of this name: itself, and any that its format keeps beside it.
std::vector<std::filesystem::path> files_of_data(const std::filesystem::path& path);

/// Whether it is a folder of recordings, and not one recording with a file for each gate.
bool is_folder_of_data(const std::filesystem::path& path);

/// Whether a folder's batch takes this file.
bool is_listed(const std::filesystem::path& path);
/// The data files directly in a folder, in natural order.
std::vector<std::filesystem::path> data_files_in(const std::filesystem::path& folder);
/// The endings by which those are known, for a message.
std::string listed_endings();

}  // namespace annflim
