// Data files, as arrays.
#include "deploy/core/json.h"
#include "deploy/core/text.h"
#include "deploy/engine/image_fit.h"
#include "deploy/engine/source.h"
#include "deploy/io/results/result_file.h"
#include "deploy/options/channels.h"
#include "deploy/python/bindings.h"

namespace annflim {
namespace {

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
    Request request = read_request(options);
    request.data.camera.keeps_levels = true;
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
             {"gates", gates_json(info.gates)},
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

nb::dict quantities() {
  nb::dict found;
  for (const QuantityInfo& about : kQuantities)
    found[std::string(about.name).c_str()] = nb::make_tuple(std::string(about.units), std::string(about.label));
  return found;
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

  module.def("quantities", quantities);
}

}  // namespace annflim
