#include "deploy/report/figure/panels.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/core/thread_pool.h"
#include "deploy/options/request.h"
#include "deploy/report/result_plots.h"

namespace annflim {
namespace {

constexpr size_t kMostResults = 96;
constexpr double kMostDots = 3e8;

bool is_plot(const Panel& panel) { return std::ranges::count(PictureSettings::kPlots, panel.name) > 0; }

std::optional<std::string> spelled_as_in(std::span<const std::string> names, const std::string& name) {
  const auto found = std::ranges::find(names, lowercase(name), lowercase);
  return found != names.end() ? std::optional(*found) : std::nullopt;
}

/// With a channel for each, and with the names as the result spells them.
std::vector<Panel> panels_of(const std::filesystem::path& path, std::vector<Panel> asked) {
  const ResultReader result(path);
  const std::vector<std::string> channels = result.channels().empty() ? std::vector<std::string>(1) : result.channels();
  if (asked.empty())
    asked.push_back({"", result.height() * result.width() == 1 && has_decay(result.curves()) ? "decay" : ""});
  std::vector<Panel> panels;
  for (const Panel& panel : asked) {
    if (const auto derived = spelled_as_in(result.derived_names(), panel.name)) {
      panels.push_back({channels[0], *derived, panel.range});
    } else if (!panel.channel.empty()) {
      panels.push_back({spelled_as_in(channels, panel.channel).value_or(panel.channel), panel.name, panel.range});
    } else {
      for (const std::string& channel : channels)
        panels.push_back(
            {channel, panel.name.empty() ? first_map_of(ResultReader(path, channel)) : panel.name, panel.range});
    }
  }
  return panels;
}

/// The first of its channel's in the figure, or else in the result.
Panel map_of_histogram(const FigureContext& figure, const Panel& histogram, std::span<const Panel> panels) {
  const auto first =
      std::ranges::find_if(panels, [&](const Panel& own) { return !is_plot(own) && own.channel == histogram.channel; });
  Panel map = first != panels.end() ? *first : Panel{histogram.channel, first_map_of(figure.open(0, histogram))};
  if (histogram.range) map.range = histogram.range;
  return map;
}

PlacedPanel place(const FigureContext& figure, const Panel& panel, std::span<const Panel> panels, Box box) {
  if (panel.name == "decay") return place_decays(figure, panel, box);
  if (panel.name == "phasor") return place_phasors(figure, panel, box);
  if (panel.name == "histogram") return place_histograms(figure, map_of_histogram(figure, panel, panels), box);
  return place_maps(figure, panel, box);
}

std::vector<std::string> titles_of(std::span<const std::filesystem::path> results, const FigureSettings& settings) {
  if (settings.titles.size() == results.size()) return settings.titles;
  if (!settings.titles.empty())
    bad_call("--titles has {} between its commas, but there are {} results", settings.titles.size(), results.size());
  std::vector<std::string> titles;
  for (const std::filesystem::path& result : results)
    titles.push_back(to_utf8(result.stem().extension() == ".result" ? result.stem().stem() : result.stem()));
  return titles;
}

}  // namespace

ShownImage FigureContext::image(size_t result, const Panel& panel) const {
  const ResultReader reader = open(result, panel);
  std::vector<std::string> names = reader.derived_names();
  for (const QuantityInfo& quantity : kQuantities) {
    if (reader.has_map(quantity.name)) names.emplace_back(quantity.name);
  }
  if (std::ranges::count(names, panel.name) == 0)
    bad_call("--pictures names {:?}, but {} has {}, and the plots are {}", panel.name, to_utf8(results[result]),
             fmt::join(names, ", "), fmt::join(PictureSettings::kPlots, ", "));
  if (settings.shows_outlines && !reader.has_map(kStoredRegions) && !reader.has_map(kStoredMask))
    bad_call("--outlines needs regions or a mask, but {} was fitted with neither", to_utf8(results[result]));
  return read_shown_image(reader, panel.name, settings.shows_outlines);
}

void refuse_narrow_figure() {
  bad_call("the panels have no room beside their text; raise --width-mm, or lower --font-size");
}

Picture draw_results(std::span<const std::filesystem::path> results, const FigureSettings& settings, Log& log) {
  constexpr double kPointsPerInch = 72;
  if (results.size() > kMostResults)
    bad_call("there are {} results, but the limit for a figure is {}", results.size(), kMostResults);
  const FigureContext figure{results, titles_of(results, settings), settings,
                             settings.font_size_pt / kPointsPerInch * settings.dpi, log};
  const std::vector<Panel> panels = panels_of(results[0], settings.panels);
  const bool is_one = panels.size() == 1 && (results.size() == 1 || is_plot(panels[0]));
  const double width = std::round(settings.width_mm.value_or(is_one ? 85 : 170) / kMmPerInch * settings.dpi);
  const double margin = 0.3 * figure.text_size;
  const auto most_across = static_cast<size_t>(std::clamp(width / (17 * figure.text_size), 1.0, 3.0));

  // The maps of several results fill a row. All other panels share theirs with their neighbours.
  const auto fills_row = [&](const Panel& panel) { return !is_plot(panel) && results.size() > 1; };
  std::vector<Drawing> parts;
  double top = margin;
  bool has_legend = false;
  const bool has_decays = std::ranges::count(panels, "decay", &Panel::name) > 0;
  for (auto first = panels.begin(); first != panels.end();) {
    const auto end = fills_row(*first) ? first + 1 : std::find_if(first, panels.end(), fills_row);
    const auto count = static_cast<size_t>(end - first);
    const size_t across = divide_up(count, divide_up(count, most_across));
    const double step = (width - 2 * margin) / static_cast<double>(across);
    while (first != end) {
      if (std::any_of(first, first + std::min<ptrdiff_t>(end - first, static_cast<ptrdiff_t>(across)), is_plot) &&
          !std::exchange(has_legend, true)) {
        PlacedPanel legend = place_legend(figure, has_decays, {margin, top, width - 2 * margin, 0});
        top += legend.height;
        std::ranges::move(legend.parts, std::back_inserter(parts));
      }
      double height = 0;
      for (size_t column = 0; column < across && first != end; ++column, ++first) {
        PlacedPanel placed = place(figure, *first, panels, {margin + static_cast<double>(column) * step, top, step, 0});
        height = std::max(height, placed.height);
        std::ranges::move(placed.parts, std::back_inserter(parts));
      }
      top += height;
      if (width * top > kMostDots)
        bad_call("the figure has more dots than the limit of {}; lower --dpi or --width-mm", with_commas(kMostDots));
    }
  }
  const auto draw = [parts = std::move(parts)](Surface& surface) {
    for (const Drawing& part : parts) part(surface);
  };
  return {width, std::ceil(top), draw, "", settings.dpi};
}

}  // namespace annflim
