#include "imaging/deconvolve/psf.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "deploy/core/error.h"
#include "deploy/diagnostics/thresholds.h"
#include "imaging/deconvolve/fft.h"

namespace annflim::imaging {
namespace {

using Place = std::array<size_t, 3>;

Place place_of(size_t index, Extent extent) {
  return {index / extent.plane(), index / extent.width % extent.height, index % extent.width};
}

size_t gap(size_t a, size_t b) { return std::max(a, b) - std::min(a, b); }

Psf normalised(Psf psf) {
  const double sum = std::accumulate(psf.volume.values.begin(), psf.volume.values.end(), 0.0);
  for (float& value : psf.volume.values) value = static_cast<float>(value / sum);
  return psf;
}

}  // namespace

Psf gaussian_psf(const std::array<double, 3>& fwhm) {
  Place reach{};
  for (size_t axis = 0; axis < 3; ++axis) reach[axis] = static_cast<size_t>(std::ceil(1.7 * fwhm[axis]));
  Psf psf{{{2 * reach[0] + 1, 2 * reach[1] + 1, 2 * reach[2] + 1}}, reach};
  for (size_t index = 0; index < psf.volume.values.size(); ++index) {
    const Place place = place_of(index, psf.volume.extent);
    double halvings = 0;
    for (size_t axis = 0; axis < 3; ++axis)
      halvings +=
          reach[axis] > 0 ? std::pow(2 * static_cast<double>(gap(place[axis], reach[axis])) / fwhm[axis], 2) : 0;
    psf.volume.values[index] = static_cast<float>(std::exp2(-halvings));
  }
  return normalised(std::move(psf));
}

Psf measured_psf(Volume volume, const std::string& name, Log& log) {
  const Extent extent = volume.extent;
  const auto [least, peak] = std::ranges::minmax(volume.values);
  if (peak <= 0 || (least == peak && extent.voxels() > 1000))
    bad_data("{} shows no point of light, so it is no PSF", name);
  if (least < 0) log.note("{}: values below 0 are taken as 0", name);
  for (float& value : volume.values) value = std::max(value, 0.0F);

  const double floor_fraction = std::max(least, 0.0F) * static_cast<double>(extent.voxels()) /
                                std::accumulate(volume.values.begin(), volume.values.end(), 0.0);
  if (floor_fraction > threshold::kPsfFloor && extent.voxels() > 1000)
    log.diagnose("psf_floor", 100 * floor_fraction, name);

  // Of a flat top, the voxel nearest to the middle.
  const Place middle{extent.depth / 2, extent.height / 2, extent.width / 2};
  const auto off_middle = [&](const Place& place) {
    return gap(place[0], middle[0]) + gap(place[1], middle[1]) + gap(place[2], middle[2]);
  };
  std::optional<Place> brightest;
  for (size_t index = 0; index < extent.voxels(); ++index) {
    if (volume.values[index] == peak && (!brightest || off_middle(place_of(index, extent)) < off_middle(*brightest)))
      brightest = place_of(index, extent);
  }
  const Place centre = brightest.value_or(middle);
  if (off_middle(centre) > 3)
    log.note("{}: its brightest voxel, z {}, y {}, x {}, is taken as its centre", name, centre[0], centre[1],
             centre[2]);
  return normalised({std::move(volume), centre});
}

Deconvolution pose_problem(const Volume& recorded, const Psf& psf, float background) {
  // A PSF often lies in a large, dark field, which needs no padding.
  const float faint = 1e-7F * std::ranges::max(psf.volume.values);
  const auto for_each_lit = [&](const auto& visit) {
    for (size_t index = 0; index < psf.volume.values.size(); ++index) {
      if (psf.volume.values[index] > faint) visit(place_of(index, psf.volume.extent), psf.volume.values[index]);
    }
  };
  Place reach{};
  double sum = 0;
  for_each_lit([&](const Place& place, float value) {
    for (size_t axis = 0; axis < 3; ++axis) reach[axis] = std::max(reach[axis], gap(place[axis], psf.centre[axis]));
    sum += value;
  });

  const Extent extent = recorded.extent;
  const Extent padded{smooth_size(extent.depth + 2 * reach[0]), smooth_size(extent.height + 2 * reach[1]),
                      smooth_size(extent.width + 2 * reach[2])};
  if (static_cast<double>(padded.depth) * static_cast<double>(padded.plane()) > kMostVoxels)
    bad_data("padded for its PSF, the stack has {} x {} x {} voxels, past the limit of {}", padded.depth, padded.height,
             padded.width, kMostVoxels);
  const double mean =
      std::accumulate(recorded.values.begin(), recorded.values.end(), 0.0) / static_cast<double>(extent.voxels());
  Deconvolution problem{recorded,
                        background,
                        static_cast<float>(std::max(1e-4 * mean, 1e-30)),
                        {extent.depth, padded.depth},
                        {extent.height, padded.height},
                        {extent.width, padded.width},
                        {padded}};
  for_each_lit([&](const Place& place, float value) {
    const auto wrapped = [&](size_t axis, size_t size) { return (place[axis] + size - psf.centre[axis]) % size; };
    problem.psf.at(wrapped(0, padded.depth), wrapped(1, padded.height), wrapped(2, padded.width)) =
        static_cast<float>(value / sum / static_cast<double>(padded.voxels()));
  });
  return problem;
}

}  // namespace annflim::imaging
