#include <algorithm>
#include <numeric>

#include "deploy/core/error.h"
#include "deploy/core/json.h"
#include "deploy/core/text.h"
#include "deploy/diagnostics/thresholds.h"
#include "imaging/common/preview.h"
#include "imaging/common/stack_file.h"
#include "imaging/common/tool.h"
#include "imaging/deconvolve/cpu_stepper.h"
#include "imaging/deconvolve/phantom.h"
#include "imaging/deconvolve/psf.h"
#include "imaging/deconvolve/richardson_lucy.h"
#include "imaging/gpu/backend.h"

namespace annflim::imaging {
namespace {

using enum OptionSpec::Kind;
constexpr auto kOptions = std::to_array<OptionSpec>({
    {"psf", kPath, "FILE", kTool, "Deconvolution",
     "The image of a point, on the stack's voxels: one channel, or as many as the stack has"},
    {"fwhm", kValue, "XY[,Z]", kTool, "Deconvolution",
     "In place of that, a Gaussian of these full widths at half maximum, in voxels"},
    {"iterations", kValue, "N", kTool, "Deconvolution",
     "Default: until the I-divergence falls by less than 0.5% a step"},
    {"background", kValue, "LEVEL", kTool, "Deconvolution", "What a voxel without light records. Default: 0"},
    {"plain", kSwitch, "", kTool, "Deconvolution", "Without acceleration"},
});

std::array<double, 3> widths_of(const Options& options, bool is_flat) {
  const std::string text = options.text("fwhm").value_or("3,6");
  const std::vector<std::string_view> parts = split(text, ',');
  const double across = parse_number(parts.front()).value_or(-1);
  const double along = parse_number(parts.back()).value_or(-1);
  if (parts.size() > 2 || !Interval{0.1, 100}.contains(across) || !Interval{0, 100}.contains(along))
    bad_call("--fwhm is {:?}, but must be XY,Z in voxels up to 100, such as 2.5,6", text);
  if (parts.size() == 1 && !is_flat) bad_call("a stack of several planes needs both widths: --fwhm XY,Z");
  return {is_flat ? 0 : along, across, across};
}

std::vector<Psf> psfs_for(const StackFile& stack, const Options& options, Log& log) {
  const auto path = options.path("psf");
  const bool is_flat = stack.is_series() || stack.extent().depth == 1;
  if (stack.is_series() && stack.extent().depth > 1)
    log.note("the images of {} are times, so they do not blur into each other", stack.name());
  if (!path) return {gaussian_psf(widths_of(options, is_flat))};
  const StackFile file(*path);
  if (file.channels() != 1 && file.channels() != stack.channels())
    bad_data("{} has {} channels, but {} has {}; give one PSF for all, or one for each", file.name(), file.channels(),
             stack.name(), stack.channels());
  const Extent psf = file.extent();
  const Extent extent = stack.extent();
  if (psf.depth > 2 * extent.depth || psf.height > 2 * extent.height || psf.width > 2 * extent.width) {
    bad_data("{} has {} x {} x {} voxels, which is over twice the {} x {} x {} of {}; crop it", file.name(), psf.depth,
             psf.height, psf.width, extent.depth, extent.height, extent.width, stack.name());
  }
  if (stack.is_series() && psf.depth > 1)
    bad_data("{} has {} planes, but the images of {} are times, which need a PSF of one", file.name(), psf.depth,
             stack.name());
  if (psf.depth == 1 && !is_flat) log.note("{} has one plane, so planes do not blur into each other", file.name());
  std::vector<Psf> psfs;
  psfs.reserve(file.channels());
  for (size_t channel = 0; channel < file.channels(); ++channel)
    psfs.push_back(measured_psf(file.read(channel), file.name(), log));
  return psfs;
}

Volume write_phantom(const Call& call, double background) {
  call.options.forbid({"psf"}, "--phantom, which is blurred by --fwhm");
  BlurredPhantom phantom = blurred_phantom({48, 128, 128}, widths_of(call.options, false), background);
  OutputFile file(call.inputs[0], call.options.is_on("force"));
  write_stack({&phantom.recorded, 1}, file);
  file.commit();
  return std::move(phantom.truth);
}

double sum_of(const Volume& volume) { return std::accumulate(volume.values.begin(), volume.values.end(), 0.0); }

int deconvolve(const Call& call) {
  const Options& options = call.options;
  if (options.has("psf")) options.forbid({"fwhm"}, "--psf");
  if (!options.has("psf") && !options.has("fwhm") && !options.is_on("phantom"))
    bad_call("give the point spread function: --psf FILE, or --fwhm XY,Z for a Gaussian");
  const Iterating how{options.count("iterations", 1, 10'000), !options.is_on("plain")};
  const double background = options.number("background", {0, 1e12}).value_or(0);
  ToolRun run(call, {".tif", ".tiff"});
  const std::optional<Volume> truth =
      options.is_on("phantom") ? std::optional(write_phantom(call, background)) : std::nullopt;

  const StackFile stack(call.inputs[0]);
  const std::vector<Psf> psfs = psfs_for(stack, options, run.log());
  std::vector<Volume> recorded;
  for (size_t channel = 0; channel < stack.channels(); ++channel) {
    std::vector<float>& values = recorded.emplace_back(stack.read(channel)).values;
    const auto [least, most] = std::ranges::minmax(values);
    if (most > 1e15F) bad_data("{} holds the value {:g}, past the limit of 1e15", stack.name(), most);
    if (least < 0) run.log().note("channel {}: values below 0 are taken as 0", channel);
    for (float& value : values) value = std::max(value, 0.0F);
  }

  std::vector<Volume> sharpened(recorded.size());
  std::string text;
  Json json{{"channels", Json::array()}};
  for (size_t channel = 0; channel < recorded.size(); ++channel) {
    const Deconvolution problem =
        pose_problem(recorded[channel], psfs[channel % psfs.size()], static_cast<float>(background));
    std::vector<double> divergences;
    run.on_device([&](bool on_gpu) {
      const std::unique_ptr<Stepper> stepper = on_gpu ? gpu_stepper(problem) : cpu_stepper(problem, run.pool());
      divergences = iterate(*stepper, how, run.progress(fmt::format("channel {}", channel)));
      sharpened[channel] = {stack.extent(), stepper->estimate()};
    });
    const double light = sum_of(recorded[channel]) - background * static_cast<double>(stack.extent().voxels());
    const double kept = light > 0 ? sum_of(sharpened[channel]) / light : 1;
    if (light <= 0) run.log().diagnose("no_light", channel);
    if (std::abs(kept - 1) > threshold::kLightNotKept) run.log().diagnose("light_not_kept", channel, 100 * kept);
    text +=
        fmt::format("Channel {}: {} iterations, {:.2f}% of the light kept\n", channel, divergences.size(), 100 * kept);
    for (size_t step = 0; step < divergences.size(); ++step)
      text += fmt::format("  I-divergence before step {}: {:.6g}\n", step + 1, divergences[step]);
    json["channels"].push_back({{"iterations", divergences.size()}, {"divergence", divergences}, {"flux_kept", kept}});
  }
  if (truth) {
    json["error_before"] = relative_error(recorded[0].values, *truth);
    json["error"] = relative_error(sharpened[0].values, *truth);
    text += fmt::format("Error against the truth: {:.3f} before, {:.3f} after\n", json["error_before"].get<double>(),
                        json["error"].get<double>());
  }

  write_stack(sharpened, run.output());
  std::vector<Panel> panels;
  for (size_t channel = 0; channel < std::min<size_t>(recorded.size(), 4); ++channel) {
    panels.push_back({fmt::format("Channel {} as recorded", channel), &recorded[channel]});
    panels.push_back({"Deconvolved", &sharpened[channel]});
  }
  run.preview().write(draw_preview(panels).to_png());
  return run.finish(text, to_text(json));
}

}  // namespace
}  // namespace annflim::imaging

int main(int argc, char** argv) {
  namespace imaging = annflim::imaging;
  return imaging::run_tool({"deconvolve", imaging::kTool, "Sharpen a 3D stack by accelerated Richardson-Lucy", "STACK",
                            false, "annflim deconvolve stack.tif --psf psf.tif -o sharp.tif", imaging::deconvolve},
                           imaging::kOptions, argc, argv);
}
