#include <fmt/format.h>

#include "deploy/cli/program.h"
#include "deploy/core/json.h"
#include "deploy/core/text.h"
#include "deploy/io/output_file.h"
#include "deploy/network/model_file.h"
#include "deploy/options/option_catalogue.h"
#include "deploy/options/output_names.h"
#include "train/onnx/export.h"

namespace annflim {
namespace {

int export_model(const Call& call) {
  const std::filesystem::path path = call.guarded(call.options.output("model.onnx"));
  OutputFile output(path, call.options.is_on("force"));
  output.write(to_onnx(load_model(call.inputs[0])));
  output.commit();
  fmt::print("{}\n", call.options.is_on("json") ? to_text(Json{{"output", to_utf8(path)}}) : "Wrote " + to_utf8(path));
  return 0;
}

}  // namespace
}  // namespace annflim

int main(int argc, char** argv) {
  return annflim::run_command({"export", annflim::command::kExport, "Write a network as ONNX, for other runtimes",
                               "MODEL", false, "annflim export scope.safetensors -o scope.onnx", annflim::export_model},
                              argc, argv);
}
