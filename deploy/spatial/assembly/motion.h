#pragma once

#include <functional>

#include "deploy/spatial/assembly/correlation.h"

namespace annflim {

/// For each frame, how far its sample lies from where it lay in the first that has a place. NaN for one without.
using Displacements = std::vector<Point>;

/// Registers frames as they come, by cross-correlation with the logarithm of their running sum. That is the likelihood
/// of Poisson counts, so a frame needs far less than a photon a pixel.
class MotionTracker {
 public:
  /// So many frames make a sum to start from.
  static constexpr size_t kOpeningFrames = 16;

  /// Each of them is registered against the others.
  explicit MotionTracker(std::vector<GreyImage> opening);

  void follow(GreyImage frame);

  const Displacements& displacements() const { return displacements_; }

 private:
  /// `weight` is -1 to take the frame out again.
  void add(const GreyImage& frame, Point place, float weight);
  void make_pattern();
  CorrelationPeak match(const GreyImage& frame, Point expected) const;
  bool is_sure(const Correlation& match) const;
  void record(Point place);

  GreyImage sum_, frames_in_sum_;
  std::vector<GreyImage> pattern_;  ///< Each has half the side of the one before.
  double usual_contrast_ = 0;
  Point origin_{NAN, NAN}, latest_{0, 0};
  Displacements displacements_;
};

Displacements register_frames(size_t count, const std::function<GreyImage(size_t)>& photons_of_frame);

/// The largest distance along an axis between two frames that have a place.
double extent_px(const Displacements& displacements);

}  // namespace annflim
