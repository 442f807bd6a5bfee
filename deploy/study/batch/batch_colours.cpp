#include "deploy/study/batch/batch_regions.h"

#include <map>
#include <utility>

#include "deploy/core/statistics.h"
#include "deploy/core/text.h"
#include "deploy/io/regions/label_files.h"
#include "deploy/report/map_figure.h"

namespace annflim {
namespace {

namespace fs = std::filesystem;

struct Drawn {
  fs::path result;
  MapFigure figure;

  fs::path path(const std::string& extension) const {
    return fs::path(result).replace_extension(figure.ending + extension);
  }
};

/// Nothing for a picture that is not ours, has been renamed, or has no result.
std::optional<Drawn> drawn_in(const fs::path& png) {
  try {
    InputFile file(png);
    const std::optional<MapFigure> figure = MapFigure::from_text(read_png_text(file, kPngKeyword));
    const std::string stem = to_utf8(png.stem());
    if (!figure || !figure->own_range || !stem.ends_with(figure->ending)) return std::nullopt;
    const fs::path result = png.parent_path() / utf8_path(stem.substr(0, stem.size() - figure->ending.size()) + ".h5");
    return fs::exists(result) ? std::optional(Drawn{result, *figure}) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

void draw_again(const Drawn& drawn) {
  Picture picture{};
  try {
    picture = draw_figure(drawn.figure, drawn.result);
  } catch (const Error&) {
    return;  // The table names a result that is broken, and the picture has its own scale.
  }
  for (const std::string extension : {".svg", ".png"}) {
    if (!fs::exists(drawn.path(extension))) continue;
    OutputFile file(drawn.path(extension), true);
    file.write(extension == ".png" ? picture.to_png() : picture.to_svg());
    file.commit();
  }
}

}  // namespace

std::vector<std::string> share_colour_ranges(const fs::path& folder, ThreadPool& threads) {
  std::map<std::string, std::vector<Drawn>> by_map;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const auto drawn = entry.path().extension() == ".png" ? drawn_in(entry.path()) : std::nullopt;
    if (!drawn) continue;
    const MapFigure& figure = drawn->figure;
    by_map[figure.channel.empty() || !find_quantity(figure.map) ? figure.map : figure.channel + "." + figure.map]
        .push_back(*drawn);
  }
  std::vector<std::string> ranges;
  for (auto& [name, pictures] : by_map) {
    std::vector<Interval> own(pictures.size());
    std::ranges::transform(pictures, own.begin(),
                           [](const Drawn& drawn) { return drawn.figure.own_range.value_or(Interval()); });
    const Interval common = common_range(own);
    if (!(common.span() > 0)) continue;
    if (pictures.size() > 1) ranges.push_back(fmt::format("{}={:.4g}:{:.4g}", name, common.low, common.high));
    std::erase_if(pictures, [&](const Drawn& drawn) { return drawn.figure.range == common; });
    for (Drawn& drawn : pictures) drawn.figure.range = common;
    threads.parallel_for(pictures.size(),
                         [&all = pictures](size_t index, size_t /*worker*/) { draw_again(all[index]); });
  }
  return ranges;
}

}  // namespace annflim
