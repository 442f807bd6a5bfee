#pragma once

#include "deploy/report/figure/figure.h"
#include "deploy/report/map_figure.h"

namespace annflim {

/// What all panels of a figure share.
struct FigureContext {
  std::span<const std::filesystem::path> results;
  std::vector<std::string> titles;
  const FigureSettings& settings;
  double text_size;  ///< In dots.
  Log& log;

  ResultReader open(size_t result, const Panel& panel) const { return ResultReader(results[result], panel.channel); }
  /// Throws, naming the result, if it has no such map.
  ShownImage image(size_t result, const Panel& panel) const;
  /// Whether there are several results, or a title was given.
  bool shows_titles() const { return results.size() > 1 || !settings.titles.empty(); }
};

struct PlacedPanel {
  double height;
  std::vector<Drawing> parts;
};

// Each takes the left, the top and the width of its box, and as much height as it needs.

PlacedPanel place_maps(const FigureContext& figure, const Panel& panel, Box box);
PlacedPanel place_decays(const FigureContext& figure, const Panel& panel, Box box);
/// `panel` names the map.
PlacedPanel place_histograms(const FigureContext& figure, const Panel& panel, Box box);
PlacedPanel place_phasors(const FigureContext& figure, const Panel& panel, Box box);

/// One serves all plots, so that none has curves under its words.
PlacedPanel place_legend(const FigureContext& figure, bool has_decay, Box box);

[[noreturn]] void refuse_narrow_figure();

}  // namespace annflim
