#include "deploy/io/results/result_file.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "deploy/core/error.h"
#include "deploy/core/reasons.h"
#include "deploy/core/text.h"
#include "deploy/core/version.h"
#include "deploy/io/cube.h"
#include "deploy/io/input_file.h"

namespace annflim {
namespace {

constexpr const char* kFormat = "annflim result";

std::string sigma_name(Quantity quantity) { return std::string(name_of(quantity)) + "_sigma"; }

/// Puts the values for the axes that are there before those for y and x.
Hdf5File::Shape with_leading(const LeadingAxes& axes, size_t time, size_t plane, Hdf5File::Shape shape) {
  if (axes.planes) shape.insert(shape.begin(), plane);
  if (axes.times) shape.insert(shape.begin(), time);
  return shape;
}

Hdf5File::Shape start_of(const LeadingAxes& axes, size_t image) {
  return with_leading(axes, image / axes.planes.value_or(1), image % axes.planes.value_or(1), {0, 0});
}

}  // namespace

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
  stored.push_back({"reasons", "bits", kUint8, maps.reasons().data()});
  stored.push_back({"status", "bits", kUint8, maps.status().data()});
  return stored;
}

void describe_map(Hdf5File& file, const StoredMap& map, const std::string& group) {
  Attributes attributes;
  attributes.set("units", std::string(map.units));
  if (map.name == "status") {
    for (const status::Bit& bit : status::kBits) attributes.set(std::string(bit.name), int64_t{bit.value});
  }
  if (map.name == "reasons") {
    for (const status::Bit& bit : reason::kBits) attributes.set(std::string(bit.name), int64_t{bit.value});
  }
  file.set_attributes(group + map.name, attributes);
}

void describe_result(Hdf5File& file, Attributes attributes, int format_version) {
  attributes.set("format", kFormat);
  attributes.set("format_version", int64_t{format_version});
  attributes.set("program", std::string(program_version()));
  file.set_attributes("/", attributes);
}

bool is_result(const std::filesystem::path& path) {
  return InputFile(path).head(4) == "\x89HDF" && Hdf5File(path).attributes("/", {"format"}).text("format") == kFormat;
}

void ResultWriter::begin_channel(const std::string& channel, LeadingAxes axes) {
  group_ = channel.empty() ? "" : channel + "/";
  if (!channel.empty()) channels_.push_back(channel);
  if (!channel.empty() || axes.planes) format_version_ = 2;
  axes_ = axes;
  images_ = 0;
}

void ResultWriter::append(const Maps& maps) {
  const Hdf5File::Shape plane{maps.height(), maps.width()};
  for (const StoredMap& map : stored_maps(maps)) {
    if (images_ == 0) {
      file_.create({group_ + map.name, with_leading(axes_, axes_.times.value_or(1), axes_.planes.value_or(1), plane),
                    map.numbers});
      describe_map(file_, map, group_);
    }
    file_.write(group_ + map.name, start_of(axes_, images_), with_leading(axes_, 1, 1, plane), map.numbers, map.values);
  }
  ++images_;
}

void ResultWriter::write_values(const std::string& table, size_t index, size_t length, const SeriesValues& values) {
  for (const auto& [name, value] : values) {
    const std::string path = fmt::format("{}{}/{}", group_, table, name);
    if (index == 0) file_.create({path, {length}, kFloat64});
    file_.write(path, {index}, {1}, kFloat64, &value);
  }
}

void ResultWriter::write_series_values(size_t time, const SeriesValues& values) {
  write_values("series", time, axes_.times.value_or(1), values);
}

void ResultWriter::write_plane_values(size_t plane, const SeriesValues& values) {
  write_values("planes", plane, axes_.planes.value_or(1), values);
}

void ResultWriter::end_channel(Attributes attributes) {
  attributes.set("axes", axes_.letters());
  file_.set_attributes(channels_.back(), attributes);
}

