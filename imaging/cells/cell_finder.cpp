#include "imaging/cells/cell_finder.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "imaging/cells/cells_simd.h"

namespace annflim::imaging {
namespace {

constexpr int kSectors = 36;
constexpr int kSectorRays = kRays / kSectors;
constexpr double kSectorAngle = 2 * std::numbers::pi / kSectors;

/// Fills a cell's place and shape from its wall. False if that is no closed ring.
bool measure(Cell& cell) {
  static const auto directions = [] {
    std::array<std::array<double, 2>, kSectors> table{};
    for (int sector = 0; sector < kSectors; ++sector) {
      const double angle = (sector + 0.5 - 0.5 / kSectorRays) * kSectorAngle;
      table[sector] = {std::cos(angle), std::sin(angle)};
    }
    return table;
  }();
  // Means of ten rays, since steps between single ones would lengthen the outline.
  std::array<double, kSectors> radii{};
  for (int ray = 0; ray < kRays; ++ray) radii[ray / kSectorRays] += ray_radius(cell.wall[ray]) / kSectorRays;
  const auto off_wall =
      std::ranges::count_if(cell.wall, [](uint8_t sample) { return sample == 0 || sample == kRaySamples - 1; });
  if (off_wall > kRays / 8) return false;

  // The moments of the area within the wall, sector by sector.
  double area = 0, x = 0, y = 0, xx = 0, yy = 0, xy = 0, outline = 0;
  for (int sector = 0; sector < kSectors; ++sector) {
    const double radius = radii[sector];
    const double next = radii[(sector + 1) % kSectors];
    const double part = radius * radius * kSectorAngle / 2;
    const double dx = radius * directions[sector][0];
    const double dy = radius * directions[sector][1];
    area += part;
    x += part * dx * 2 / 3;
    y += part * dy * 2 / 3;
    xx += part * dx * dx / 2;
    yy += part * dy * dy / 2;
    xy += part * dx * dy / 2;
    outline += std::sqrt(radius * next * kSectorAngle * kSectorAngle + (next - radius) * (next - radius));
  }
  x /= area;
  y /= area;
  const double mean = ((xx + yy) / area - x * x - y * y) / 2;
  const double split = std::hypot(((xx - yy) / area - x * x + y * y) / 2, xy / area - x * y);
  cell.x = cell.ray_x + x;
  cell.y = cell.ray_y + y;
  cell.diameter = 2 * std::sqrt(area / std::numbers::pi);
  cell.circularity = std::min(4 * std::numbers::pi * area / (outline * outline), 1.0);
  cell.deformability = std::sqrt((mean + split) / (mean - split));
  return true;
}

}  // namespace

CellFinder::CellFinder(Volume background, float threshold, ThreadPool& pool, bool on_gpu)
    : background_(std::move(background)), limits_(background_.values), pool_(pool), memory_(pool.threads()) {
  for (float& limit : limits_) limit -= threshold;
  if (on_gpu) gpu_ = gpu_cell_kernels(limits_, background_.extent);
}

bool CellFinder::crop(const float* frame, const Blob& blob, Cell& cell, Patch& patch) {
  const Extent extent = background_.extent;
  if (std::min(blob.x.size(), blob.y.size()) < 5) return false;
  const bool is_at_edge =
      blob.x.begin == 0 || blob.y.begin == 0 || blob.x.end == extent.width || blob.y.end == extent.height;
  if (is_at_edge || std::max(blob.x.size(), blob.y.size()) > kPatchSide) {
    ++(is_at_edge ? passed_over_.at_edge : passed_over_.too_large);
    return false;
  }

  cell.ray_x = static_cast<double>(blob.x.begin + blob.x.end - 1) / 2;
  cell.ray_y = static_cast<double>(blob.y.begin + blob.y.end - 1) / 2;
  patch = {{},
           static_cast<float>(cell.ray_x - std::floor(cell.ray_x)),
           static_cast<float>(cell.ray_y - std::floor(cell.ray_y))};
  const ptrdiff_t left = static_cast<ptrdiff_t>(cell.ray_x) - (kCropPixels / 2 + 1);
  const ptrdiff_t top = static_cast<ptrdiff_t>(cell.ray_y) - (kCropPixels / 2 + 1);
  // Only what lies by the blob, so that a neighbour's wall is not taken for this one's.
  const auto near = [](IndexRange range, ptrdiff_t first, size_t size) {
    return IndexRange{static_cast<size_t>(std::max({static_cast<ptrdiff_t>(range.begin) - 2, first, ptrdiff_t{0}})),
                      std::min({range.end + 2, static_cast<size_t>(first + kPatchSide), size})};
  };
  const IndexRange columns = near(blob.x, left, extent.width);
  const IndexRange rows = near(blob.y, top, extent.height);
  for (size_t y = rows.begin; y < rows.end; ++y) {
    for (size_t x = columns.begin; x < columns.end; ++x)
      patch.values[y - top][x - left] = frame[y * extent.width + x] - background_.values[y * extent.width + x];
  }
  return true;
}

std::vector<Cell> CellFinder::find(std::span<const float> frames) {
  const Extent extent = background_.extent;
  const size_t count = frames.size() / extent.plane();
  const size_t words = extent.height * words_in_row(extent.width);
  bits_.resize(count * words);
  blobs_.resize(std::max(blobs_.size(), count));
  if (gpu_) gpu_->mark_dark(frames, bits_);
  pool_.parallel_for(count, [&](size_t frame, size_t /*worker*/) {
    if (!gpu_) mark_dark(&frames[frame * extent.plane()], limits_.data(), extent, &bits_[frame * words]);
    blobs_[frame].clear();
    find_blobs(&bits_[frame * words], extent, blobs_[frame]);
  });

  std::vector<Cell> cells;
  patches_.clear();
  for (size_t frame = 0; frame < count; ++frame) {
    for (const Blob& blob : blobs_[frame]) {
      if (crop(&frames[frame * extent.plane()], blob, cells.emplace_back(Cell{frames_ + frame}),
               patches_.emplace_back()))
        continue;
      cells.pop_back();
      patches_.pop_back();
    }
  }
  frames_ += count;

  walls_.resize(cells.size());
  if (gpu_) gpu_->find_walls(patches_, ray_dots(), walls_);
  pool_.parallel_for(cells.size(), [&](size_t index, size_t worker) {
    cells[index].wall = gpu_ ? walls_[index] : find_wall(patches_[index], memory_[worker]);
    if (!measure(cells[index])) cells[index].diameter = 0;
  });
  passed_over_.no_ring += std::erase_if(cells, [](const Cell& cell) { return cell.diameter == 0; });
  return cells;
}

}  // namespace annflim::imaging
