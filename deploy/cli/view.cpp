#include <cstdio>

#include "deploy/cli/commands.h"
#include "deploy/cli/console.h"
#include "deploy/cli/interrupt.h"
#include "deploy/core/json.h"
#include "deploy/pipeline/option_catalogue.h"
#include "deploy/viewer/file_scenes.h"
#include "deploy/viewer/server.h"

namespace annflim {
namespace {

int view(const Call& call) {
  Console console;
  const std::unique_ptr<Scenes> scenes = open_scenes(call.inputs[0], call.options, console.log());
  catch_interrupt();
  const Server server(*scenes, call.options);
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

const Command kViewCommand{"view", command::kView, "Look at data or a result in a browser, and refit there",
                           "DATA", false,          "annflim view cells.sdt --model scope.safetensors",
                           view};

}  // namespace annflim
