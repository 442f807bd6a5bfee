#include "deploy/render/map_picture.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "deploy/core/statistics.h"
#include "deploy/core/thread_pool.h"
#include "deploy/render/plot.h"

namespace annflim {
namespace {

using Align = TextStyle::Align;

/// Small images are enlarged by a whole factor, and huge ones thinned, so that pixels stay square and sharp.
struct Zoom {
  size_t enlarge;
  size_t thin;

  /// Outlines and their numbers need some dots for each pixel.
  explicit Zoom(size_t side, bool has_outlines = false)
      : enlarge(std::max<size_t>(
            (std::clamp<size_t>(8 * side, has_outlines ? 384 : 256, has_outlines ? 1024 : 512) + side / 2) / side, 1)),
        thin(divide_up(side, 4096)) {}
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
    const auto fraction = (value - static_cast<float>(range.low)) / static_cast<float>(range.span());
    return colours.at(std::clamp(fraction, 0.0F, 1.0F), brightness);
  }

  Rgb of_class(uint32_t label, float photons) const {
    const float fraction = std::clamp(photons / full_photons, 0.0F, 1.0F);
    const Rgb colour = label == 0 ? Rgb{130, 130, 130} : class_colour(label);
    const auto dim = [&](uint8_t level) {
      return static_cast<uint8_t>(level * (label == 0 ? fraction : 0.2F + 0.8F * std::sqrt(fraction)));
    };
    return {dim(colour.red), dim(colour.green), dim(colour.blue)};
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

Palette palette_of(const Maps& maps, const MapStyle& style) {
  const bool shaded = !style.classes.empty() || (style.shaded && !is_count(style.quantity));
  return {ColourMap(style.colours), style.range ? *style.range : display_range(maps, style.quantity),
          !shaded              ? 0
          : style.full_photons ? *style.full_photons
                               : full_brightness(maps, style.quantity)};
}

/// Every `step`th row and column.
Raster colour_pixels(const Maps& maps, const MapStyle& style, const Palette& palette, size_t step) {
  const std::span<const float> values = maps.value(style.quantity);
  Raster raster(divide_up(maps.width(), step), divide_up(maps.height(), step));
  Rgb* next = raster.pixels.data();
  for (size_t y = 0; y < maps.height(); y += step) {
    for (size_t x = 0, pixel = y * maps.width(); x < maps.width(); x += step, pixel += step) {
      const float photons = shade_of(maps, y, x);
      if (!style.classes.empty()) {
        *next++ = palette.of_class(style.classes[pixel], photons);
        continue;
      }
      *next++ = style.lit.empty() ? palette.at(values[pixel], photons)
                                  : palette.at(values[pixel], photons, style.lit[pixel] != 0);
    }
  }
  return raster;
}

std::string label_of(const MapStyle& style) { return style.label.empty() ? axis_label(style.quantity) : style.label; }

/// The value runs up the bar, and the photons across it.
void draw_colour_bar(const Palette& palette, const std::string& label, Box bar, double unit, Surface& surface) {
  Raster shades(static_cast<size_t>(bar.width), 256);
  for (size_t y = 0; y < shades.height; ++y) {
    for (size_t x = 0; x < shades.width; ++x) {
      shades.at(x, y) = palette.at(static_cast<float>(palette.range.at(1 - (static_cast<double>(y) + 0.5) / 256)),
                                   palette.full_photons * static_cast<float>((static_cast<double>(x) + 1) / bar.width));
    }
  }
  surface.image(bar, shades);
  const Stroke ink{kInk, unit / 14};
  surface.frame(bar, ink);
  double widest = 0;
  for (const Tick& tick : linear_ticks(palette.range, 6)) {
    const double y = bar.bottom() - bar.height * (tick.value - palette.range.low) / palette.range.span();
    surface.segment({bar.right(), y}, {bar.right() + 0.3 * unit, y}, ink);
    surface.text({bar.right() + 0.55 * unit, y}, tick.label, {unit});
    widest = std::max(widest, text_width(tick.label, unit));
  }
  surface.text({bar.right() + widest + 1.6 * unit, bar.top + bar.height / 2}, label,
               {std::min(1.1 * unit, (bar.height + 2 * unit) / text_width(label, 1)), Align::kMiddle, kInk, true});
  if (palette.full_photons == 0) return;
  const TextStyle small{0.75 * unit, Align::kMiddle};
  surface.text({bar.left, bar.bottom() + 0.9 * unit}, "0", small);
  surface.text({bar.right(), bar.bottom() + 0.9 * unit}, fmt::format("{:g}", palette.full_photons), small);
  surface.text({bar.left + bar.width / 2, bar.bottom() + 1.8 * unit}, "photons", small);
}

void draw_class_key(const std::vector<std::string>& names, Point corner, double unit, Surface& surface) {
  for (size_t index = 0; index < names.size(); ++index) {
    const double top = corner.y + 1.6 * unit * static_cast<double>(index);
    surface.fill({corner.x, top, unit, unit}, class_colour(index + 1));
    surface.text({corner.x + 1.3 * unit, top + unit / 2}, names[index],
                 {unit * std::min(6 / std::max(text_width(names[index], 1), 1.0), 1.0)});
  }
}

/// It lies on a dark plate, so that it shows on a bright sample, or under an image that is too low to hold it.
void draw_scale_bar(Box image, double um_per_dot, double unit, Surface& surface) {
  const double length_um = round_step(image.width * um_per_dot / 4);
  const double length = length_um / um_per_dot;
  const std::string label = fmt::format("{:g} µm", length_um);
  const double width = std::max(length, text_width(label, unit));
  const bool is_inside = image.height > 4 * unit && image.width > width + 2 * unit;
  const Point foot{std::max(image.right() - unit - width / 2, width / 2),
                   image.bottom() + (is_inside ? -0.9 : 2.2) * unit};
  const Rgb ink = is_inside ? kWhite : kInk;
  if (is_inside)
    surface.fill({foot.x - width / 2 - 0.3 * unit, foot.y - 1.9 * unit, width + 0.6 * unit, 2.2 * unit},
                 {0, 0, 0, 140});
  surface.fill({foot.x - length / 2, foot.y - 0.3 * unit, length, 0.3 * unit}, ink);
  surface.text({foot.x, foot.y - 1.1 * unit}, label, {unit, Align::kMiddle, ink});
}

void draw_outline(const Outline& outline, const MapStyle& style, Box image, double dots_per_pixel, double unit,
                  Surface& surface) {
  const Rgb colour = style.colours == "grey" ? Rgb{255, 214, 0} : kWhite;
  Moments x;
  Moments y;
  for (std::vector<Point> ring : outline.rings) {
    for (Point& corner : ring) {
      corner = {image.left + corner.x * dots_per_pixel, image.top + corner.y * dots_per_pixel};
      x.add(corner.x);
      y.add(corner.y);
    }
    ring.push_back(ring[0]);
    surface.line(ring, {colour, std::max(unit / 20, 1.0)});
  }
  if (!style.names_outlines) return;
  const double size = std::clamp(1.3 * std::min(x.deviation(), y.deviation()), 0.45 * unit, 0.8 * unit);
  const double width = text_width(outline.name, 1.2 * size);
  surface.fill({x.mean() - width / 2, y.mean() - 0.55 * size, width, 1.1 * size}, {0, 0, 0, 110});
  surface.text({x.mean(), y.mean()}, outline.name, {size, Align::kMiddle, colour});
}

/// The pixels in a box, with the outlines and the scale bar.
Drawing field_of(const Maps& maps, MapStyle style, const Palette& palette, Box box, double unit) {
  const size_t step = divide_up(maps.width(), static_cast<size_t>(box.width));
  Raster raster = colour_pixels(maps, style, palette, step);
  const double dots_per_pixel = box.width / static_cast<double>(raster.width * step);
  return [=, style = std::move(style), raster = std::move(raster)](Surface& surface) {
    surface.image(box, raster);
    for (const Outline& outline : style.outlines) draw_outline(outline, style, box, dots_per_pixel, unit, surface);
    if (style.pixel_size_um && unit > 0) draw_scale_bar(box, *style.pixel_size_um / dots_per_pixel, unit, surface);
  };
}

}  // namespace

void MapStyle::set_colours(const std::string& name) {
  colours = !name.empty() ? name : is_count(quantity) ? "grey" : "spectrum";
  // A scale that rises in lightness cannot show the photons by brightness too.
  shaded = colours == "spectrum";
}

float full_brightness(const Maps& maps, Quantity quantity) {
  const double photons = quantile(Sample(maps, quantity).photons, 0.985);
  const double reached = std::isfinite(photons) ? photons : quantile(maps.value(counted_in(maps)), 0.999);
  const double step = round_step(std::max(reached, maps.has(Quantity::kRawPhotons) ? 1.0 : 10.0) / 10);
  return static_cast<float>(std::max(std::round(reached / step), 1.0) * step);
}

Rgb class_colour(size_t label) {
  constexpr std::array<Rgb, 7> kColours{
      {{86, 180, 233}, {230, 159, 0}, {0, 158, 115}, {204, 121, 167}, {240, 228, 66}, {213, 94, 0}, {0, 114, 178}}};
  return kColours[(label - 1) % kColours.size()];
}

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

Picture draw_bare_map(const Maps& maps, const MapStyle& style, std::optional<double> side) {
  const size_t longer = std::max(maps.height(), maps.width());
  const auto dots = [&](size_t pixels) {
    return side ? std::ceil(*side * static_cast<double>(pixels) / static_cast<double>(longer))
                : static_cast<double>(divide_up(pixels, Zoom(longer).thin));
  };
  const Box box{0, 0, dots(maps.width()), dots(maps.height())};
  return {box.width, box.height, field_of(maps, style, palette_of(maps, style), box, side.value_or(0) / 22)};
}

Picture draw_scale(const Maps& maps, const MapStyle& style) {
  constexpr double kUnit = 26;
  return {8 * kUnit, 36 * kUnit,
          [palette = palette_of(maps, style), label = label_of(style), names = style.class_names](Surface& surface) {
            if (!names.empty()) return draw_class_key(names, {kUnit / 2, kUnit}, kUnit, surface);
            draw_colour_bar(palette, label, {kUnit / 2, kUnit, 2 * kUnit, 32 * kUnit}, kUnit, surface);
          }};
}

Drawing map_in(Box box, const Maps& maps, const MapStyle& style, double text_size) {
  return field_of(maps, style, palette_of(maps, style), box, text_size);
}

Drawing colour_bar_in(Box box, const Maps& maps, const MapStyle& style, double text_size) {
  return [=, palette = palette_of(maps, style), label = label_of(style)](Surface& surface) {
    draw_colour_bar(palette, label, box, text_size, surface);
  };
}

Picture draw_shared_scale(const MapStyle& style) {
  constexpr double kUnit = 26;
  return {32 * kUnit, 4.2 * kUnit, [style](Surface& surface) {
            const Box bar{1.5 * kUnit, 0.2 * kUnit, 29 * kUnit, kUnit};
            const ColourMap colours(style.colours);
            Raster shades(256, 1);
            for (size_t x = 0; x < shades.width; ++x) shades.at(x, 0) = colours.at(static_cast<float>(x) / 255);
            surface.image(bar, shades);
            const Interval range = style.range.value_or(Interval{0, 1});
            for (const Tick& tick : linear_ticks(range, 6)) {
              const double x = bar.left + bar.width * (tick.value - range.low) / range.span();
              surface.segment({x, bar.bottom()}, {x, bar.bottom() + 0.3 * kUnit}, {kInk, kUnit / 14});
              surface.text({x, bar.bottom() + kUnit}, tick.label, {kUnit, Align::kMiddle});
            }
            surface.text({bar.left + bar.width / 2, bar.bottom() + 2.3 * kUnit}, label_of(style),
                         {kUnit, Align::kMiddle});
          }};
}

Picture draw_map(const Maps& maps, const MapStyle& style) {
  const Zoom zoom(std::max(maps.height(), maps.width()), !style.outlines.empty());
  const auto width = static_cast<double>(zoom.shown(maps.width()));
  const auto height = static_cast<double>(zoom.shown(maps.height()));
  const double unit = std::round(std::max({width, height, 560.0}) / 40);
  const double panel = std::max(height, 16 * unit);
  const Box image{unit, unit + std::floor((panel - height) / 2), width, height};
  const Palette palette = palette_of(maps, style);
  const Box bar{image.right() + unit, unit, 2 * unit, panel - (palette.full_photons > 0 ? std::round(2.2 * unit) : 0)};
  const double fit = (width + 8 * unit) / std::max(text_width(style.caption, unit), 1.0);
  return {width + 10 * unit, panel + (style.caption.empty() ? 2 : 3) * unit,
          [=, field = field_of(maps, style, palette, image, unit), label = label_of(style), caption = style.caption,
           names = style.class_names](Surface& surface) {
            field(surface);
            names.empty() ? draw_colour_bar(palette, label, bar, unit, surface)
                          : draw_class_key(names, {bar.left, bar.top}, unit, surface);
            surface.text({unit, panel + 2 * unit}, caption, {unit * std::clamp(fit, 0.4, 0.75)});
          }};
}

}  // namespace annflim
