#pragma once

#include <filesystem>
#include <span>

#include "deploy/diagnostics/log.h"
#include "deploy/options/options.h"
#include "deploy/render/picture.h"

// One figure of several results, from their files alone.
namespace annflim {

/// One map of all results, or one plot with all of them in it.
struct Panel {
  std::string channel;
  std::string name;
  std::optional<Interval> range;
};

struct FigureSettings {
  std::vector<Panel> panels;  ///< One without a channel is of each. None at all gives the first map.
  std::vector<std::string> titles;
  std::string colours;
  bool shows_outlines = false;
  std::optional<double> width_mm;
  double dpi = 300;
  double font_size_pt = 8;
};

FigureSettings read_figure_settings(const Options& options);

/// Maps of one kind share their colours and their brightness. Throws on a panel that a result cannot give.
Picture draw_results(std::span<const std::filesystem::path> results, const FigureSettings& settings, Log& log);

}  // namespace annflim
