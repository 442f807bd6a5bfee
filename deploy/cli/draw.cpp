#include "deploy/cli/commands.h"
#include "deploy/cli/console.h"
#include "deploy/core/json.h"
#include "deploy/core/text.h"
#include "deploy/io/data_file.h"
#include "deploy/io/results/result_file.h"
#include "deploy/report/figure/figure.h"

namespace annflim {
namespace {

std::vector<std::filesystem::path> results_among(std::span<const std::filesystem::path> inputs) {
  std::vector<std::filesystem::path> results;
  for (const std::filesystem::path& input : inputs) {
    std::vector<std::filesystem::path> own;
    if (std::filesystem::is_directory(input)) {
      std::ranges::copy_if(
          std::filesystem::directory_iterator(input), std::back_inserter(own),
          [](const std::filesystem::path& path) { return path.extension() == ".h5" && is_result(path); });
      if (own.empty()) bad_data("{} has no results in it", to_utf8(input));
    } else if (!is_result(own.emplace_back(input))) {
      bad_data("{} is not a result; annflim fit makes one", to_utf8(input));
    }
    std::ranges::sort(own, is_naturally_before, to_utf8);
    results.insert(results.end(), own.begin(), own.end());
  }
  return results;
}

int draw(const Call& call) {
  const std::filesystem::path path = call.guarded(call.options.output("figure.png"));
  const std::string ending = lowercase(to_utf8(path.extension()));
  if (ending != ".png" && ending != ".svg") bad_call("-o is {}, but must be a .png or an .svg file", to_utf8(path));
  const FigureSettings settings = read_figure_settings(call.options);
  OutputFile output(path, call.options.is_on("force"));
  Console console;
  const Picture figure = draw_results(results_among(call.inputs), settings, console.log());
  output.write(ending == ".png" ? figure.to_png() : figure.to_svg());
  output.commit();
  console.release();
  const double width_mm = figure.width / figure.dpi * kMmPerInch;
  const double height_mm = figure.height / figure.dpi * kMmPerInch;
  fmt::print("{}\n", call.options.is_on("json")
                         ? to_text(Json{{"files", {to_utf8(path)}}, {"width_mm", width_mm}, {"height_mm", height_mm}})
                         : fmt::format("Wrote {}, of {:.0f} x {:.0f} mm", to_utf8(path), width_mm, height_mm));
  return 0;
}

}  // namespace

const Command kDrawCommand{
    "draw",
    command::kDraw,
    "Make a figure from results, with their maps on one scale and their plots overlaid",
    "RESULT",
    true,
    "annflim draw a.h5 b.h5 --pictures tau_mean,decay,histogram --titles Control,Treated -o figure.png",
    draw};

}  // namespace annflim
