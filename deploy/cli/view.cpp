#include <cstdio>

#include "deploy/cli/commands.h"
#include "deploy/cli/console.h"
#include "deploy/cli/interrupt.h"
#include "deploy/core/json.h"
#include "deploy/options/channels.h"
#include "deploy/viewer/result_scenes.h"
#include "deploy/viewer/server.h"

namespace annflim {
namespace {

int view(const Call& call) {
  Console console;
  const bool is_stored = is_result(call.inputs[0]);
  // Of a result, --channel names one of its groups.
  Options options = call.options;
  if (is_stored) options.erase("channel");
  const ChannelOptions channel = only_channel_of(options);
  const std::unique_ptr<Scenes> scenes =
      is_stored ? open_result_scenes(call.inputs[0], call.options.text("channel").value_or(""), channel.options,
                                     console.log())
                : open_data_scenes(channel.file.value_or(call.inputs[0]), channel.options, console.log());
  catch_interrupt();
  const Server server(*scenes, channel.options);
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
                           "Look at data or a result in a browser, and refit there",
                           "DATA",
                           false,
                           "annflim view cells.sdt --model scope.safetensors",
                           view,
                           true};

}  // namespace annflim
