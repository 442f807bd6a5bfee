#include "deploy/render/map_picture.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "deploy/core/statistics.h"
#include "deploy/core/thread_pool.h"
#include "deploy/render/ticks.h"

namespace annflim {
namespace {

using Align = TextStyle::Align;

/// Small images are enlarged by a whole factor, and huge ones thinned, so that pixels stay square and sharp.
struct Zoom {
  size_t enlarge;
  size_t thin;

  explicit Zoom(size_t side) : enlarge(std::max<size_t>(1024 / side, 1)), thin(divide_up(side, 4096)) {}
  size_t shown(size_t pixels) const { return divide_up(pixels, thin) * enlarge; }
};

struct Palette {
  ColourMap colours;
  Interval range;
  float full_photons;  ///< 0 for no shading.

  Rgb at(float value, float photons) const {
    const float brightness = full_photons > 0 ? std::clamp(photons / full_photons, 0.0F, 1.0F) : 1;
    if (std::isnan(value)) {
      const auto grey = static_cast<uint8_t>(full_photons > 0 ? 110 * brightness : 0);
      return {grey, grey, grey};
    }
    const auto share = (value - static_cast<float>(range.low)) / static_cast<float>(range.span());
    return colours.at(std::clamp(share, 0.0F, 1.0F), brightness);
  }

  /// A lit pixel has its colour at full brightness, however dim it is. The others are dark grey.
  Rgb at(float value, float photons, bool is_lit) const {
    if (is_lit) return std::isnan(value) ? kWhite : at(value, full_photons);
    return at(kNoValue, 0.7F * std::min(photons, full_photons));
  }
};

/// A few raw photons would speckle a map that adaptive binning has made smooth, so they are drawn toward their
/// neighbours' mean.
float shade_of(const Maps& maps, size_t y, size_t x) {
  const std::span<const float> photons = maps.value(counted_in(maps));
  const float own = photons[y * maps.width() + x];
  if (!maps.has(Quantity::kRawPhotons)) return own;
  const auto in_row = [&](size_t row) {
    const float* values = &photons[row * maps.width()];
    return values[x - std::min<size_t>(x, 1)] + 2 * values[x] + values[std::min(x + 1, maps.width() - 1)];
  };
  const float mean =
      (in_row(y - std::min<size_t>(y, 1)) + 2 * in_row(y) + in_row(std::min(y + 1, maps.height() - 1))) / 16;
  return mean + (own - mean) * mean / (mean + 30);
}

/// A sample of the pixels that have a value.
struct Sample {
  std::vector<double> values;
  std::vector<double> photons;

