#include "deploy/io/results/result_file.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "deploy/core/error.h"
#include "deploy/core/status.h"
#include "deploy/core/text.h"
#include "deploy/core/version.h"
#include "deploy/io/cube.h"
#include "deploy/io/input_file.h"

namespace annflim {
namespace {

constexpr const char* kFormat = "annflim result";
constexpr const char* kRegionTable = "regions_csv";
constexpr const char* kTraceTable = "traces_csv";
/// No channel or derived map can have this name.
constexpr const char* kCurves = "plot-data/";

std::string sigma_name(Quantity quantity) { return std::string(name_of(quantity)) + "_sigma"; }

/// Puts the values for the axes that are there before those for y and x.
Hdf5File::Shape with_leading(const LeadingAxes& axes, size_t time, size_t plane, Hdf5File::Shape shape) {
  if (axes.planes) shape.insert(shape.begin(), plane);
  if (axes.times) shape.insert(shape.begin(), time);
  return shape;
}

/// Of the dataset that holds this image.
LeadingAxes axes_at(const LeadingAxes& axes, ImagePlace place) {
  return {place.time ? axes.times : std::nullopt, axes.planes};
}

Hdf5File::Shape start_of(const LeadingAxes& axes, ImagePlace place) {
  return with_leading(axes, place.time.value_or(0), place.plane, {0, 0});
}

Hdf5File::Shape whole_shape(const LeadingAxes& axes, size_t height, size_t width) {
  return with_leading(axes, axes.times.value_or(1), axes.planes.value_or(1), {height, width});
}

void require_readable(const Attributes& root, const std::string& name) {
  if (root.text("format") != kFormat) bad_data("{} is not a result of annflim fit", name);
  if (const double version = root.number("format_version").value_or(0); version > kResultFormatVersion)
    bad_data("{} is a result of format {}, but this annflim reads up to {}; update annflim", name, version,
             kResultFormatVersion);
}

std::string read_table(const Hdf5File& file, const std::string& path, const std::string& name) {
  const std::optional<Hdf5File::Shape> shape = file.shape_of(path);
  if (!shape) return "";
  if (shape->size() != 1 || shape->front() > limit::kTableBytes)
    bad_data("{} is broken: its table {} is no text", name, path);
  std::string csv(shape->front(), '\0');
  file.read(path, {0}, *shape, kUint8, csv.data());
  return csv;
}

}  // namespace

std::string MapLayout::path(std::string_view map, ImagePlace place) const {
  return fmt::format("{}{}{}", group, axes.times && !place.time ? "summed/" : "", map);
}

void MapLayout::read(const Hdf5File& file, std::string_view map, ImagePlace place, NumberType numbers,
                     void* target) const {
  const LeadingAxes own = axes_at(axes, place);
  if (target != nullptr)
    file.read(path(map, place), start_of(own, place), with_leading(own, 1, 1, {height, width}), numbers, target);
}

Maps MapLayout::read(const Hdf5File& file, ImagePlace place, std::vector<Output> wanted) const {
  Maps maps(std::move(wanted), height, width);
  for (size_t index = 0; index < kQuantityCount; ++index) {
    const auto quantity = static_cast<Quantity>(index);
    read(file, name_of(quantity), place, kFloat32, maps.view().value[quantity]);
    read(file, sigma_name(quantity), place, kFloat32, maps.view().sigma[quantity]);
  }
  read(file, "status", place, kUint16, maps.view().status);
  return maps;
}

std::vector<StoredMap> stored_maps(const Maps& maps) {
  std::vector<StoredMap> stored;
  for (size_t index = 0; index < kQuantityCount; ++index) {
    const auto quantity = static_cast<Quantity>(index);
    const QuantityInfo& about = describe(quantity);
    if (maps.has(quantity))
      stored.push_back({std::string(about.name), about.units, kFloat32, maps.value(quantity).data()});
    if (!maps.sigma(quantity).empty())
      stored.push_back({sigma_name(quantity), about.units, kFloat32, maps.sigma(quantity).data()});
  }
  stored.push_back({"status", "bits", kUint16, maps.status().data()});
  return stored;
}

void describe_map(Hdf5File& file, const StoredMap& map, const std::string& group) {
  Attributes attributes;
  attributes.set("units", std::string(map.units));
  if (map.name == "status") {
    for (const status::Bit& bit : status::kBits) attributes.set(std::string(bit.name), int64_t{bit.value});
  }
  file.set_attributes(group + map.name, attributes);
}

void write_indices(Hdf5File& file, const std::string& path, size_t count) {
  std::vector<uint32_t> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  file.write({path, {count}, kUint32}, indices.data());
}

void write_curves(Hdf5File& file, const std::string& group, const Curves& curves) {
  for (const auto& [name, values] : curves) {
    if (!values.empty())
      file.write({fmt::format("{}{}{}", group, kCurves, name), {values.size()}, kFloat64}, values.data());
  }
}

void describe_result(Hdf5File& file, Attributes attributes) {
  attributes.set("format", kFormat);
  attributes.set("format_version", int64_t{kResultFormatVersion});
  attributes.set("program", std::string(program_version()));
  file.set_attributes("/", attributes);
}

bool is_result(const std::filesystem::path& path) {
  return !std::filesystem::is_directory(path) && InputFile(path).head(4) == "\x89HDF" &&
         Hdf5File(path).attributes("/", {"format"}).text("format") == kFormat;
}

void ResultWriter::begin_channel(const std::string& channel, LeadingAxes axes) {
  layouts_.push_back({channel.empty() ? "" : channel + "/", axes});
  if (!channel.empty()) channels_.push_back(channel);
}

void ResultWriter::write_map(const MapLayout& layout, const StoredMap& map, ImagePlace place) {
  const LeadingAxes axes = axes_at(layout.axes, place);
  const std::string path = layout.path(map.name, place);
  if (created_.insert(path).second) {
    file_.create({path, whole_shape(axes, layout.height, layout.width), map.numbers});
    describe_map(file_, map, layout.path("", place));
    unscaled_.push_back(
        {path, layout.group, lowercase(axes.letters()), whole_shape(axes, layout.height, layout.width)});
  }
  file_.write(path, start_of(axes, place), with_leading(axes, 1, 1, {layout.height, layout.width}), map.numbers,
              map.values);
}

void ResultWriter::write(const Maps& maps, ImagePlace place) {
  MapLayout& layout = layouts_.empty() ? layouts_.emplace_back() : layouts_.back();
  layout = {layout.group, layout.axes, maps.height(), maps.width(), maps.outputs()};
  for (const StoredMap& map : stored_maps(maps)) write_map(layout, map, place);
}

void ResultWriter::write(const StoredMap& map, size_t height, size_t width, ImagePlace place) {
  MapLayout& layout = layouts_.back();
  layout.height = height;
  layout.width = width;
  write_map(layout, map, place);
}

void ResultWriter::write_labels(std::string_view name, const LabelImage& image, size_t plane) {
  const MapLayout& of_maps = layouts_.back();
  write_map({of_maps.group, {std::nullopt, of_maps.axes.planes}, image.height, image.width},
            {std::string(name), "label", kUint32, image.labels.data()}, {std::nullopt, plane});
}

void ResultWriter::write_derived(const StoredMap& map, ImagePlace place) {
  MapLayout in_root = layouts_[0];
  in_root.group.clear();
  write_map(in_root, map, place);
}

void ResultWriter::write_region_table(std::string_view csv) {
  if (!csv.empty()) file_.write({kRegionTable, {csv.size()}, kUint8}, csv.data());
}

void ResultWriter::write_trace_table(std::string_view csv) {
  if (!csv.empty()) file_.write({kTraceTable, {csv.size()}, kUint8}, csv.data());
}

void ResultWriter::write_values(const std::string& table, size_t index, size_t length, const SeriesValues& values) {
  for (const auto& [name, value] : values) {
    const std::string path = fmt::format("{}{}/{}", layouts_.back().group, table, name);
    if (index == 0) file_.create({path, {length}, kFloat64});
    file_.write(path, {index}, {1}, kFloat64, &value);
  }
}

void ResultWriter::write_series_values(size_t time, const SeriesValues& values) {
  write_values("series", time, layouts_.back().axes.times.value_or(1), values);
}

void ResultWriter::write_plane_values(size_t plane, const SeriesValues& values) {
  write_values("planes", plane, layouts_.back().axes.planes.value_or(1), values);
}

void ResultWriter::end_channel(Attributes attributes) {
  attributes.set("axes", layouts_.back().axes.letters());
  file_.set_attributes(channels_.back(), attributes);
}

void ResultWriter::add_scales() {
  std::map<std::string, size_t> lengths;
  for (const Unscaled& map : unscaled_) {
    std::vector<std::string> scales;
    for (size_t axis = 0; axis < map.shape.size(); ++axis) {
      const std::string path = map.group + map.letters[axis];
      // A derived map or a channel may have that name, and the labels of a pooled fit are larger than its maps.
      if (created_.contains(path) || std::ranges::count(channels_, path) > 0) break;
      const auto [length, is_new] = lengths.try_emplace(path, map.shape[axis]);
      if (is_new) write_indices(file_, path, map.shape[axis]);
      if (length->second == map.shape[axis]) scales.push_back(path);
    }
    if (scales.size() == map.shape.size()) file_.attach_scales(map.path, scales);
  }
}

void ResultWriter::finish(Attributes attributes) {
  add_scales();
  attributes.set("axes", layouts_.back().axes.letters());
  if (!channels_.empty()) attributes.set("channels", fmt::to_string(fmt::join(channels_, ",")));
  describe_result(file_, std::move(attributes));
  file_.close();
}

ResultReader::ResultReader(const std::filesystem::path& path, const std::string& channel)
    : name_(to_utf8(path)), file_(path), root_attributes_(file_.attributes("/")), attributes_(root_attributes_) {
  const std::string& name = name_;
  require_readable(attributes_, name);
  if (const auto names = attributes_.text("channels")) {
    for (const std::string_view own : split(*names, ',')) channels_.emplace_back(own);
  }
  if (!channel.empty() && std::ranges::count(channels_, channel) == 0)
    bad_call("{} has no channel {:?}{}{}", name, channel, channels_.empty() ? "" : ", but ",
             fmt::join(channels_, ", "));
  if (!channels_.empty()) {
    const std::string group = channel.empty() ? channels_[0] : channel;
    for (const auto& [key, value] : file_.attributes(group)) attributes_.set(key, value);
    layout_.group = group + '/';
  }

  for (Hdf5File::Dataset& dataset : file_.datasets()) shapes_[dataset.path] = std::move(dataset.shape);
  const Hdf5File::Shape shape = has_map("status") ? shapes_[layout_.group + "status"] : Hdf5File::Shape();
  const size_t least_axes = attributes_.text("axes").value_or("").ends_with("ZYX") ? 3 : 2;
  if (shape.size() < least_axes || shape.size() > least_axes + 1) bad_data("{} is broken: it has no status map", name);
  if (shape.size() > least_axes) layout_.axes.times = shape[0];
  if (least_axes == 3) layout_.axes.planes = shape.end()[-3];
  layout_.height = shape.end()[-2];
  layout_.width = shape.back();
  CubeInfo{.height = layout_.height,
           .width = layout_.width,
           .bins = 1,
           .frames = axes().times.value_or(1),
           .planes = planes()}
      .check(name);
  for (size_t index = 0; index < kQuantityCount; ++index) {
    const auto quantity = static_cast<Quantity>(index);
    if (quantity != Quantity::kPhotons && has_map(name_of(quantity)))
      layout_.outputs.push_back({quantity, has_map(sigma_name(quantity))});
  }
}

double ResultReader::read_value(const std::string& path, size_t index) const {
  double value = 0;
  file_.read(layout_.group + path, {index}, {1}, kFloat64, &value);
  return value;
}

Maps ResultReader::read(ImagePlace place, std::optional<Quantity> only) const {
  if (is_series() && !place.time && !has_map("summed/status")) place.time = axes().times.value_or(1) - 1;
  std::vector<Output> outputs = layout_.outputs;
  std::erase_if(outputs, [&](Output output) { return only && output.quantity != only && !is_count(output.quantity); });
  Maps maps = layout_.read(file_, place, outputs);
  // Up to version 2, the upper byte of the status was a map of its own.
  std::vector<uint8_t> upper(has_map("reasons") ? maps.pixels() : 0);
  if (!upper.empty()) layout_.read(file_, "reasons", place, kUint8, upper.data());
  for (size_t pixel = 0; pixel < upper.size(); ++pixel) maps.view().status[pixel] |= upper[pixel] << 8U;
  return maps;
}

LabelImage ResultReader::read_labels(std::string_view name, size_t plane) const {
  const Hdf5File::Shape& shape = shapes_.at(layout_.group + std::string(name));
  if (shape.size() != (axes().planes ? 3 : 2)) bad_data("{} is broken: its {} are no image", name_, name);
  LabelImage image{shape.end()[-2], shape.back()};
  CubeInfo{.height = image.height, .width = image.width, .bins = 1}.check(name_);
  image.labels.resize(image.height * image.width);
  MapLayout{layout_.group, {std::nullopt, axes().planes}, image.height, image.width}.read(
      file_, name, {std::nullopt, plane}, kUint32, image.labels.data());
  return image;
}

std::vector<std::string> ResultReader::derived_names() const {
  const std::string listed = root_attributes_.text("derived").value_or("");
  std::vector<std::string> names;
  for (const std::string_view line : split(listed, '\n')) {
    for (const char* ending : {"", "_sigma"}) {
      if (std::string name = std::string(split(line, '=')[0]) + ending; shapes_.contains(name))
        names.push_back(std::move(name));
    }
  }
  return names;
}

std::vector<float> ResultReader::read_derived(const std::string& name, ImagePlace place) const {
  MapLayout in_root = layout_;
  in_root.group.clear();
  std::vector<float> values(layout_.height * layout_.width);
  in_root.read(file_, name, place, kFloat32, values.data());
  return values;
}

Curves ResultReader::curves() const {
  constexpr size_t kLongest = size_t{1} << 20U;
  const std::string group = layout_.group + kCurves;
  Curves curves;
  for (const auto& [path, shape] : shapes_) {
    if (!path.starts_with(group)) continue;
    if (shape.size() != 1 || shape[0] > kLongest) bad_data("{} is broken: {} is no curve", name_, path);
    std::vector<double>& values = curves[path.substr(group.size())] = std::vector<double>(shape[0]);
    file_.read(path, {0}, shape, kFloat64, values.data());
  }
  return curves;
}

std::string ResultReader::region_table() const { return read_table(file_, kRegionTable, name_); }

std::string ResultReader::trace_table() const { return read_table(file_, kTraceTable, name_); }

Attributes attributes_of_result(const std::filesystem::path& path, std::initializer_list<std::string_view> names) {
  const Hdf5File file(path);
  require_readable(file.attributes("/", {"format", "format_version"}), to_utf8(path));
  return file.attributes("/", names);
}

std::string region_table_of_result(const std::filesystem::path& path) {
  return read_table(Hdf5File(path), kRegionTable, to_utf8(path));
}

}  // namespace annflim
