// OME-TIFF for Fiji and napari: counts with a lifetime axis, and maps as named channels.
#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <utility>

#include "deploy/core/text.h"
#include "deploy/io/results/result_file.h"
#include "deploy/io/tiff/ome_xml.h"
#include "deploy/io/tiff/tiff_file.h"
#include "deploy/io/writers.h"

namespace annflim {
namespace {

std::string lifetime_annotation(const CubeInfo& info) {
  const auto last = static_cast<double>(info.bins - 1);
  const std::string steps = info.bin_width_ns ? fmt::format(R"(Unit="ps" Start="0" Step="{}" End="{}")",
                                                            *info.bin_width_ns * 1e3, last * *info.bin_width_ns * 1e3)
                                              : fmt::format(R"(Start="0" End="{}")", last);
  std::string text =
      fmt::format(R"(<XMLAnnotation ID="Annotation:0" Namespace="openmicroscopy.org/omero/dimension/modulo"><Value>)"
                  R"(<Modulo namespace="http://www.openmicroscopy.org/Schemas/Additions/2011-09">)"
                  R"(<ModuloAlongT Type="lifetime" TypeDescription="TCSPC" {}/></Modulo></Value></XMLAnnotation>)",
                  steps);
  if (info.gates) {
    std::string labels;
    for (const Gate& gate : info.gates->all) labels += fmt::format("<Label>{}</Label>", gate.start_ns * 1e3);
    const size_t begin = text.find("TypeDescription");
    text.replace(begin, text.find("</Modulo>") - begin,
                 fmt::format(R"(TypeDescription="Gated" Unit="ps">{}</ModuloAlongT>)", labels));
  }
  // The standard has no place for the laser's period.
  if (info.period_ns) {
    text += fmt::format(
        R"(<DoubleAnnotation ID="Annotation:1" Namespace="annflim/period_ns"><Value>{}</Value></DoubleAnnotation>)",
        *info.period_ns);
  }
  return text;
}

/// Each map's name and values.
using NamedMaps = std::vector<std::pair<std::string, std::span<const float>>>;

/// Writes the images of a result one after another.
class MapPages {
 public:
  MapPages(const ResultReader& reader, const OutputFile& output) : reader_(reader), output_(output) {}

  void append(const NamedMaps& channels, size_t height, size_t width) {
    OmeImage image{{.height = height,
                    .width = width,
                    .type = SampleType::kFloat,
                    .pixel_size_um = reader_.attributes().number("pixel_size_um")},
                   channels.size(),
                   reader_.images() / reader_.planes()};
    image.depth = reader_.planes();
    for (size_t index = 0; index < channels.size(); ++index)
      image.channels +=
          fmt::format(R"(<Channel ID="Channel:0:{}" Name="{}" SamplesPerPixel="1"/>)", index, channels[index].first);
    std::string description = file_ ? "" : ome_xml(image);
    if (!file_)
      file_ = TiffFile::to_write(output_.draft(), to_utf8(output_.path()),
                                 4.0 * static_cast<double>(height * width * channels.size() * reader_.images()));
    for (const auto& [name, values] : channels)
      file_->append_page(values.data(), SampleType::kFloat, height, width, std::exchange(description, ""),
                         image.shape.pixel_size_um.value_or(0));
  }
  void finish() {
    if (file_) file_->finish();
  }

 private:
  const ResultReader& reader_;
  const OutputFile& output_;
  std::optional<TiffFile> file_;
};

}  // namespace

void write_ome_tiff_maps(const ResultReader& reader, OutputFile& output) {
  MapPages pages(reader, output);
  for (size_t image = 0; image < reader.images(); ++image) {
    const Maps maps = reader.read(image);
    const std::vector<float> status(maps.status().begin(), maps.status().end());
    NamedMaps channels;
    for (const Output& map : maps.outputs()) channels.emplace_back(name_of(map.quantity), maps.value(map.quantity));
    channels.emplace_back("photons", maps.value(Quantity::kPhotons));
    for (const Output& map : maps.outputs()) {
      if (map.has_sigma)
        channels.emplace_back(fmt::format("{}_sigma", name_of(map.quantity)), maps.sigma(map.quantity));
    }
    channels.emplace_back("status", status);
    pages.append(channels, maps.height(), maps.width());
  }
  pages.finish();
}

void write_ome_tiff_derived(const ResultReader& reader, OutputFile& output) {
  MapPages pages(reader, output);
  for (size_t image = 0; image < reader.images(); ++image) {
    std::deque<std::vector<float>> held;
    NamedMaps channels;
    for (const std::string& name : reader.derived_names())
      channels.emplace_back(name, held.emplace_back(reader.read_derived(name, reader.place_of(image))));
    pages.append(channels, reader.height(), reader.width());
  }
  pages.finish();
}

void write_ome_tiff_counts(Cube& cube, OutputFile& output) {
  const CubeInfo& info = cube.info();
  const size_t plane_bytes = info.pixels() * sample_bytes(info.type);
  TiffFile file =
      TiffFile::to_write(output.draft(), to_utf8(output.path()), static_cast<double>(plane_bytes * info.bins));
  const std::string description =
      ome_xml({info, 1, info.bins, R"(<Channel ID="Channel:0:0" SamplesPerPixel="1"/>)", lifetime_annotation(info)});

  // A page is one bin of every pixel, so the cube is read once for each batch of pages.
  const size_t batch = std::clamp<size_t>((size_t{512} << 20U) / plane_bytes, 1, info.bins);
  Buffer planes;
  for (size_t first = 0; first < info.bins; first += batch) {
    const size_t count = std::min(batch, info.bins - first);
    cube.for_each_band([&](IndexRange rows, CountsView counts) {
      counts.visit([&]<class Sample>(const Sample* samples) {
        Sample* target = planes.reserve<Sample>(batch * info.pixels()) + rows.begin * info.width;
        for (size_t bin = 0; bin < count; ++bin) {
          for (size_t pixel = 0; pixel < counts.pixels; ++pixel) {
            target[bin * info.pixels() + pixel] = samples[pixel * info.bins + first + bin];
          }
        }
      });
    });
    for (size_t bin = 0; bin < count; ++bin) {
      file.append_page(planes.reserve<std::byte>(batch * plane_bytes) + bin * plane_bytes, info.type, info.height,
                       info.width, first + bin == 0 ? description : "", info.pixel_size_um.value_or(0));
    }
  }
  file.finish();
}

}  // namespace annflim
