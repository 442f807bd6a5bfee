#pragma once

#include <optional>
#include <span>
#include <string>

#include "deploy/core/interval.h"
#include "deploy/core/maps.h"
#include "deploy/render/picture.h"

namespace annflim {

struct MapStyle {
  Quantity quantity = Quantity::kTauMean;
  std::optional<Interval> range;  ///< Of the colour scale; by default it holds nearly all of the bright pixels.
  std::string colours{ColourMap::kNames[0]};
  bool shaded = true;  ///< By the photons.
  std::string caption;
  std::optional<double> pixel_size_um;  ///< For a scale bar.
  std::span<const uint8_t> lit;         ///< For each pixel, if some are to stand out from the others.
  std::string label;                    ///< Of the colour bar, in place of the quantity's.
  std::vector<Outline> outlines;
  bool names_outlines = false;
  /// For each pixel, if those from 1 on are to have their class's colour in place of the map's.
  std::span<const uint32_t> classes;
  std::vector<std::string> class_names;  ///< For a key in place of the colour bar.
  std::optional<float> full_photons;     ///< For the full brightness; by default those of its brightest pixels.

  /// Without a name, counts are grey and all else is shaded.
  void set_colours(const std::string& name);
};

/// Of the classes from 1 on: Okabe and Ito's colours, with unlike ones first.
Rgb class_colour(size_t label);

/// Such as "Mean lifetime (ns)".
std::string axis_label(Quantity quantity);

/// A round range that holds nearly all of the pixels that show in a shaded picture.
Interval display_range(const Maps& maps, Quantity quantity);

/// The photons that a shaded picture of this map alone shows at full brightness.
float full_brightness(const Maps& maps, Quantity quantity);

/// A map with its labelled colour bar. Pixels without a value are grey where the picture is shaded, else black.
Picture draw_map(const Maps& maps, const MapStyle& style);

/// Its two parts, for a page that lays them out itself. The map has a dot for each pixel, unless its longer side is
/// given.
Picture draw_bare_map(const Maps& maps, const MapStyle& style, std::optional<double> side = std::nullopt);
Picture draw_scale(const Maps& maps, const MapStyle& style);
/// The same for a figure, whose text has this size. The bar's labels lie to its right and, where it is shaded, below.
Drawing map_in(Box box, const Maps& maps, const MapStyle& style, double text_size);
Drawing colour_bar_in(Box box, const Maps& maps, const MapStyle& style, double text_size);
/// A colour bar that lies on its side, for maps that share a range but not a brightness.
Picture draw_shared_scale(const MapStyle& style);

}  // namespace annflim
