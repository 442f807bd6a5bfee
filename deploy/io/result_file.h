#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "deploy/core/maps.h"
#include "deploy/io/hdf5_file.h"
#include "deploy/io/output_file.h"

namespace annflim {

constexpr int kResultFormatVersion = 1;

/// Writes a result: the maps of one image, or of a time series one image at a time. docs/files.md has the layout.
class ResultWriter {
 public:
  /// With `series_length`, every map gets a leading axis.
  explicit ResultWriter(const OutputFile& output, std::optional<size_t> series_length = std::nullopt);

  void append(const Maps& maps);
  /// One value for each image of a series.
  void add_trace(const std::string& name, const std::vector<double>& values);
  /// The output can then be committed.
  void finish(const Attributes& attributes);

 private:
  void add_map(const std::string& name, std::string_view units, NumberType numbers, const Maps& maps,
               const void* values);

  Hdf5File file_;
  std::optional<size_t> series_length_;
  size_t images_ = 0;
};

/// Reads a result. Throws on another file, or on a newer format.
class ResultReader {
 public:
  explicit ResultReader(const std::filesystem::path& path);

  const Attributes& attributes() const { return attributes_; }
  size_t images() const { return shape_.size() == 3 ? shape_[0] : 1; }
  Maps read(size_t image = 0) const;

 private:
  Hdf5File file_;
  Attributes attributes_;
  Hdf5File::Shape shape_;
  std::vector<Output> outputs_;
};

}  // namespace annflim
