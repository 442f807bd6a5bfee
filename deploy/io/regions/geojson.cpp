#include "deploy/io/regions/geojson.h"

#include <algorithm>
#include <cmath>

#include "deploy/core/error.h"
#include "deploy/core/json.h"
#include "deploy/io/cube.h"

namespace annflim {
namespace {

/// By the even-odd rule.
bool encloses(const std::vector<Point>& ring, Point point) {
  bool is_inside = false;
  for (size_t k = 0; k < ring.size(); ++k) {
    const Point from = ring[k];
    const Point to = ring[(k + 1) % ring.size()];
    if ((from.y > point.y) != (to.y > point.y) &&
        point.x < std::lerp(from.x, to.x, (point.y - from.y) / (to.y - from.y)))
      is_inside = !is_inside;
  }
  return is_inside;
}

Json geometry_of(const Outline& outline) {
  const std::vector<std::vector<Point>>& rings = outline.rings;
  std::vector<std::vector<size_t>> around(rings.size());
  for (size_t own = 0; own < rings.size(); ++own) {
    // Rings may touch at a corner, but not along a side.
    const Point side{(rings[own][0].x + rings[own][1].x) / 2, (rings[own][0].y + rings[own][1].y) / 2};
    for (size_t other = 0; other < rings.size(); ++other) {
      if (other != own && encloses(rings[other], side)) around[own].push_back(other);
    }
  }
  const auto closed = [&](size_t index) {
    Json corners = Json::array();
    for (size_t k = 0; k <= rings[index].size(); ++k)
      corners.push_back({rings[index][k % rings[index].size()].x, rings[index][k % rings[index].size()].y});
    return corners;
  };
  Json polygons = Json::array();
  for (size_t outer = 0; outer < rings.size(); ++outer) {
    if (around[outer].size() % 2 != 0) continue;
    polygons.push_back(Json::array({closed(outer)}));
    for (size_t hole = 0; hole < rings.size(); ++hole) {
      if (around[hole].size() == around[outer].size() + 1 && std::ranges::count(around[hole], outer) > 0)
        polygons.back().push_back(closed(hole));
    }
  }
  return {{"type", polygons.size() == 1 ? "Polygon" : "MultiPolygon"},
          {"coordinates", polygons.size() == 1 ? polygons[0] : polygons}};
}

std::vector<std::vector<Point>> rings_of(const Json& geometry, const std::string& file_name) {
  const std::string type = geometry.is_object() ? geometry.value("type", "") : "";
  if (type != "Polygon" && type != "MultiPolygon") return {};
  std::vector<std::vector<Point>> rings;
  for (const Json& polygon :
       type == "Polygon" ? Json::array({geometry.at("coordinates")}) : geometry.at("coordinates")) {
    for (const Json& corners : polygon) {
      std::vector<Point>& ring = rings.emplace_back();
      for (const Json& corner : corners) ring.push_back({corner.at(0), corner.at(1)});
      if (ring.size() < 3 ||
          std::ranges::any_of(ring, [](Point corner) { return std::abs(corner.x) + std::abs(corner.y) > 1e7; }))
        bad_data("{} has a polygon with fewer than three corners, or one far outside any image", file_name);
    }
  }
  return rings;
}

}  // namespace

std::vector<DrawnRegion> read_geojson(InputFile& file, Log& log) try {
  const auto check = [&](int depth, Json::parse_event_t /*event*/, const Json& /*value*/) {
    if (depth > 16) bad_data("{} is nested too deeply for GeoJSON", file.name());
    return true;
  };
  const Json json = parse_json(file.read_all(limit::kTextBytes, "a file of regions"), check, true);
  std::vector<DrawnRegion> regions;
  std::vector<std::string> without_area;
  for (const Json& feature : json.is_array() ? json : json.value("features", Json::array({json}))) {
    const Json properties = feature.value("properties", Json());
    const Json typed = properties.is_object() ? properties.value("name", Json()) : Json();
    std::string name =
        typed.is_string() ? typed.get<std::string>() : std::to_string(regions.size() + without_area.size() + 1);
    std::ranges::replace_if(name, [](unsigned char letter) { return letter < ' '; }, ' ');
    DrawnRegion region{{name, rings_of(feature.value("geometry", feature), file.name())}};
    region.outline.rings.empty() ? without_area.push_back(name) : regions.push_back(std::move(region));
  }
  if (regions.empty()) bad_data("{} has no polygon of GeoJSON; lines and points have no area", file.name());
  if (!without_area.empty())
    log.diagnose("regions_without_area", file.name(), without_area[0],
                 without_area.size() > 1 ? fmt::format(" and {} more", without_area.size() - 1) : "");
  return regions;
} catch (const Json::exception& fault) {
  const std::string_view message = fault.what();
  bad_data("{} is not GeoJSON in UTF-8: {}", file.name(), message.substr(message.find(']') + 2, 200));
}

std::string to_geojson(std::span<const Outline> regions, std::span<const Outline> nuclei, const Table& table) {
  std::map<std::string, size_t> rows;
  for (size_t row = 0; row < table.rows(); ++row) rows[table.text(row, "name")] = row;
  std::string text = R"({"type": "FeatureCollection", "features": [)";
  for (const Outline& region : regions) {
    Json feature{{"type", "Feature"}, {"geometry", geometry_of(region)}};
    const auto nucleus = std::ranges::find(nuclei, region.name, &Outline::name);
    if (nucleus != nuclei.end()) feature["nucleusGeometry"] = geometry_of(*nucleus);
    Json measurements = Json::object();
    for (const Table::Column& column : table.columns()) {
      const bool is_wanted =
          column.heading.find("pooled_") != std::string::npos || column.heading.find("response_") != std::string::npos;
      if (const auto row = rows.find(region.name);
          is_wanted && row != rows.end() && std::isfinite(table.number(row->second, column.heading)))
        measurements[column.heading] = table.number(row->second, column.heading);
    }
    feature["properties"] = {{"objectType", nucleus != nuclei.end() ? "cell" : "annotation"},
                             {"name", region.name},
                             {"measurements", measurements}};
    text += (&region == regions.data() ? "\n" : ",\n") + to_text(feature);
  }
  return text + "\n]}\n";
}

}  // namespace annflim
