#include "deploy/io/results/result_file.h"

#include <algorithm>

#include "deploy/core/error.h"
#include "deploy/core/status.h"
#include "deploy/core/text.h"
#include "deploy/core/version.h"
#include "deploy/io/cube.h"
#include "deploy/io/input_file.h"

namespace annflim {
namespace {

constexpr const char* kFormat = "annflim result";

std::string sigma_name(Quantity quantity) { return std::string(name_of(quantity)) + "_sigma"; }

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
  stored.push_back({"status", "bits", kUint8, maps.status().data()});
  return stored;
}

void describe_map(Hdf5File& file, const StoredMap& map) {
  Attributes attributes;
  attributes.set("units", std::string(map.units));
  if (map.name == "status") {
    for (const status::Bit& bit : status::kBits) attributes.set(std::string(bit.name), int64_t{bit.value});
  }
  file.set_attributes(map.name, attributes);
}

void describe_result(Hdf5File& file, Attributes attributes) {
  attributes.set("format", kFormat);
  attributes.set("format_version", int64_t{kResultFormatVersion});
  attributes.set("program", std::string(program_version()));
  file.set_attributes("/", attributes);
}

bool is_result(const std::filesystem::path& path) {
  return InputFile(path).head(4) == "\x89HDF" && Hdf5File(path).attributes("/", {"format"}).text("format") == kFormat;
}

ResultWriter::ResultWriter(const OutputFile& output, std::optional<size_t> series_length)
    : file_(output), series_length_(series_length) {}

void ResultWriter::append(const Maps& maps, const SeriesValues& values) {
  Hdf5File::Shape shape{maps.height(), maps.width()};
  Hdf5File::Shape start{0, 0};
  Hdf5File::Shape count = shape;
  if (series_length_) {
    shape.insert(shape.begin(), *series_length_);
    start.insert(start.begin(), images_);
    count.insert(count.begin(), 1);
  }
  for (const StoredMap& map : stored_maps(maps)) {
    if (images_ == 0) {
      file_.create({map.name, shape, map.numbers});
      describe_map(file_, map);
    }
    file_.write(map.name, start, count, map.numbers, map.values);
  }
  for (const auto& [name, value] : values) {
    if (images_ == 0) file_.create({"series/" + name, {shape[0]}, kFloat64});
    file_.write("series/" + name, {images_}, {1}, kFloat64, &value);
  }
  ++images_;
}

void ResultWriter::finish(const Attributes& attributes) {
  describe_result(file_, attributes);
  file_.close();
}

ResultReader::ResultReader(const std::filesystem::path& path) : file_(path), attributes_(file_.attributes("/")) {
  const std::string name = to_utf8(path);
  if (attributes_.text("format") != kFormat) bad_data("{} is not a result of annflim fit", name);
  if (const double version = attributes_.number("format_version").value_or(0); version > kResultFormatVersion) {
    bad_data("{} is a result of format {}, but this annflim reads up to {}; update annflim", name, version,
             kResultFormatVersion);
  }
  const std::vector<Hdf5File::Dataset> datasets = file_.datasets();
  const auto find = [&](std::string_view map) { return std::ranges::find(datasets, map, &Hdf5File::Dataset::path); };
  if (find("status") == datasets.end() || find("status")->shape.size() < 2 || find("status")->shape.size() > 3) {
    bad_data("{} is broken: it has no status map", name);
  }
  shape_ = find("status")->shape;
  CubeInfo{.height = shape_.end()[-2], .width = shape_.back(), .bins = 1, .frames = images()}.check(name);
  for (size_t index = 0; index < kQuantityCount; ++index) {
    const auto quantity = static_cast<Quantity>(index);
    if (quantity == Quantity::kPhotons || find(name_of(quantity)) == datasets.end()) continue;
    outputs_.push_back({quantity, find(sigma_name(quantity)) != datasets.end()});
  }
}

double ResultReader::series_value(const std::string& name, size_t image) const {
  double value = 0;
  file_.read("series/" + name, {image}, {1}, kFloat64, &value);
  return value;
}

Maps ResultReader::read(size_t image, std::optional<Quantity> only) const {
  std::vector<Output> outputs = outputs_;
  std::erase_if(outputs, [&](Output output) { return only && output.quantity != only; });
  Maps maps(outputs, shape_.end()[-2], shape_.back());
  Hdf5File::Shape start(shape_.size());
  Hdf5File::Shape count = shape_;
  if (shape_.size() == 3) {
    start[0] = image;
    count[0] = 1;
  }
  for (size_t index = 0; index < kQuantityCount; ++index) {
    const auto quantity = static_cast<Quantity>(index);
    if (float* map = maps.view().value[quantity])
      file_.read(std::string(name_of(quantity)), start, count, kFloat32, map);
    if (float* map = maps.view().sigma[quantity]) file_.read(sigma_name(quantity), start, count, kFloat32, map);
  }
  file_.read("status", start, count, kUint8, maps.view().status);
  return maps;
}

}  // namespace annflim
