#include "deploy/cli/commands.h"
#include "deploy/cli/console.h"
#include "deploy/core/json.h"
#include "deploy/core/text.h"
#include "deploy/engine/source.h"
#include "deploy/io/writers.h"
#include "deploy/options/option_catalogue.h"

namespace annflim {
namespace {

int convert(const Call& call) {
  const std::filesystem::path path = call.guarded(call.options.output("counts.npy"));
  const CountsWriter write = counts_writer_for(path);
  Request request = read_request(call.options);
  request.data.camera.keeps_levels = true;
  OutputFile output(path, call.options.is_on("force"));
  Console console;
  Source data = open_source(Input::open(call.inputs[0], request.data, true), request, nullptr, console.log());
  write(data.cube(), output);
  output.commit();
  console.release();

  const CubeInfo& info = data.info();
  if (call.options.is_on("json")) {
    fmt::print("{}\n", to_text(Json{{"output", to_utf8(path)},
                                    {"shape", {info.height, info.width, info.bins}},
                                    {"bin_width_ns", or_null(info.bin_width_ns)},
                                    {"period_ns", or_null(info.period_ns)}}));
  } else {
    fmt::print("Wrote {}: {} x {} pixels of {} bins\n", to_utf8(path), info.height, info.width, info.bins);
  }
  return 0;
}

}  // namespace

const Command kConvertCommand{"convert",
                              command::kConvert,
                              "Write the counts as .npy, .ome.tif or .h5",
                              "DATA",
                              false,
                              "annflim convert cells.sdt --channel 1 -o cells.npy",
                              convert};

}  // namespace annflim
