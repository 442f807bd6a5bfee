#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "deploy/io/results/result_file.h"
#include "deploy/render/map_picture.h"

namespace annflim {

/// The own colour ranges of a batch's pictures, by their endings.
using OwnRanges = std::map<std::string, std::vector<Interval>>;

/// It holds all but a few outliers.
Interval common_range(std::span<const Interval> ranges);

/// How one map of a result is drawn. Its PNG carries this, so that a batch can draw it again on a common scale.
struct MapFigure {
  std::string ending;   ///< Between the result's name and ".png".
  std::string channel;  ///< Of the map, or whose photons shade a derived one.
  std::string map;
  std::optional<Interval> range;      ///< Nothing for its own.
  std::optional<Interval> own_range;  ///< Nothing where the range was given, or the map is empty.
  std::string colours;                ///< Empty for the usual ones.
  std::string caption;
  bool shows_outlines = false;
  std::optional<std::filesystem::path> shade;
  /// Null outside a batch. It is drawn on the range that those so far share, which the batch will mostly keep.
  OwnRanges* earlier = nullptr;

  /// Nothing for another PNG's text.
  static std::optional<MapFigure> from_text(std::string_view text);
};

/// A map as it is shown: of all frames summed, and of a stack as a montage.
struct ShownImage {
  Maps maps;
  MapStyle style;  ///< With its quantity, label, pixel size and outlines.
};

/// The name of the one that its picture shows.
std::string first_map_of(const ResultReader& result);

/// The reader is of the figure's channel.
ShownImage read_shown_image(const ResultReader& result, const std::string& map, bool with_outlines);

/// `style` has what a ShownImage's has.
Picture draw_figure(MapFigure figure, const Maps& maps, MapStyle style);
Picture draw_figure(const MapFigure& figure, const std::filesystem::path& result);

/// Holds a derived map, which is no quantity, where maps are drawn.
constexpr Quantity kStandIn = Quantity::kTauMean;

/// That map, with the photons of a channel.
Maps standing_in(const Maps& channel, std::span<const float> derived);

}  // namespace annflim
