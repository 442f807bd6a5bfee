#pragma once

#include "deploy/core/outline.h"
#include "deploy/io/filters/cube_sum.h"
#include "deploy/spatial/cells/grey_image.h"

namespace annflim {

/// Of two images, over the pixels in which they overlap.
struct Correlation {
  PixelOffset offset;  ///< The second image's pixel (x, y) + offset lies on the first one's (x, y).
  double pearson = -1;
  double pixels = 0;
  /// The second image's rise for one standard deviation of the first, over its mean. Noise does not lower this.
  double contrast = 0;
};

Correlation correlate(const GreyImage& first, const GreyImage& second, PixelOffset offset);

/// The best of every `step`th offset within `reach` of `centre`.
Correlation search_correlation(const GreyImage& first, const GreyImage& second, PixelOffset centre, PixelOffset reach,
                               ptrdiff_t step = 1);

struct CorrelationPeak {
  Correlation best;
  Point offset;  ///< To a fraction of a pixel, by a parabola along each axis.
};

/// The peak that lies uphill of `start`.
CorrelationPeak climb_correlation(const GreyImage& first, const GreyImage& second, PixelOffset start);

PixelOffset nearest_pixel(Point offset);

/// Each pixel's photons.
GreyImage photons_of(Cube& cube);

}  // namespace annflim
