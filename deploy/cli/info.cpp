#include <fmt/format.h>

#include "deploy/cli/commands.h"
#include "deploy/options/option_catalogue.h"
#include "deploy/report/description.h"

namespace annflim {
namespace {

int info(const Call& call) {
  const Description description = describe_file(call.inputs[0], read_request(call.options).data.read_options());
  fmt::print("{}", call.options.is_on("json") ? description.json + "\n" : description.text);
  return 0;
}

}  // namespace

const Command kInfoCommand{
    "info", command::kInfo, "Describe data, a model or a result", "FILE", false, "annflim info cells.sdt", info};

}  // namespace annflim
