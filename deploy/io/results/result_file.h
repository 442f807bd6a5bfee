#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "deploy/core/maps.h"
#include "deploy/io/hdf5/hdf5_file.h"
#include "deploy/io/output_file.h"
#include "deploy/io/regions/label_image.h"

namespace annflim {

/// Earlier ones are only read. docs/files.md tells how they differ.
constexpr int kResultFormatVersion = 3;
/// An attribute of a result, and a column of its batch's table. It differs for any other fit.
constexpr const char* kFitId = "fit_id";

constexpr std::string_view kStoredRegions = "regions";
constexpr std::string_view kStoredMask = "mask";
constexpr std::string_view kStoredNuclei = "nuclei";
/// The regions of each image of a series, where they move.
constexpr std::string_view kStoredTracks = "tracks";

/// What the group `series` holds of one image, or the group `planes` of one plane, by name.
using SeriesValues = std::map<std::string, double>;

/// What the plots of a channel show beside its maps, by name. docs/files.md lists them.
using Curves = std::map<std::string, std::vector<double>>;

/// `group` is empty, or has its final slash.
void write_curves(Hdf5File& file, const std::string& group, const Curves& curves);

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
/// A dataset of the numbers from 0, for the dimension scale of an axis.
void write_indices(Hdf5File& file, const std::string& path, size_t count);
void describe_result(Hdf5File& file, Attributes attributes);

bool is_result(const std::filesystem::path& path);

/// These two read no more of a result than they must, for a batch of thousands. They throw as a ResultReader does.
Attributes attributes_of_result(const std::filesystem::path& path, std::initializer_list<std::string_view> names);
std::string region_table_of_result(const std::filesystem::path& path);

/// The axes that maps have before y and x.
struct LeadingAxes {
  std::optional<size_t> times;
  std::optional<size_t> planes;

  /// As the attribute `axes` has them.
  std::string letters() const { return std::string(times ? "T" : "") + (planes ? "ZYX" : "YX"); }
};

/// One image of a result. Without a time it has all frames summed, which a series keeps in the group `summed`.
struct ImagePlace {
  std::optional<size_t> time;
  size_t plane = 0;
};

/// Where the maps of one channel lie.
struct MapLayout {
  std::string group;  ///< Empty, or with its final slash.
  LeadingAxes axes;
  size_t height = 0, width = 0;
  std::vector<Output> outputs;

  std::string path(std::string_view map, ImagePlace place) const;
  void read(const Hdf5File& file, std::string_view map, ImagePlace place, NumberType numbers, void* target) const;
  /// Beside photons and status, `wanted`.
  Maps read(const Hdf5File& file, ImagePlace place, std::vector<Output> wanted) const;
};

/// Writes a result one image at a time. docs/files.md has the layout.
class ResultWriter {
 public:
  explicit ResultWriter(const OutputFile& output) : file_(output) {}

  /// What follows goes into the group `channel`, or without a name into the root.
  void begin_channel(const std::string& channel, LeadingAxes axes);
  void write(const Maps& maps, ImagePlace place = {});
  /// One of the maps that `write` would write.
  void write(const StoredMap& map, size_t height, size_t width, ImagePlace place);
  void write(const Curves& curves) { write_curves(file_, layouts_.back().group, curves); }
  /// `name` is kStoredRegions or kStoredMask.
  void write_labels(std::string_view name, const LabelImage& image, size_t plane);
  void write_series_values(size_t time, const SeriesValues& values);
  void write_plane_values(size_t plane, const SeriesValues& values);
  /// For a named channel.
  void end_channel(Attributes attributes);

  /// Of the channels that have been written, in their order.
  const std::vector<MapLayout>& layouts() const { return layouts_; }
  Maps read_back(size_t channel, ImagePlace place) const {
    return layouts_[channel].read(file_, place, layouts_[channel].outputs);
  }
  /// A map in the root, with the size and the axes of the first channel's.
  void write_derived(const StoredMap& map, ImagePlace place);
  void write_region_table(std::string_view csv);
  void write_trace_table(std::string_view csv);
  /// The output can then be committed.
  void finish(Attributes attributes);

 private:
  void write_values(const std::string& table, size_t index, size_t length, const SeriesValues& values);

  /// A map whose axes have no dimension scales yet.
  struct Unscaled {
    std::string path, group, letters;
    Hdf5File::Shape shape;
  };

  void add_scales();
  void write_map(const MapLayout& layout, const StoredMap& map, ImagePlace place);

  Hdf5File file_;
  std::vector<std::string> channels_;
  std::vector<MapLayout> layouts_;
  std::set<std::string> created_;
  std::vector<Unscaled> unscaled_;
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
  const LeadingAxes& axes() const { return layout_.axes; }
  size_t height() const { return layout_.height; }
  size_t width() const { return layout_.width; }
  bool is_series() const { return axes().times.has_value(); }
  size_t planes() const { return axes().planes.value_or(1); }
  /// All planes of all times.
  size_t images() const { return axes().times.value_or(1) * planes(); }
  ImagePlace place_of(size_t image) const {
    return {is_series() ? std::optional(image / planes()) : std::nullopt, image % planes()};
  }
  bool has_map(std::string_view name) const { return shapes_.contains(layout_.group + std::string(name)); }

  /// All maps, or beside photons and status `only` one.
  Maps read(size_t image = 0, std::optional<Quantity> only = std::nullopt) const { return read(place_of(image), only); }
  /// A series that has no sum of its frames gives its last image for that.
  Maps read(ImagePlace place, std::optional<Quantity> only) const;
  LabelImage read_labels(std::string_view name, size_t plane) const;

  /// The maps that --derive has made, and their sigmas.
  std::vector<std::string> derived_names() const;
  /// It has the size of this channel's maps.
  std::vector<float> read_derived(const std::string& name, ImagePlace place) const;
  /// None in a result of format 1 or 2.
  Curves curves() const;
  /// As NAME.regions.csv was written; empty without regions.
  std::string region_table() const;
  /// The same for NAME.traces.csv.
  std::string trace_table() const;

  double series_value(const std::string& name, size_t time) const { return read_value("series/" + name, time); }
  double plane_value(const std::string& name, size_t plane) const { return read_value("planes/" + name, plane); }

 private:
  double read_value(const std::string& path, size_t index) const;

  std::string name_;
  Hdf5File file_;
  Attributes root_attributes_, attributes_;
  std::vector<std::string> channels_;
  MapLayout layout_;
  std::map<std::string, Hdf5File::Shape> shapes_;  ///< Of all datasets.
};

}  // namespace annflim