  Sample(const Maps& maps, Quantity quantity) {
    const std::span<const float> map = maps.value(quantity);
    const size_t step = (count_finite(map) / 20'000) | 1U;
    for (size_t pixel = 0; pixel < map.size(); pixel += step) {
      if (!std::isfinite(map[pixel])) continue;
      values.push_back(map[pixel]);
      photons.push_back(shade_of(maps, pixel / maps.width(), pixel % maps.width()));
    }
  }
};

float full_brightness(const Maps& maps, Quantity quantity) {
  const double photons = quantile(Sample(maps, quantity).photons, 0.985);
  const double reached = std::isfinite(photons) ? photons : quantile(maps.value(counted_in(maps)), 0.999);
  const double step = round_step(std::max(reached, maps.has(Quantity::kRawPhotons) ? 1.0 : 10.0) / 10);
  return static_cast<float>(std::max(std::round(reached / step), 1.0) * step);
}

Palette palette_of(const Maps& maps, const MapStyle& style) {
  const bool shaded = style.shaded && !is_count(style.quantity);
  return {ColourMap(style.colours), style.range ? *style.range : display_range(maps, style.quantity),
          shaded ? full_brightness(maps, style.quantity) : 0};
}

void draw_pixels(const Maps& maps, const MapStyle& style, const Palette& palette, Zoom zoom, Box box, Canvas& canvas) {
  const std::span<const float> values = maps.value(style.quantity);
  const auto left = static_cast<size_t>(box.left);
  auto top = static_cast<size_t>(box.top);
  for (size_t y = 0; y < maps.height(); y += zoom.thin, top += zoom.enlarge) {
    Rgb* row = &canvas.at(left, top);
    for (size_t pixel = y * maps.width(); pixel < (y + 1) * maps.width(); pixel += zoom.thin) {
      const float photons = shade_of(maps, y, pixel - y * maps.width());
      row = std::fill_n(row, zoom.enlarge,
                        style.lit.empty() ? palette.at(values[pixel], photons)
                                          : palette.at(values[pixel], photons, style.lit[pixel] != 0));
    }
    for (size_t copy = 1; copy < zoom.enlarge; ++copy)
      std::copy(&canvas.at(left, top), row, &canvas.at(left, top + copy));
  }
}

/// The value runs up the bar, and the photons across it.
void draw_colour_bar(const Palette& palette, Quantity quantity, Box bar, double unit, Canvas& canvas) {
  for (size_t y = 0; y < static_cast<size_t>(bar.height); ++y) {
    for (size_t x = 0; x < static_cast<size_t>(bar.width); ++x) {
      canvas.at(static_cast<size_t>(bar.left) + x, static_cast<size_t>(bar.top) + y) =
          palette.at(static_cast<float>(palette.range.at(1 - (static_cast<double>(y) + 0.5) / bar.height)),
                     palette.full_photons * static_cast<float>((static_cast<double>(x) + 1) / bar.width));
    }
  }
  const Stroke ink{kInk, unit / 14};
  canvas.frame(bar, ink);
  double widest = 0;
  for (const Tick& tick : linear_ticks(palette.range, 6)) {
    const double y = bar.bottom() - bar.height * (tick.value - palette.range.low) / palette.range.span();
    canvas.segment({bar.right(), y}, {bar.right() + 0.3 * unit, y}, ink);
    canvas.text({bar.right() + 0.55 * unit, y}, tick.label, {unit});
    widest = std::max(widest, canvas.text_width(tick.label, unit));
  }
  canvas.text({bar.right() + widest + 1.6 * unit, bar.top + bar.height / 2}, axis_label(quantity),
              {1.1 * unit, Align::kMiddle, kInk, true});
  if (palette.full_photons == 0) return;
  const TextStyle small{0.75 * unit, Align::kMiddle};
  canvas.text({bar.left, bar.bottom() + 0.9 * unit}, "0", small);
  canvas.text({bar.right(), bar.bottom() + 0.9 * unit}, fmt::format("{:g}", palette.full_photons), small);
  canvas.text({bar.left + bar.width / 2, bar.bottom() + 1.8 * unit}, "photons", small);
}

void draw_scale_bar(Box image, double um_per_dot, double unit, Canvas& canvas) {
  const double length_um = round_step(image.width * um_per_dot / 4);
  const double length = length_um / um_per_dot;
  const Box bar{image.right() - unit - length, image.bottom() - 1.2 * unit, length, 0.3 * unit};
  canvas.fill(bar, kWhite);
  canvas.text({bar.left + length / 2, bar.top - 0.8 * unit}, fmt::format("{:g} µm", length_um),
              {unit, Align::kMiddle, kWhite});
}

}  // namespace

std::string axis_label(Quantity quantity) {
  const QuantityInfo& about = describe(quantity);
  return about.units == "1" || is_count(quantity) ? std::string(about.label)
                                                  : fmt::format("{} ({})", about.label, about.units);
}

Interval display_range(const Maps& maps, Quantity quantity) {
  const Sample sample(maps, quantity);
  // Dim pixels scatter widely and hardly show, so they do not set the scale.
  const double bright = quantile(sample.photons, 0.985) / 4;
  std::vector<double> shown;
  for (size_t index = 0; index < sample.values.size(); ++index) {
    if (sample.photons[index] >= bright || is_count(quantity)) shown.push_back(sample.values[index]);
  }
  return round_outward({quantile(shown, 0.01), quantile(shown, 0.99)});
}

Canvas draw_bare_map(const Maps& maps, const MapStyle& style) {
  Zoom zoom(std::max(maps.height(), maps.width()));
  zoom.enlarge = 1;
  Canvas canvas(zoom.shown(maps.width()), zoom.shown(maps.height()));
  draw_pixels(maps, style, palette_of(maps, style), zoom, {}, canvas);
  return canvas;
}

Canvas draw_scale(const Maps& maps, const MapStyle& style) {
  constexpr double kUnit = 26;
  Canvas canvas(8 * kUnit, 36 * kUnit);
  draw_colour_bar(palette_of(maps, style), style.quantity, {kUnit / 2, kUnit, 2 * kUnit, 32 * kUnit}, kUnit, canvas);
  return canvas;
}

Canvas draw_map(const Maps& maps, const MapStyle& style) {
  const Zoom zoom(std::max(maps.height(), maps.width()));
  const auto width = static_cast<double>(zoom.shown(maps.width()));
  const auto height = static_cast<double>(zoom.shown(maps.height()));
  const double unit = std::round(std::max({width, height, 768.0}) / 40);
  const double panel = std::max(height, 16 * unit);
  const Box image{unit, unit + std::floor((panel - height) / 2), width, height};
  const Palette palette = palette_of(maps, style);
  const bool shaded = palette.full_photons > 0;

  Canvas canvas(static_cast<size_t>(width + 10 * unit),
                static_cast<size_t>(panel + (style.caption.empty() ? 2 : 3) * unit));
  draw_pixels(maps, style, palette, zoom, image, canvas);
  draw_colour_bar(palette, style.quantity,
                  {image.right() + unit, unit, 2 * unit, panel - (shaded ? std::round(2.2 * unit) : 0)}, unit, canvas);
  if (style.pixel_size_um && height > 4 * unit) {
    draw_scale_bar(image, *style.pixel_size_um * static_cast<double>(zoom.thin) / static_cast<double>(zoom.enlarge),
                   unit, canvas);
  }
  const double fit = (width + 8 * unit) / std::max(canvas.text_width(style.caption, unit), 1.0);
  canvas.text({unit, panel + 2 * unit}, style.caption, {unit * std::clamp(fit, 0.4, 0.75)});
  return canvas;
}

}  // namespace annflim
