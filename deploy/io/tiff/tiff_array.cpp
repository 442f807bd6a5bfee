#include "deploy/io/tiff/tiff_array.h"

#include <algorithm>
#include <cmath>

#include "deploy/core/json.h"
#include "deploy/core/text.h"
#include "deploy/io/units.h"

namespace annflim {
namespace {

std::optional<double> pixel_size_um(const TiffPage& page, std::optional<double> unit_um, const TiffSource& source) {
  if (!unit_um && page.is_unit_cm) unit_um = 1e4;
  // Writers that know no size put 1 there.
  if (!unit_um || !(page.pixels_per_unit > 0) || (page.pixels_per_unit == 1 && unit_um > 1)) return std::nullopt;
  return square_pixel_um(*unit_um / page.pixels_per_unit, *unit_um / page.rows_per_unit, source.name, source.remarks);
}

TiffArray imagej_array(const TiffSource& source) {
  const TiffPage& first = source.first;
  const std::string description = lowercase(first.description);
  const auto value_of = [&](std::string_view key) {
    for (const std::string_view line : split(description, '\n')) {
      if (line.starts_with(key)) return line.substr(key.size());
    }
    return std::string_view();
  };
  TiffArray array = TiffArray::of_page(first);
  for (const auto& [key, letter] :
       {std::pair("channels=", 'C'), std::pair("slices=", 'Z'), std::pair("frames=", 'T'), std::pair("images=", 'H')}) {
    const double size = parse_number(value_of(key)).value_or(1);
    if (size > 1 && size < 1e9 && (letter != 'H' || array.shape.size() == 2))
      array.add_slower_axis(letter, static_cast<size_t>(size));
  }
  array.timing.pixel_size_um = pixel_size_um(first, micrometres_in(value_of("unit=")), source);
  if (value_of("tunit=").empty() || nanoseconds_in(value_of("tunit=")) == 1e9)
    array.frame_interval_s = parse_number(value_of("finterval=")).value_or(0);
  return array;
}

/// The shape ends with that of a page, apart from axes of 1.
std::optional<TiffArray> tifffile_array(const TiffPage& page, const TiffSource& source) {
  const Json json = parse_json(page.description, nullptr, false);
  if (!json.is_object() || !json.contains("shape")) return std::nullopt;
  const Json& shape = json.at("shape");
  if (!shape.is_array() || shape.size() > 32 || !std::ranges::all_of(shape, &Json::is_number_unsigned))
    return std::nullopt;
  TiffArray array{shape.get<std::vector<size_t>>()};
  if (json.contains("axes") && json.at("axes").is_string()) array.letters = json.at("axes").get<std::string>();
  if (json.contains("name") && json.at("name").is_string()) array.name = json.at("name").get<std::string>();

  using Axis = std::pair<size_t, uint64_t>;
  std::vector<Axis> of_page{{page.height, page.width}, {page.width, 1}};
  of_page.insert(page.is_planar ? of_page.begin() : of_page.end(), {page.samples, page.height * page.width});
  std::erase_if(of_page, [](Axis axis) { return axis.first == 1; });
  for (auto size = array.shape.rbegin(); !of_page.empty(); ++size) {
    if (size == array.shape.rend() || (*size != 1 && *size != of_page.back().first)) return std::nullopt;
    array.page_strides.insert(array.page_strides.begin(), of_page.back().second);
    if (*size != 1) of_page.pop_back();
  }
  array.timing.pixel_size_um = pixel_size_um(page, std::nullopt, source);
  return array;
}

/// Each series has its own description on its first page. Single pictures are no arrays of counts.
std::vector<TiffArray> tifffile_arrays(TiffSource& source) {
  std::vector<TiffArray> arrays;
  for (size_t page = 0; page < source.pages;) {
    std::optional<TiffArray> array = tifffile_array(source.file.go_to(page), source);
    if (!array || array->count_pages() < 1) return {};
    if (source.pages > 1 && array->count_pages() > static_cast<double>(source.pages - page)) return {};
    array->first_page = page;
    page += static_cast<size_t>(std::min(array->count_pages(), 1e15));
    if (array->shape.size() > 2 || array->letters.find('H') != std::string::npos) arrays.push_back(std::move(*array));
  }
  return arrays;
}

/// Leaves the letters empty unless the bins are named, or only one axis could hold them.
void resolve_letters(TiffArray& array) {
  std::string& letters = array.letters;
  const size_t axes = array.shape.size();
  if (letters.size() != axes)
    letters = array.page_strides.size() == 2 ? std::string(axes - 2, '?') + "YX" : std::string(axes, '?');
  std::vector<size_t> others;
  for (size_t axis = 0; axis < axes; ++axis) {
    if (array.shape[axis] == 1 && letters[axis] != 'H') letters[axis] = '-';
    if (std::string_view("-YXH").find(letters[axis]) == std::string_view::npos) others.push_back(axis);
  }
  const bool has_bins = letters.find('H') != std::string::npos;
  // Three or four samples are colours.
  if (!has_bins && others.size() == 1 && (letters[others[0]] != 'S' || array.shape[others[0]] > 4) &&
      (letters[others[0]] != 'C' || !array.has_named_channels))
    letters[others[0]] = 'H';
  // Samples and wavelengths are channels.
  if (has_bins) std::ranges::replace_if(letters, [](char letter) { return letter == 'S' || letter == 'E'; }, 'C');
  const auto is_axis = [&](char letter) {
    return letter == '-' ||
           (kAxisLetters.find(letter) != std::string_view::npos && std::ranges::count(letters, letter) == 1);
  };
  if (letters.find('H') == std::string::npos || !std::ranges::all_of(letters, is_axis)) letters.clear();
}

}  // namespace

std::vector<TiffArray> arrays_in(TiffSource& source) {
  const TiffPage& first = source.first;
  std::vector<TiffArray> arrays = flimage_arrays(source);
  if (!arrays.empty()) return arrays;
  TiffArray plain = TiffArray::of_page(first);

  if (first.description.starts_with("ImageJ=")) {
    const TiffArray array = imagej_array(source);
    plain.timing = array.timing;
    if (array.shape.size() > 2 && (source.pages == 1 || array.count_pages() == static_cast<double>(source.pages)))
      arrays = {array};
  } else {
    arrays = first.description.starts_with('{') ? tifffile_arrays(source) : ome_arrays(source);
    if (arrays.empty()) plain.timing.pixel_size_um = pixel_size_um(first, std::nullopt, source);
  }
  if (arrays.empty() && source.pages > 1 && first.samples == 1) {
    plain.add_slower_axis('H', source.pages);
    arrays = {plain};
  }
  for (TiffArray& array : arrays) resolve_letters(array);
  return arrays;
}

}  // namespace annflim
