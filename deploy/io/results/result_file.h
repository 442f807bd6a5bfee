#pragma once

#include <map>

#include <filesystem>
#include <optional>
#include <vector>

#include "deploy/core/maps.h"
#include "deploy/io/hdf5_file.h"
#include "deploy/io/output_file.h"

namespace annflim {

constexpr int kResultFormatVersion = 1;

/// What the group `series` holds of one image, by name.
using SeriesValues = std::map<std::string, double>;

struct StoredMap {
  std::string name;
  std::string_view units;
  NumberType numbers;
  const void* values;
};

/// The datasets of an image. The status is last.
std::vector<StoredMap> stored_maps(const Maps& maps);
/// These write the attributes of a dataset, and of the root.
void describe_map(Hdf5File& file, const StoredMap& map);
void describe_result(Hdf5File& file, Attributes attributes);

bool is_result(const std::filesystem::path& path);

/// Writes a result: the maps of one image, or of a time series one image at a time. docs/files.md has the layout.
class ResultWriter {
 public:
  /// With `series_length`, every map gets a leading axis.
  explicit ResultWriter(const OutputFile& output, std::optional<size_t> series_length = std::nullopt);

  void append(const Maps& maps, const SeriesValues& values = {});
  /// The output can then be committed.
  void finish(const Attributes& attributes);

 private:
  Hdf5File file_;
  std::optional<size_t> series_length_;
  size_t images_ = 0;
};

/// Reads a result. Throws on another file, or on a newer format.
class ResultReader {
 public:
  explicit ResultReader(const std::filesystem::path& path);

  const Attributes& attributes() const { return attributes_; }
  bool is_series() const { return shape_.size() == 3; }
  size_t images() const { return is_series() ? shape_[0] : 1; }
  /// All maps, or beside photons and status `only` one.
  Maps read(size_t image = 0, std::optional<Quantity> only = std::nullopt) const;
  double series_value(const std::string& name, size_t image) const;

 private:
  Hdf5File file_;
  Attributes attributes_;
  Hdf5File::Shape shape_;
  std::vector<Output> outputs_;
};

}  // namespace annflim
