#include "deploy/io/data_file.h"

#include <array>
#include <numeric>

#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/io/readers.h"

namespace annflim {
namespace {

using namespace std::string_view_literals;

struct Format {
  std::string_view magic;
  std::string_view extension;
  std::unique_ptr<DataFile> (*open)(InputFile, const ReadOptions&);
};

constexpr std::array kFormats{
    Format{"", ".sdt", open_sdt},
    Format{"\x93NUMPY", ".npy", open_npy},
    Format{"\x89HDF", ".h5", open_hdf5_counts},
    Format{"PQTTTR", ".ptu", open_ptu},
    Format{"PQHISTO", ".phu", open_phu},
    Format{"PicoHarp 300\0"sv, ".pt3", open_pt3},
    Format{"", ".bin", open_picoquant_bin},
    Format{"", ".ics", open_ics},
    Format{"II*\0"sv, ".tif", open_tiff_stack},
    Format{"MM\0*"sv, ".tiff", open_tiff_stack},
};

}  // namespace

std::vector<double> DataFile::photons_by_channel() {
  std::vector<double> photons(channels_.size());
  Log quiet;
  for (size_t channel = 0; channel < channels_.size(); ++channel) {
    open(channel, {0, channels_[channel].frames}, quiet)->for_each_band([&](IndexRange, CountsView counts) {
      counts.visit([&]<class Sample>(const Sample* samples) {
        using Sum = std::conditional_t<std::is_integral_v<Sample>, uint64_t, double>;
        photons[channel] +=
            static_cast<double>(std::accumulate(samples, samples + counts.pixels * counts.bins, Sum{0}));
      });
    });
  }
  return photons;
}

std::unique_ptr<DataFile> open_data_file(const std::filesystem::path& path, const ReadOptions& options) {
  InputFile file(path);
  if (file.size() == 0) bad_data("{} is empty", file.name());
  const std::string head = file.head(512);
  for (const Format& format : kFormats) {
    if (!format.magic.empty() && head.starts_with(format.magic)) return format.open(std::move(file), options);
  }
  const std::string extension = lowercase(to_utf8(path.extension()));
  for (const Format& format : kFormats) {
    if (extension == format.extension) return format.open(std::move(file), options);
  }
  if (head.find('\0') != std::string::npos) {
    bad_data(
        "{} is in no format that annflim reads: SDT, PTU, PT3, PHU, .bin, ICS, TIFF, HDF5, .npy, or text in UTF-8 (not "
        "UTF-16)",
        file.name());
  }
  return open_text_decay(std::move(file), options);
}

}  // namespace annflim
