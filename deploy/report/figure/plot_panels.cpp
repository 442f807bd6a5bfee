#include "deploy/report/figure/panels.h"

#include <algorithm>
#include <cmath>

#include "deploy/core/error.h"
#include "deploy/core/statistics.h"
#include "deploy/core/text.h"
#include "deploy/report/result_plots.h"

namespace annflim {
namespace {

/// With unlike ones first.
Rgb colour_of(size_t result) {
  constexpr std::array<Rgb, 8> kColours{kSeriesColours[2], kSeriesColours[0], kSeriesColours[5], kSeriesColours[4],
                                        kSeriesColours[1], kSeriesColours[3], Rgb{70, 70, 70},   Rgb{170, 160, 30}};
  if (result >= kColours.size())
    bad_call("a plot tells at most {} results apart; draw fewer, or only their maps (--pictures)", kColours.size());
  return kColours[result];
}

constexpr Rgb kOfFit = kSeriesColours[0];
constexpr Rgb kOfIrf{130, 130, 130};

Box with_height(Box box, double text_size) {
  if (box.width < 12 * text_size) refuse_narrow_figure();
  box.height = std::clamp(0.72 * box.width, 15 * text_size, 22 * text_size);
  return box;
}

Drawing plot_in(Plot plot, Box box, double text_size) {
  plot.has_grid = false;
  return [=, plot = std::move(plot)](Surface& surface) { draw_plot(plot, box, text_size, surface); };
}

}  // namespace

PlacedPanel place_legend(const FigureContext& figure, bool has_decay, Box box) {
  const double size = figure.text_size;
  std::vector<std::pair<std::string, Rgb>> keys;
  for (size_t result = 0; figure.shows_titles() && result < figure.results.size(); ++result)
    keys.emplace_back(figure.titles[result], colour_of(result));
  if (has_decay && figure.results.size() == 1) {
    if (keys.empty()) keys.emplace_back("data", colour_of(0));
    keys.insert(keys.end(), {{"fit", kOfFit}, {"IRF", kOfIrf}});
  }
  PlacedPanel placed{0};
  const double indent = box.left + 4.8 * size;
  double left = INFINITY;
  for (const auto& [name, colour] : keys) {
    const double width = text_width(name, size) + 2 * size;
    if (left + width > box.right()) {
      left = indent;
      placed.height += 1.4 * size;
    }
    const Point at{left, box.top + placed.height - 0.6 * size};
    placed.parts.emplace_back([at, size, words = name, ink = colour](Surface& surface) {
      surface.segment(at, {at.x + 1.5 * size, at.y}, {ink, size / 4});
      surface.text({at.x + 2 * size, at.y}, words, {size});
    });
    left += width + 1.5 * size;
  }
  return placed;
}

PlacedPanel place_decays(const FigureContext& figure, const Panel& panel, Box box) {
  const double size = figure.text_size;
  box = with_height(box, size);
  const bool is_alone = figure.results.size() == 1;
  Plot decays{.title = panel.channel, .y = {is_alone ? "Counts" : "Rel. counts", true}};
  Plot residuals{.y = {"Res. (σ)"}};
  Interval times{INFINITY, -INFINITY};
  Interval levels = times;
  double farthest = 3;
  for (size_t result = 0; result < figure.results.size(); ++result) {
    const Curves curves = figure.open(result, panel).curves();
    if (!has_decay(curves))
      bad_data("{} is of an earlier release, and holds no decay; fit its file again", to_utf8(figure.results[result]));
    DecayPlots own = decay_plots(curves);
    const Interval span = own.decay.shaded_x.value_or(own.decay.x.range.value_or(Interval()));
    const Interval level = own.decay.y.range.value_or(Interval());
    const double peak = is_alone ? 1 : std::max(std::ranges::max(curves.at("counts")), 1.0);
    times = {std::min(times.low, span.low), std::max(times.high, span.high)};
    levels = {std::min(levels.low, level.low / peak), std::max(levels.high, level.high / peak)};

    Series& fit = own.decay.series[0];
    Series& data = own.decay.series[1];
    const Rgb colour = colour_of(result);
    fit.stroke = {is_alone ? kOfFit : colour, size / 9};
    data.stroke.colour = {colour.red, colour.green, colour.blue, 130};
    data.dot_radius = size / 8;
    own.decay.series[2].stroke = {kOfIrf, size / 12};
    for (Series& series : std::span(own.decay.series).first(is_alone ? 3 : 2)) {
      for (Point& point : series.points) point.y /= peak;
      decays.series.push_back(std::move(series));
    }
    Series& misses = residuals.series.emplace_back(std::move(own.residuals.series[0]));
    misses.stroke = {colour, size / 16};
    for (const Point& point : misses.points) farthest = std::fmax(farthest, std::abs(point.y));
  }
  decays.y.range = levels;
  residuals.x = {"Time (ns)", false, panel.range.value_or(times)};
  decays.x = {"", false, residuals.x.range, linear_ticks(panel.range.value_or(times))};
  for (Tick& tick : decays.x.ticks) tick.label.clear();
  const double step = std::round(0.75 * farthest);
  residuals.y.range = {-1.1 * farthest, 1.1 * farthest};
  residuals.y.ticks = {{-step, fmt::format("{:g}", -step)}, {0, "0"}, {step, fmt::format("{:g}", step)}};
  // The residuals lie where the decay's own axis would be labelled.
  const double strip = 7.4 * size;
  return {box.height,
          {plot_in(decays, {box.left, box.top, box.width, box.height - strip + 3.7 * size}, size),
           plot_in(residuals, {box.left, box.bottom() - strip, box.width, strip}, size)}};
}

PlacedPanel place_histograms(const FigureContext& figure, const Panel& panel, Box box) {
  const double size = figure.text_size;
  box = with_height(box, size);
  Interval range{INFINITY, -INFINITY};
  size_t fewest = SIZE_MAX;
  for (size_t result = 0; result < figure.results.size(); ++result) {
    const auto [maps, style] = figure.image(result, panel);
    const std::span<const float> values = maps.value(style.quantity);
    if (count_finite(values) == 0) continue;
    fewest = std::min(fewest, count_finite(values));
    const Interval own = histogram_range(values);
    range = {std::min(range.low, own.low), std::max(range.high, own.high)};
  }
  range = panel.range.value_or(range.span() > 0 ? range : Interval{0, 1});
  const size_t cells = std::clamp<size_t>(std::lround(2 * std::sqrt(fewest)), 10, 80);
  Plot plot{.title = panel.channel, .y = {"Pixels (%)"}};
  double highest = 1;
  for (size_t result = 0; result < figure.results.size(); ++result) {
    const auto [maps, style] = figure.image(result, panel);
    const std::span<const float> values = maps.value(style.quantity);
    std::vector<Point> steps = histogram_steps(values, range, cells);
    const double percent = 100 / std::max(static_cast<double>(count_finite(values)), 1.0);
    for (Point& point : steps) highest = std::max(highest, point.y *= percent);
    plot.series.push_back({"", steps, {colour_of(result), size / 8}});
    plot.x = {style.label.empty() ? axis_label(style.quantity) : style.label, false, range};
  }
  plot.y.range = {0, 1.08 * highest};
  return {box.height, {plot_in(plot, box, size)}};
}

PlacedPanel place_phasors(const FigureContext& figure, const Panel& panel, Box box) {
  box = with_height(box, figure.text_size);
  std::vector<InkedPhasor> samples;
  double omega_per_ns = 0;
  for (size_t result = 0; result < figure.results.size(); ++result) {
    const ResultReader reader = figure.open(result, panel);
    const std::string name = to_utf8(figure.results[result]);
    Curves curves = reader.curves();
    const auto value_of = [&](const char* curve) { return curves[curve].empty() ? kNoValue : curves[curve][0]; };
    InkedPhasor sample{colour_of(result),
                       {value_of("phasor_g"), value_of("phasor_s")},
                       {curves["cloud_g"], curves["cloud_s"], curves["cloud_photons"]}};
    if (sample.cloud.g.empty() && reader.has_map("g") && reader.has_map("s"))
      sample.cloud = phasor_cloud(reader.read(ImagePlace{std::nullopt, reader.planes() / 2}, std::nullopt));
    const double own = reader.attributes().number("phasor_omega_per_ns").value_or(value_of("phasor_omega_per_ns"));
    if (std::isnan(own)) bad_data("{} holds no phasor; fit its file again with --pictures phasor", name);
    if (result > 0 && std::abs(own / omega_per_ns - 1) > 0.01)
      bad_data("{} and {} have phasors of two frequencies, which cannot share a plot", to_utf8(figure.results[0]),
               name);
    omega_per_ns = own;
    const bool is_first_channel = reader.channels().empty() || panel.channel == reader.channels()[0];
    if (sample.cloud.g.empty() && is_first_channel && reader.height() * reader.width() > 1)
      figure.log.diagnose("pooled_phasor_only", name);
    samples.push_back(std::move(sample));
  }
  return {box.height, {phasors_in(box, samples, omega_per_ns, panel.channel, figure.text_size)}};
}

}  // namespace annflim
