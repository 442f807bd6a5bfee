#include "deploy/report/map_figure.h"

#include <algorithm>

#include "deploy/core/error.h"
#include "deploy/core/json.h"
#include "deploy/core/statistics.h"
#include "deploy/core/text.h"
#include "deploy/engine/pixels/montage.h"
#include "deploy/io/tiff/tiff_file.h"
#include "deploy/spatial/outlines.h"

namespace annflim {
namespace {

std::string to_ascii(const MapFigure& figure) {
  const Json json{{"ending", figure.ending},
                  {"channel", figure.channel},
                  {"map", figure.map},
                  {"range", or_null(figure.range)},
                  {"own_range", or_null(figure.own_range)},
                  {"colours", figure.colours},
                  {"caption", figure.caption},
                  {"outlines", figure.shows_outlines},
                  {"shade", figure.shade ? Json(to_utf8(*figure.shade)) : Json()}};
  return json.dump(-1, ' ', true, Json::error_handler_t::replace);
}

/// A user may have derived a map with the name of a quantity.
std::optional<Quantity> quantity_in(const ResultReader& result, const std::string& map) {
  return std::ranges::count(result.derived_names(), map) > 0 ? std::nullopt : find_quantity(map);
}

Maps read_plane(const ResultReader& result, const std::string& map, size_t plane) {
  const ImagePlace place{std::nullopt, plane};
  const auto quantity = quantity_in(result, map);
  Maps stored = result.read(place, quantity.value_or(Quantity::kPhotons));
  if (quantity) return stored;
  return standing_in(stored, result.read_derived(map, place));
}

}  // namespace

Interval common_range(std::span<const Interval> ranges) {
  constexpr double kOutliers = 0.05;
  std::vector<double> lows;
  std::vector<double> highs;
  for (const Interval& range : ranges) {
    lows.push_back(range.low);
    highs.push_back(range.high);
  }
  return {quantile(lows, kOutliers), quantile(highs, 1 - kOutliers)};
}

Maps standing_in(const Maps& channel, std::span<const float> derived) {
  std::vector<Output> outputs{{kStandIn}};
  std::ranges::copy_if(channel.outputs(), std::back_inserter(outputs),
                       [](Output output) { return is_count(output.quantity); });
  Maps maps(outputs, channel.height(), channel.width());
  for (const Quantity count : {Quantity::kPhotons, Quantity::kRawPhotons}) {
    if (maps.has(count)) std::ranges::copy(channel.value(count), maps.view().value[count]);
  }
  std::ranges::copy(channel.status(), maps.view().status);
  std::ranges::copy(derived, maps.view().value[kStandIn]);
  return maps;
}

std::optional<MapFigure> MapFigure::from_text(std::string_view text) {
  try {
    const Json json = parse_json(text);
    MapFigure figure{json.at("ending"),
                     json.at("channel"),
                     json.at("map"),
                     optional_in<Interval>(json, "range"),
                     optional_in<Interval>(json, "own_range"),
                     json.at("colours"),
                     json.at("caption"),
                     json.at("outlines")};
    if (const auto shade = optional_in<std::string>(json, "shade")) figure.shade = utf8_path(*shade);
    if (!figure.colours.empty() && std::ranges::count(ColourMap::kNames, figure.colours) == 0) return std::nullopt;
    return figure;
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

std::string first_map_of(const ResultReader& result) {
  const auto* first =
      std::ranges::find_if(kQuantities, [&](const QuantityInfo& map) { return result.has_map(map.name); });
  return std::string(first != kQuantities.end() ? first->name : kQuantities[0].name);
}

ShownImage read_shown_image(const ResultReader& result, const std::string& map, bool with_outlines) {
  const auto quantity = quantity_in(result, map);
  ShownImage image{read_plane(result, map, 0),
                   {.quantity = quantity.value_or(kStandIn),
                    .pixel_size_um = result.attributes().number("pixel_size_um"),
                    .label = quantity ? "" : map}};
  if (!image.maps.has(image.style.quantity)) bad_data("the result has no map {}", map);
  if (result.planes() > 1) {
    Montage montage(image.maps, result.planes());
    for (size_t plane = 0; plane < result.planes(); ++plane) montage.add(plane, read_plane(result, map, plane));
    if (image.style.pixel_size_um) *image.style.pixel_size_um *= static_cast<double>(montage.step());
    image.maps = montage.release();
  }
  const std::string_view labels = result.has_map(kStoredRegions) ? kStoredRegions : kStoredMask;
  if (with_outlines && result.has_map(labels))
    image.style.outlines = trace_outlines(
        Montage::of_labels(result.planes(), [&](size_t plane) { return result.read_labels(labels, plane); }));
  return image;
}

Picture draw_figure(MapFigure figure, const Maps& maps, MapStyle style) {
  const Quantity quantity = style.quantity;
  if (!figure.range) {
    figure.range = display_range(maps, quantity);
    if (count_finite(maps.value(quantity)) > 0) figure.own_range = figure.range;
    if (figure.own_range && figure.earlier != nullptr) {
      std::vector<Interval>& ranges = (*figure.earlier)[figure.ending];
      ranges.push_back(*figure.own_range);
      if (common_range(ranges).span() > 0) figure.range = common_range(ranges);
    }
  }
  style.range = figure.range;
  style.set_colours(figure.colours);
  style.caption = figure.caption;
  if (!figure.shows_outlines) style.outlines.clear();

  std::optional<Maps> shaded;
  if (figure.shade && style.shaded && !is_count(quantity)) {
    const MapsView& view = shaded.emplace(std::vector<Output>{{quantity}}, maps.height(), maps.width()).view();
    std::ranges::copy(maps.value(quantity), view.value[quantity]);
    std::ranges::copy(read_grey_image(*figure.shade, maps.height(), maps.width()), view.value[Quantity::kPhotons]);
    style.caption += ", shaded by " + to_utf8(figure.shade->filename());
  }
  Picture picture = draw_map(shaded ? *shaded : maps, style);
  picture.png_text = to_ascii(figure);
  return picture;
}

Picture draw_figure(const MapFigure& figure, const std::filesystem::path& result) {
  const ShownImage image = read_shown_image(ResultReader(result, figure.channel), figure.map, figure.shows_outlines);
  return draw_figure(figure, image.maps, image.style);
}

}  // namespace annflim
