#pragma once

#include <map>

#include <filesystem>
#include <optional>
#include <vector>

#include "deploy/core/maps.h"
#include "deploy/io/hdf5/hdf5_file.h"
#include "deploy/io/output_file.h"

namespace annflim {

/// Version 2 added stacks and named channels. A result with neither is written as version 1, which all releases read.
constexpr int kResultFormatVersion = 2;

/// What the group `series` holds of one image, or the group `planes` of one plane, by name.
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
void describe_map(Hdf5File& file, const StoredMap& map, const std::string& group = "");
void describe_result(Hdf5File& file, Attributes attributes, int format_version = 1);

bool is_result(const std::filesystem::path& path);

/// The axes that maps have before y and x.
struct LeadingAxes {
  std::optional<size_t> times;
  std::optional<size_t> planes;

  /// As the attribute `axes` has them.
  std::string letters() const { return std::string(times ? "T" : "") + (planes ? "ZYX" : "YX"); }
};

/// Writes a result one image at a time. docs/files.md has the layout.
class ResultWriter {
 public:
  explicit ResultWriter(const OutputFile& output) : file_(output) {}

  /// What follows goes into the group `channel`, or without a name into the root.
  void begin_channel(const std::string& channel, LeadingAxes axes);
  /// The next plane of the next time.
  void append(const Maps& maps);
  void write_series_values(size_t time, const SeriesValues& values);
  void write_plane_values(size_t plane, const SeriesValues& values);
  /// For a named channel.
  void end_channel(Attributes attributes);
  /// The output can then be committed.
  void finish(Attributes attributes);

 private:
  void write_values(const std::string& table, size_t index, size_t length, const SeriesValues& values);

  Hdf5File file_;
  std::vector<std::string> channels_;
  std::string group_;  ///< Empty, or with its final slash.
  LeadingAxes axes_;
  size_t images_ = 0;
  int format_version_ = 1;
};

/// Reads one channel of a result. Throws on another file, or on a newer format.
class ResultReader {
 public:
  /// Without a name, `channel` is the only or the first one.
  explicit ResultReader(const std::filesystem::path& path, const std::string& channel = "");

  /// The names of all channels; none for a result whose maps lie in the root.
  const std::vector<std::string>& channels() const { return channels_; }
  /// The root's, and over them the channel's own.
  const Attributes& attributes() const { return attributes_; }
  const Attributes& root_attributes() const { return root_attributes_; }
  const LeadingAxes& axes() const { return axes_; }
  bool is_series() const { return axes_.times.has_value(); }
  size_t planes() const { return axes_.planes.value_or(1); }
  /// All planes of all times.
  size_t images() const { return axes_.times.value_or(1) * planes(); }

  /// All maps, or beside photons and status `only` one.
  Maps read(size_t image = 0, std::optional<Quantity> only = std::nullopt) const;
  double series_value(const std::string& name, size_t time) const { return read_value("series/" + name, time); }
  double plane_value(const std::string& name, size_t plane) const { return read_value("planes/" + name, plane); }

 private:
  double read_value(const std::string& path, size_t index) const;

  Hdf5File file_;
  Attributes root_attributes_, attributes_;
  std::vector<std::string> channels_;
  std::string group_;
  LeadingAxes axes_;
  size_t height_ = 0, width_ = 0;
  std::vector<Output> outputs_;
  bool has_reasons_ = false;
};

}  // namespace annflim
