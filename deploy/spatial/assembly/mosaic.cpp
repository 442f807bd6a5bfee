#include <algorithm>
#include <cstring>
#include <map>

#include "deploy/core/error.h"
#include "deploy/spatial/assembly/joined_files.h"

namespace annflim {
namespace {

/// Has only those tiles open that the latest rows lie in.
class MosaicCube : public Cube {
 public:
  using Opener = std::function<std::unique_ptr<Cube>(size_t tile)>;

  MosaicCube(const CubeInfo& info, const CubeInfo& tile, const TileLayout& layout, Opener open)
      : Cube(info),
        height_(static_cast<ptrdiff_t>(tile.height)),
        width_(static_cast<ptrdiff_t>(tile.width)),
        layout_(layout),
        open_(std::move(open)) {}

  CountsView rows(IndexRange range, Buffer& buffer) override {
    const CubeInfo& whole = info();
    auto* const counts = buffer.reserve<std::byte>(range.size() * whole.row_bytes());
    std::memset(counts, 0, range.size() * whole.row_bytes());
    const std::vector<size_t> owners = owners_of(range);
    std::vector<bool> is_used(layout_.size() + 1);
    for (const size_t owner : owners) is_used[owner] = true;
    std::erase_if(open_tiles_, [&](const auto& tile) { return !is_used[tile.first]; });
    for (size_t tile = 0; tile < layout_.size(); ++tile) {
      if (!is_used[tile]) continue;
      if (!open_tiles_.contains(tile)) open_tiles_[tile] = open_(tile);
      const IndexRange own = rows_of(tile, range);
      open_tiles_[tile]->rows(own, of_tile_).visit([&](const auto* from) {
        for (size_t y = own.begin; y < own.end; ++y) {
          const size_t first = (y + layout_[tile].y - range.begin) * whole.width + layout_[tile].x;
          for (size_t pixel = first; pixel < first + width_; ++pixel, from += whole.bins) {
            if (owners[pixel] != tile) continue;
            whole.type == SampleType::kFloat
                ? void(std::copy_n(from, whole.bins, reinterpret_cast<float*>(counts) + pixel * whole.bins))
                : void(std::copy_n(from, whole.bins, reinterpret_cast<uint32_t*>(counts) + pixel * whole.bins));
          }
        }
      });
    }
    return {counts, whole.type, range.size() * whole.width, whole.bins};
  }

 private:
  IndexRange rows_of(size_t tile, IndexRange of_mosaic) const {
    const auto own = [&](size_t row) {
      return static_cast<size_t>(std::clamp<ptrdiff_t>(static_cast<ptrdiff_t>(row) - layout_[tile].y, 0, height_));
    };
    return {own(of_mosaic.begin), own(of_mosaic.end)};
  }

  /// One past the last tile for a pixel that none covers.
  std::vector<size_t> owners_of(IndexRange range) const {
    std::vector<size_t> owners(range.size() * info().width, layout_.size());
    std::vector<ptrdiff_t> distances(owners.size(), PTRDIFF_MAX);
    for (size_t tile = 0; tile < layout_.size(); ++tile) {
      const IndexRange own = rows_of(tile, range);
      for (size_t y = own.begin; y < own.end; ++y) {
        const size_t first = (y + layout_[tile].y - range.begin) * info().width + layout_[tile].x;
        const ptrdiff_t down = 2 * static_cast<ptrdiff_t>(y) + 1 - height_;
        for (ptrdiff_t x = 0; x < width_; ++x) {
          const ptrdiff_t distance = down * down + (2 * x + 1 - width_) * (2 * x + 1 - width_);
          if (distance >= distances[first + x]) continue;
          distances[first + x] = distance;
          owners[first + x] = tile;
        }
      }
    }
    return owners;
  }

