#include "deploy/io/data_file.h"

#include <algorithm>
#include <array>

#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/io/cameras/cameras.h"
#include "deploy/io/hdf5/hdf5_signature.h"
#include "deploy/io/readers.h"

namespace annflim {
namespace {

using namespace std::string_view_literals;

struct Format {
  enum Trait : uint8_t {
    kPlain = 0,
    kListed = 1,  ///< Taken from a folder. Text, TIFF and HDF5 files are as likely to be notes, masks or results.
    kTakesAxes = 2,
    kTakesSize = 4,
    kIsStream = 8,
  };

  std::string_view name;
  std::string_view magic;
  std::string_view extension;
  std::unique_ptr<DataFile> (*open)(InputFile, const ReadOptions&);
  unsigned traits;
  std::filesystem::path (*companion)(const std::filesystem::path&);
  bool (*is_recognised)(InputFile&);  ///< For a folder, where the ending is too common to tell.
};

bool is_swissspad(InputFile& file) { return has_gate_images(Hdf5File(file.path()).datasets()); }

using enum Format::Trait;

constexpr unsigned kStream = kListed | kTakesSize | kIsStream;
constexpr Format kHdf5{"HDF5", "\x89HDF", ".h5", open_hdf5_counts, kTakesAxes};
constexpr Format kText{"text", "", "", open_text_decay, kPlain};

constexpr std::array kFormats{
    Format{"SDT", "", ".sdt", open_sdt, kListed | kTakesSize},
    Format{"SPC", "", ".spc", open_spc, kStream, setup_of_spc},
    Format{"PTU", "PQTTTR", ".ptu", open_ptu, kStream},
    Format{"PT3", "PicoHarp 300\0"sv, ".pt3", open_pt3, kStream},
    Format{"HT3", "HydraHarp\0"sv, ".ht3", open_ht3, kStream},
    Format{"PHU", "PQHISTO", ".phu", open_phu, kListed},
    Format{".bin", "", ".bin", open_picoquant_bin, kListed},
    Format{"ICS", "", ".ics", open_ics, kListed | kTakesAxes, counts_of_ics},
    Format{"TIFF", "II*\0"sv, ".tif", open_tiff_stack, kTakesAxes},
    Format{"TIFF", "MM\0*"sv, ".tiff", open_tiff_stack, kTakesAxes},
    Format{"TIFF", "II+\0"sv, ".btf", open_tiff_stack, kTakesAxes},
    Format{"TIFF", "MM\0+"sv, ".tf8", open_tiff_stack, kTakesAxes},
    Format{"FLIMage", "", ".flim", open_tiff_stack, kListed},
    Format{"FLIM LABS' JSON", "", ".json", open_flim_labs, kListed, nullptr, is_flim_labs_image},
    kHdf5,
    Format{"SimFCS", "", ".r64", open_simfcs, kListed},
    Format{"SimFCS", "", ".ref", open_simfcs, kPlain},
    Format{"HDF5", "", ".hdf5", open_hdf5_counts, kListed | kTakesAxes, nullptr, is_swissspad},
    Format{".npy", "\x93NUMPY", ".npy", open_npy, kListed | kTakesAxes},
};

const Format* format_by_name(const std::filesystem::path& path) {
  const auto* format = std::ranges::find(kFormats, lowercase(to_utf8(path.extension())), &Format::extension);
  return format != kFormats.end() ? format : nullptr;
}

const Format& format_of(InputFile& file) {
  refuse_foreign_format(file);
  const std::string head = file.head(512);
  for (const Format& format : kFormats) {
    if (!format.magic.empty() && head.starts_with(format.magic)) return format;
  }
  if (const Format* format = format_by_name(file.path())) return *format;
  if (is_hdf5(file)) return kHdf5;
  if (head.find('\0') == std::string::npos) return kText;
  std::string names;
  for (const Format& format : kFormats)
    names += names.find(format.name) == std::string::npos ? fmt::format("{}, ", format.name) : "";
  bad_data("{} is in no format that annflim reads: {}or text. If it is text, save it as UTF-8", file.name(), names);
}

/// A flag that would do nothing must not seem to have worked.
void require_flags_fit(const ReadOptions& options, const Format& format, const std::string& name) {
  const HeaderOverrides& given = options.overrides;
  if (!options.axes.empty() && (format.traits & kTakesAxes) == 0)
    bad_call("--axes names the axes of an array, but {} is {}, which has its own", name, format.name);
  if (given.size && (format.traits & kTakesSize) == 0)
    bad_call("--size is for photon streams and SDT files, but {} is {}, which has its own", name, format.name);
  if ((given.skipped_lines.value_or(0) > 0 || given.line_repeats.value_or(1) > 1 ||
       given.backward_frames.value_or(false)) &&
      (format.traits & kIsStream) == 0)
    bad_call("--skip-lines, --line-repeats and --backward-frames are for photon streams, but {} is {}", name,
             format.name);
}

}  // namespace

bool is_folder_of_data(const std::filesystem::path& path) {
  std::error_code unknown;
  return std::filesystem::is_directory(path, unknown) && gate_images_of(path).empty();
}

bool is_listed(const std::filesystem::path& path) {
  if (!gate_images_of(path).empty()) return true;
  const Format* format = format_by_name(path);
  if (format == nullptr || (format->traits & kListed) == 0 || to_utf8(path.filename()).starts_with('.')) return false;
  if (format->is_recognised == nullptr) return true;
  try {
    InputFile file(path);
    return format->is_recognised(file);
  } catch (const Error&) {
    return false;
  }
}

std::vector<double> DataFile::photons_by_channel() {
  std::vector<double> photons(channels_.size());
  Log quiet;
  for (size_t channel = 0; channel < channels_.size(); ++channel) {
    for (size_t plane = 0; plane < channels_[channel].planes; ++plane)
      photons[channel] += open({channel, {0, channels_[channel].frames}, plane}, quiet)->count_photons();
  }
  return photons;
}

void DataFile::set_frame_interval_s(double interval_s) {
  if (!Interval{1e-9, 1e9}.contains(interval_s)) return;
  frame_times_s_.resize(channels_[0].frames);
  for (size_t frame = 0; frame < frame_times_s_.size(); ++frame)
    frame_times_s_[frame] = static_cast<double>(frame) * interval_s;
}

std::unique_ptr<DataFile> open_data_file(const std::filesystem::path& path, const ReadOptions& options) {
  if (std::error_code unknown; std::filesystem::is_directory(path, unknown)) {
    require_flags_fit(options, {"a folder"}, to_utf8(path));
    std::unique_ptr<DataFile> data = open_gate_folder(path, options);
    if (options.overrides.pixel_size_um) data->set_pixel_size_um(*options.overrides.pixel_size_um);
    return data;
  }
  InputFile file(path);
  if (file.size() == 0) bad_data("{} is empty", file.name());
  const Format& format = format_of(file);
  require_flags_fit(options, format, file.name());
  std::unique_ptr<DataFile> data = format.open(std::move(file), options);
  if (options.overrides.pixel_size_um) data->set_pixel_size_um(*options.overrides.pixel_size_um);
  return data;
}

size_t brightest_plane(DataFile& file, Slice slice) {
  std::vector<double> photons(file.channels()[slice.channel].planes);
  Log quiet;
  for (slice.plane = 0; photons.size() > 1 && slice.plane < photons.size(); ++slice.plane)
    photons[slice.plane] = file.open(slice, quiet)->count_photons();
  return static_cast<size_t>(std::ranges::max_element(photons) - photons.begin());
}

std::vector<std::filesystem::path> files_of_data(const std::filesystem::path& path) {
  if (std::vector<std::filesystem::path> images = gate_images_of(path); !images.empty()) return images;
  const Format* format = format_by_name(path);
  if (format == nullptr || format->companion == nullptr) return {path};
  return {path, format->companion(path)};
}

std::filesystem::path with_ending(const std::filesystem::path& path, const std::string& ending) {
  std::string upper = ending;
  std::ranges::transform(upper, upper.begin(), [](unsigned char letter) { return std::toupper(letter); });
  const std::filesystem::path in_upper = std::filesystem::path(path).replace_extension(upper);
  const std::filesystem::path in_lower = std::filesystem::path(path).replace_extension(ending);
  std::error_code absent;
  return !std::filesystem::exists(in_lower, absent) && std::filesystem::exists(in_upper, absent) ? in_upper : in_lower;
}

std::vector<std::filesystem::path> data_files_in(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> paths;
  for (const std::filesystem::directory_entry& entry : std::filesystem::directory_iterator(folder)) {
    if (is_listed(entry.path())) paths.push_back(entry.path());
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
