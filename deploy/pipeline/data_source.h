#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "deploy/core/log.h"
#include "deploy/io/data_file.h"
#include "deploy/io/tiff/tiff_file.h"
#include "deploy/pipeline/settings.h"

namespace annflim {

/// One channel of a file, opened as the settings ask.
struct DataSource {
  std::string name;
  std::shared_ptr<DataFile> file;
  size_t channel = 0;
  IndexRange frames;
  size_t rebin = 1;
  std::unique_ptr<Cube> cube;

  /// The sum of other frames, with the same timing and bins.
  std::unique_ptr<Cube> open_frames(IndexRange range, const DataSettings& settings, Log& log) const;

  const CubeInfo& info() const { return cube->info(); }
  size_t channels() const { return file->channels().size(); }
};

ReadOptions read_options(const DataSettings& settings);

/// Without a channel in the settings, takes `usual_channel` if the file has it, and else the brightest.
size_t choose_channel(DataFile& file, const std::string& name, const DataSettings& settings,
                      std::optional<size_t> usual_channel, Log& log);

/// The cube's timing is the settings' where they give any.
DataSource open_data(const std::filesystem::path& path, const DataSettings& settings,
                     std::optional<size_t> usual_channel, Log& log);
DataSource open_data(std::shared_ptr<DataFile> file, std::string name, const DataSettings& settings,
                     std::optional<size_t> usual_channel, Log& log);

/// Says which it takes, and that `flag` chooses another.
size_t brightest_channel(DataFile& file, const std::string& name, std::string_view flag, Log& log);
void require_channel(const DataFile& file, size_t channel, const std::string& name, std::string_view flag);

/// Throws unless the image has the data's size.
LabelImage read_labels_for(const std::filesystem::path& path, const DataSource& data);

}  // namespace annflim
