// The images that OME-XML describes, and which of their axes holds the bins.
#include <algorithm>
#include <cmath>
#include <map>

#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/io/input_file.h"
#include "deploy/io/text/text_table.h"
#include "deploy/io/tiff/ome_xml.h"
#include "deploy/io/units.h"

namespace annflim {
namespace {

using Node = pugi::xml_node;

Node element(const Node& root, std::string_view name) {
  return root.find_node([&](const Node& node) { return local_name(node) == name; });
}

std::vector<Node> elements(const Node& root, std::string_view name) {
  std::vector<Node> found;
  root.find_node([&](const Node& node) {
    if (local_name(node) == name) found.push_back(node);
    return false;
  });
  return found;
}

struct Image {
  Node pixels;
  std::vector<Node> annotations;

  /// The element that cuts one of its axes into parts of this type.
  Node modulo(std::string_view type) const {
    for (const Node& annotation : annotations) {
      const Node found = annotation.find_node([&](const Node& node) {
        return local_name(node).starts_with("ModuloAlong") && lowercase(node.attribute("Type").value()) == type;
      });
      if (!found.empty()) return found;
    }
    return {};
  }
};

std::vector<Image> images_in(const pugi::xml_document& xml, const std::string& name) {
  constexpr size_t kMostImages = 1024;
  const std::vector<Node> all = elements(xml, "Pixels");
  if (all.size() == 1) return {{all[0], {xml.root()}}};
  if (all.size() > kMostImages) bad_data("{} has {} images, past the limit of {}", name, all.size(), kMostImages);
  std::map<std::string_view, Node> annotations;
  for (const Node& annotation : elements(xml, "XMLAnnotation"))
    annotations[annotation.attribute("ID").value()] = annotation;
  std::vector<Image> images;
  for (const Node& pixels : all) {
    Image& image = images.emplace_back(Image{pixels});
    for (const Node& reference : pixels.parent().children()) {
      if (local_name(reference) == "AnnotationRef")
        image.annotations.push_back(annotations[reference.attribute("ID").value()]);
    }
  }
  return images;
}

void read_lifetime_axis(const Node& modulo, CubeInfo& timing) {
  std::vector<double> labels;
  for (const Node& label : elements(modulo, "Label")) labels.push_back(label.text().as_double());
  double step = modulo.attribute("Step").as_double(1);
  double bins = std::round((modulo.attribute("End").as_double() - modulo.attribute("Start").as_double()) / step) + 1;
  if (labels.size() > 1) {
    bins = static_cast<double>(labels.size());
    step = (labels.back() - labels.front()) / (bins - 1);
  }

  timing.bins = bins >= 1 && bins < 1e9 ? static_cast<size_t>(bins) : 0;
  const auto unit = nanoseconds_in(lowercase(modulo.attribute("Unit").value()));
  if (!unit) return;
  timing.bin_width_ns = step * *unit;
  const bool is_uneven = labels.size() > 2 && !is_even_axis(labels, 0.1);
  if ((!is_uneven && lowercase(modulo.attribute("TypeDescription").value()) != "gated") || timing.bins > Gates::kMost)
    return;
  Gates gates = Gates::at_even_steps(timing.bins, modulo.attribute("Start").as_double() * *unit, step * *unit, 0);
  for (size_t gate = 0; gate < std::min(labels.size(), timing.bins); ++gate)
    gates.all[gate].start_ns = labels[gate] * *unit;
  timing.gates = std::make_shared<Gates>(gates);
}

/// LaVision's ImSpector puts the bins along Z or T, and names that axis in elements of its own.
void read_imspector_axis(const Node& pixels, TiffSource& source, TiffArray& array) {
  const size_t axes = array.axes_across_pages();
  const auto take = [&](size_t axis, double width_ns) {
    array.letters[axis] = 'H';
    array.timing.bins = array.shape[axis];
    array.timing.bin_width_ns = width_ns;
  };
  const auto step_along = [&](size_t axis) {
    return pixels
        .attribute(array.letters[axis] == 'T'   ? "TimeIncrement"
                   : array.letters[axis] == 'Z' ? "PhysicalSizeZ"
                                                : "")
        .as_double();
  };
  const Node labels = element(pixels.parent(), "AxesLabels");
  for (size_t nth = 0; nth < std::min<size_t>(axes, 2); ++nth) {
    const std::string key = nth == 0 ? "FirstAxis" : "SecondAxis";
    const std::string label = lowercase(labels.attribute(key.c_str()).value());
    const double unit_ns = nanoseconds_in(lowercase(labels.attribute((key + "-Unit").c_str()).value())).value_or(0);
    if (label == "lifetime" || label.ends_with("tcspc t"))
      return take(axes - 1 - nth, unit_ns * step_along(axes - 1 - nth));
  }
  const Node saved = pixels.root().find_node(
      [](const Node& node) { return lowercase(node.attribute("AxisName").value()) == "lifetime"; });
  for (size_t axis = axes; axis-- > 0;) {
    if (array.shape[axis] == saved.attribute("Steps").as_uint())
      return take(axis, saved.attribute("PhysicalUnit").as_double());
  }
  const std::string description = lowercase(source.first.description);
  const size_t depth = array.letters.find('Z');
  if (labels.empty() && depth != std::string::npos && step_along(depth) > 0 && step_along(depth) < 1 &&
      (description.find("imspector") != std::string::npos || description.find("lavision") != std::string::npos)) {
    source.remarks.diagnose("z_axis_as_time", source.name, step_along(depth));
    take(depth, step_along(depth));
  }
}

TiffArray array_of(const Image& image, OmePlanes planes, TiffSource& source) {
  TiffArray array = TiffArray::of_page(source.file.go_to(planes.pages[0]));
  array.first_page = planes.pages[0];
  array.pages = std::move(planes.pages);
  array.name = image.pixels.parent().attribute("Name").value();
  const auto size_um = [&](const std::string& key) {
    return image.pixels.attribute(key.c_str()).as_double() *
           micrometres_in(lowercase(image.pixels.attribute((key + "Unit").c_str()).as_string("um"))).value_or(0);
  };
  array.timing.pixel_size_um =
      square_pixel_um(size_um("PhysicalSizeX"), size_um("PhysicalSizeY"), source.name, source.remarks);
  const Node plane = element(image.pixels, "Plane");
  for (size_t axis = 0; const std::string key : {"PositionX", "PositionY"}) {
    const auto unit_um = micrometres_in(lowercase(plane.attribute((key + "Unit").c_str()).as_string("um")));
    array.stage_um.at(axis++) = plane.attribute(key.c_str()).as_double(NAN) * unit_um.value_or(1);
  }
  // Converters name bins by their numbers.
  const std::string_view first_channel = element(image.pixels, "Channel").attribute("Name").value();
  array.has_named_channels =
      !first_channel.empty() && std::ranges::any_of(elements(image.pixels, "Channel"), [](const Node& channel) {
        return std::string_view(channel.attribute("Name").value()).find_first_of("0123456789") ==
               std::string_view::npos;
      });
  const Node modulo = image.modulo(image.modulo("lifetime").empty() ? "phase" : "lifetime");
  for (size_t axis = 0; axis < 3; ++axis) {
    const std::vector<size_t>& indices = planes.indices[axis];
    size_t size = indices.size();
    if (local_name(modulo).ends_with(planes.letters[axis])) {
      read_lifetime_axis(modulo, array.timing);
      const size_t bins = array.timing.bins;
      if (bins == 0 || size % bins != 0 || indices.back() - indices[0] + 1 != size ||
          (planes.is_part && indices[0] % bins != 0))
        bad_data("{} is broken, or its bins are spread over a set of files: its lifetime axis does not fit its pages",
                 source.name);
      // The bin is the fast part of the axis that hosts it.
      array.add_slower_axis('H', bins);
      size /= bins;
    }
    if (size != 1) array.add_slower_axis(planes.letters[axis], size);
  }
  // Where T hosts the bins too, its step could be either's.
  if (!modulo.empty() && !local_name(modulo).ends_with('T')) {
    const auto unit_ns = nanoseconds_in(lowercase(image.pixels.attribute("TimeIncrementUnit").as_string("s")));
    array.frame_interval_s = image.pixels.attribute("TimeIncrement").as_double() * unit_ns.value_or(0) * 1e-9;
  }
  if (modulo.empty()) read_imspector_axis(image.pixels, source, array);
  return array;
}

/// A file of a set may hold only the name of the one that describes them all.
void follow_companion(pugi::xml_document& xml, const TiffSource& source) {
  const Node reference = element(xml, "BinaryOnly");
  if (reference.empty()) return;
  const std::string uuid = reference.parent().attribute("UUID").value();
  const std::filesystem::path path =
      source.path.parent_path() / utf8_path(reference.attribute("MetadataFile").value()).filename();
  if (std::error_code absent; !std::filesystem::is_regular_file(path, absent))
    bad_data("{} is described by its companion file {}, which is missing", source.name, to_utf8(path));
  InputFile file(path);
  const std::string text = file.head(2) == "II" || file.head(2) == "MM"
                               ? TiffFile::to_read(path).go_to(0).description
                               : file.read_all(limit::kTextBytes, "a companion file");
  if (xml.load_string(text.c_str()).status != pugi::status_ok || element(xml, "Pixels").empty())
    bad_data("{}, the companion file of {}, is no OME-XML", file.name(), source.name);
  xml.first_child().remove_attribute("UUID");
  xml.first_child().append_attribute("UUID") = uuid.c_str();
}

}  // namespace

std::vector<TiffArray> ome_arrays(TiffSource& source) {
  pugi::xml_document xml;
  if (xml.load_string(source.first.description.c_str()).status != pugi::status_ok) return {};
  follow_companion(xml, source);
  const std::vector<Image> images = images_in(xml, source.name);
  const auto any_has = [&](std::string_view type) {
    return std::ranges::any_of(images, [&](const Image& image) { return !image.modulo(type).empty(); });
  };
  const bool has_lifetimes = any_has("lifetime");
  if (!has_lifetimes && any_has("phase") && !source.has_phase_steps)
    bad_data("{} is a frequency-domain file, with images at several phases; give --phase-steps and --reference",
             source.name);
  const Node period = xml.find_node(
      [](const Node& node) { return node.attribute("Namespace").value() == std::string("annflim/period_ns"); });

  std::vector<TiffArray> arrays;
  size_t next_page = 0;
  bool is_part = false;
  for (const Image& image : images) {
    // An overview beside the decays may be in colour, whose samples are no planes.
    const bool is_wanted = !has_lifetimes || !image.modulo("lifetime").empty();
    if (element(image.pixels, "Channel").attribute("SamplesPerPixel").as_uint() > 1 ||
        (!is_wanted && !element(image.pixels, "TiffData").empty()))
      continue;
    OmePlanes planes = find_planes(image.pixels, next_page, source);
    next_page += planes.pages.size();
    is_part |= planes.is_part;
    if (!is_wanted || planes.pages.size() < 2) continue;
    arrays.push_back(array_of(image, std::move(planes), source));
    arrays.back().timing.period_ns = period.child("Value").text().as_double();
  }
  if (is_part) source.remarks.note("{} is one of a set of files, and only its own pages are read", source.name);
  if (!is_part && images.size() == 1 && !arrays.empty() && next_page < source.pages)
    source.remarks.diagnose("surplus_pages", source.name, source.pages, next_page);
  return arrays;
}

}  // namespace annflim
