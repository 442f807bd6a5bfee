#include "deploy/report/figure/panels.h"

#include <algorithm>
#include <cmath>

#include "deploy/core/statistics.h"
#include "deploy/core/thread_pool.h"
#include "deploy/render/plot.h"

namespace annflim {
namespace {

struct CommonScale {
  Interval range{INFINITY, -INFINITY};
  double full_photons = 0;            ///< Of one recorded pixel.
  double most_aspect = 0;             ///< Height over width.
  std::vector<double> summed_pixels;  ///< Of each result.
};

/// In each count of the map that shades a picture. Adaptive binning is shaded by the recorded pixels.
double summed_pixels(const ResultReader& result) {
  return std::pow(2 * result.attributes().number("bin").value_or(0) + 1, 2);
}

/// Each result is read twice, so that only one is held.
CommonScale common_scale(const FigureContext& figure, const Panel& panel) {
  CommonScale scale;
  for (size_t result = 0; result < figure.results.size(); ++result) {
    const auto [maps, style] = figure.image(result, panel);
    scale.most_aspect =
        std::max(scale.most_aspect, static_cast<double>(maps.height()) / static_cast<double>(maps.width()));
    const double summed = scale.summed_pixels.emplace_back(summed_pixels(figure.open(result, panel)));
    scale.full_photons = std::max(scale.full_photons, full_brightness(maps, style.quantity) / summed);
    if (count_finite(maps.value(style.quantity)) == 0) continue;
    const Interval own = display_range(maps, style.quantity);
    scale.range = {std::min(scale.range.low, own.low), std::max(scale.range.high, own.high)};
  }
  scale.range = panel.range.value_or(scale.range.span() > 0 ? scale.range : Interval{0, 1});
  return scale;
}

Drawing title_at(Point centre, std::string title, double size, double room) {
  const double fitting = std::min(size, room / std::max(text_width(title, 1), 1.0));
  return [=, title = std::move(title)](Surface& surface) {
    surface.text(centre, title, {fitting, TextStyle::Align::kMiddle});
  };
}

}  // namespace

PlacedPanel place_maps(const FigureContext& figure, const Panel& panel, Box box) {
  constexpr size_t kMostInRow = 4;
  const double size = figure.text_size;
  const CommonScale scale = common_scale(figure, panel);
  // Most labels are no wider, so that maps side by side have one size.
  double tick_width = text_width("0000", size);
  for (const Tick& tick : linear_ticks(scale.range, 6)) tick_width = std::max(tick_width, text_width(tick.label, size));
  const double gap = 0.4 * size;
  const double bar_width = 1.7 * size;
  const double room = box.width - (bar_width + tick_width + 2.9 * size);
  const size_t count = figure.results.size();
  const auto fitting = static_cast<size_t>(std::max(room / (7 * size), 1.0));
  const size_t rows = divide_up(count, std::min(fitting, count > 16 ? 2 * kMostInRow : kMostInRow));
  const size_t columns = divide_up(count, rows);
  const double side = room / static_cast<double>(columns) - gap;
  if (side < 3 * size) refuse_narrow_figure();
  const double above = figure.shows_titles() ? 1.6 * size : 0.6 * size;
  const double row_height = side * std::min(scale.most_aspect, 2.0);
  const double all_rows = static_cast<double>(rows) * (above + row_height + gap) - above - gap;

  PlacedPanel placed{above + std::max(all_rows, 8 * size) + size};
  for (size_t result = 0; result < count; ++result) {
    auto [maps, style] = figure.image(result, panel);
    style.range = scale.range;
    style.full_photons = static_cast<float>(scale.full_photons * scale.summed_pixels[result]);
    style.set_colours(figure.settings.colours);
    const double dots =
        std::min(side / static_cast<double>(maps.width()), row_height / static_cast<double>(maps.height()));
    const size_t row = result / columns;
    const Box cell{std::round(box.left + static_cast<double>(result % columns) * (side + gap)),
                   std::round(box.top + above + static_cast<double>(row) * (above + row_height + gap)),
                   std::max(std::round(dots * static_cast<double>(maps.width())), 1.0),
                   std::max(std::round(dots * static_cast<double>(maps.height())), 1.0)};
    placed.parts.push_back(map_in(cell, maps, style, 0.85 * size));
    if (figure.shows_titles())
      placed.parts.push_back(
          title_at({cell.left + cell.width / 2, cell.top - 0.8 * size}, figure.titles[result], 1.05 * size, side));
    if (result > 0) continue;
    if (find_quantity(panel.name) && !panel.channel.empty())
      style.label = panel.channel + ": " + axis_label(style.quantity);
    const double below = style.shaded && !is_count(style.quantity) ? 2.2 * size : 0;
    const double height = std::clamp(all_rows, 8 * size, 30 * size) - below;
    placed.parts.push_back(
        colour_bar_in({box.left + room + 0.4 * size, cell.top, bar_width, height}, maps, style, 0.9 * size));
  }
  return placed;
}

}  // namespace annflim
