#include "deploy/compare/study_report.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "deploy/core/error.h"
#include "deploy/core/statistics.h"
#include "deploy/core/text.h"
#include "deploy/report/map_figure.h"

namespace annflim {
namespace {

constexpr size_t kMostInRow = 4;
constexpr size_t kMostPictures = 24;
constexpr double kSideDots = 400;
constexpr double kShownSide = 272;

struct Choice {
  size_t replicate, file;
};

std::vector<Choice> typical_files(const Observations& study, const Comparison& comparison, size_t condition) {
  std::map<size_t, std::map<size_t, Moments>> files_of_replicates;
  for (size_t row = 0; row < study.rows.size(); ++row) {
    if (study.condition_of(row) == condition)
      files_of_replicates[study.rows[row].replicate][study.rows[row].file].add(comparison.measure->values[row]);
  }
  const size_t wanted = std::clamp<size_t>(kMostPictures / study.conditions.size(), 1, kMostInRow);
  std::vector<Choice> choices;
  for (const auto& [replicate, files] : files_of_replicates) {
    const double mean = comparison.replicate_means[replicate];
    if (choices.size() == wanted || std::isnan(mean)) continue;
    const auto distance = [&](const auto& file) { return std::fmin(std::abs(file.second.mean() - mean), INFINITY); };
    choices.push_back({replicate, std::ranges::min_element(files, {}, distance)->first});
  }
  return choices;
}

/// Nothing where the result or its map is missing.
std::optional<ShownImage> image_of(const Observations& study, const Measure& measure, size_t file, bool with_outlines) {
  try {
    return read_shown_image(ResultReader(study.folder / utf8_path(study.results[file]).filename(), measure.channel),
                            measure.map, with_outlines);
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

void add_gallery(const Observations& study, const Comparison& comparison, HtmlPage& page) {
  const Measure& measure = *comparison.measure;
  std::vector<Choice> choices;
  for (const size_t condition : conditions_as_shown(study))
    std::ranges::copy(typical_files(study, comparison, condition), std::back_inserter(choices));
  // Each is read twice, so that only one is held.
  MapStyle scale{.range = Interval{INFINITY, -INFINITY}, .label = measure.label()};
  Interval& range = *scale.range;
  for (const Choice& choice : choices) {
    const auto image = image_of(study, measure, choice.file, false);
    if (!image || image->maps.pixels() == 1 || count_finite(image->maps.value(image->style.quantity)) == 0) continue;
    const Interval own = display_range(image->maps, image->style.quantity);
    range = {std::min(range.low, own.low), std::max(range.high, own.high)};
  }
  if (!(range.span() > 0)) return;

  page.subheading("Maps, on one colour scale");
  page.pictures(std::array{NamedPicture{"Brightness shows each image's own photons.", draw_shared_scale(scale)}}, 416);
  const bool has_rows = study.conditions.size() * 2 <= kMostPictures;
  std::vector<NamedPicture> row;
  for (size_t index = 0; index < choices.size(); ++index) {
    const Replicate& replicate = study.replicates[choices[index].replicate];
    if (auto image = image_of(study, measure, choices[index].file, true)) {
      image->style.range = range;
      const std::string of_replicate =
          study.design.replicate.empty() ? "" : fmt::format("{} {}, ", study.design.replicate, replicate.name);
      row.push_back({fmt::format("{}: {}{}", study.conditions[replicate.condition].title(), of_replicate,
                                 study.results[choices[index].file]),
                     draw_bare_map(image->maps, image->style, kSideDots)});
    }
    const bool is_last = index + 1 == choices.size();
    if (is_last || (has_rows && study.replicates[choices[index + 1].replicate].condition != replicate.condition))
      page.pictures(std::exchange(row, {}), kShownSide);
  }
}

}  // namespace annflim
