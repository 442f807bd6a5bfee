#include "deploy/render/distribution_pictures.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "deploy/core/statistics.h"
#include "deploy/core/text.h"
#include "deploy/render/map_picture.h"

namespace annflim {
namespace {

constexpr Interval kG{-0.1, 1.1};
constexpr Interval kS{-0.1, 0.7};
constexpr size_t kColumns = 240;
constexpr size_t kRows = 160;

/// Sized so that the semicircle is round.
struct PhasorFrame {
  Box box, area;

  explicit PhasorFrame(PhasorLayout layout) {
    const Plot titled{"title"};
    const Box margins = plot_area(titled, {}, layout.text_size);
    box = {10, 10, kColumns * layout.cell - margins.width, kRows * layout.cell - margins.height};
    area = plot_area(titled, box, layout.text_size);
  }
  double width() const { return std::floor(box.width) + 20; }
  double height() const { return std::floor(box.height) + 20; }
};

/// The cell of `cells` that a value falls in; `cells` for one outside, or NaN.
size_t cell_of(double value, Interval range, size_t cells) {
  return range.contains(value)
             ? std::min(static_cast<size_t>((value - range.low) / range.span() * static_cast<double>(cells)), cells - 1)
             : cells;
}

/// From white for none, so that strays do not cloud the plot.
Rgb density_colour(const ColourMap& colours, double root_fraction) {
  const Rgb colour = colours.at(static_cast<float>(0.85 * (1 - root_fraction)));
  const auto faded = [&](uint8_t level) {
    return static_cast<uint8_t>(std::lerp(255, level, std::min(root_fraction / 0.2, 1.0)));
  };
  return {faded(colour.red), faded(colour.green), faded(colour.blue)};
}

struct Density {
  Raster raster{kColumns, kRows};
  double most = 1;  ///< Photons in a cell.
};

/// By photons, or a dark background with its many noisy pixels would cloud the sample.
std::vector<double> photons_by_cell(const Maps& maps) {
  std::vector<double> photons(kRows * kColumns);
  for (size_t pixel = 0; pixel < maps.pixels(); ++pixel) {
    const size_t column = cell_of(maps.value(Quantity::kG)[pixel], kG, kColumns);
    const size_t row = cell_of(maps.value(Quantity::kS)[pixel], kS, kRows);
    if (column < kColumns && row < kRows)
      photons[(kRows - 1 - row) * kColumns + column] += maps.value(counted_in(maps))[pixel];
  }
  return photons;
}

Density density_of(const Maps& maps) {
  const std::vector<double> photons = photons_by_cell(maps);
  Density density{.most = std::max(std::ranges::max(photons), 1.0)};
  const ColourMap colours("ember");
  std::ranges::transform(photons, density.raster.pixels.begin(),
                         [&](double count) { return density_colour(colours, std::sqrt(count / density.most)); });
  return density;
}

void draw_key(double most, Box area, double size, Surface& surface) {
  const ColourMap colours("ember");
  Raster shades(64, 1);
  for (size_t x = 0; x < shades.width; ++x)
    shades.at(x, 0) = density_colour(colours, std::sqrt(static_cast<double>(x) / 63));
  const Box bar{area.right() - 10 * size, area.top + 0.7 * size, 7.5 * size, 0.6 * size};
  surface.image(bar, shades);
  surface.frame(bar, {kInk, size / 20});
  for (const auto& [fraction, label] : {std::pair(0.0, std::string("0")), {0.4, "photons"}, {1.0, with_commas(most)}})
    surface.text({bar.left + fraction * bar.width, bar.bottom() + 0.7 * size}, label,
                 {0.7 * size, TextStyle::Align::kMiddle});
}

void mark_lifetimes(double omega_per_ns, Box area, double size, Surface& surface) {
  for (const double tau_ns : {0.1, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0}) {
    const double g = 1 / (1 + std::pow(omega_per_ns * tau_ns, 2));
    // A small plot has room for the numbers alone, and none at its edges.
    const bool is_small = area.width < 25 * size;
    if (std::min(g, 1 - g) < (is_small ? 0.04 : 0.01)) continue;
    const auto place = [&](double radius) {
      return Point{area.left + area.width * (0.5 + radius * (g - 0.5) - kG.low) / kG.span(),
                   area.bottom() - area.height * (radius * g * omega_per_ns * tau_ns - kS.low) / kS.span()};
    };
    surface.dot(place(1), size / 5, kInk);

    surface.text(place(1 + (is_small ? 2.2 : 4.3) * size / area.width * kG.span()),
                 fmt::format("{:g}{}", tau_ns, is_small && tau_ns != 2 ? "" : " ns"),
                 {0.8 * size, TextStyle::Align::kMiddle});
  }
}

Series semicircle(double width) {
  Series circle{"", {}, {kInk, width}};
  for (int degrees = 0; degrees <= 180; degrees += 2) {
    circle.points.push_back(
        {(1 + std::cos(degrees * std::numbers::pi / 180)) / 2, std::sin(degrees * std::numbers::pi / 180) / 2});
  }
  circle.points.push_back({1, 0});
  return circle;
}

/// As inks, so that clouds show through each other.
void add_ink(const InkedPhasor& sample, Raster& raster) {
  const PhasorCloud& cloud = sample.cloud;
  const double most = cloud.photons.empty() ? 0 : std::ranges::max(cloud.photons);
  for (size_t index = 0; index < std::min({cloud.g.size(), cloud.s.size(), cloud.photons.size()}); ++index) {
    const size_t column = cell_of(cloud.g[index], kG, kColumns);
    const size_t row = cell_of(cloud.s[index], kS, kRows);
    const double strength = 0.8 * std::sqrt(cloud.photons[index] / most);
    if (column == kColumns || row == kRows || !Interval{0, 1}.contains(strength)) continue;
    Rgb& dot = raster.at(column, kRows - 1 - row);
    for (const auto level : {&Rgb::red, &Rgb::green, &Rgb::blue})
      dot.*level = static_cast<uint8_t>(dot.*level * std::lerp(1, sample.colour.*level / 255.0, strength));
  }
}

/// Just above its point, on a plate that lets it show over the cloud.
void draw_label(const PhasorMarks::Label& label, Box area, double size, Surface& surface) {
  if (!kG.contains(label.at.x) || !kS.contains(label.at.y)) return;
  const Point at{area.left + area.width * (label.at.x - kG.low) / kG.span(),
                 area.bottom() - area.height * (label.at.y - kS.low) / kS.span() - 0.7 * size};
  const double width = text_width(label.text, 0.75 * size) + 0.3 * size;
  surface.fill({at.x - width / 2, at.y - 0.45 * size, width, 0.9 * size}, {255, 255, 255, 200});
  surface.text(at, label.text, {0.75 * size, TextStyle::Align::kMiddle, label.colour});
}

}  // namespace

Interval histogram_range(std::span<const float> values) {
  return round_outward({quantile(values, 0.005), quantile(values, 0.995)});
}

std::vector<Point> histogram_steps(std::span<const float> values, Interval range, size_t cells) {
  std::vector<double> pixels(cells + 1);
  for (const float value : values) ++pixels[cell_of(value, range, cells)];
  std::vector<Point> steps{{range.low, 0}};
  for (size_t cell = 0; cell < cells; ++cell) {
    for (const size_t edge : {cell, cell + 1})
      steps.push_back({range.at(static_cast<double>(edge) / static_cast<double>(cells)), pixels[cell]});
  }
  return steps;
}

Plot histogram_plot(const Maps& maps, Quantity quantity, Interval range) {
  const std::span<const float> values = maps.value(quantity);
  const size_t cells = std::clamp<size_t>(std::lround(std::sqrt(count_finite(values))), 10, 80);
  const auto outside =
      std::ranges::count_if(values, [&](float value) { return std::isfinite(value) && !range.contains(value); });
  const std::string label = fmt::format("{}; {} pixels lie outside", axis_label(quantity), outside);
  return {
      "", {label, false, range}, {"Pixels"}, {{"", histogram_steps(values, range, cells), {kSeriesColours[2], 2.5}}}};
}

Picture draw_histogram(const Maps& maps, Quantity quantity, std::optional<Interval> range, const std::string& title) {
  Plot plot = histogram_plot(maps, quantity, range ? *range : histogram_range(maps.value(quantity)));
  plot.title = title;
  return picture_of(plot, 1000, 640, 20);
}

PhasorCloud phasor_cloud(const Maps& maps) {
  const std::vector<double> photons = photons_by_cell(maps);
  PhasorCloud cloud;
  for (size_t row = 0; row < kRows; ++row) {
    for (size_t column = 0; column < kColumns; ++column) {
      if (!(photons[row * kColumns + column] > 0)) continue;
      cloud.g.push_back(kG.at((static_cast<double>(column) + 0.5) / kColumns));
      cloud.s.push_back(kS.at(1 - (static_cast<double>(row) + 0.5) / kRows));
      cloud.photons.push_back(photons[row * kColumns + column]);
    }
  }
  return cloud;
}

Drawing phasors_in(Box box, std::span<const InkedPhasor> samples, double omega_per_ns, const std::string& title,
                   double text_size) {
  Plot plot{.title = title,
            .x = {fmt::format("g, at {:.4g} MHz", omega_per_ns * 500 / std::numbers::pi), false, kG},
            .y = {"s", false, kS},

            .has_grid = false};
  Raster raster(kColumns, kRows);
  for (const InkedPhasor& sample : samples) {
    add_ink(sample, raster);
    plot.series.push_back({"", {sample.pooled}, {sample.colour}, false, 0.22 * text_size});
    plot.series.push_back({"", {sample.pooled}, {kInk}, false, 0.3 * text_size});
  }
  plot.series.push_back(semicircle(text_size / 12));
  // The semicircle is round, so the box keeps what height it does not need.
  const Box free = plot_area(plot, box, text_size);
  const double width = std::min(free.width, free.height * kG.span() / kS.span());
  const double spare = free.height - width * kS.span() / kG.span();
  box = {box.left, box.top + spare, box.width - (free.width - width), box.height - spare};
  return [=](Surface& surface) {
    const Box area = plot_area(plot, box, text_size);
    surface.image(area, raster);
    mark_lifetimes(omega_per_ns, area, text_size, surface);
    draw_plot(plot, box, text_size, surface);
  };
}

Point PhasorLayout::phasor_at(Point fraction) const {
  const PhasorFrame frame(*this);
  return {kG.at((fraction.x * frame.width() - frame.area.left) / frame.area.width),
          kS.at((frame.area.bottom() - fraction.y * frame.height()) / frame.area.height)};
}

Picture draw_phasor(const Maps& maps, double omega_per_ns, const std::string& title, const PhasorMarks& marks,
                    PhasorLayout layout) {
  Plot plot{.title = fmt::format("{}, at {:.4g} MHz", title, omega_per_ns * 500 / std::numbers::pi),
            .x = {"g", false, kG},
            .y = {"s", false, kS},
            .series = {semicircle(1.6)},
            .has_grid = false};
  plot.series.insert(plot.series.begin(), marks.lines.begin(), marks.lines.end());
  const PhasorFrame frame(layout);
  return {frame.width(), frame.height(), [=, density = density_of(maps)](Surface& surface) {
            surface.image(frame.area, density.raster);
            draw_plot(plot, frame.box, layout.text_size, surface);
            draw_key(density.most, frame.area, layout.text_size, surface);
            mark_lifetimes(omega_per_ns, frame.area, layout.text_size, surface);
            for (const PhasorMarks::Label& label : marks.labels)
              draw_label(label, frame.area, layout.text_size, surface);
          }};
}

}  // namespace annflim
