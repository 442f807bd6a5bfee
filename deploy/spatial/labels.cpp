#include "deploy/spatial/labels.h"

#include <algorithm>

#include "deploy/core/error.h"
#include "deploy/core/text.h"

namespace annflim {

std::vector<uint8_t> PixelLabels::outside() const {
  std::vector<uint8_t> is_outside;
  for (const auto& image : {mask_image, regions_image}) {
    if (!image) continue;
    is_outside.resize(image->labels.size());
    for (size_t pixel = 0; pixel < is_outside.size(); ++pixel) is_outside[pixel] |= image->labels[pixel] == 0 ? 1U : 0U;
  }
  return is_outside;
}

Labels::Labels(LabelSources sources, const CubeInfo& data, std::string data_name)
    : sources_(std::move(sources)), data_(data), data_name_(std::move(data_name)), first_(read(0)) {}

PixelLabels Labels::of_plane(size_t plane) const { return plane == 0 ? first_ : read(plane); }

PixelLabels Labels::read(size_t plane) const {
  const auto require_size = [&](const LabelImage& image, const std::string& name) {
    if (image.height != data_.height || image.width != data_.width)
      bad_data("{} has {} x {} pixels, but {} has {} x {}", name, image.height, image.width, data_name_, data_.height,
               data_.width);
  };
  const auto from_file = [&](const std::filesystem::path& path) {
    auto image = std::make_shared<LabelImage>(read_label_image(path, plane, data_.planes));
    require_size(*image, to_utf8(path));
    if (data_.planes == 1 && std::ranges::max(image->labels) == 0)
      bad_data("{} is zero everywhere, so it leaves no pixel to fit", to_utf8(path));
    return image;
  };
  if (sources_.mask_array) require_size(*sources_.mask_array, "the mask");
  return {sources_.mask ? from_file(*sources_.mask) : sources_.mask_array,
          sources_.regions ? from_file(*sources_.regions) : nullptr};
}

}  // namespace annflim
