// The part of Source that finds the mask, the regions and their tracks.

#include <deque>

#include "deploy/core/error.h"
#include "deploy/engine/source.h"
#include "deploy/io/regions/label_files.h"

namespace annflim {
namespace {

/// The photons of a pixel in a cell, as the mean that those photons see.
double sample_brightness(GreyImage photons) {
  double sum = 0;
  double squares = 0;
  for (const float value : gaussian_blur(std::move(photons), 3).values) {
    sum += value;
    squares += value * value;
  }
  return squares / sum;
}

}  // namespace

PixelLabels Source::labels(size_t plane, IndexRange frames) const {
  const size_t step = settings_.frames_per_image;
  return frames.size() == step ? labels_->of_image(planes_[plane], (frames.begin - frames_.begin) / step)
                               : labels(plane);
}

void Source::for_each_image(const std::function<void(GreyImage)>& visit) {
  // Outlines need about so many photons a pixel, and more images than these would smear a cell that moves.
  constexpr double kWantedPhotons = 3;
  constexpr double kMostReach = 4;
  const size_t step = settings_.frames_per_image;
  const size_t images = frames_.size() / step;
  const auto photons_at = [&](size_t image) {
    return sum_photons({frames_.begin + image * step, frames_.begin + (image + 1) * step});
  };
  const auto reach = static_cast<size_t>(std::fmin(
      std::ceil(std::max(kWantedPhotons / sample_brightness(photons_at(images / 2)) - 1, 0.0) / 2), kMostReach));
  std::deque<GreyImage> near;
  for (size_t image = 0, next = 0; image < images; ++image) {
    if (image > reach) near.pop_front();
    while (next < images && next <= image + reach) near.push_back(photons_at(next++));
    GreyImage sum = near.front();
    for (size_t index = 1; index < near.size(); ++index) sum.add(near[index]);
    visit(std::move(sum));
  }
}

std::shared_ptr<Tracks> Source::find_tracks(LabelSources& sources, size_t threads, Log& log) {
  const size_t images =
      settings_.frames_per_image > 0 && !input_.is_selected ? frames_.size() / settings_.frames_per_image : 0;
  if (images < 2 || sources.regions_array) return nullptr;
  LabelSeries cells = sources.labels_of_images;
  if (sources.regions && !read_label_series(*sources.regions, info_, images, log,
                                            [&](LabelImage image) { cells.push_back(std::move(image)); }))
    return nullptr;
  if (sources.finds_regions) {
    ThreadPool pool(sources.segmenter ? 1 : threads);
    std::optional<bool> by_nuclei;
    std::vector<GreyImage> waiting;
    size_t seen = 0;
    for_each_image([&](GreyImage photons) {
      waiting.push_back(std::move(photons));
      // The first image with cells settles how they are found.
      if (++seen < images && by_nuclei && waiting.size() < 2 * pool.threads()) return;
      std::vector<Cells> found(waiting.size());
      pool.parallel_for(found.size(), [&](size_t index, size_t /*worker*/) {
        found[index] = sources.cells_in(waiting[index], by_nuclei);
      });
      if (!by_nuclei && found[0].count > 0) by_nuclei = found[0].are_by_nuclei;
      for (Cells& own : found) cells.push_back(std::move(own.image));
      waiting.clear();
    });
    // The sum of all images may still show them.
    if (!by_nuclei) return nullptr;
    sources.are_cells_by_nuclei = *by_nuclei;
  }
  if (cells.size() == 0) return nullptr;
  if (cells.size() != images) bad_data("the regions have {} images, but {} has {}", cells.size(), name(), images);
  if (!sources.finds_regions && are_tracked(cells)) {
    log.note("the regions' labels are taken as tracks");
    return std::make_shared<Tracks>(Tracks{std::move(cells)});
  }
  auto tracks = std::make_shared<Tracks>(link_cells(cells, sources.finds_regions && !sources.segmenter));
  log.note("cells are followed from image to image by their overlap; {} of them divided (--regions)",
           tracks->parents.size() / 2);
  return tracks;
}

void Source::resolve_labels(LabelSources sources, size_t threads, Log& log) {
  const std::shared_ptr<Tracks> tracks = find_tracks(sources, threads, log);
  if (tracks) {
    sources.tracks = tracks;
    sources.regions_array = std::make_shared<LabelImage>(tracks->images.usual());
    if (std::ranges::max(sources.regions_array->labels) == 0)
      bad_data("no region lasts through two images of {} (--regions)", name());
  }
  if (sources.needs_photons()) sources.find_in(sum_photons(), name(), log);
  if (sources.finds_nuclei && is_stack()) bad_call("--nuclei takes one plane at a time (--plane)");
  sources.finds_nuclei |= sources.are_cells_by_nuclei && !is_stack() && !input_.is_selected;
  if (sources.finds_nuclei && tracks)
    for_each_image([&](const GreyImage& photons) {
      tracks->nuclei.push_back(find_nuclei_in(tracks->images[tracks->nuclei.size()], photons));
    });
  if (sources.finds_nuclei && !sources.nuclei_array) {
    if (const auto regions = Labels(sources, info_, name()).of_plane(planes_[0]).regions_image)
      sources.nuclei_array =
          std::make_shared<LabelImage>(tracks ? tracks->nuclei.usual() : find_nuclei_in(*regions, sum_photons()));
  }
  labels_ = std::make_shared<Labels>(std::move(sources), info_, name());
  log.add(labels_->remarks().all());
}

}  // namespace annflim
