// The part of Source that registers frames.

#include "deploy/core/error.h"
#include "deploy/diagnostics/thresholds.h"
#include "deploy/engine/source.h"

namespace annflim {
namespace {

GreyImage middle_of(const GreyImage& image, size_t side) {
  GreyImage middle{std::min(image.height, side), std::min(image.width, side)};
  for (size_t y = 0; y < middle.height; ++y) {
    const float* row =
        &image.values[(y + (image.height - middle.height) / 2) * image.width + (image.width - middle.width) / 2];
    middle.values.insert(middle.values.end(), row, row + middle.width);
  }
  return middle;
}

}  // namespace

void Source::register_frames(const MotionSettings& motion, Log& log) {
  if (motion.displacements && motion.displacements->size() != frames_.size())
    bad_data("--align needs channels with the same frames, but those of {} differ", name());
  if (motion.displacements) return void(displacements_ = motion.displacements);
  if (frames_.size() == 1) return log.note("{} has one frame, so there is nothing to align", name());
  auto found = std::make_shared<Displacements>(annflim::register_frames(
      frames_.size(), [&](size_t index) { return sum_photons({frames_.begin + index, frames_.begin + index + 1}); }));
  const auto lost = static_cast<double>(std::ranges::count_if(*found, [](Point place) { return std::isnan(place.x); }));
  const auto all = static_cast<double>(found->size());
  if (2 * lost > all) return log.diagnose("frames_not_aligned");
  if (lost > 0) log.diagnose_if(lost > threshold::kFramesLeftOut * all, "frames_left_out", lost, all);
  log.note("the frames are aligned; they lay up to {:.1f} pixels apart", extent_px(*found));
  displacements_ = std::move(found);
}

void Source::note_motion(Log& log) {
  // This look is taken at every file, and must cost little.
  constexpr size_t kFramesSeen = 4;
  constexpr size_t kSidePx = 96;
  constexpr size_t kLeastSidePx = 32;
  const size_t summed = frames_.size();
  if (displacements_ || summed < 2 || std::min(info_.height, info_.width) < kLeastSidePx) return;
  const size_t seen = std::min(summed, kFramesSeen);
  std::vector<GreyImage> images;
  for (size_t index = 0; index < seen; ++index) {
    const size_t frame = frames_.begin + index * (summed - 1) / (seen - 1);
    Log repeated;
    images.push_back(
        photons_of(*input_.file->open({channel_, {frame, frame + 1}, planes_[planes_.size() / 2]}, repeated)));
  }
  // The middle may show little, so the whole frames must confirm it.
  double extent = 0;
  for (const size_t side : {kSidePx, SIZE_MAX}) {
    extent = extent_px(annflim::register_frames(seen, [&](size_t index) { return middle_of(images[index], side); }));
    if (extent <= threshold::kBlurringMotionPx) return;
  }
  log.diagnose("sample_moves", extent);
}

std::unique_ptr<Cube> Source::sum_in_place(IndexRange frames, double channels,
                                           const std::function<std::unique_ptr<Cube>(IndexRange)>& open) const {
  if (!displacements_) return open(frames);
  const auto way_back = [&](size_t frame) {
    const Point place = (*displacements_)[frame - frames_.begin];
    return std::isnan(place.x) ? std::nullopt : std::optional(nearest_pixel({-place.x, -place.y}));
  };
  const double pedestal = camera() ? camera()->pedestal * channels * static_cast<double>(settings_.rebin) : 0;
  std::optional<CubeSum> sum;
  for (IndexRange run{frames.begin, frames.begin}; run.end < frames.end; run.begin = run.end) {
    const std::optional<PixelOffset> offset = way_back(run.begin);
    while (run.end < frames.end && way_back(run.end) == offset) ++run.end;
    if (!offset && sum) continue;
    std::unique_ptr<Cube> counts = open(run);
    if (run == frames && offset == PixelOffset()) return counts;
    if (!sum) sum.emplace(counts->info());
    if (offset) sum->add(*counts, *offset, pedestal * static_cast<double>(run.size()));
  }
  return sum ? sum->release(pedestal * static_cast<double>(frames.size())) : nullptr;
}

}  // namespace annflim
