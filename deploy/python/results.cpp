// Results as arrays: read, written and drawn.
#include "deploy/core/text.h"
#include "deploy/io/results/result_file.h"
#include "deploy/io/writers.h"
#include "deploy/python/bindings.h"
#include "deploy/render/map_picture.h"

namespace annflim {
namespace {

using Map = nb::ndarray<const float, nb::ndim<2>, nb::c_contig, nb::device::cpu>;
using Planes = nb::ndarray<nb::ro, nb::ndim<3>, nb::c_contig, nb::device::cpu>;

/// All maps and labels, by their paths in the file.
nb::tuple read_result(const fs::path& path) {
  struct Stored {
    Hdf5File::Dataset dataset;
    std::vector<std::byte> bytes;
  };
  std::vector<Stored> maps;
  Json about;
  {
    const nb::gil_scoped_release unlocked;
    const ResultReader result(path);
    const Hdf5File file(path);
    double all_bytes = 0;
    for (Hdf5File::Dataset& dataset : file.datasets()) {
      if (dataset.shape.size() < 2 || ("/" + dataset.path).find("/summed/") != std::string::npos) continue;
      auto bytes = static_cast<double>(dataset.numbers.bytes);
      for (const size_t size : dataset.shape) bytes *= static_cast<double>(size);
      require_memory(all_bytes += bytes, to_utf8(path));
      Stored& map = maps.emplace_back(Stored{std::move(dataset), std::vector<std::byte>(static_cast<size_t>(bytes))});
      const auto& [name, shape, numbers] = map.dataset;
      file.read(name, Hdf5File::Shape(shape.size()), shape, numbers, map.bytes.data());
    }
    const Attributes& root = result.root_attributes();
    Json record{{"", {{"attributes", json_of(root)}}}};
    for (const std::string& name : result.channels().empty() ? std::vector<std::string>(1) : result.channels()) {
      const ResultReader channel(path, name);
      record[name] = {{"attributes", json_of(channel.attributes())}, {"curves", channel.curves()}};
    }
    about = {{"summary", root.text("summary").value_or("{}")},
             {"notes", root.text("notes").value_or("")},
             {"warnings", root.text("warnings").value_or("")},
             {"pixel_size_um", or_null(result.attributes().number("pixel_size_um"))},
             {"record", to_text(record)},
             {"is_series", result.is_series()},
             {"region_table", result.region_table()},
             {"trace_table", result.trace_table()}};
  }
  nb::dict arrays;
  for (auto& [dataset, bytes] : maps)
    arrays[dataset.path.c_str()] = as_owned_array(std::move(bytes), dataset.numbers, dataset.shape);
  return nb::make_tuple(arrays, to_text(about));
}

std::string_view units_of(std::string_view map) {
  if (map.ends_with("_sigma")) map.remove_suffix(std::string_view("_sigma").size());
  const auto quantity = find_quantity(map);
  return quantity                                      ? describe(*quantity).units
         : map == "status"                             ? "bits"
         : map == kStoredRegions || map == kStoredMask ? "label"
                                                       : "";
}

using NamedPlanes = std::pair<std::string, Planes>;

/// `write` takes each plane of those maps that lie in this group.
void for_each_plane(const std::vector<NamedPlanes>& maps, const std::string& group,
                    const std::function<void(const StoredMap&, const Planes&, ImagePlace)>& write) {
  for (const auto& [path, planes] : maps) {
    const std::string name = path.substr(path.rfind('/') + 1);
    if (path != (group.empty() ? name : fmt::format("{}/{}", group, name))) continue;
    const bool is_float = planes.dtype().code == static_cast<uint8_t>(nb::dlpack::dtype_code::Float);
    const NumberType numbers{is_float ? NumberType::Kind::kFloat : NumberType::Kind::kUnsigned, planes.itemsize()};
    const size_t bytes = planes.shape(1) * planes.shape(2) * planes.itemsize();
    for (size_t plane = 0; plane < planes.shape(0); ++plane)
      write({name, units_of(name), numbers, static_cast<const std::byte*>(planes.data()) + plane * bytes}, planes,
            {std::nullopt, plane});
  }
}

void write_result(const fs::path& path, bool replace, const std::vector<NamedPlanes>& maps,
                  const std::string& record_json, const std::string& region_table) {
  if (!is_hdf5_name(path)) bad_call("{} must end in .h5", to_utf8(path));
  const Json record = parse_json(record_json);
  OutputFile output(path, replace);
  ResultWriter writer(output);
  for (const auto& [channel, own] : record.items()) {
    if (!own.contains("curves")) continue;
    const Json planes = own.value("planes", Json::array());
    writer.begin_channel(channel, {std::nullopt, planes.empty() ? std::nullopt : std::optional(planes.size())});
    for_each_plane(maps, channel, [&](const StoredMap& map, const Planes& all, ImagePlace place) {
      writer.write(map, all.shape(1), all.shape(2), place);
    });
    // JSON has null for NaN.
    const auto number = [](const Json& value) { return value.is_number() ? value.get<double>() : kNoValue; };
    for (size_t plane = 0; plane < planes.size(); ++plane) {
      SeriesValues values;
      for (const auto& [name, value] : planes[plane].items()) values[name] = number(value);
      writer.write_plane_values(plane, values);
    }
    Curves curves;
    for (const auto& [name, values] : own.at("curves").items())
      std::ranges::transform(values, std::back_inserter(curves[name]), number);
    writer.write(curves);
    if (!channel.empty()) writer.end_channel(attributes_of(own.at("attributes")));
  }
  if (!record.at("").contains("curves"))
    for_each_plane(maps, "", [&](const StoredMap& map, const Planes& /*all*/, ImagePlace place) {
      writer.write_derived(map, place);
    });
  writer.write_region_table(region_table);
  writer.finish(attributes_of(record.at("").at("attributes")));
  output.commit();
}

/// A map that is no quantity stands in for tau_mean. `are_raw` photons are those of adaptive binning.
std::pair<Maps, MapStyle> shown(const std::string& name, const Map& values, const Map& photons, bool are_raw) {
  const auto quantity = find_quantity(name);
  if (values.size() == 0 || values.shape(0) != photons.shape(0) || values.shape(1) != photons.shape(1))
    bad_call("a map and its photons must have the same pixels");
  const bool is_estimate = quantity && !is_count(*quantity);
  const MapStyle style{.quantity = is_estimate ? *quantity : Quantity::kTauMean, .label = is_estimate ? "" : name};
  std::vector<Output> outputs{{style.quantity}};
  if (are_raw) outputs.push_back({Quantity::kRawPhotons});
  Maps maps(outputs, values.shape(0), values.shape(1));
  std::copy_n(values.data(), values.size(), maps.view().value[style.quantity]);
  std::copy_n(photons.data(), photons.size(), maps.view().value[counted_in(maps)]);
  return {std::move(maps), style};
}

/// As a PNG, like the one beside a result.
nb::bytes draw(const std::string& name, const Map& values, const Map& photons, bool are_raw,
               std::optional<double> pixel_size_um, const std::string& caption) {
  auto [maps, style] = shown(name, values, photons, are_raw);
  style.caption = caption;
  style.pixel_size_um = pixel_size_um;
  const std::string png = draw_map(maps, style).to_png();
  return nb::bytes(png.data(), png.size());
}

/// The ends of a map's usual colours, and the photons of its full brightness.
nb::tuple scale_of(const Map& values, const Map& photons, bool are_raw) {
  const auto [maps, style] = shown("", values, photons, are_raw);
  const Interval range = display_range(maps, style.quantity);
  return nb::make_tuple(range.low, range.high, full_brightness(maps, style.quantity));
}

/// For each of our colour maps, its red, green and blue from 0 to 1.
std::map<std::string, std::vector<std::vector<double>>> colour_maps() {
  std::map<std::string, std::vector<std::vector<double>>> maps;
  for (const std::string_view name : ColourMap::kNames) {
    const ColourMap colours(name);
    for (int step = 0; step < 256; ++step) {
      const Rgb colour = colours.at(static_cast<float>(step) / 255);
      maps[std::string(name)].push_back({colour.red / 255.0, colour.green / 255.0, colour.blue / 255.0});
    }
  }
  return maps;
}

}  // namespace

Json json_of(const Attributes& attributes) {
  Json json = Json::object();
  for (const auto& item : attributes) std::visit([&](const auto& value) { json[item.first] = value; }, item.second);
  return json;
}

Attributes attributes_of(const Json& json) {
  Attributes attributes;
  for (const auto& [name, value] : json.items()) {
    if (value.is_string()) attributes.set(name, value.get<std::string>());
    if (value.is_number_integer()) attributes.set(name, value.get<int64_t>());
    if (value.is_number_float()) attributes.set(name, value.get<double>());
  }
  return attributes;
}

void bind_results(nb::module_& module) {
  using nb::arg;
  module.def("read_result", read_result, arg("path"));
  module.def("write_result", write_result, arg("path"), arg("replace"), arg("maps"), arg("record"),
             arg("region_table"));
  module.def("draw", draw, arg("name"), arg("values"), arg("photons"), arg("are_raw"), arg("pixel_size_um").none(),
             arg("caption"));
  module.def("scale_of", scale_of, arg("values"), arg("photons"), arg("are_raw"));
  module.def("colour_maps", colour_maps);
  module.def("setting_names", [] {
    std::vector<std::string> names;
    for (const OptionSpec& option : option_catalogue()) names.emplace_back(option.name);
    return names;
  });
}

}  // namespace annflim
