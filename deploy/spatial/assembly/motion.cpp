#include "deploy/spatial/assembly/motion.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "deploy/core/statistics.h"

namespace annflim {
namespace {

/// The search for all offsets runs on an image of no more than this side, and reaches a sixth of it.
constexpr size_t kCoarseSide = 64;
constexpr ptrdiff_t kSidesInReach = 6;
constexpr double kLeastSigmas = 6;
/// A frame that is out of focus, or shows another place, repeats less of the usual contrast.
constexpr double kLeastContrast = 0.5;
/// The sum forgets, since cells change.
constexpr size_t kRememberedFrames = 32;
constexpr size_t kFramesForEachPattern = 4;
constexpr int kMostSweeps = 4;

GreyImage halved(const GreyImage& image) {
  GreyImage half{image.height / 2, image.width / 2};
  half.values.resize(half.height * half.width);
  for (size_t y = 0; y < 2 * half.height; ++y) {
    for (size_t x = 0; x < half.width; ++x)
      half.values[y / 2 * half.width + x] +=
          image.values[y * image.width + 2 * x] + image.values[y * image.width + 2 * x + 1];
  }
  return half;
}

std::vector<GreyImage> pyramid_of(GreyImage image) {
  std::vector<GreyImage> levels;
  levels.push_back(std::move(image));
  while (std::max(levels.back().height, levels.back().width) > kCoarseSide &&
         std::min(levels.back().height, levels.back().width) >= 16)
    levels.push_back(halved(levels.back()));
  return levels;
}

double total_of(const GreyImage& image) { return std::reduce(image.values.begin(), image.values.end(), 0.0); }

}  // namespace

void MotionTracker::add(const GreyImage& frame, Point place, float weight) {
  if (std::isnan(place.x)) return;
  const PixelOffset offset = nearest_pixel(place);
  const auto width = static_cast<ptrdiff_t>(frame.width);
  for (size_t y = 0; y < frame.height; ++y) {
    for (ptrdiff_t x = std::max<ptrdiff_t>(0, -offset.x);
         y + offset.y < frame.height && x < std::min(width, width - offset.x); ++x) {
      sum_.values[y * width + x] += weight * frame.values[(y + offset.y) * width + x + offset.x];
      frames_in_sum_.values[y * width + x] += weight;
    }
  }
}

void MotionTracker::make_pattern() {
  const double photons = total_of(sum_);
  const auto mean = static_cast<float>(std::max(photons / total_of(frames_in_sum_), 1e-9));
  GreyImage rate = sum_;
  for (size_t pixel = 0; pixel < rate.values.size(); ++pixel)
    rate.values[pixel] =
        frames_in_sum_.values[pixel] > 0.01F ? std::max(rate.values[pixel], 0.0F) / frames_in_sum_.values[pixel] : mean;
  // Wide enough to hold some ten photons.
  rate =
      gaussian_blur(std::move(rate),
                    std::clamp(std::sqrt(static_cast<double>(sum_.values.size()) / std::max(photons, 1.0)), 0.7, 3.0));
  for (float& value : rate.values) value = std::log(value / mean + 0.2F);
  pattern_ = pyramid_of(std::move(rate));
}

bool MotionTracker::is_sure(const Correlation& match) const {
  return match.pearson * std::sqrt(match.pixels) > kLeastSigmas && match.contrast > kLeastContrast * usual_contrast_;
}

CorrelationPeak MotionTracker::match(const GreyImage& frame, Point expected) const {
  const std::vector<GreyImage> levels = pyramid_of(frame);
  const auto search_from = [&](size_t level) {
    const GreyImage& coarse = levels[level];
    const double scale = std::ldexp(1.0, static_cast<int>(level));
    PixelOffset offset =
        search_correlation(pattern_[level], coarse, nearest_pixel({expected.x / scale, expected.y / scale}),
                           {static_cast<ptrdiff_t>(coarse.width) / kSidesInReach,
                            static_cast<ptrdiff_t>(coarse.height) / kSidesInReach})
            .offset;
    for (; level > 0; --level) {
      const Point fine = climb_correlation(pattern_[level], levels[level], offset).offset;
      offset = nearest_pixel({2 * fine.x, 2 * fine.y});
    }
    return climb_correlation(pattern_[0], frame, offset);
  };
  const CorrelationPeak peak = search_from(levels.size() - 1);
  // Fine structure does not show on the coarsest level.
  return is_sure(peak.best) || levels.size() < 2 ? peak : search_from(levels.size() - 2);
}

void MotionTracker::record(Point place) {
  if (std::isnan(origin_.x)) origin_ = place;
  if (!std::isnan(place.x)) latest_ = place;
  displacements_.push_back({place.x - origin_.x, place.y - origin_.y});
}

MotionTracker::MotionTracker(std::vector<GreyImage> opening)
    : sum_{opening[0].height, opening[0].width, std::vector<float>(opening[0].values.size())}, frames_in_sum_(sum_) {
  Displacements places(opening.size(), {0, 0});
  for (GreyImage& frame : opening) {
    lower_hot_pixels(frame);
    add(frame, {0, 0}, 1);
  }
  bool has_moved = opening.size() > 1;
  for (int sweep = 0; has_moved && sweep < kMostSweeps; ++sweep) {
    has_moved = false;
    std::vector<double> contrasts;
    for (size_t index = 0; index < opening.size(); ++index) {
      const Point before = places[index];
      add(opening[index], before, -1);
      make_pattern();
      const CorrelationPeak peak = match(opening[index], std::isnan(before.x) ? Point{0, 0} : before);
      places[index] = is_sure(peak.best) ? peak.offset : Point{NAN, NAN};
      add(opening[index], places[index], 1);
      if (is_sure(peak.best)) contrasts.push_back(peak.best.contrast);
      has_moved |= std::isnan(before.x) == is_sure(peak.best) ||
                   (is_sure(peak.best) && nearest_pixel(before) != peak.best.offset);
    }
    const auto [least, usual] = std::pair(quantile(contrasts, 0), quantile(contrasts, 0.5));
    usual_contrast_ = contrasts.empty() ? 0 : usual;
    has_moved |= least < kLeastContrast * usual;
  }
  for (const Point place : places) record(place);
  make_pattern();
}

void MotionTracker::follow(GreyImage frame) {
  lower_hot_pixels(frame);
  // A recording may start with its shutter closed. Its first frame with light is then the reference.
  const bool is_first =
      total_of(frames_in_sum_) < 1 || (displacements_.size() == 1 && total_of(sum_) < 0.1 * total_of(frame));
  const CorrelationPeak peak = is_first ? CorrelationPeak{{}, {0, 0}} : match(frame, latest_);
  if (!is_first && !is_sure(peak.best)) return record({NAN, NAN});
  record(peak.offset);
  usual_contrast_ = usual_contrast_ > 0 ? std::lerp(usual_contrast_, peak.best.contrast, 0.1) : peak.best.contrast;
  for (GreyImage* image : {&sum_, &frames_in_sum_}) {
    for (float& value : image->values) value *= 1 - 1.0F / kRememberedFrames;
  }
  add(frame, peak.offset, 1);
  if (displacements_.size() < kOpeningFrames || displacements_.size() % kFramesForEachPattern == 0) make_pattern();
}

Displacements register_frames(size_t count, const std::function<GreyImage(size_t)>& photons_of_frame) {
  std::vector<GreyImage> opening(std::min(count, MotionTracker::kOpeningFrames));
  for (size_t frame = 0; frame < opening.size(); ++frame) opening[frame] = photons_of_frame(frame);
  MotionTracker tracker(std::move(opening));
  for (size_t frame = MotionTracker::kOpeningFrames; frame < count; ++frame) tracker.follow(photons_of_frame(frame));
  return tracker.displacements();
}

double extent_px(const Displacements& displacements) {
  double extent = 0;
  for (const auto axis : {&Point::x, &Point::y}) {
    Interval seen{INFINITY, -INFINITY};
    for (const Point& place : displacements)
      seen = {std::fmin(seen.low, place.*axis), std::fmax(seen.high, place.*axis)};
    extent = std::max(extent, seen.span());
  }
  return extent;
}

}  // namespace annflim
