#include "deploy/live/watch.h"

#include <cstdio>

#include "deploy/cli/commands.h"
#include "deploy/cli/console.h"
#include "deploy/core/text.h"
#include "deploy/io/writers.h"
#include "deploy/live/growing_batch.h"
#include "deploy/options/channels.h"
#include "deploy/options/option_catalogue.h"
#include "deploy/options/request.h"
#include "deploy/viewer/scenes/live_scenes.h"
#include "deploy/viewer/server.h"

namespace annflim {
namespace {

void print_line(const LiveImage& image) {
  const Summary::Row* row = image.summary.find(Quantity::kTauMean);
  fmt::print("image {}, frames {}:{}: {:.0f} photons", image.index, image.frames.begin, image.frames.end,
             image.summary.pooled_photons);
  if (row != nullptr && image.summary.pooled_pixels > 0)
    fmt::print(", tau_mean {:.4f} +- {:.4f} ns pooled, {:.4f} ns over the pixels", row->pooled, row->pooled_sigma,
               row->mean);
  fmt::print("{}\n", image.summary.pooled_pixels == 0
                         ? " in pixels that are bright enough (--bin, --rolling, --min-photons)"
                         : "");
}

int watch_batch(const Call& call, const std::filesystem::path& results) {
  const bool is_brief = !call.options.is_on("json");
  Console console;
  Resources resources(call.options.count("threads", 1, 128).value_or(0));
  catch_interrupt();
  console.release();
  int status = 0;
  const auto fit = [&](Batch& batch) {
    Console own(is_brief);
    status = std::max(status, fit_batch(batch, call.options, resources, own));
    std::fflush(stdout);
  };
  if (watch_samples(call.inputs[0], results, call.options, fit, is_interrupted, console.log()) == 0)
    bad_data("no data file came into {}", to_utf8(call.inputs[0]));
  return status;
}

int watch(const Call& call) {
  if (const auto output = call.options.path("output"); output && !is_hdf5_name(*output))
    return watch_batch(call, *output);
  Console console;
  const Options options = only_channel_of(call.options).options;
  const bool is_json = options.is_on("json");
  if (!options.is_on("view")) options.forbid({"port"}, "a watch without --view");
  Watch watch(call.inputs[0], options, console.log());
  catch_interrupt();
  LiveScenes scenes(call.inputs[0]);
  const Workspace no_folder(std::nullopt, options);
  Pace pace;
  const auto server = options.is_on("view") ? std::make_unique<Server>(scenes, no_folder, pace, options) : nullptr;
  console.release();
  if (server) print_address(server->address(), options);

  Clock::time_point printed;
  const auto on_fit = [&](const LiveImage& image) {
    if (server) scenes.record(image);
    if (!is_json && Clock::now() - printed <= std::chrono::milliseconds(500)) return;
    is_json ? fmt::print("{}\n", to_json(image)) : print_line(image);
    std::fflush(stdout);
    printed = Clock::now();
  };
  const auto on_pause = [&](const LiveImage& image) {
    if (server) scenes.offer(image, watch, console.log());
  };
  const Summary summary = watch.run({on_fit, on_pause, is_interrupted});
  if (!is_json) fmt::print("The last image of {}", to_text(summary));
  std::fflush(stdout);

  if (server && !is_interrupted()) {
    console.log().note("the recording has ended; the page stays until Ctrl-C");
    wait_for_interrupt();
  }
  return 0;
}

}  // namespace

const Command kWatchCommand{"watch",
                            command::kWatch,
                            "Fit a PTU or SPC file, or a folder's frames or samples, while the instrument writes them",
                            "PATH",
                            false,
                            "annflim watch scan.ptu --model scope.safetensors --rolling 5 --view -o live.h5",
                            watch,
                            true};

}  // namespace annflim
