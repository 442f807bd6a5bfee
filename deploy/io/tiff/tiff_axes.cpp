#include "deploy/io/tiff/tiff_axes.h"

#include <algorithm>
#include <cmath>
#include <pugixml.hpp>

#include "deploy/core/error.h"
#include "deploy/core/json.h"
#include "deploy/core/text.h"
#include "deploy/io/time_units.h"

namespace annflim {
namespace {

/// Whatever prefix its namespace has.
pugi::xml_node element(const pugi::xml_node& root, const std::string& name) {
  return root.find_node([&](const pugi::xml_node& node) { return split(node.name(), ':').back() == name; });
}

void read_lifetime_axis(const pugi::xml_node& modulo, CubeInfo& info) {
  std::vector<double> labels;
  for (const pugi::xml_node& label : modulo.children()) labels.push_back(label.text().as_double());
  double step = modulo.attribute("Step").as_double(1);
  double bins = std::round((modulo.attribute("End").as_double() - modulo.attribute("Start").as_double()) / step) + 1;
  if (labels.size() > 1) {
    bins = static_cast<double>(labels.size());
    step = (labels.back() - labels.front()) / (bins - 1);
  }
  info.bins = bins >= 1 && bins < 1e9 ? static_cast<size_t>(bins) : 0;
  const auto unit = nanoseconds_in(lowercase(modulo.attribute("Unit").value()));
  if (unit) info.bin_width_ns = step * *unit;
}

/// Axes are added from the fastest on.
void add_slower_axis(char letter, size_t size, TiffArray& array) {
  array.letters.insert(array.letters.begin(), letter);
  array.shape.insert(array.shape.begin(), size);
}

double count_pages(const TiffArray& array) {
  double pages = 1;
  for (size_t axis = 0; axis + 2 < array.shape.size(); ++axis) pages *= static_cast<double>(array.shape[axis]);
  return pages;
}

void read_ome(const std::string& description, size_t pages, const std::string& name, TiffArray& array) {
  pugi::xml_document xml;
  const pugi::xml_node pixels =
      xml.load_string(description.c_str()).status == pugi::status_ok ? element(xml, "Pixels") : pugi::xml_node();
  if (pixels.empty()) return;
  CubeInfo& timing = array.timing;
  timing.pixel_size_um = pixels.attribute("PhysicalSizeX").as_double() *
                         (pixels.attribute("PhysicalSizeXUnit").value() == std::string("nm") ? 1e-3 : 1);
  const auto is_period = [](const pugi::xml_node& node) {
    return node.attribute("Namespace").value() == std::string("annflim/period_ns");
  };
  timing.period_ns = xml.find_node(is_period).child("Value").text().as_double();
  const std::string_view order = pixels.attribute("DimensionOrder").value();
  for (size_t index = 2; index < std::min<size_t>(order.size(), 5); ++index) {
    const char letter = order[index];
    size_t size = pixels.attribute(fmt::format("Size{}", letter).c_str()).as_uint(1);
    if (const pugi::xml_node modulo = element(xml, fmt::format("ModuloAlong{}", letter));
        lowercase(modulo.attribute("Type").value()) == "lifetime") {
      read_lifetime_axis(modulo, timing);
      if (timing.bins == 0 || size % timing.bins != 0)
        bad_data("{} is truncated or broken: its lifetime axis does not fit its pages", name);
      // The bin is the fast part of the axis that hosts it.
      add_slower_axis('H', timing.bins, array);
      size /= timing.bins;
    }
    if (size != 1) add_slower_axis(letter, size, array);
  }
  if (count_pages(array) != static_cast<double>(pages))
    bad_data("{} is truncated, or part of a set of files: it has {} pages, but its description names more or fewer",
             name, pages);
}

void read_imagej(const std::string& description, TiffArray& array) {
  for (const auto& [key, letter] :
       {std::pair("channels=", 'C'), std::pair("slices=", 'Z'), std::pair("frames=", 'T')}) {
    for (const std::string_view line : split(description, '\n')) {
      const double size = line.starts_with(key) ? parse_number(split(line, '=').back()).value_or(1) : 1;
      if (size > 1 && size < 1e9) add_slower_axis(letter, static_cast<size_t>(size), array);
    }
  }
}

void read_tifffile(const std::string& description, TiffArray& array) {
  const Json json = Json::parse(description, nullptr, false);
  const Json shape = json.is_object() ? json.value("shape", Json()) : Json();
  if (!shape.is_array() || shape.size() < 3 || !std::ranges::all_of(shape, &Json::is_number_unsigned)) return;
  const auto sizes = shape.get<std::vector<size_t>>();
  if (!std::equal(array.shape.begin(), array.shape.end(), sizes.end() - 2)) return;
  array.shape = sizes;
  const Json letters = json.value("axes", Json());
  array.letters = letters.is_string() ? letters.get<std::string>() : "";
}

bool are_named(const TiffArray& array) {
  return array.letters.size() == array.shape.size() && std::ranges::count(array.letters, 'H') == 1 &&
         std::ranges::all_of(array.letters, [&](char letter) {
           return kAxisLetters.find(letter) != std::string_view::npos && std::ranges::count(array.letters, letter) == 1;
         });
}

}  // namespace

TiffArray array_of(const TiffPage& first, size_t pages, const std::string& name) {
  TiffArray array{{first.height, first.width}, "YX"};
  if (first.description.starts_with("ImageJ=")) {
    read_imagej(first.description, array);
  } else if (first.description.starts_with('{')) {
    read_tifffile(first.description, array);
  } else {
    read_ome(first.description, pages, name, array);
  }
  const bool describes_pages = count_pages(array) == static_cast<double>(pages);
  if (describes_pages && are_named(array)) return array;
  if (describes_pages && std::find(array.shape.begin(), array.shape.end() - 2, pages) == array.shape.end() - 2)
    return {array.shape, "", array.timing};
  return {{pages, first.height, first.width}, "HYX", array.timing};
}

}  // namespace annflim
