#include "deploy/io/data_file.h"

#include <algorithm>
#include <array>

#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/io/readers.h"

namespace annflim {
namespace {

using namespace std::string_view_literals;

struct Format {
  enum Trait : uint8_t {
    kPlain = 0,
    kListed = 1,  ///< Taken from a folder. Text, TIFF and HDF5 files are as likely to be notes, masks or results.
    kTakesAxes = 2,
  };

  std::string_view name;
  std::string_view magic;
  std::string_view extension;
  std::unique_ptr<DataFile> (*open)(InputFile, const ReadOptions&);
  unsigned traits;
  std::string_view companion_extension;
};

using enum Format::Trait;

constexpr std::array kFormats{
    Format{"SDT", "", ".sdt", open_sdt, kListed},
    Format{"PTU", "PQTTTR", ".ptu", open_ptu, kListed},
    Format{"PT3", "PicoHarp 300\0"sv, ".pt3", open_pt3, kListed},
    Format{"PHU", "PQHISTO", ".phu", open_phu, kListed},
    Format{".bin", "", ".bin", open_picoquant_bin, kListed},
    Format{"ICS", "", ".ics", open_ics, kListed | kTakesAxes, ".ids"},
    Format{"TIFF", "II*\0"sv, ".tif", open_tiff_stack, kTakesAxes},
    Format{"", "MM\0*"sv, ".tiff", open_tiff_stack, kTakesAxes},
    Format{"HDF5", "\x89HDF", ".h5", open_hdf5_counts, kTakesAxes},
    Format{".npy", "\x93NUMPY", ".npy", open_npy, kListed | kTakesAxes},
};
constexpr Format kText{"text", "", "", open_text_decay, kPlain};

const Format* format_by_name(const std::filesystem::path& path) {
  const auto* format = std::ranges::find(kFormats, lowercase(to_utf8(path.extension())), &Format::extension);
  return format != kFormats.end() ? format : nullptr;
}

const Format& format_of(InputFile& file) {
  const std::string head = file.head(512);
  for (const Format& format : kFormats) {
    if (!format.magic.empty() && head.starts_with(format.magic)) return format;
  }
  if (const Format* format = format_by_name(file.path())) return *format;
  if (head.find('\0') == std::string::npos) return kText;
  std::string names;
  for (const Format& format : kFormats) names += format.name.empty() ? "" : fmt::format("{}, ", format.name);
  bad_data("{} is in no format that annflim reads: {}or text in UTF-8 (not UTF-16)", file.name(), names);
}

}  // namespace

std::vector<double> DataFile::photons_by_channel() {
  std::vector<double> photons(channels_.size());
  Log quiet;
  for (size_t channel = 0; channel < channels_.size(); ++channel) {
    for (size_t plane = 0; plane < channels_[channel].planes; ++plane)
      photons[channel] += open({channel, {0, channels_[channel].frames}, plane}, quiet)->count_photons();
  }
  return photons;
}

std::unique_ptr<DataFile> open_data_file(const std::filesystem::path& path, const ReadOptions& options) {
  InputFile file(path);
  if (file.size() == 0) bad_data("{} is empty", file.name());
  const Format& format = format_of(file);
  if (!options.axes.empty() && (format.traits & kTakesAxes) == 0)
    bad_call("--axes names the axes of an array, but {} is {}, which has its own", file.name(), format.name);
  return format.open(std::move(file), options);
}

size_t brightest_plane(DataFile& file, Slice slice) {
  std::vector<double> photons(file.channels()[slice.channel].planes);
  Log quiet;
  for (slice.plane = 0; photons.size() > 1 && slice.plane < photons.size(); ++slice.plane)
    photons[slice.plane] = file.open(slice, quiet)->count_photons();
  return static_cast<size_t>(std::ranges::max_element(photons) - photons.begin());
}

std::vector<std::filesystem::path> files_of_data(const std::filesystem::path& path) {
  const Format* format = format_by_name(path);
  if (format == nullptr || format->companion_extension.empty()) return {path};
  std::string extension(format->companion_extension);
  if (path.extension() != format->extension)
    std::ranges::transform(extension, extension.begin(), [](unsigned char letter) { return std::toupper(letter); });
  return {path, std::filesystem::path(path).replace_extension(extension)};
}

std::vector<std::filesystem::path> data_files_in(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> paths;
  for (const std::filesystem::directory_entry& entry : std::filesystem::directory_iterator(folder)) {
    const Format* format = format_by_name(entry.path());
    if (format != nullptr && (format->traits & kListed) != 0 && !to_utf8(entry.path().filename()).starts_with('.'))
      paths.push_back(entry.path());
  }
  std::ranges::sort(paths, is_naturally_before, to_utf8);
  return paths;
}

std::string listed_endings() {
  std::string endings;
  for (const Format& format : kFormats) {
    if ((format.traits & kListed) != 0) endings += fmt::format("{}{}", endings.empty() ? "" : ", ", format.extension);
  }
  return endings;
}

}  // namespace annflim
