#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

// The image processing that finding cells needs.
namespace annflim {

struct GreyImage {
  size_t height = 0;
  size_t width = 0;
  std::vector<float> values;

  void add(const GreyImage& other, float weight = 1);

  /// Calls `visit` with each pixel that shares a side with this one.
  template <class Visit>
  void for_each_neighbour(size_t pixel, Visit visit) const {
    if (pixel >= width) visit(pixel - width);
    if (pixel % width > 0) visit(pixel - 1);
    if (pixel % width + 1 < width) visit(pixel + 1);
    if (pixel + width < values.size()) visit(pixel + width);
  }
};

/// One would set a threshold, or hold a registration, all by itself.
void lower_hot_pixels(GreyImage& photons);

/// The image is mirrored at its edges.
GreyImage gaussian_blur(GreyImage image, double sigma_px);

/// Otsu's threshold: the one that leaves the least variance within the two classes.
float otsu_threshold(std::span<const float> values);

/// The Euclidean distance transform: from each pixel that is not 0 to the nearest that is.
GreyImage distance_transform(GreyImage image);

/// Numbers the 4-connected components of the pixels that are not 0, from 1.
std::vector<uint32_t> connected_components(const GreyImage& image);

/// The watershed of the hills of an image, whose 0 is outside. A hill that rises less than `least_prominence` above the
/// pass to a higher one is part of that. Labels run from 1 and have gaps.
std::vector<uint32_t> watershed(const GreyImage& heights, float least_prominence);

}  // namespace annflim
