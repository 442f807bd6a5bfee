#include "deploy/phasor/selection.h"

#include <limits>
#include <numbers>

namespace annflim {
namespace {

/// One SD from the centre, by the Cholesky factor.
std::vector<Phasor> ellipse(Phasor centre, PhasorCovariance spread) {
  constexpr int kCorners = 72;
  const Phasor first = Phasor{spread.gg, spread.gs} * (1 / std::sqrt(spread.gg));
  const Phasor second{0, std::sqrt(spread.determinant() / spread.gg)};
  std::vector<Phasor> ring(kCorners + 1);
  for (int corner = 0; corner <= kCorners; ++corner) {
    const double angle = 2 * std::numbers::pi * corner / kCorners;
    ring[corner] = centre + first * std::cos(angle) + second * std::sin(angle);
  }
  return ring;
}

}  // namespace

PhasorClasses::PhasorClasses(const PhasorSelection& selection, const Maps& sample) : cursors_(selection.cursors) {
  if (selection.clusters > 0) clusters_ = find_clusters(sample, selection.clusters);
}

std::vector<std::string> PhasorClasses::names() const {
  std::vector<std::string> names(cursors_.size() + clusters_.size());
  for (size_t k = 0; k < names.size(); ++k)
    names[k] = cursors_.empty() ? "cluster " + std::to_string(k + 1) : cursors_[k].name;
  return names;
}

uint32_t PhasorClasses::label(Phasor point) const {
  uint32_t best = 0;
  double most = -std::numeric_limits<double>::infinity();
  const auto offer = [&](size_t index, double merit) {
    if (!(merit > most)) return;
    most = merit;
    best = static_cast<uint32_t>(index + 1);
  };
  for (size_t k = 0; k < cursors_.size(); ++k) {
    if (const double distance = (point - cursors_[k].centre).length(); distance <= cursors_[k].radius)
      offer(k, -distance);
  }
  for (size_t k = 0; k < clusters_.size(); ++k) offer(k, clusters_[k].log_density(point));
  return best;
}

std::vector<uint32_t> PhasorClasses::labels(const Maps& maps) const {
  const std::span<const float> g = maps.value(Quantity::kG);
  const std::span<const float> s = maps.value(Quantity::kS);
  std::vector<uint32_t> labels(maps.pixels());
  for (size_t pixel = 0; pixel < labels.size(); ++pixel)
    labels[pixel] = std::isnan(g[pixel]) ? 0 : label({g[pixel], s[pixel]});
  return labels;
}

std::vector<std::vector<Phasor>> PhasorClasses::borders() const {
  std::vector<std::vector<Phasor>> rings;
  rings.reserve(cursors_.size() + clusters_.size());
  for (const auto& [name, centre, radius] : cursors_)
    rings.push_back(ellipse(centre, {radius * radius, 0, radius * radius}));
  for (const auto& [weight, centre, spread] : clusters_)
    rings.push_back(ellipse(centre, {4 * spread.gg, 4 * spread.gs, 4 * spread.ss}));
  return rings;
}

}  // namespace annflim
