#include "deploy/io/cube.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "deploy/core/error.h"
#include "deploy/core/huge_pages.h"

namespace annflim {

CubeInfo CubeInfo::of(const ArrayAxes& axes, std::string_view file_name) {
  if (const size_t channels = axes['C'].size; channels == 0 || channels > limit::kChannels)
    bad_data("{} has {} channels, outside the limits of 1 to {}", file_name, channels, limit::kChannels);
  return {.height = axes['Y'].size,
          .width = axes['X'].size,
          .bins = axes['H'].size,
          .frames = axes['T'].size,
          .planes = axes['Z'].size};
}

void CubeInfo::check(std::string_view file_name) {
  if (gates && (!gates->are_possible() || gates->all.size() != bins))
    bad_data("{} states impossible gates: there are from 2 to {}, one for each image, at different delays", file_name,
             Gates::kMost);
  if (gates && !gates->are_phases()) bin_width_ns = gates->mean_step_ns();
  if (height == 0 || width == 0 || bins == 0 || frames == 0) {
    bad_data("{} holds no counts: it has {} frames of {} x {} pixels of {} bins", file_name, frames, height, width,
             bins);
  }
  if (height > limit::kPixels || width > limit::kPixels || height * width > limit::kPixels) {
    bad_data("{} has {} x {} pixels, past the limit of {}", file_name, height, width, limit::kPixels);
  }
  if (bins > limit::kBins) bad_data("{} has {} bins, past the limit of {}", file_name, bins, limit::kBins);
  if (frames > limit::kFrames) bad_data("{} has {} frames, past the limit of {}", file_name, frames, limit::kFrames);
  if (planes == 0 || planes > limit::kPlanes)
    bad_data("{} has {} planes, outside the limits of 1 to {}", file_name, planes, limit::kPlanes);
  if (row_bytes() > limit::kRowBytes) {
    bad_data("{} has rows of {} bytes, past the limit of {}", file_name, row_bytes(), limit::kRowBytes);
  }
  const auto forget_unless = [](std::optional<double>& value, Interval believable) {
    if (value && !believable.contains(*value)) value.reset();
  };
  forget_unless(bin_width_ns, {1e-5, 1e7});
  forget_unless(period_ns, {0.5, 1e9});
  forget_unless(pixel_size_um, {1e-4, 1e5});
  forget_unless(pulses_per_pixel, {1, 1e18});
}

void require_memory(double bytes, std::string_view file_name) {
  if (bytes > static_cast<double>(limit::kMemoryBytes)) {
    bad_data("{} would need {:.0f} GiB of memory, past the limit of {} GiB", file_name, bytes / (1U << 30U),
             limit::kMemoryBytes >> 30U);
  }
}

void require_frame_fits(const CubeInfo& info, uint64_t memory_bytes, std::string_view file_name) {
  const uint64_t most_bytes = std::min(memory_bytes, uint64_t{8} << 30U);
  if (const uint64_t bytes = 2 * info.pixels() * info.bins; bytes > most_bytes) {
    bad_data("{} has frames of {} MiB, past the limit of {} MiB for live analysis (--memory, up to 8G)", file_name,
             bytes >> 20U, most_bytes >> 20U);
  }
}

void Cube::override_timing(std::optional<double> bin_width_ns, std::optional<double> period_ns,
                           std::optional<double> pulses_per_pixel) {
  if (pulses_per_pixel) info_.pulses_per_pixel = pulses_per_pixel;
  if (bin_width_ns) info_.bin_width_ns = bin_width_ns;
  if (period_ns) info_.period_ns = *period_ns > 0 ? period_ns : std::nullopt;
}

void Cube::set_gates(SharedGates gates) {
  info_.bin_width_ns = gates->mean_step_ns();
  info_.start_ns = 0;
  info_.gates = std::move(gates);
}

size_t Cube::band_rows() const {
  constexpr size_t kBandBytes = size_t{4} << 20U;
  return std::clamp<size_t>(kBandBytes / info_.row_bytes(), 1, info_.height);
}

void Cube::for_each_band(const std::function<void(IndexRange, CountsView)>& visit) {
  Buffer buffer;
  for (size_t first = 0; first < info_.height; first += band_rows()) {
    const IndexRange band{first, std::min(first + band_rows(), info_.height)};
    visit(band, rows(band, buffer));
  }
}

void Cube::for_each_listed_band(const std::function<void(IndexRange, PhotonRows)>& visit) {
  constexpr size_t kRows = 128;
  for (size_t first = 0; first < info_.height; first += kRows) {
    const IndexRange band{first, std::min(first + kRows, info_.height)};
    visit(band, photons(band));
  }
}

double Cube::count_photons() {
  double photons = 0;
  if (lists_photons()) {
    for_each_listed_band([&](IndexRange, PhotonRows rows) { photons += static_cast<double>(photons_in(rows)); });
    return photons;
  }
  for_each_band([&](IndexRange, CountsView counts) {
    counts.visit([&]<class Sample>(const Sample* samples) {
      using Sum = std::conditional_t<std::is_integral_v<Sample>, uint64_t, double>;
      photons += static_cast<double>(std::accumulate(samples, samples + counts.pixels * counts.bins, Sum{0}));
    });
  });
  return photons;
}

MemoryCube::MemoryCube(const CubeInfo& info)
    : Cube(info), data_(storage_.reserve<std::byte>(info.height * info.row_bytes())) {
  prefer_huge_pages(data_, info.height * info.row_bytes());
  std::memset(data_, 0, info.height * info.row_bytes());
}

std::unique_ptr<MemoryCube> copy_of(Cube& cube) {
  auto copy = std::make_unique<MemoryCube>(cube.info());
  cube.for_each_band([&](IndexRange rows, CountsView counts) {
    std::memcpy(copy->data<std::byte>() + rows.begin * cube.info().row_bytes(), counts.data, counts.bytes().size());
  });
  return copy;
}

CountsView MemoryCube::rows(IndexRange range, Buffer& /*buffer*/) {
  const CountsView whole{data_, info().type, info().pixels(), info().bins};
  return whole.slice(range.begin * info().width, range.size() * info().width);
}

}  // namespace annflim
