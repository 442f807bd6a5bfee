#pragma once

#include "deploy/core/table.h"
#include "deploy/io/regions/imagej_roi.h"

// Regions as QuPath imports and exports them: GeoJSON features, in pixels from the image's top left corner.

namespace annflim {

/// The polygons, in the file's order. Throws if there is none.
std::vector<DrawnRegion> read_geojson(InputFile& file, Log& log);

/// A region that has a nucleus of its name is a cell. The numbers in its row of `table` are its measurements.
std::string to_geojson(std::span<const Outline> regions, std::span<const Outline> nuclei, const Table& table);

}  // namespace annflim
