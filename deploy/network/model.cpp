#include "deploy/network/model.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

namespace annflim {

const NetworkOutput* Network::find(Quantity quantity) const {
  const auto output = std::ranges::find(outputs, quantity, &NetworkOutput::quantity);
  return output != outputs.end() ? &*output : nullptr;
}

std::string Network::shape(size_t window_bins) const {
  const auto sizes = [](const std::vector<Layer>& layers) {
    std::string text;
    for (const Layer& layer : layers) text += fmt::format("-{}", layer.outputs());
    return text;
  };
  std::string text = std::to_string(window_bins);
  if (input.transform == InputTransform::kProjection) text += fmt::format("-{}", input.size());
  if (groups.size() == 1) return text + sizes(trunk) + sizes(groups[0]);
  return fmt::format("{}{}-{}x({})", text, sizes(trunk), groups.size(), sizes(groups[0]).substr(1));
}

std::optional<double> Model::photons_needed(Quantity quantity) const {
  constexpr double kEnough = 0.8;
  const HeldOutFigure* dimmer = nullptr;
  for (const HeldOutFigure& figure : figures) {
    if (figure.quantity != quantity) continue;
    if (figure.recovered >= kEnough) {
      if (dimmer == nullptr) return figure.photons;
      const double way = (kEnough - dimmer->recovered) / (figure.recovered - dimmer->recovered);
      return dimmer->photons * std::pow(figure.photons / dimmer->photons, way);
    }
    dimmer = &figure;
  }
  return dimmer != nullptr ? std::optional(std::numeric_limits<double>::infinity()) : std::nullopt;
}

}  // namespace annflim
