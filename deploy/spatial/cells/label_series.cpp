#include "deploy/spatial/cells/tracks.h"

#include <utility>

namespace annflim {

void LabelSeries::push_back(LabelImage image) {
  Packed packed;
  for (const uint32_t label : std::exchange(image.labels, {})) {
    if (packed.labels_and_lengths.empty() || packed.labels_and_lengths.back().first != label)
      packed.labels_and_lengths.emplace_back(label, 0);
    ++packed.labels_and_lengths.back().second;
  }
  packed.rest = std::move(image);
  images_.push_back(std::move(packed));
}

LabelImage LabelSeries::operator[](size_t index) const {
  LabelImage image = images_.at(index).rest;
  image.labels.reserve(image.height * image.width);
  for (const auto& [label, length] : images_[index].labels_and_lengths)
    image.labels.insert(image.labels.end(), length, label);
  return image;
}

LabelImage LabelSeries::usual() const {
  LabelImage image = images_.back().rest;
  image.shared.clear();
  image.labels.resize(image.height * image.width);
  std::vector<uint32_t> leads(image.labels.size());
  for (const Packed& packed : images_) {
    size_t end = 0;
    for (const auto& [label, length] : packed.labels_and_lengths) {
      end += length;
      for (size_t pixel = end - length; label != 0 && pixel < end; ++pixel) {
        if (leads[pixel] == 0) image.labels[pixel] = label;
        image.labels[pixel] == label ? ++leads[pixel] : --leads[pixel];
      }
    }
  }
  return image;
}

}  // namespace annflim
