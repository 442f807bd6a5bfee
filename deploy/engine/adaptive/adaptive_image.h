#pragma once

#include <functional>

#include "deploy/core/maps.h"
#include "deploy/engine/adaptive/binner.h"
#include "deploy/options/request.h"
#include "deploy/spatial/adaptive/reduced_image.h"

namespace annflim {

/// An image, and those beside it in z and time.
struct BinningInputs {
  struct Image {
    std::shared_ptr<const ReducedImage> reduced;
    /// Its result may last only until another image's is asked for.
    std::function<Cube&()> cube;
  };

  /// Of an image without others, which must outlive it.
  static BinningInputs of(Cube& cube, const PixelLabels& labels, IndexRange window, const Projection* sums,
                          ThreadPool& pool);

  IndexRange window;
  Image own;
  /// Each leads away from it in one direction.
  std::vector<std::vector<Image>> chains;
};

/// Some rows of weighted sums.
struct BinnedBand {
  size_t first_pixel;
  CountsView counts;
  std::span<const BinnedPixel> pixels;
  /// How many pixels each histogram is worth, if that was asked for.
  std::span<const float> summed;
};

/// Which pixels of an image are of its sample.
class SamplePixels {
 public:
  SamplePixels() = default;
  /// `image` is `own` with the images beside it.
  SamplePixels(const PhotonImage& image, const PhotonImage& own, const PixelLabels& labels, const PixelSettings& pixels,
               ThreadPool& pool);

  bool is_skipped(size_t pixel) const { return reasons_[pixel] != 0; }
  /// Takes any estimate from the others, and from those at the sample's edge whose sums turn out to be of the
  /// background.
  void clear_others(std::span<const BinnedPixel> binned, const MapsView& maps, ThreadPool& pool) const;

 private:
  std::vector<Status> reasons_;
  std::vector<uint8_t> is_doubtful_;
  double ceiling_ = 0;  ///< Of the background, in photons of a pixel.
};

/// The weights of one image's pixels.
///
/// Each pixel first takes in the same pixel of the other images, as far as those are alike. The guide then sees that
/// brighter image, and the neighbours are summed in it.
class AdaptiveImage {
 public:
  using Visit = std::function<void(const BinnedBand&)>;

  AdaptiveImage(BinningInputs inputs, const PixelSettings& settings, const Binner& binner, ThreadPool& pool);

  const SamplePixels& sample() const { return sample_; }

  float blur(size_t pixel) const { return guidance_[pixel].blur; }

  /// Gives the reduction's sums, with the photons in Reduction::kPhotonColumn.
  void walk_sums(size_t band_pixels, const Visit& visit) const;
  /// Gives histograms, with zeros outside the window. With `most_summed` above 0 it tells how many pixels each is
  /// worth, and scales down one that is worth more.
  void walk_histograms(IndexRange rows, size_t band_pixels, double most_summed, const Visit& visit) const;

 private:
  struct Part {
    BinningInputs::Image image;
    std::vector<float> weights;  ///< Empty for ones.

    float weight(size_t pixel) const { return weights.empty() ? 1 : weights[pixel]; }
  };

  void merge(const std::vector<std::vector<BinningInputs::Image>>& chains);
  const PhotonImage& photons() const { return parts_.size() > 1 ? merged_ : parts_[0].image.reduced->photons; }
  /// `job` needs only its rows, its columns and its values.
  void walk(NeighbourJob job, size_t band_pixels, const std::function<void(const NeighbourJob&)>& visit) const;
  void read_histograms(IndexRange rows, size_t columns, bool counts_pixels, float* values) const;

  IndexRange window_;
  const Binner& binner_;
  ThreadPool& pool_;
  std::vector<Part> parts_;  ///< Its own first.
  PhotonImage merged_;
  Buffer storage_;
  Guidance* guidance_;
  SamplePixels sample_;
};

}  // namespace annflim
