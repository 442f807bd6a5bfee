#include "deploy/io/regions/label_files.h"

#include <algorithm>
#include <cmath>

#include "deploy/core/text.h"
#include "deploy/io/data_file.h"
#include "deploy/io/results/result_file.h"
#include "deploy/io/tiff/tiff_file.h"

namespace annflim {
namespace {

/// A few bytes can describe a vast picture, so one of the wrong size is not unpacked.
LabelImage if_of_size(size_t height, size_t width, const CubeInfo& data, const std::function<LabelImage()>& read) {
  return height == data.height && width == data.width ? read() : LabelImage{height, width};
}

LabelImage read_png(InputFile& file, std::string_view head, const CubeInfo& data) {
  const auto side_at = [&](size_t offset) {
    size_t side = 0;
    for (const unsigned char byte : head.substr(std::min(offset, head.size()), 4)) side = side << 8U | byte;
    return side;
  };
  return if_of_size(side_at(20), side_at(16), data, [&] { return read_png_labels(file); });
}

LabelImage read_tiff(const std::filesystem::path& path, size_t plane, const CubeInfo& data) {
  TiffFile file = TiffFile::to_read(path);
  const TiffPage page = file.go_to(file.count_pages() == data.planes ? plane : 0);
  return if_of_size(page.height, page.width, data, [&] { return read_tiff_labels(path, plane, data.planes); });
}

LabelImage read_npy_labels(const std::filesystem::path& path) {
  // To the reader of counts, an image is one row of histograms.
  const std::unique_ptr<DataFile> file = open_data_file(path);
  const CubeInfo& info = file->channels()[0];
  if (info.height * info.frames * info.planes > 1)
    bad_data("{} has more axes than the two of an image of labels", to_utf8(path));
  LabelImage image{info.width, info.bins};
  Log quiet;
  file->open({}, quiet)->for_each_band([&](IndexRange /*rows*/, CountsView counts) {
    counts.visit([&](const auto* values) {
      for (size_t index = 0; index < counts.pixels * counts.bins; ++index)
        image.labels.push_back(static_cast<uint32_t>(std::min<double>(std::ceil(values[index]), UINT32_MAX)));
    });
  });
  return image;
}

LabelImage read_stored_labels(const std::filesystem::path& path, size_t plane, size_t planes, std::string_view name) {
  const ResultReader result(path);
  if (!result.has_map(name)) name = name == kStoredMask ? kStoredRegions : kStoredMask;
  if (!result.has_map(name)) bad_data("{} is a result that has no regions", to_utf8(path));
  if (result.planes() == planes) return result.read_labels(name, plane);
  LabelImage first = result.read_labels(name, 0);
  for (size_t other = 1; other < result.planes(); ++other) {
    if (result.read_labels(name, other).labels != first.labels)
      bad_data("{} has regions for each of {} planes, but the data have {}", to_utf8(path), result.planes(), planes);
  }
  return first;
}

}  // namespace

LabelImage read_labels(const std::filesystem::path& path, const CubeInfo& data, size_t plane,
                       std::string_view stored_as, Log& log) {
  InputFile file(path);
  const std::string head = file.head(128);
  if (is_imagej_roi(head)) return rasterise(read_imagej_rois(file, log), data, plane, file.name(), log);
  if (head.starts_with("\x89PNG")) return read_png(file, head, data);
  if (head.starts_with("\x89HDF")) return read_stored_labels(path, plane, data.planes, stored_as);
  if (!head.starts_with("\x93NUMPY")) return read_tiff(path, plane, data);
  if (head.find("'|O'") != std::string::npos)
    bad_data("{} holds Python objects, as Cellpose's _seg.npy does; have Cellpose save its masks as PNG or TIFF",
             file.name());
  return read_npy_labels(path);
}

}  // namespace annflim
