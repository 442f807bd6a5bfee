#include <algorithm>

#include "deploy/core/error.h"
#include "deploy/core/json.h"
#include "deploy/core/statistics.h"
#include "deploy/core/text.h"
#include "deploy/io/buffer_file.h"
#include "deploy/io/writers.h"
#include "imaging/backproject/phantom.h"
#include "imaging/backproject/project_simd.h"
#include "imaging/common/preview.h"
#include "imaging/common/stack_file.h"
#include "imaging/common/tool.h"
#include "imaging/gpu/backend.h"

namespace annflim::imaging {
namespace {

using enum OptionSpec::Kind;
constexpr auto kOptions = std::to_array<OptionSpec>({
    {"sensors", kPath, "CSV", kTool, "Geometry",
     "A row of x, y in metres from the image's centre for each sensor; a z column gives a volume"},
    {"sample-rate", kValue, "HZ", kTool, "Geometry", "Of the signals, whose first sample is at the laser pulse"},
    {"sound-speed", kValue, "M_PER_S", kTool, "Geometry", "Such as 1500 in water"},
    {"extent", kValue, "METRES", kTool, "Geometry", "Of the image's side"},
    {"size", kValue, "N", kTool, "Geometry", "Of the image's side, in pixels"},
    {"no-filter", kSwitch, "", kTool, "Method", "Sum the signals as they are, not as 2 p - 2 t dp/dt"},
    {"driven", kValue, "pixel|sensor", kTool, "Method",
     "Whether each pixel gathers, or each sensor spreads. They agree. Default: pixel"},
});

Geometry geometry_of(const Options& options) {
  const auto needed = [&](const char* name, auto value) {
    if (!value) bad_call("--{} is needed; see annflim backproject --help", name);
    return *value;
  };
  needed("sensors", options.path("sensors"));
  return {needed("sample-rate", options.number("sample-rate", {1e3, 1e11})),
          needed("sound-speed", options.number("sound-speed", {50, 2e4})),
          needed("extent", options.number("extent", {1e-6, 10})), needed("size", options.count("size", 1, 16384))};
}

std::vector<Source> write_phantom(const Call& call, const Geometry& geometry) {
  const AcousticPhantom phantom = acoustic_phantom(geometry, 512);
  OutputFile signals(call.inputs[0], call.options.is_on("force"));
  OutputFile sensors(call.options.path("sensors").value_or(""), call.options.is_on("force"));
  const Extent extent = phantom.signals.extent;
  Log unused;
  write_npy(*BufferFile({.width = extent.height, .bins = extent.width, .type = SampleType::kFloat},
                        phantom.signals.values.data())
                 .open({}, unused),
            signals);
  sensors.write("x,y\n");
  for (const auto& [x_m, y_m, z_m] : phantom.sensors.places_m) sensors.write(fmt::format("{:.9f},{:.9f}\n", x_m, y_m));
  signals.commit();
  sensors.commit();
  return phantom.sources;
}

Volume read_signals(const std::filesystem::path& path, const Sensors& sensors) {
  const StackFile file(path);
  const Extent extent = file.extent();
  if (file.channels() > 1 || extent.depth > 1 || extent.width < 2)
    bad_data("{} must be one array of (sensor, sample), with two samples or more", file.name());
  if (extent.height != sensors.places_m.size()) {
    bad_data("{} has {} rows of {} samples, but there are {} sensors{}", file.name(), extent.height, extent.width,
             sensors.places_m.size(), extent.width == sensors.places_m.size() ? "; transpose it" : "");
  }
  return file.read(0);
}

int backproject(const Call& call) {
  const Options& options = call.options;
  const Geometry geometry = geometry_of(options);
  const auto driven =
      static_cast<Driven>(options.choice("driven", std::array<std::string_view, 2>{"pixel", "sensor"}).value_or(0));
  ToolRun run(call, {".tif", ".tiff"});
  const std::vector<Source> sources = options.is_on("phantom") ? write_phantom(call, geometry) : std::vector<Source>();

  const Sensors sensors = read_sensors(options.path("sensors").value_or(""));
  if (sensors.has_z && geometry.size * geometry.size * geometry.size > kMostVoxels)
    bad_call("a volume of --size {} is past the limit of {} voxels", geometry.size, kMostVoxels);
  const Volume signals = read_signals(call.inputs[0], sensors);
  const double fraction = fraction_in_reach(sensors, geometry, signals.extent.width);
  if (fraction == 0)
    bad_data(
        "the signals end before sound from the image's centre reaches any sensor; are the sensors in metres, and "
        "--sample-rate in Hz?");
  if (fraction < 1) run.log().diagnose("short_signals", 100 * (1 - fraction));

  const BackProjection job = pose_projection(signals, sensors, geometry, !options.is_on("no-filter"));
  Volume image;
  run.on_device([&](bool on_gpu) {
    const Progress progress = run.progress("projecting");
    image = on_gpu ? back_project_on_gpu(job, driven, progress) : back_project(job, driven, run.pool(), progress);
  });
  write_stack({&image, 1}, run.output(), 1e6 * geometry.pixel_m());
  run.preview().write(
      draw_preview(std::array{Panel{fmt::format("{:g} mm across, y downward", 1e3 * geometry.extent_m), &image}})
          .to_png());

  std::string text = fmt::format("{} sensors into {} pixels of {:.4g} µm\n", job.sensors.size(),
                                 with_commas(static_cast<double>(image.values.size())), 1e6 * geometry.pixel_m());
  Json json{{"sensors", job.sensors.size()},
            {"shape", {image.extent.depth, image.extent.height, image.extent.width}},
            {"pixel_size_m", geometry.pixel_m()}};
  for (const Source& source : sources) {
    const double pixels = misplacement(image, source, geometry);
    json["misplacement_pixels"].push_back(pixels);
    text += fmt::format("The source at x {:.4g} mm, y {:.4g} mm is placed {:.2f} pixels off\n", 1e3 * source.x_m,
                        1e3 * source.y_m, pixels);
  }
  return run.finish(text, to_text(json));
}

}  // namespace
}  // namespace annflim::imaging

int main(int argc, char** argv) {
  namespace imaging = annflim::imaging;
  return imaging::run_tool(
      {"backproject", imaging::kTool, "Make a photoacoustic image from its sensors' signals", "SIGNALS", false,
       "annflim backproject signals.npy --sensors sensors.csv --sample-rate 40e6 --sound-speed 1500 --extent 0.03 "
       "--size 1024 -o image.tif",
       imaging::backproject},
      imaging::kOptions, argc, argv);
}
