#include "imaging/common/stack_file.h"

#include <algorithm>
#include <cmath>
#include <pugixml.hpp>

#include "deploy/core/error.h"
#include "deploy/core/json.h"
#include "deploy/core/statistics.h"
#include "deploy/core/text.h"
#include "deploy/io/data_file.h"
#include "deploy/io/input_file.h"
#include "deploy/io/results/result_file.h"
#include "deploy/io/tiff/ome_xml.h"
#include "deploy/io/tiff/tiff_file.h"

namespace annflim::imaging {
namespace {

struct PageOrder {
  size_t channels = 1;
  bool channels_alternate = true;
  size_t long_axes = 1;  ///< Beside channels: planes and times.
  bool is_series = false;
};

size_t whole(double value) { return static_cast<size_t>(std::clamp(value, 1.0, 1e9)); }

/// From what ImageJ, OME or Python's tifffile wrote.
PageOrder page_order(const TiffPage& first, const std::string& name) {
  const std::string& text = first.description;
  if (text.starts_with("ImageJ=")) {
    const auto size = [&](std::string_view key) {
      for (const std::string_view line : split(text, '\n')) {
        if (line.starts_with(key)) return whole(parse_number(line.substr(key.size())).value_or(1));
      }
      return size_t{1};
    };
    return {size("channels="), true, size("slices=") > 1 && size("frames=") > 1 ? 2U : 1U, size("frames=") > 1};
  }
  if (pugi::xml_document xml; text.find("<OME") != std::string::npos && xml.load_string(text.c_str())) {
    const pugi::xml_node pixels = xml.select_node("//*[local-name()='Pixels']").node();
    const auto size = [&](const char* key) { return whole(pixels.attribute(key).as_double(1)); };
    const std::string_view order = pixels.attribute("DimensionOrder").as_string("XYCZT");
    return {std::max<size_t>(size("SizeC") / first.samples, 1),
            order.find('C') < order.find(size("SizeZ") > 1 ? 'Z' : 'T'),
            size("SizeZ") > 1 && size("SizeT") > 1 ? 2U : 1U, size("SizeT") > 1};
  }
  const Json json = parse_json(text, nullptr, false);
  if (!json.is_object() || !json.contains("shape") || !json["shape"].is_array()) return {};
  const Json& shape = json["shape"];
  const std::string axes = json.contains("axes") && json["axes"].is_string() ? json["axes"].get<std::string>() : "";
  const auto long_axes =
      std::ranges::count_if(shape, [](const Json& size) { return size != 1; }) - (first.samples > 1 ? 3 : 2);
  const size_t at = axes.find('C');
  if (first.samples == 1 && at < shape.size() && shape[at].is_number() && shape[at] != 1) {
    return {whole(shape[at].get<double>()), at > 0, static_cast<size_t>(std::max<ptrdiff_t>(long_axes - 1, 1)),
            axes.find('T') != std::string::npos};
  }
  if (long_axes > 1)
    bad_data(
        "{} has the shape {}, and does not say which axis has the channels; save it as an ImageJ hyperstack or "
        "OME-TIFF",
        name, to_text(shape));
  return {.is_series = axes.find('T') != std::string::npos};
}

}  // namespace

StackFile::StackFile(const std::filesystem::path& path) : name_(to_utf8(path)) {
  if (InputFile(path).head(6) == "\x93NUMPY") {
    open_npy(path);
  } else if (is_result(path)) {
    open_result(path);
  } else {
    open_tiff(path);
  }
}

void StackFile::open_tiff(const std::filesystem::path& path) {
  const auto file = std::make_shared<TiffFile>(TiffFile::to_read(path));
  const size_t pages = file->count_pages();
  const TiffPage first = file->go_to(0);
  const PageOrder order = page_order(first, name_);
  if (order.long_axes > 1) bad_data("{} has both planes and times; save each time as a file of its own", name_);
  if (pages % order.channels != 0)
    bad_data("{} has {} pages, which its {} channels do not divide", name_, pages, order.channels);
  channels_ = order.channels * first.samples;
  is_series_ = order.is_series;
  extent_ = {pages / order.channels, first.height, first.width};
  read_ = [=, name = name_, depth = extent_.depth](size_t channel, size_t z, std::span<float> plane) {
    const size_t paged = channel / first.samples;
    const TiffPage page = file->go_to(order.channels_alternate ? z * order.channels + paged : paged * depth + z);
    if (page.height != first.height || page.width != first.width || page.samples != first.samples)
      bad_data("{} has pages of different sizes", name);
    std::copy_n(&file->read_values(page)[channel % first.samples * plane.size()], plane.size(), plane.begin());
  };
}

void StackFile::open_npy(const std::filesystem::path& path) {
  // The reader of counts takes the axes as (frame, y, x, bin).
  const std::shared_ptr<DataFile> file = open_data_file(path, {.allow_negative = true, .reads_as_floats = true});
  const CubeInfo& info = file->channels()[0];
  channels_ = info.frames;
  extent_ = {info.height, info.width, info.bins};
  const auto cubes = std::make_shared<std::vector<std::unique_ptr<Cube>>>(channels_);
  read_ = [file, cubes, buffer = std::make_shared<Buffer>()](size_t channel, size_t z, std::span<float> plane) {
    Log unused;
    std::unique_ptr<Cube>& cube = cubes->at(channel);
    if (!cube) cube = file->open({0, {channel, channel + 1}}, unused);
    cube->rows({z, z + 1}, *buffer).visit([&](const auto* values) {
      std::copy_n(values, plane.size(), plane.begin());
    });
  };
}

void StackFile::open_result(const std::filesystem::path& path) {
  const auto result = std::make_shared<ResultReader>(path);
  const Maps first = result->read(0, Quantity::kPhotons);
  is_series_ = !result->axes().planes || result->is_series();
  extent_ = {result->images(), first.height(), first.width()};
  read_ = [result](size_t /*channel*/, size_t z, std::span<float> plane) {
    const Maps maps = result->read(z, Quantity::kPhotons);
    std::ranges::copy(maps.value(Quantity::kPhotons), plane.begin());
  };
}

void StackFile::read(size_t channel, size_t z, std::span<float> plane) const {
  read_(channel, z, plane);
  if (count_finite(plane) < plane.size())
    bad_data("{} holds NaN or an infinite value in image {}, but must hold numbers throughout", name_, z);
}

Volume StackFile::read(size_t channel) const {
  if (static_cast<double>(channels_) * static_cast<double>(extent_.voxels()) > kMostVoxels)
    bad_data("{} has {} x {} values, past the limit of {}", name_, channels_, extent_.voxels(), kMostVoxels);
  Volume volume{extent_};
  for (size_t z = 0; z < extent_.depth; ++z) read(channel, z, volume.plane(z));
  return volume;
}

void write_stack(std::span<const Volume> channels, OutputFile& output, double pixel_size_um) {
  const Extent extent = channels[0].extent;
  OmeImage image{.shape = {.height = extent.height, .width = extent.width, .type = SampleType::kFloat},
                 .channel_count = channels.size(),
                 .depth = extent.depth};
  if (pixel_size_um > 0) image.shape.pixel_size_um = pixel_size_um;
  for (size_t channel = 0; channel < channels.size(); ++channel)
    image.channels += fmt::format(R"(<Channel ID="Channel:0:{}" SamplesPerPixel="1"/>)", channel);
  TiffFile file = TiffFile::to_write(output.draft(), to_utf8(output.path()),
                                     4.0 * static_cast<double>(channels.size() * extent.voxels()));
  for (size_t page = 0; page < extent.depth * channels.size(); ++page) {
    file.append_page(channels[page % channels.size()].plane(page / channels.size()).data(), SampleType::kFloat,
                     extent.height, extent.width, page == 0 ? ome_xml(image) : "", pixel_size_um);
  }
  file.finish();
}

}  // namespace annflim::imaging
