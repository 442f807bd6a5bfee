#include <fmt/ranges.h>

#include <cstdio>

#include "deploy/cli/commands.h"
#include "deploy/cli/console.h"
#include "deploy/core/json.h"
#include "deploy/core/text.h"
#include "deploy/options/channels.h"
#include "deploy/study/channel_loop.h"
#include "deploy/viewer/fit_flags.h"
#include "deploy/viewer/scenes/file_scenes.h"
#include "deploy/viewer/scenes/result_scenes.h"
#include "deploy/viewer/server.h"

namespace annflim {
namespace {

void require_no_fit_flags(const Options& options, const std::filesystem::path& result) {
  const Options given = only_fit_flags(options);
  for (const auto& item : given.all()) {
    if (item.first != "threads" && item.first != "colours")
      bad_call("--{} does not go with {}, which is a result; view its data to fit them anew", item.first,
               to_utf8(result));
  }
}

int view(const Call& call) {
  Console console;
  const std::filesystem::path& input = call.inputs[0];
  const bool is_folder = is_folder_of_data(input);
  const bool is_stored = !is_folder && is_result(input);
  // Of a result, --channel names one of its groups.
  Options options = call.options;
  if (is_stored) options.erase("channel");
  const std::vector<ChannelOptions> channels = channels_of(options);
  // One named channel keeps its name where an expression may use it.
  const ChannelOptions channel =
      channels.size() > 1 || options.has("derive") ? ChannelOptions{"", options} : channels[0];
  const Workspace workspace(is_folder ? std::optional(input) : std::nullopt, channel.options);
  Pace pace;
  std::unique_ptr<Scenes> scenes;
  if (is_folder) {
    for (const ChannelRequest& own : read_channel_requests(channels)) method_of(own.request);
    scenes = std::make_unique<FolderScenes>(channel.options, workspace, pace);
  } else if (is_stored) {
    require_no_fit_flags(channel.options, input);
    const std::string name = call.options.text("channel").value_or("");
    if (const auto names = ResultReader(input).channels(); names.size() > 1 && name.empty())
      console.log().note("this is channel {}, the first of {} (--channel)", names[0], fmt::join(names, ", "));
    scenes = std::make_unique<ResultScenes>(input, name, workspace, pace);
  } else {
    scenes = std::make_unique<DataScenes>(channel.file.value_or(input), channel.options, pace);
  }
  if (const std::shared_ptr<Scene> first = scenes->scene({})) {
    for (const std::string& text : first->warnings)
      console.log().add({.level = Diagnostic::Level::kWarning, .text = text});
  }
  catch_interrupt();
  const Server server(*scenes, workspace, pace, channel.options);
  console.release();
  print_address(server.address(), call.options);
  wait_for_interrupt();
  return 0;
}

}  // namespace

void print_address(const std::string& address, const Options& options) {
  fmt::print("{}\n", options.is_on("json") ? to_text(Json{{"address", address}})
                                           : "Open " + address + " in a browser. Ctrl-C ends it.");
  std::fflush(stdout);
}

const Command kViewCommand{"view",
                           command::kView,
                           "Fit a folder, a file or a result in a browser, with the mouse",
                           "DATA",
                           false,
                           "annflim view experiment/",
                           view,
                           true};

}  // namespace annflim