void ResultWriter::finish(Attributes attributes) {
  attributes.set("axes", axes_.letters());
  if (!channels_.empty()) attributes.set("channels", fmt::to_string(fmt::join(channels_, ",")));
  describe_result(file_, std::move(attributes), format_version_);
  file_.close();
}

ResultReader::ResultReader(const std::filesystem::path& path, const std::string& channel)
    : file_(path), root_attributes_(file_.attributes("/")), attributes_(root_attributes_) {
  const std::string name = to_utf8(path);
  if (attributes_.text("format") != kFormat) bad_data("{} is not a result of annflim fit", name);
  if (const double version = attributes_.number("format_version").value_or(0); version > kResultFormatVersion) {
    bad_data("{} is a result of format {}, but this annflim reads up to {}; update annflim", name, version,
             kResultFormatVersion);
  }
  if (const auto names = attributes_.text("channels")) {
    for (const std::string_view own : split(*names, ',')) channels_.emplace_back(own);
  }
  if (!channel.empty() && std::ranges::count(channels_, channel) == 0)
    bad_call("{} has no channel {:?}{}{}", name, channel, channels_.empty() ? "" : ", but ",
             fmt::join(channels_, ", "));
  if (!channels_.empty()) {
    group_ = channel.empty() ? channels_[0] : channel;
    for (const auto& [key, value] : file_.attributes(group_)) attributes_.set(key, value);
    group_ += '/';
  }

  const std::vector<Hdf5File::Dataset> datasets = file_.datasets();
  const auto find = [&](std::string_view map) {
    return std::ranges::find(datasets, group_ + std::string(map), &Hdf5File::Dataset::path);
  };
  const Hdf5File::Shape shape = find("status") != datasets.end() ? find("status")->shape : Hdf5File::Shape();
  const size_t least_axes = attributes_.text("axes").value_or("").ends_with("ZYX") ? 3 : 2;
  if (shape.size() < least_axes || shape.size() > least_axes + 1) bad_data("{} is broken: it has no status map", name);
  if (shape.size() > least_axes) axes_.times = shape[0];
  if (least_axes == 3) axes_.planes = shape.end()[-3];
  has_reasons_ = find("reasons") != datasets.end();
  height_ = shape.end()[-2];
  width_ = shape.back();
  CubeInfo{.height = height_, .width = width_, .bins = 1, .frames = axes_.times.value_or(1), .planes = planes()}.check(
      name);
  for (size_t index = 0; index < kQuantityCount; ++index) {
    const auto quantity = static_cast<Quantity>(index);
    if (quantity == Quantity::kPhotons || find(name_of(quantity)) == datasets.end()) continue;
    outputs_.push_back({quantity, find(sigma_name(quantity)) != datasets.end()});
  }
}

double ResultReader::read_value(const std::string& path, size_t index) const {
  double value = 0;
  file_.read(group_ + path, {index}, {1}, kFloat64, &value);
  return value;
}

Maps ResultReader::read(size_t image, std::optional<Quantity> only) const {
  std::vector<Output> outputs = outputs_;
  std::erase_if(outputs, [&](Output output) { return only && output.quantity != only; });
  Maps maps(outputs, height_, width_);
  const auto read_map = [&](std::string_view name, NumberType numbers, void* map) {
    if (map == nullptr) return;
    file_.read(group_ + std::string(name), start_of(axes_, image), with_leading(axes_, 1, 1, {height_, width_}),
               numbers, map);
  };
  for (size_t index = 0; index < kQuantityCount; ++index) {
    const auto quantity = static_cast<Quantity>(index);
    read_map(name_of(quantity), kFloat32, maps.view().value[quantity]);
    read_map(sigma_name(quantity), kFloat32, maps.view().sigma[quantity]);
  }
  read_map("status", kUint8, maps.view().status);
  if (has_reasons_) read_map("reasons", kUint8, maps.reasons().data());
  return maps;
}

}  // namespace annflim
