// PhasorPy's OME-TIFF: an image each for the mean and the two parts of the phasor, and for the frequency in MHz.
#include <cmath>
#include <map>
#include <numbers>
#include <pugixml.hpp>

#include "deploy/core/text.h"
#include "deploy/io/cameras/cameras.h"
#include "deploy/io/cameras/image_sequence.h"
#include "deploy/io/results/result_file.h"
#include "deploy/io/tiff/ome_xml.h"
#include "deploy/io/tiff/tiff_file.h"
#include "deploy/io/writers.h"

namespace annflim {
namespace {

constexpr std::array<std::string_view, 3> kPhasorSeries{"Phasor mean", "Phasor real", "Phasor imag"};

/// The pages of each image, which follow one another.
std::map<std::string, IndexRange, std::less<>> series_in(const std::string& description) {
  pugi::xml_document xml;
  xml.load_string(description.c_str());
  std::map<std::string, IndexRange, std::less<>> series;
  size_t next = 0;
  xml.find_node([&](const pugi::xml_node& node) {
    if (local_name(node) != "Pixels") return false;
    size_t pages = 1;
    for (const char* size : {"SizeC", "SizeZ", "SizeT"}) pages *= std::min(node.attribute(size).as_uint(1), 1U << 20U);
    series[node.parent().attribute("Name").value()] = {next, next + pages};
    next += pages;
    return false;
  });
  return series;
}

}  // namespace

std::unique_ptr<DataFile> open_phasor_tiff(const std::filesystem::path& path, const std::string& description,
                                           const ReadOptions& options) {
  if (description.find(kPhasorSeries[1]) == std::string::npos) return nullptr;
  const auto series = series_in(description);
  std::array<IndexRange, 3> parts;
  for (size_t part = 0; part < parts.size(); ++part) {
    const auto found = series.find(kPhasorSeries[part]);
    if (found == series.end() || found->second.size() == 0) return nullptr;
    parts[part] = found->second;
  }
  const auto file = std::make_shared<TiffFile>(TiffFile::to_read(path));
  const auto values_of = [file](size_t page) { return file->read_values(file->go_to(page)); };
  ImageSequence sequence{to_utf8(path), "PhasorPy's OME-TIFF"};
  const TiffPage page = file->go_to(parts[0].begin);
  sequence.info = {.height = page.height, .width = page.width};
  // Its further axes have no names that could be trusted, and channels are never summed.
  sequence.channels = parts[0].size();
  if (sequence.channels > limit::kChannels)
    bad_data("{} has more images than the limit of {}", sequence.name, limit::kChannels);
  const auto harmonics = series.find("Phasor harmonic");
  const double harmonic = harmonics != series.end() ? values_of(harmonics->second.begin).at(0) : 1;
  if (const auto frequency = series.find("Phasor frequency"); frequency != series.end())
    sequence.info.period_ns = 1e3 / (harmonic * values_of(frequency->second.begin).at(0));
  if (harmonic != 1)
    sequence.remarks.note("{}: its first harmonic is number {:g}, whose period is the one that counts (--period)",
                          sequence.name, harmonic);
  sequence.read = [values_of, parts](size_t channel, size_t /*frame*/, size_t part) {
    return values_of(parts[part].begin + channel);
  };
  return phasors_as_data_file(std::move(sequence), options);
}

void write_phasor_tiff(const ResultReader& reader, OutputFile& output) {
  const Attributes& attributes = reader.attributes();
  std::string xml =
      R"(<?xml version="1.0" encoding="UTF-8"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06">)";
  size_t pages = 0;
  const auto describe = [&](std::string_view name, size_t height, size_t width, size_t depth, size_t times) {
    xml += fmt::format(
        R"(<Image ID="Image:{0}" Name="{1}"><Pixels ID="Pixels:{0}" DimensionOrder="XYCZT" Type="float" SizeX="{2}" SizeY="{3}" SizeC="1" )"
        R"(SizeZ="{4}" SizeT="{5}"><Channel ID="Channel:{0}:0" SamplesPerPixel="1"/><TiffData IFD="{0}" PlaneCount="{6}"/></Pixels></Image>)",
        pages, name, width, height, depth, times, depth * times);
    pages += depth * times;
  };
  for (const std::string_view name : kPhasorSeries)
    describe(name, reader.height(), reader.width(), reader.planes(), reader.images() / reader.planes());
  describe("Phasor frequency", 1, 1, 1, 1);
  xml += "</OME>";
  TiffFile file = TiffFile::to_write(output.draft(), to_utf8(output.path()),
                                     4.0 * static_cast<double>(reader.height() * reader.width() * pages));
  for (const Quantity quantity : {Quantity::kPhotons, Quantity::kG, Quantity::kS}) {
    for (size_t image = 0; image < reader.images(); ++image) {
      const Maps maps = reader.read(image);
      const std::span<const float> stored = maps.value(is_count(quantity) ? counted_in(maps) : quantity);
      std::vector<float> values(stored.begin(), stored.end());
      const auto bins = static_cast<float>(is_count(quantity) ? attributes.number("bins").value_or(1) : 1);
      for (float& value : values) value /= bins;
      file.append_page(values.data(), SampleType::kFloat, maps.height(), maps.width(), std::exchange(xml, ""));
    }
  }
  const auto frequency_mhz =
      static_cast<float>(attributes.number("phasor_omega_per_ns").value_or(0) * 500 / std::numbers::pi);
  file.append_page(&frequency_mhz, SampleType::kFloat, 1, 1, "");
  file.finish();
}

}  // namespace annflim
