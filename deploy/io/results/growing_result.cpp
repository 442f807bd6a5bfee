#include "deploy/io/results/growing_result.h"

#include <algorithm>

namespace annflim {
namespace {

Attributes marked(Attributes attributes, bool is_finished) {
  attributes.set("axes", "TYX");
  attributes.set("finished", int64_t{is_finished ? 1 : 0});
  return attributes;
}

}  // namespace

void GrowingResult::begin(const Maps& maps, const SeriesValues& values, const Attributes& attributes) {
  // With many images in a chunk, most of them change nothing in the file's structure but its lengths.
  chunk_images_ = std::clamp<size_t>((size_t{1} << 20U) / maps.pixels(), 1, 1024);
  Hdf5File draft(output_);
  draft.create_growing({"t", {chunk_images_}, kFloat64});
  write_indices(draft, "y", maps.height());
  write_indices(draft, "x", maps.width());
  for (const StoredMap& map : stored_maps(maps)) {
    draft.create_growing({map.name, {chunk_images_, maps.height(), maps.width()}, map.numbers});
    describe_map(draft, map);
    draft.attach_scales(map.name, {"t", "y", "x"});
  }
  for (const auto& item : values) draft.create_growing({"series/" + item.first, {chunk_images_}, kFloat64});
  describe_result(draft, marked(attributes, false));
  draft.close();
  output_.commit();
  file_.emplace(path(), Hdf5File::Access::kUpdate);
}

void GrowingResult::write(size_t image, const Maps& maps, const SeriesValues& values) {
  Hdf5File& file = file_.value();  // NOLINT(bugprone-unchecked-optional-access)
  const std::vector<StoredMap> stored = stored_maps(maps);
  // HDF5 records the file's new end before it makes the file that long, and would call one that is shorter truncated.
  if (image % chunk_images_ == 0) {
    const uint64_t room = chunk_images_ * (stored.size() * maps.pixels() * 4 + (values.size() + 1) * 8) + (1U << 17U);
    std::filesystem::resize_file(path(), std::filesystem::file_size(path()) + room);
  }
  const auto index = static_cast<double>(image);
  file.write_growing("t", image, kFloat64, &index);
  for (const auto& [name, value] : values) file.write_growing("series/" + name, image, kFloat64, &value);
  for (const StoredMap& map : stored) {
    // The status is last, and its length tells how many images are whole.
    if (&map == &stored.back()) file.flush();
    file.write_growing(map.name, image, map.numbers, map.values);
  }
  file.flush();
}

void GrowingResult::finish(const Attributes& attributes, const Curves& curves) {
  if (!file_) return;
  write_curves(*file_, "", curves);
  describe_result(*file_, marked(attributes, true));
  file_->close();
}

}  // namespace annflim
