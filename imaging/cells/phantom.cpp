#include "imaging/cells/phantom.h"

#include <algorithm>
#include <cmath>
#include <random>

namespace annflim::imaging {
namespace {

void draw_ring(const Cell& cell, double angle, Extent extent, std::span<float> frame) {
  const double long_axis = cell.diameter / 2 * std::sqrt(cell.deformability);
  const double short_axis = long_axis / cell.deformability;
  for (size_t y = 0; y < extent.height; ++y) {
    for (auto x = static_cast<size_t>(cell.x - 13); x < static_cast<size_t>(cell.x + 14); ++x) {
      const double dx = static_cast<double>(x) - cell.x;
      const double dy = static_cast<double>(y) - cell.y;
      const double u = (dx * std::cos(angle) + dy * std::sin(angle)) / long_axis;
      const double v = (dy * std::cos(angle) - dx * std::sin(angle)) / short_axis;
      // To first order, the distance from the ellipse.
      const double level = std::hypot(u, v) + 1e-9;
      const double distance = (level - 1) * level / (std::hypot(u / long_axis, v / short_axis) + 1e-12);
      frame[y * extent.width + x] -= static_cast<float>(60 * std::exp(-distance * distance / (2 * 0.9 * 0.9)));
    }
  }
}

}  // namespace

FlowPhantom flow_phantom(size_t frames) {
  const Extent extent{frames, 32, 208};
  FlowPhantom phantom{{extent}};
  std::mt19937_64 random(1);
  std::uniform_real_distribution<double> uniform;
  std::normal_distribution<float> noise(0, 3);
  Cell cell;
  double angle = 0;
  for (size_t frame = 0; frame < frames; ++frame) {
    const std::span<float> values = phantom.frames.plane(frame);
    for (size_t pixel = 0; pixel < values.size(); ++pixel)
      values[pixel] = 150 + 0.1F * static_cast<float>(pixel % extent.width) + noise(random);
    if (frame % 25 == 0) {
      const double deformability = 1 + 0.6 * uniform(random) * uniform(random);
      cell = {.x = -20 + 10 * uniform(random),
              .y = 14 + 3 * uniform(random),
              .diameter = std::lerp(8, 18 / std::sqrt(deformability), uniform(random)),
              .deformability = deformability,
              .track = frame / 25};
      angle = 0.6 * uniform(random) - 0.3;
    }
    if (frame % 25 < 5) {
      cell.frame = frame;
      cell.x += 38.3;
      draw_ring(phantom.truth.emplace_back(cell), angle, extent, values);
    }
    for (float& value : values) value = std::round(value);
  }
  return phantom;
}

CellErrors errors_against(std::span<const Cell> truth, std::span<const Cell> cells) {
  CellErrors errors;
  for (const Cell& cell : cells) {
    const auto known = std::ranges::lower_bound(truth, cell.frame, {}, &Cell::frame);
    if (known == truth.end() || known->frame != cell.frame || std::hypot(known->x - cell.x, known->y - cell.y) > 0.5)
      continue;
    ++errors.matched;
    errors.most_in_diameter = std::max(errors.most_in_diameter, std::abs(cell.diameter / known->diameter - 1));
    errors.most_in_deformability =
        std::max(errors.most_in_deformability, std::abs(cell.deformability / known->deformability - 1));
  }
  return errors;
}

}  // namespace annflim::imaging