  ptrdiff_t height_, width_;  ///< Of a tile.
  const TileLayout& layout_;
  Opener open_;
  std::map<size_t, std::unique_ptr<Cube>> open_tiles_;
  Buffer of_tile_;
};

/// Of all channels, so that each gives the same layout.
GreyImage all_photons_of(DataFile& file) {
  const CubeInfo& first = file.channels()[0];
  GreyImage sum{first.height, first.width, std::vector<float>(first.pixels())};
  Log repeated;
  for (size_t channel = 0; channel < file.channels().size(); ++channel) {
    const CubeInfo& info = file.channels()[channel];
    for (size_t plane = 0; plane < info.planes && info.pixels() == first.pixels(); ++plane)
      sum.add(photons_of(*file.open({channel, {0, info.frames}, plane}, repeated)));
  }
  return sum;
}

class Mosaic : public JoinedFile {
 public:
  Mosaic(const std::vector<FilePart>& parts, std::vector<Point> stage_um, TileLayout& layout) {
    constexpr size_t kMostTiles = 2048;
    if (parts.size() > kMostTiles) bad_data("the mosaic has {} tiles, past the limit of {}", parts.size(), kMostTiles);
    const bool is_placed = !layout.empty();
    std::vector<GreyImage> images;
    take_parts(parts, "tiles of one mosaic", [&](size_t tile, DataFile& file) {
      frames_.push_back(file.channels()[0].frames);
      if (tile == 0) frame_times_s_ = file.frame_times_s();
      if (is_placed) return;
      if (!channels_[0].pixel_size_um)
        bad_call("{} does not say how large its pixels are, which a mosaic needs (--pixel-size)", parts[tile].name);
      if (const std::optional<Point> own_um = file.stage_position_um(); stage_um.size() == tile) {
        if (!own_um)
          bad_call("{} has no stage position; list the tiles in a sheet, with the columns tile_x and tile_y in um",
                   parts[tile].name);
        stage_um.push_back(*own_um);
      }
      images.push_back(all_photons_of(file));
    });
    tile_ = channels_[0];
    if (!is_placed) {
      const Point first = stage_um[0];
      for (Point& place : stage_um)
        place = {(place.x - first.x) / tile_.pixel_size_um.value_or(1),
                 (place.y - first.y) / tile_.pixel_size_um.value_or(1)};
      require_plausible(stage_um, parts);
      layout = place_tiles(std::move(images), stage_um, remarks_);
    }
    layout_ = layout;
    // Tiles with frames of their own number are summed whole.
    const bool have_same_frames = std::ranges::count(frames_, frames_[0]) == std::ssize(frames_);
    for (CubeInfo& channel : channels_) {
      if (channel.height != tile_.height || channel.width != tile_.width)
        bad_data("the channels of {} differ in their pixels, so they make no mosaic", parts[0].name);
      channel.height += std::ranges::max(layout_, {}, &PixelOffset::y).y;
      channel.width += std::ranges::max(layout_, {}, &PixelOffset::x).x;
      channel.frames = have_same_frames ? channel.frames : 1;
      channel.type = channel.type == SampleType::kFloat ? channel.type : SampleType::kUint32;
      channel.check("the mosaic");
    }
  }

  std::unique_ptr<Cube> open(const Slice& slice, Log& log) override {
    const auto open_tile = [this, slice](size_t tile, Log& own) {
      return open_part(
          tile, {slice.channel, channels_[0].frames == 1 ? IndexRange{0, frames_[tile]} : slice.frames, slice.plane},
          own);
    };
    CubeInfo info = channels_[slice.channel];
    if (info.pulses_per_pixel || slice.frames.size() == info.frames)
      info.pulses_per_pixel = open_tile(0, log)->info().pulses_per_pixel;
    return std::make_unique<MosaicCube>(info, tile_, layout_, [open_tile](size_t tile) {
      Log repeated;
      return open_tile(tile, repeated);
    });
  }

 private:
  /// Positions in another unit put the tiles on top of each other, or very far apart.
  void require_plausible(std::span<const Point> stage_px, const std::vector<FilePart>& parts) const {
    constexpr double kLeastStep = 0.05;
    constexpr double kMostStep = 20;
    for (size_t tile = 0; tile < stage_px.size() && stage_px.size() > 1; ++tile) {
      double nearest = INFINITY;
      for (const Point& other : stage_px) {
        if (&other != &stage_px[tile])
          nearest = std::min(nearest, std::hypot((other.x - stage_px[tile].x) / static_cast<double>(tile_.width),
                                                 (other.y - stage_px[tile].y) / static_cast<double>(tile_.height)));
      }
      if (!Interval{kLeastStep, kMostStep}.contains(nearest))
        bad_data(
            "{} lies {:.2g} tile widths from its nearest neighbour; are the positions in um, and is the pixel size of "
            "{:g} um right?",
            parts[tile].name, nearest, tile_.pixel_size_um.value_or(0));
    }
  }

  CubeInfo tile_;
  std::vector<size_t> frames_;
  TileLayout layout_;
};

}  // namespace

std::shared_ptr<DataFile> open_mosaic(const std::vector<FilePart>& parts, std::vector<Point> stage_um,
                                      TileLayout& layout) {
  return std::make_shared<Mosaic>(parts, std::move(stage_um), layout);
}

}  // namespace annflim
