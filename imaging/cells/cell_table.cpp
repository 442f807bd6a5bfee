#include "imaging/cells/cell_table.h"

#include <fmt/format.h>

#include "deploy/core/text.h"
#include "deploy/render/plot.h"

namespace annflim::imaging {

std::string CellTable::header() const {
  std::string text = "frame,x,y,diameter,circularity,deformability,track";
  if (has_radii) text += ",ray_x,ray_y";
  for (int ray = 0; has_radii && ray < kRays; ++ray) text += fmt::format(",r{}", ray);
  return text + "\n";
}

std::string CellTable::rows(std::span<const Cell> cells) const {
  std::string text;
  const auto end = std::back_inserter(text);
  for (const Cell& cell : cells) {
    fmt::format_to(end, "{},{:.2f},{:.2f},{:.5g},{:.4f},{:.4f},{}", cell.frame, cell.x, cell.y,
                   pixel_size * cell.diameter, cell.circularity, cell.deformability, cell.track);
    if (has_radii) fmt::format_to(end, ",{},{}", cell.ray_x, cell.ray_y);
    for (int ray = 0; has_radii && ray < kRays; ++ray)
      fmt::format_to(end, ",{:.4g}", pixel_size * ray_radius(cell.wall[ray]));
    text += '\n';
  }
  return text;
}

Picture draw_cell_scatter(std::vector<Point> points, bool is_in_pixels) {
  const std::string title = fmt::format("{} detections", with_commas(static_cast<double>(points.size())));
  const double radius = points.size() > 5000 ? 1 : 2.5;
  const bool is_empty = points.empty();
  Plot plot{title,
            {is_in_pixels ? "Diameter (pixels)" : "Diameter (µm)"},
            {"Deformability (long axis over short)"},
            {{"", std::move(points), {kSeriesColours[2]}, false, radius}}};
  if (is_empty) plot.x.range = plot.y.range = Interval{1, 2};
  return picture_of(std::move(plot), 900, 700, 20);
}

}  // namespace annflim::imaging
