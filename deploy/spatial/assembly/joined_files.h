#pragma once

#include <functional>

#include "deploy/io/data_file.h"
#include "deploy/spatial/assembly/correlation.h"

// Several files as one: the times of a course, or the tiles of a mosaic.

namespace annflim {

/// A file that is opened when it is needed, so that few are open at once.
struct FilePart {
  std::string name;
  std::function<std::shared_ptr<DataFile>()> open;
};

/// Has the channels of its parts, which must be alike.
class JoinedFile : public DataFile {
 public:
  std::optional<double> dead_time_ns(size_t channel) override { return file_of(0)->dead_time_ns(channel); }

 protected:
  /// `inspect` sees each part once. `remedy` ends the message on parts that differ.
  void take_parts(std::vector<FilePart> parts, std::string_view remedy,
                  const std::function<void(size_t index, DataFile&)>& inspect);
  /// It keeps its file open.
  std::unique_ptr<Cube> open_part(size_t index, const Slice& slice, Log& log);

 private:
  std::shared_ptr<DataFile> file_of(size_t index);

  std::vector<FilePart> parts_;
  std::vector<std::weak_ptr<DataFile>> opened_;
  std::vector<std::shared_ptr<DataFile>> recent_;
};

/// Which of a file's own frames are taken, and how many of those make one image; 0 for all.
struct FramesOfParts {
  std::optional<IndexRange> chosen;
  size_t per_image = 0;
  bool must_be_single = false;  ///< Some setting holds for one frame.
};

/// Each image of each part is one frame. `times_s` ascend, or are empty.
std::shared_ptr<DataFile> open_time_course(const std::vector<FilePart>& parts, std::span<const double> times_s,
                                           const FramesOfParts& frames);

/// Where each tile's first pixel lies in the mosaic.
using TileLayout = std::vector<PixelOffset>;

/// Each pixel is that of the tile with the nearest centre. `stage_um` is empty where the files have their positions.
/// An empty `layout` is filled from those and from the tiles' overlap.
std::shared_ptr<DataFile> open_mosaic(const std::vector<FilePart>& parts, std::vector<Point> stage_um,
                                      TileLayout& layout);

/// From the positions that the stage gave, in pixels, and from the cross-correlation of tiles that overlap.
TileLayout place_tiles(std::vector<GreyImage> tiles, std::span<const Point> stage_px, Log& log);

}  // namespace annflim
