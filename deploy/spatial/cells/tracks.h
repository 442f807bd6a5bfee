#pragma once

#include <map>
#include <memory>

#include "deploy/io/regions/label_image.h"

namespace annflim {

/// An image of labels for each image of a series, in run-length encoding.
class LabelSeries {
 public:
  void push_back(LabelImage image);
  size_t size() const { return images_.size(); }
  LabelImage operator[](size_t index) const;

  /// In each pixel the label that it has in most images, by the Boyer-Moore vote. It is 0 only where all are.
  LabelImage usual() const;

 private:
  struct Packed {
    LabelImage rest;  ///< Without its labels.
    std::vector<std::pair<uint32_t, uint32_t>> labels_and_lengths;
  };
  std::vector<Packed> images_;
};

/// Regions that keep their labels through a series.
struct Tracks {
  LabelSeries images;
  std::map<uint32_t, uint32_t> parents;  ///< Of those that a division has made.
  LabelSeries nuclei;                    ///< Empty unless they were asked for.
};

/// Whether each label stays with its cell from image to image, as a tracker's do and a segmenter's do not.
bool are_tracked(const LabelSeries& labels);

/// Links each image's cells to those of the images before, by their overlap or else by their distance. A track lasts
/// through two images without its cell, and ends where it divides. With `may_mend`, cells that were found as one are
/// cut apart again, and a cut that does not last is undone.
Tracks link_cells(const LabelSeries& cells, bool may_mend);

}  // namespace annflim
