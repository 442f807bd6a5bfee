#include "deploy/spatial/labels.h"

#include <algorithm>
#include <numbers>

#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/io/regions/label_files.h"
#include "deploy/io/results/result_file.h"
#include "deploy/spatial/cells/cells.h"

namespace annflim {

Cells LabelSources::cells_in(const GreyImage& photons, std::optional<bool> by_nuclei) const {
  if (!segmenter) return find_cells(photons, find_foreground(photons, cell_diameter_px), cell_diameter_px, by_nuclei);
  LabelImage image = segmenter(photons);
  if (image.height != photons.height || image.width != photons.width)
    bad_data("the function for the regions gave {} x {} labels for an image of {} x {} pixels", image.height,
             image.width, photons.height, photons.width);
  std::set<uint32_t> labels(image.labels.begin(), image.labels.end());
  labels.erase(0);
  const auto area = static_cast<double>(std::ssize(image.labels) - std::ranges::count(image.labels, 0));
  return {std::move(image), labels.size(), 2 * std::sqrt(area / static_cast<double>(labels.size()) / std::numbers::pi)};
}

void LabelSources::find_in(const GreyImage& photons, const std::string& data_name, Log& log) {
  LabelImage whole{photons.height, photons.width, std::vector<uint32_t>(photons.values.size(), 1)};
  const std::optional<GreyImage> foreground = find_foreground(photons, cell_diameter_px);
  if (finds_mask && !mask_array) {
    if (foreground)
      std::ranges::transform(foreground->values, whole.labels.begin(), [](float value) { return value > 0 ? 1U : 0U; });
    const double fraction =
        static_cast<double>(std::ranges::count(whole.labels, 1)) / static_cast<double>(whole.labels.size());
    foreground ? log.note("the sample covers {:.0f}% of the image (--mask)", 100 * fraction)
               : log.diagnose("no_foreground");
    mask_array = std::make_shared<LabelImage>(std::move(whole));
  }
  if (!finds_regions || regions_array) return;
  Cells cells = segmenter ? cells_in(photons) : find_cells(photons, foreground, cell_diameter_px);
  if (segmenter && cells.count == 0) bad_data("the function for the regions found none in {}", data_name);
  if (!foreground && cells.count == 0)
    bad_data(
        "no cells stand out in {}, which is about as bright everywhere; draw the regions, or leave out --regions auto",
        data_name);

  if (cells.count == 0)
    bad_data("{} has no cells that are about {:.3g} pixels across (--cell-diameter)", data_name, cells.diameter_px);
  are_cells_by_nuclei = cells.are_by_nuclei;
  log.note("found {} cell{}{}, about {:.0f} pixels across (--cell-diameter)", cells.count, cells.count == 1 ? "" : "s",
           cells.are_by_nuclei ? " by their nuclei" : "", cells.diameter_px);
  regions_array = std::make_shared<LabelImage>(std::move(cells.image));
}

std::vector<Status> PixelLabels::outside() const {
  std::vector<Status> is_outside;
  for (const auto& image : {mask_image, regions_image}) {
    if (!image) continue;
    is_outside.resize(image->labels.size());
    for (size_t pixel = 0; pixel < is_outside.size(); ++pixel) is_outside[pixel] |= image->labels[pixel] == 0 ? 1U : 0U;
  }
  return is_outside;
}

LabelImage PixelLabels::outlined() const {
  if (regions_image || !mask_image) return regions_image ? *regions_image : LabelImage();
  LabelImage image{mask_image->height, mask_image->width, mask_image->labels};
  for (uint32_t& label : image.labels) label = std::min(label, 1U);
  return image;
}

Labels::Labels(LabelSources sources, const CubeInfo& data, std::string data_name)
    : sources_(std::move(sources)), data_(data), data_name_(std::move(data_name)), first_(read(0, remarks_)) {
  for (const auto& [x, y] : sources_.left_out) {
    const bool is_inside =
        first_.regions_image && x < static_cast<double>(data_.width) && y < static_cast<double>(data_.height);
    const uint32_t label =
        is_inside ? first_.regions()[static_cast<size_t>(y) * data_.width + static_cast<size_t>(x)] : 0;
    label == 0 ? remarks_.diagnose("nothing_left_out", x, y) : void(left_out_.insert(label));
  }
  first_ = without_left_out(first_);
}

PixelLabels Labels::without_left_out(PixelLabels labels) const {
  for (std::shared_ptr<const LabelImage>* image : {&labels.regions_image, &labels.nuclei_image}) {
    if (left_out_.empty() || !*image) continue;
    auto kept = std::make_shared<LabelImage>(**image);
    std::ranges::replace_if(kept->labels, [&](uint32_t label) { return is_left_out(label); }, 0);
    std::erase_if(kept->shared, [&](const auto& shared) { return is_left_out(shared.second); });
    *image = std::move(kept);
  }
  return labels;
}

PixelLabels Labels::of_image(size_t plane, size_t image) const {
  PixelLabels labels = of_plane(plane);
  const Tracks* tracks = sources_.tracks.get();
  if (tracks == nullptr) return labels;
  if (image >= tracks->images.size())
    bad_data("{} has more images than the first channel, whose cells are followed", data_name_);
  labels.regions_image = std::make_shared<LabelImage>(tracks->images[image]);
  if (tracks->nuclei.size() > 0) labels.nuclei_image = std::make_shared<LabelImage>(tracks->nuclei[image]);
  return without_left_out(std::move(labels));
}

PixelLabels Labels::of_plane(size_t plane) const {
  Log repeated;
  return plane == 0 ? first_ : without_left_out(read(plane, repeated));
}

PixelLabels Labels::read(size_t plane, Log& log) const {
  const auto require_size = [&](const LabelImage& image, const std::string& name) {
    if (image.height != data_.height || image.width != data_.width)
      bad_data("{} has {} x {} pixels, but {} has {} x {}", name, image.height, image.width, data_name_, data_.height,
               data_.width);
  };
  const auto from_file = [&](const std::filesystem::path& path, std::string_view stored_as) {
    auto image = std::make_shared<LabelImage>(read_labels(path, data_, plane, stored_as, log));
    require_size(*image, to_utf8(path));
    if (data_.planes == 1 && std::ranges::max(image->labels) == 0)
      bad_data("{} is zero everywhere, so it leaves no pixel to fit", to_utf8(path));
    return image;
  };
  const auto in_memory = [&](const std::vector<DrawnRegion>& drawn, const auto& of_plane,
                             std::shared_ptr<const LabelImage> image, const std::string& flag) {
    if (!drawn.empty()) image = std::make_shared<LabelImage>(rasterise(drawn, data_, plane, flag, log));
    if (of_plane.contains(plane)) image = of_plane.at(plane);
    if (image) require_size(*image, flag);
    return image;
  };
  if (sources_.mask_array) require_size(*sources_.mask_array, "the mask");
  if (sources_.regions_array && sources_.finds_regions)
    require_size(*sources_.regions_array, "the first channel, in which the cells were found,");
  return {sources_.mask ? from_file(*sources_.mask, kStoredMask)
                        : in_memory(sources_.drawn_mask, sources_.mask_of_plane, sources_.mask_array, "--mask"),
          sources_.regions && !sources_.tracks
              ? from_file(*sources_.regions, kStoredRegions)
              : in_memory(sources_.drawn_regions, sources_.regions_of_plane, sources_.regions_array, "--regions"),
          sources_.regions_by_phasor.is_empty(), sources_.nuclei_array};
}

}  // namespace annflim
