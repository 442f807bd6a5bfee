#include "deploy/io/tiff/ome_xml.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/core/version.h"

namespace annflim {

std::string ome_xml(const OmeImage& image) {
  const CubeInfo& shape = image.shape;
  const char* type = shape.type == SampleType::kFloat    ? "float"
                     : shape.type == SampleType::kUint16 ? "uint16"
                                                         : "uint32";
  const std::string size =
      shape.pixel_size_um ? fmt::format(R"( PhysicalSizeX="{0}" PhysicalSizeY="{0}")", *shape.pixel_size_um) : "";
  const bool is_annotated = !image.annotation.empty();
  return fmt::format(
      R"(<?xml version="1.0" encoding="UTF-8"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" Creator="{}">)"
      R"(<Image ID="Image:0"><Pixels ID="Pixels:0" DimensionOrder="XYCZT" Type="{}" SizeX="{}" SizeY="{}" SizeC="{}")"
      R"( SizeZ="{}" SizeT="{}"{}>{}<TiffData IFD="0" PlaneCount="{}"/></Pixels>{}</Image>{}</OME>)",
      program_version(), type, shape.width, shape.height, image.channel_count, image.depth, image.times, size,
      image.channels, image.channel_count * image.depth * image.times,
      is_annotated ? R"(<AnnotationRef ID="Annotation:0"/>)" : "",
      is_annotated ? "<StructuredAnnotations>" + image.annotation + "</StructuredAnnotations>" : "");
}

namespace {

/// The slowest axis first, so that places sort as pages would.
using Place = std::array<size_t, 3>;

pugi::xml_node file_of(const pugi::xml_node& run) {
  return run.find_child([](const pugi::xml_node& node) { return local_name(node) == "UUID"; });
}

/// Files get renamed, so a name counts only among several, and where there is no UUID.
std::vector<pugi::xml_node> runs_in_own_file(std::vector<pugi::xml_node> runs, const TiffSource& source) {
  const std::string_view own = runs[0].root().first_child().attribute("UUID").value();
  const auto name_of = [](const pugi::xml_node& run) {
    return std::string(file_of(run).attribute("FileName").value());
  };
  const bool has_one_name =
      std::ranges::all_of(runs, [&](const pugi::xml_node& run) { return name_of(run) == name_of(runs[0]); });
  std::erase_if(runs, [&](const pugi::xml_node& run) {
    const std::string_view uuid = trim(file_of(run).text().get());
    if (!own.empty() && !uuid.empty()) return uuid != own;
    return !has_one_name && name_of(run) != to_utf8(source.path.filename());
  });
  return runs;
}

}  // namespace

std::string_view local_name(const pugi::xml_node& node) {
  const std::string_view name = node.name();
  return name.substr(name.rfind(':') + 1);
}

OmePlanes find_planes(const pugi::xml_node& pixels, size_t next_page, const TiffSource& source) {
  const auto require = [&](bool holds) {
    if (!holds)
      bad_data("{} is truncated, or part of a set of files: its {} pages are not those that its description names",
               source.name, source.pages);
  };
  OmePlanes planes{std::string(std::string_view(pixels.attribute("DimensionOrder").as_string("XYZCT")).substr(0, 5))};
  planes.letters.erase(0, 2);
  if (!std::ranges::is_permutation(planes.letters, std::string_view("ZCT")))
    bad_data("{} is broken: its DimensionOrder is not one of OME's", source.name);
  const auto read_place = [&](const pugi::xml_node& node, const char* prefix, unsigned least) {
    Place place{};
    for (size_t axis = 0; axis < 3; ++axis)
      place[2 - axis] =
          std::max(node.attribute(fmt::format("{}{}", prefix, planes.letters[axis]).c_str()).as_uint(), least);
    return place;
  };
  const Place sizes = read_place(pixels, "Size", 1);

  std::vector<pugi::xml_node> runs;
  std::ranges::copy_if(pixels.children(), std::back_inserter(runs),
                       [](const auto& node) { return local_name(node) == "TiffData"; });
  const size_t all_runs = runs.size();
  // An empty element stands for none.
  runs = runs.empty() ? std::vector<pugi::xml_node>(1) : runs_in_own_file(runs, source);
  planes.is_part = runs.size() < all_runs;
  std::map<Place, size_t> pages;
  size_t named = 0;
  for (const pugi::xml_node& run : runs) {
    const size_t first = run.empty() ? next_page : run.attribute("IFD").as_uint();
    const pugi::xml_attribute count = run.attribute(run.attribute("NumPlanes").empty() ? "PlaneCount" : "NumPlanes");
    const size_t end = !count.empty()                 ? first + count.as_uint()
                       : run.attribute("IFD").empty() ? source.pages
                                                      : first + 1;
    Place place = read_place(run, "First", 0);
    for (size_t page = first; page < end && (page == first || place[0] < sizes[0]); ++page) {
      require(page < source.pages && ++named <= source.pages);
      pages[place] = page;
      for (size_t axis = 2; ++place[axis] >= sizes[axis] && axis > 0; --axis) place[axis] = 0;
    }
  }

  double block = 1;
  for (size_t axis = 0; axis < 3; ++axis) {
    std::set<size_t> indices;
    for (const auto& item : pages) indices.insert(item.first[2 - axis]);
    planes.indices[axis].assign(indices.begin(), indices.end());
    block *= static_cast<double>(indices.size());
    require(planes.is_part || indices.size() == sizes[2 - axis]);
  }
  require(block == static_cast<double>(pages.size()));
  for (const auto& item : pages) planes.pages.push_back(item.second);
  return planes;
}

}  // namespace annflim
