#include "deploy/live/frame_source.h"

#include <algorithm>
#include <numeric>

#include "deploy/core/statistics.h"

namespace annflim {

Frame Frame::of(Cube& cube) {
  Frame frame{cube.info()};
  if (cube.lists_photons()) {
    cube.for_each_listed_band(
        [&](IndexRange, PhotonRows rows) { frame.photons.insert(frame.photons.end(), rows.begin(), rows.end()); });
    return frame;
  }
  const size_t width = frame.info.width;
  frame.photons.resize(frame.info.height);
  frame.counts.resize(frame.info.height);
  cube.for_each_band([&, code = PhotonCode(frame.info.bins)](IndexRange rows, CountsView band) {
    band.visit([&](const auto* samples) {
      for (size_t pixel = rows.begin * width; pixel < rows.end * width; ++pixel) {
        for (size_t bin = 0; bin < band.bins; ++bin, ++samples) {
          if (*samples == 0) continue;
          frame.photons[pixel / width].push_back(code.of(pixel % width, bin));
          frame.counts[pixel / width].push_back(*samples);
        }
      }
    });
  });
  return frame;
}

GreyImage Frame::photons_of_pixels() const {
  GreyImage image{info.height, info.width, std::vector<float>(info.pixels())};
  const PhotonCode code(info.bins);
  for (size_t y = 0; y < photons.size(); ++y) {
    for (size_t index = 0; index < photons[y].size(); ++index)
      image.values[y * info.width + code.x_of(photons[y][index])] += static_cast<float>(count(y, index));
  }
  return image;
}

void Frame::align(Point displacement) {
  Frame moved{info, PhotonList(photons.size()), std::vector<std::vector<double>>(counts.size()), file};
  const PhotonCode code(info.bins);
  const PixelOffset offset =
      std::isnan(displacement.x) ? PixelOffset{0, std::ssize(photons)} : nearest_pixel(displacement);
  for (size_t y = 0; y < photons.size(); ++y) {
    for (size_t index = 0; y - offset.y < photons.size() && index < photons[y].size(); ++index) {
      const size_t x = code.x_of(photons[y][index]) - offset.x;
      if (x >= info.width) continue;
      moved.photons[y - offset.y].push_back(code.of(x, code.bin_of(photons[y][index])));
      if (!counts.empty()) moved.counts[y - offset.y].push_back(counts[y][index]);
    }
  }
  *this = std::move(moved);
}

void Frame::add_to(std::vector<double>& decay, std::span<const Status> outside) const {
  decay.resize(info.bins);
  const PhotonCode code(info.bins);
  for (size_t y = 0; y < photons.size(); ++y) {
    for (size_t index = 0; index < photons[y].size(); ++index) {
      const Photon photon = photons[y][index];
      if (outside.empty() || outside[y * info.width + code.x_of(photon)] == 0)
        decay[code.bin_of(photon)] += count(y, index);
    }
  }
}

bool can_calibrate_on(std::span<const double> decay) {
  std::vector<double> parts(std::min<size_t>(decay.size(), 16));
  const size_t part_bins = decay.size() / std::max<size_t>(parts.size(), 1);
  for (size_t bin = 0; bin < parts.size() * part_bins; ++bin) parts[bin / part_bins] += decay[bin];
  const double flat = quantile(parts, 0.5);
  double above_flat = 0;
  for (const double part : parts) above_flat += std::max(part - flat, 0.0);
  const double photons = std::reduce(decay.begin(), decay.end());
  return photons >= kCalibrationPhotons && above_flat >= std::max(kCalibrationPhotons / 4, photons / 20);
}

}  // namespace annflim
