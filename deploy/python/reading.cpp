// Data files and results, as arrays.
#include "deploy/core/json.h"
#include "deploy/core/text.h"
#include "deploy/engine/image_fit.h"
#include "deploy/engine/source.h"
#include "deploy/io/results/result_file.h"
#include "deploy/options/channels.h"
#include "deploy/python/bindings.h"
#include "deploy/render/map_picture.h"

namespace annflim {
namespace {

using Map = nb::ndarray<const float, nb::ndim<2>, nb::c_contig, nb::device::cpu>;

nb::tuple read(const fs::path& path, const std::string& settings) {
  Json about;
  std::unique_ptr<MemoryCube> counts;
  {
    const nb::gil_scoped_release unlocked;
    const Options options = only_channel_of(settings_of_program(settings, "")).options;
    for (const auto& item : options.all()) {
      if ((options.spec_of(item.first)->commands & command::kConvert) == 0)
        bad_call("--{} is no setting of reading", item.first);
    }
    Log log;
    const Request request = read_request(options);
    Source data = open_source(Input::open(path, request.data, true), request, nullptr, log);
    const CubeInfo& info = data.info();
    require_memory(static_cast<double>(info.height * info.row_bytes()), data.name());
    counts = copy_of(data.cube());
    about = {{"name", data.name()},
             {"bin_width_ns", or_null(info.bin_width_ns)},
             {"period_ns", or_null(info.period_ns)},
             {"start_ns", info.start_ns},
             {"pixel_size_um", or_null(info.pixel_size_um)},
             {"pulses_per_pixel", or_null(info.pulses_per_pixel)},
             {"channel", data.channel()},
             {"channels", data.detectors().count},
             {"detector", data.detectors().are_numbered ? Json(data.choice().detector) : Json()},
             {"notes", log.notes()},
             {"diagnostics", warnings_among(log.all())}};
  }
  const CubeInfo info = counts->info();
  const void* values = counts->data<std::byte>();
  return nb::make_tuple(
      as_array(values, number_type_of(info.type), {info.height, info.width, info.bins}, owner_of(std::move(counts))),
      to_text(about));
}

/// For each channel, its photons as (z, y, x) with all frames summed, and its pixel size.
nb::list read_photons(const fs::path& path) {
  std::vector<std::pair<CubeInfo, std::vector<float>>> channels;
  {
    const nb::gil_scoped_release unlocked;
    const std::unique_ptr<DataFile> file = open_data_file(path);
    ThreadPool threads;
    Log quiet;
    for (const CubeInfo& info : file->channels()) {
      require_memory(4.0 * static_cast<double>(info.pixels() * info.planes), to_utf8(path));
      std::vector<float> photons;
      for (size_t plane = 0; plane < info.planes; ++plane) {
        const std::unique_ptr<Cube> cube = file->open({channels.size(), {0, info.frames}, plane}, quiet);
        const Maps maps = keep_pixels(*cube, {0, info.bins}, {.min_photons = 0}, {}, threads).maps;
        std::ranges::copy(maps.value(Quantity::kPhotons), std::back_inserter(photons));
      }
      channels.emplace_back(info, std::move(photons));
    }
  }
  nb::list images;
  for (auto& [info, photons] : channels)
    images.append(nb::make_tuple(as_owned_array(std::move(photons), kFloat32, {info.planes, info.height, info.width}),
                                 info.pixel_size_um));
  return images;
}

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
    about = {{"summary", root.text("summary").value_or("{}")},
             {"notes", root.text("notes").value_or("")},
             {"warnings", root.text("warnings").value_or("")},
             {"pixel_size_um", or_null(result.attributes().number("pixel_size_um"))},
             {"is_series", result.is_series()},
             {"region_table", result.region_table()}};
  }
  nb::dict arrays;
  for (auto& [dataset, bytes] : maps)
    arrays[dataset.path.c_str()] = as_owned_array(std::move(bytes), dataset.numbers, dataset.shape);
  return nb::make_tuple(arrays, to_text(about));
}

nb::dict quantities() {
  nb::dict found;
  for (const QuantityInfo& about : kQuantities)
    found[std::string(about.name).c_str()] = nb::make_tuple(std::string(about.units), std::string(about.label));
  return found;
}

/// As a PNG, like the one beside a result.
nb::bytes draw(const std::string& name, const Map& values, const Map& photons, std::optional<double> pixel_size_um,
               const std::string& caption) {
  const auto quantity = find_quantity(name);
  if (values.size() == 0 || values.shape(0) != photons.shape(0) || values.shape(1) != photons.shape(1))
    bad_call("a map and its photons must have the same pixels");
  const bool is_estimate = quantity && !is_count(*quantity);
  const MapStyle style{.quantity = is_estimate ? *quantity : Quantity::kTauMean,
                       .caption = caption,
                       .pixel_size_um = pixel_size_um,
                       .label = is_estimate ? "" : name};
  const Maps maps({{style.quantity}}, values.shape(0), values.shape(1));
  std::copy_n(values.data(), values.size(), maps.view().value[style.quantity]);
  std::copy_n(photons.data(), photons.size(), maps.view().value[Quantity::kPhotons]);
  const std::string png = draw_map(maps, style).to_png();
  return nb::bytes(png.data(), png.size());
}

}  // namespace

void bind_reading(nb::module_& module) {
  using nb::arg;
  module.def("read", read, arg("path"), arg("settings"));
  module.def("read_photons", read_photons, arg("path"));
  module.def("is_result", is_result, arg("path"));
  module.def("is_listed", is_listed, arg("path"));
  module.def(
      "states_bin_width",
      [](const fs::path& path) { return open_data_file(path)->channels()[0].bin_width_ns.has_value(); }, arg("path"));
  module.def("read_result", read_result, arg("path"));
  module.def("quantities", quantities);
  module.def("draw", draw, arg("name"), arg("values"), arg("photons"), arg("pixel_size_um").none(), arg("caption"));
}

}  // namespace annflim
