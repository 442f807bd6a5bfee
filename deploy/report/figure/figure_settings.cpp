#include "deploy/report/figure/figure.h"

#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/options/request.h"
#include "deploy/options/value_readers.h"

namespace annflim {
namespace {

Panel read_panel(const std::string& item) {
  const std::vector<std::string_view> parts = split(item, '=');
  const size_t dot = parts[0].rfind('.');
  Panel panel{std::string(parts[0].substr(0, dot == std::string_view::npos ? 0 : dot)),
              lowercase(parts[0].substr(dot + 1))};
  if (parts.size() == 1) return panel;
  Options alone;
  alone.set("pictures", std::string(parts[1]));
  panel.range = alone.range("pictures");
  if (parts.size() > 2 || panel.range.value_or(Interval()).fixed() || panel.name == "phasor")
    bad_call("--pictures has {:?}, but a range is LOW:HIGH, and is of a map, a histogram or a decay's times", item);
  return panel;
}

}  // namespace

FigureSettings read_figure_settings(const Options& options) {
  FigureSettings settings{.titles = options.list("titles"),
                          .colours = options.has("colours") ? read_colours(options, "colours") : "",
                          .shows_outlines = options.is_on("outlines"),
                          .width_mm = options.number("width-mm", {20, 1000})};
  for (const std::string& item : options.list("pictures")) settings.panels.push_back(read_panel(item));
  settings.dpi = options.number("dpi", {50, 2400}).value_or(settings.dpi);
  settings.font_size_pt = options.number("font-size", {3, 72}).value_or(settings.font_size_pt);
  return settings;
}

}  // namespace annflim
