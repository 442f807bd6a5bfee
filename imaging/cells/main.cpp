#include <algorithm>

#include "deploy/core/error.h"
#include "deploy/core/json.h"
#include "deploy/core/text.h"
#include "deploy/diagnostics/thresholds.h"
#include "imaging/cells/background.h"
#include "imaging/cells/cell_table.h"
#include "imaging/cells/phantom.h"
#include "imaging/cells/tracker.h"
#include "imaging/common/stack_file.h"
#include "imaging/common/tool.h"

namespace annflim::imaging {
namespace {

using enum OptionSpec::Kind;
constexpr auto kOptions = std::to_array<OptionSpec>({
    {"background", kPath, "FILE", kTool, "Cells", "One or more frames without cells. Default: the median frame"},
    {"threshold", kValue, "LEVEL", kTool, "Cells",
     "How far below the background a wall lies at least. Default: 2.5 sigmas of the noise"},
    {"pixel-size", kValue, "MICRONS", kTool, "Cells", "For the diameter and the radii. Default: they are in pixels"},
    {"max-step", kValue, "PIXELS", kTool, "Cells",
     "That a cell moves from one frame to the next. Default: a third of the width"},
    {"radii", kSwitch, "", kTool, "Cells", "Add the wall's distance along each of the 360 rays"},
});

/// Up to 501 frames from all over the file.
Volume sample_of(const StackFile& file) {
  const Extent extent = file.extent();
  if (file.channels() > 1) bad_data("{} has {} channels, but must have grey frames", file.name(), file.channels());
  if (std::min(extent.height, extent.width) < 12 || extent.plane() > size_t{1} << 22U)
    bad_data("{} has frames of {} x {} pixels, but they need 12 x 12, and may have 4 million in all", file.name(),
             extent.width, extent.height);
  Volume sample{
      {std::min({extent.depth, size_t{501}, (size_t{1} << 26U) / extent.plane()}), extent.height, extent.width}};
  // At uneven steps, so as not to keep time with the cells.
  for (size_t index = 0; index < sample.extent.depth; ++index) {
    const size_t first = index * extent.depth / sample.extent.depth;
    const size_t end = (index + 1) * extent.depth / sample.extent.depth;
    file.read(0, first + (index * index * 2654435761U >> 8U) % (end - first), sample.plane(index));
  }
  return sample;
}

Volume background_for(const StackFile& file, const Volume& sample, const Options& options) {
  const auto path = options.path("background");
  if (!path && sample.extent.depth < 3) bad_call("{} has too few frames for a median; give --background", file.name());
  Volume background = path ? median_frame(sample_of(StackFile(*path))) : median_frame(sample);
  if (background.extent.height != sample.extent.height || background.extent.width != sample.extent.width) {
    bad_data("the background has {} x {} pixels, but {} has {} x {}", background.extent.width, background.extent.height,
             file.name(), sample.extent.width, sample.extent.height);
  }
  return background;
}

std::vector<Cell> write_phantom(const Call& call) {
  FlowPhantom phantom = flow_phantom(2000);
  OutputFile file(call.inputs[0], call.options.is_on("force"));
  write_stack({&phantom.frames, 1}, file);
  file.commit();
  return std::move(phantom.truth);
}

int find_cells(const Call& call) {
  const Options& options = call.options;
  const CellTable table{options.number("pixel-size", {1e-4, 1e4}).value_or(1), options.is_on("radii")};
  const std::optional<double> given_threshold = options.number("threshold", {0, 1e15});
  const std::optional<double> most_step = options.number("max-step", {0, 1e6});
  ToolRun run(call, {".csv"});
  const std::vector<Cell> truth = options.is_on("phantom") ? write_phantom(call) : std::vector<Cell>();

  const StackFile file(call.inputs[0]);
  const Extent extent = file.extent();
  const Volume sample = sample_of(file);
  const Volume background = background_for(file, sample, options);
  const auto threshold = static_cast<float>(given_threshold ? *given_threshold : usual_threshold(sample, background));
  if (!given_threshold) run.log().note("a wall lies {:.3g} or more below the background (--threshold)", threshold);

  std::vector<Cell> cells;
  PassedOver passed_over;
  run.on_device([&](bool on_gpu) {
    CellFinder finder(background, threshold, run.pool(), on_gpu);
    const Progress progress = run.progress("frames");
    Volume batch{{std::max<size_t>((size_t{1} << 20U) / extent.plane(), 1), extent.height, extent.width}};
    cells.clear();
    for (size_t first = 0; first < extent.depth; first += batch.extent.depth) {
      const size_t count = std::min(batch.extent.depth, extent.depth - first);
      for (size_t frame = 0; frame < count; ++frame) file.read(0, first + frame, batch.plane(frame));
      std::ranges::copy(finder.find(std::span(batch.values).first(count * extent.plane())), std::back_inserter(cells));
      progress(static_cast<double>(first + count) / static_cast<double>(extent.depth));
    }
    passed_over = finder.passed_over();
  });
  Tracker tracker(most_step.value_or(static_cast<double>(extent.width) / 3));
  tracker.assign(cells);
  if (cells.empty()) run.log().diagnose("no_cells");
  if (static_cast<double>(passed_over.too_large + passed_over.no_ring) >
      threshold::kSpotsPerCell * static_cast<double>(cells.size()))
    run.log().diagnose("odd_cells");

  run.output().write(table.header() + table.rows(cells));
  std::vector<Point> points(cells.size());
  std::ranges::transform(cells, points.begin(),
                         [&](const Cell& cell) { return Point{table.pixel_size * cell.diameter, cell.deformability}; });
  run.preview().write(draw_cell_scatter(std::move(points), !options.has("pixel-size")).to_png());

  std::string text = fmt::format(
      "{} detections of {} cells in {} frames. Passed over: {} at an edge, {} too large or touching, {} without a "
      "ring\n",
      cells.size(), tracker.tracks(), extent.depth, passed_over.at_edge, passed_over.too_large, passed_over.no_ring);
  Json json{{"frames", extent.depth},        {"detections", cells.size()},     {"tracks", tracker.tracks()},
            {"threshold", threshold},        {"at_edge", passed_over.at_edge}, {"too_large", passed_over.too_large},
            {"no_ring", passed_over.no_ring}};
  if (!truth.empty()) {
    const CellErrors errors = errors_against(truth, cells);
    json["truth"] = {{"detections", truth.size()},
                     {"found", errors.matched},
                     {"diameter_error", errors.most_in_diameter},
                     {"deformability_error", errors.most_in_deformability}};
    text +=
        fmt::format("{} of {} true ones found; largest error {:.1f}% in diameter and {:.1f}% in deformability\n",
                    errors.matched, truth.size(), 100 * errors.most_in_diameter, 100 * errors.most_in_deformability);
  }
  return run.finish(text, to_text(json));
}

}  // namespace
}  // namespace annflim::imaging

int main(int argc, char** argv) {
  namespace imaging = annflim::imaging;
  return imaging::run_tool({"cells", imaging::kTool, "Measure the size and deformability of cells in flow", "FRAMES",
                            false, "annflim cells frames.tif --pixel-size 1.1 -o cells.csv", imaging::find_cells},
                           imaging::kOptions, argc, argv);
}
