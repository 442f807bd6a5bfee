#include "deploy/io/filters/cube_sum.h"

#include <algorithm>

#include "deploy/io/photon_cube.h"

namespace annflim {

CubeSum::CubeSum(const CubeInfo& info) : info_(info), list_(info.height) { info_.pulses_per_pixel.reset(); }

void CubeSum::add_photons(const PhotonRow& row, size_t y, ptrdiff_t offset) {
  const PhotonCode code(info_.bins);
  float* const sums = histograms_ ? histograms_->data<float>() + y * info_.width * info_.bins : nullptr;
  for (const Photon photon : row) {
    // A column before the first wraps round to a vast one.
    const size_t x = code.x_of(photon) + offset;
    if (x >= info_.width) continue;
    sums != nullptr ? void(++sums[x * info_.bins + code.bin_of(photon)])
                    : list_[y].push_back(code.of(x, code.bin_of(photon)));
  }
  photons_ += row.size();
}

void CubeSum::make_histograms() {
  if (histograms_) return;
  info_.type = SampleType::kFloat;
  require_memory(static_cast<double>(info_.height * info_.row_bytes()), "the sum of the frames");
  histograms_ = std::make_unique<MemoryCube>(info_);
  for (size_t y = 0; y < list_.size(); ++y) add_photons(std::exchange(list_[y], {}), y, 0);
}

void CubeSum::add(Cube& cube, PixelOffset offset, double pedestal) {
  constexpr size_t kBinsForEachPhoton = 8;
  pulses_ += cube.info().pulses_per_pixel.value_or(NAN);
  if (cube.lists_photons()) {
    return cube.for_each_listed_band([&](IndexRange rows, PhotonRows photons) {
      if (kBinsForEachPhoton * photons_ > info_.pixels() * info_.bins) make_histograms();
      for (size_t y = rows.begin; y < rows.end; ++y) {
        if (y + offset.y < info_.height) add_photons(photons[y - rows.begin], y + offset.y, offset.x);
      }
    });
  }
  make_histograms();
  if (pedestal > 0) pedestals_.resize(info_.pixels());
  const auto lost = std::min<size_t>(std::abs(offset.x), info_.width);
  const size_t columns = info_.width - lost;
  cube.for_each_band([&](IndexRange rows, CountsView counts) {
    for (size_t y = rows.begin; y < rows.end; ++y) {
      if (y + offset.y >= info_.height) continue;
      const size_t target = (y + offset.y) * info_.width + (offset.x > 0 ? lost : 0);
      float* const sums = histograms_->data<float>() + target * info_.bins;
      counts.slice((y - rows.begin) * info_.width + (offset.x < 0 ? lost : 0), columns).visit([&](const auto* own) {
        for (size_t index = 0; index < columns * info_.bins; ++index) sums[index] += static_cast<float>(own[index]);
      });
      for (size_t x = 0; pedestal > 0 && x < columns; ++x) pedestals_[target + x] += static_cast<float>(pedestal);
    }
  });
}

std::unique_ptr<Cube> CubeSum::release(double pedestal) {
  if (pedestal > 0) {
    make_histograms();
    pedestals_.resize(info_.pixels());
  }
  for (size_t pixel = 0; pixel < pedestals_.size(); ++pixel) {
    for (float& count : std::span(histograms_->data<float>() + pixel * info_.bins, info_.bins))
      count += static_cast<float>(pedestal) - pedestals_[pixel];
  }
  if (!histograms_) info_.type = type_for(list_);
  std::unique_ptr<Cube> sum =
      histograms_ ? std::move(histograms_) : cube_of(info_, std::make_shared<PhotonList>(std::move(list_)));
  if (pulses_ > 0) sum->override_timing(std::nullopt, std::nullopt, pulses_);
  return sum;
}

}  // namespace annflim
