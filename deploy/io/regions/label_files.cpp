#include "deploy/io/regions/label_files.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "deploy/core/text.h"
#include "deploy/io/data_file.h"
#include "deploy/io/regions/geojson.h"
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

/// To the reader of counts, each image is one row of histograms.
void read_npy_pages(DataFile& file, const std::function<void(LabelImage)>& take) {
  const CubeInfo& info = file.channels()[0];
  Log quiet;
  file.open({}, quiet)->for_each_band([&](IndexRange rows, CountsView counts) {
    for (size_t page = 0; page < rows.size(); ++page) {
      LabelImage image{info.width, info.bins};
      counts.slice(page * info.width, info.width).visit([&](const auto* values) {
        for (size_t index = 0; index < info.width * info.bins; ++index)
          image.labels.push_back(static_cast<uint32_t>(std::min<double>(std::ceil(values[index]), UINT32_MAX)));
      });
      take(std::move(image));
    }
  });
}

LabelImage read_npy_labels(const std::filesystem::path& path) {
  const std::unique_ptr<DataFile> file = open_data_file(path);
  const CubeInfo& info = file->channels()[0];
  if (info.height * info.frames * info.planes > 1)
    bad_data("{} has more axes than the two of an image of labels; a series may have one such for each of its images",
             to_utf8(path));
  LabelImage image;
  read_npy_pages(*file, [&](LabelImage page) { image = std::move(page); });
  return image;
}

/// Regions of one name have one label. A few that happen to have been drawn on other frames are no series.
bool rasterise_series(std::vector<DrawnRegion> regions, const CubeInfo& data, size_t images,
                      const std::string& file_name, Log& log, const std::function<void(LabelImage)>& take) {
  std::set<size_t> frames;
  std::map<std::string, uint32_t> labels;
  std::vector<std::string> names;
  for (DrawnRegion& region : regions) {
    // In a plain stack, ImageJ calls a frame a slice.
    if (region.frame == 0 && data.planes == 1) region.frame = region.plane;
    if (region.frame > 0) frames.insert(region.frame);
    if (labels.try_emplace(region.outline.name, names.size() + 1).second) names.push_back(region.outline.name);
  }
  if (frames.size() < 2 || 2 * frames.size() <= images) return false;
  if (*frames.rbegin() > images)
    bad_data("{} has a region on frame {}, but the series has {} images", file_name, *frames.rbegin(), images);
  for (size_t frame = 1; frame <= images; ++frame) {
    std::vector<DrawnRegion> own;
    for (const DrawnRegion& region : regions) {
      if (region.frame == 0 || region.frame == frame) own.push_back({region.outline});
    }
    Log remarks;
    LabelImage image = rasterise(own, data, 0, file_name, remarks);
    log.add(warnings_among(remarks.all()));
    const auto relabel = [&](uint32_t& label) { label = label == 0 ? 0 : labels.at(image.names[label - 1]); };
    std::ranges::for_each(image.labels, relabel);
    for (auto& [pixel, label] : image.shared) relabel(label);
    image.names = names;
    take(std::move(image));
  }
  return true;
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

std::vector<DrawnRegion> read_drawn_regions(const std::filesystem::path& path, Log& log) {
  InputFile file(path);
  const std::string ending = lowercase(to_utf8(path.extension()));
  if (ending == ".geojson" || ending == ".json") return read_geojson(file, log);
  return is_imagej_roi(file.head(8)) ? read_imagej_rois(file, log) : std::vector<DrawnRegion>();
}

bool read_label_series(const std::filesystem::path& path, const CubeInfo& data, size_t images, Log& log,
                       const std::function<void(LabelImage)>& take) {
  const auto take_checked = [&](LabelImage image) {
    if (image.height != data.height || image.width != data.width)
      bad_data("{} has {} x {} pixels, but the data have {} x {}", to_utf8(path), image.height, image.width,
               data.height, data.width);
    take(std::move(image));
  };
  Log repeated;
  if (std::vector<DrawnRegion> drawn = read_drawn_regions(path, repeated); !drawn.empty())
    return rasterise_series(std::move(drawn), data, images, to_utf8(path), log, take);
  const std::string head = InputFile(path).head(8);
  if (head.starts_with("\x93NUMPY") && InputFile(path).head(128).find("'|O'") == std::string::npos) {
    const std::unique_ptr<DataFile> file = open_data_file(path);
    if (file->channels()[0].height != images || file->channels()[0].frames > 1) return false;
    read_npy_pages(*file, take_checked);
    return true;
  }
  if (!head.starts_with("II") && !head.starts_with("MM")) return false;
  TiffFile file = TiffFile::to_read(path);
  const size_t pages = file.count_pages();
  if (pages == 1 || pages == data.planes) return false;
  if (pages != images)
    bad_data("{} has {} pages, but needs one, or one for each of the series' {} images", to_utf8(path), pages, images);
  for (size_t page = 0; page < pages; ++page) {
    const TiffPage own = file.go_to(page);
    take_checked(if_of_size(own.height, own.width, data, [&] { return read_tiff_labels(path, page, pages); }));
  }
  return true;
}

LabelImage read_labels(const std::filesystem::path& path, const CubeInfo& data, size_t plane,
                       std::string_view stored_as, Log& log) {
  InputFile file(path);
  const std::string head = file.head(128);
  if (const std::vector<DrawnRegion> drawn = read_drawn_regions(path, log); !drawn.empty())
    return rasterise(drawn, data, plane, file.name(), log);
  if (head.starts_with("\x89PNG")) return read_png(file, head, data);
  if (head.starts_with("\x89HDF")) return read_stored_labels(path, plane, data.planes, stored_as);
  if (!head.starts_with("\x93NUMPY")) return read_tiff(path, plane, data);
  if (head.find("'|O'") != std::string::npos)
    bad_data("{} holds Python objects, as Cellpose's _seg.npy does; have Cellpose save its masks as PNG or TIFF",
             file.name());
  return read_npy_labels(path);
}

}  // namespace annflim
