#include "deploy/io/result_file.h"

#include <algorithm>

#include "deploy/core/error.h"
#include "deploy/core/status.h"
#include "deploy/core/text.h"
#include "deploy/core/version.h"
#include "deploy/io/cube.h"

namespace annflim {
namespace {

constexpr const char* kFormat = "annflim result";

std::string sigma_name(Quantity quantity) { return std::string(name_of(quantity)) + "_sigma"; }

}  // namespace

ResultWriter::ResultWriter(const OutputFile& output, std::optional<size_t> series_length)
    : file_(output), series_length_(series_length) {}

void ResultWriter::add_map(const std::string& name, std::string_view units, NumberType numbers, const Maps& maps,
                           const void* values) {
  Hdf5File::Shape shape{maps.height(), maps.width()};
  Hdf5File::Shape start{0, 0};
  Hdf5File::Shape count = shape;
  if (series_length_) {
    shape.insert(shape.begin(), *series_length_);
    start.insert(start.begin(), images_);
    count.insert(count.begin(), 1);
  }
  if (images_ == 0) {
    file_.create({name, shape, numbers});
    Attributes attributes;
    attributes.set("units", std::string(units));
    file_.set_attributes(name, attributes);
  }
  file_.write(name, start, count, numbers, values);
}

void ResultWriter::append(const Maps& maps) {
  for (size_t index = 0; index < kQuantityCount; ++index) {
    const auto quantity = static_cast<Quantity>(index);
    const QuantityInfo& about = describe(quantity);
    if (maps.has(quantity)) add_map(std::string(about.name), about.units, kFloat32, maps, maps.value(quantity).data());
    if (!maps.sigma(quantity).empty())
      add_map(sigma_name(quantity), about.units, kFloat32, maps, maps.sigma(quantity).data());
  }
  add_map("status", "bits", kUint8, maps, maps.status().data());
  ++images_;
}

void ResultWriter::add_trace(const std::string& name, const std::vector<double>& values) {
  file_.write({"series/" + name, {values.size()}, kFloat64}, values.data());
}

void ResultWriter::finish(const Attributes& attributes) {
  Attributes bits;
  for (const status::Bit& bit : status::kBits) bits.set(std::string(bit.name), int64_t{bit.value});
  file_.set_attributes("status", bits);
  Attributes all = attributes;
  all.set("format", kFormat);
  all.set("format_version", int64_t{kResultFormatVersion});
  all.set("program", std::string(program_version()));
  file_.set_attributes("/", all);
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

Maps ResultReader::read(size_t image) const {
  Maps maps(outputs_, shape_.end()[-2], shape_.back());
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
