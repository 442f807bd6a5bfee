#include "deploy/phasor/clusters.h"

#include <algorithm>
#include <span>

namespace annflim {
namespace {

/// Pixels are summed in cells of this size, so that the cost does not grow with the image.
constexpr double kCell = 0.008;
constexpr size_t kCells = 250;
constexpr double kLowest = -0.5;

/// Weighted moments.
struct Cloud {
  double weight = 0;
  Phasor sum;
  PhasorCovariance products;

  void add(Phasor point, double photons) {
    weight += photons;
    sum = sum + point * photons;
    products = {products.gg + photons * point.g * point.g, products.gs + photons * point.g * point.s,
                products.ss + photons * point.s * point.s};
  }
  Phasor mean() const { return sum * (1 / weight); }
  PhasorCluster cluster() const {
    constexpr double kOfCell = kCell * kCell / 12;
    const Phasor centre = mean();
    return {weight,
            centre,
            {products.gg / weight - centre.g * centre.g + kOfCell, products.gs / weight - centre.g * centre.s,
             products.ss / weight - centre.s * centre.s + kOfCell}};
  }
};

struct Cell {
  Phasor point;
  double fraction;
};

std::vector<Cell> cells_of(const Maps& maps) {
  std::vector<Cloud> grid(kCells * kCells);
  double all = 0;
  for (size_t pixel = 0; pixel < maps.pixels(); ++pixel) {
    const Phasor point{maps.value(Quantity::kG)[pixel], maps.value(Quantity::kS)[pixel]};
    const double column = (point.g - kLowest) / kCell;
    const double row = (point.s - kLowest) / kCell;
    if (!(column >= 0 && column < kCells && row >= 0 && row < kCells)) continue;
    const double photons = maps.value(counted_in(maps))[pixel];
    grid[static_cast<size_t>(row) * kCells + static_cast<size_t>(column)].add(point, photons);
    all += photons;
  }
  std::vector<Cell> cells;
  for (const Cloud& cloud : grid) {
    if (cloud.weight > 0) cells.push_back({cloud.mean(), cloud.weight / all});
  }
  return cells;
}

/// Lloyd's algorithm, from centres that are each added where most photons are far from all others.
std::vector<Cloud> k_means(std::span<const Cell> cells, size_t count) {
  std::vector<Phasor> centres;
  std::vector<Cloud> clouds;
  const auto nearest = [&](Phasor point) {
    return std::ranges::min_element(centres, {}, [&](Phasor centre) { return (centre - point).dot(centre - point); });
  };
  while (centres.size() < count) {
    const auto need = [&](const Cell& cell) {
      return cell.fraction * (centres.empty() ? 1 : std::pow((*nearest(cell.point) - cell.point).length(), 2));
    };
    centres.push_back(std::ranges::max_element(cells, {}, need)->point);
    for (int step = 0; step < 15; ++step) {
      clouds.assign(centres.size(), {});
      for (const Cell& cell : cells) clouds[nearest(cell.point) - centres.begin()].add(cell.point, cell.fraction);
      for (size_t k = 0; k < clouds.size(); ++k) centres[k] = clouds[k].weight > 0 ? clouds[k].mean() : centres[k];
    }
  }
  return clouds;
}

std::vector<PhasorCluster> clusters_of(std::span<const Cloud> clouds) {
  std::vector<PhasorCluster> clusters;
  for (const Cloud& cloud : clouds) {
    if (cloud.weight > 1e-9) clusters.push_back(cloud.cluster());
  }
  return clusters;
}

}  // namespace

double PhasorCluster::log_density(Phasor point) const {
  const PhasorCovariance adjugate{spread.ss, -spread.gs, spread.gg};
  const double determinant = spread.determinant();
  return std::log(weight / std::sqrt(determinant)) - adjugate.variance_along(point - centre) / (2 * determinant);
}

std::vector<PhasorCluster> find_clusters(const Maps& maps, size_t count) {
  const std::vector<Cell> cells = cells_of(maps);
  if (cells.empty()) return {};
  std::vector<PhasorCluster> clusters = clusters_of(k_means(cells, count));
  // With many more, clouds that overlap would drift toward a core and a halo of dim pixels.
  constexpr int kSteps = 20;
  std::vector<double> parts;
  for (int step = 0; step < kSteps; ++step) {
    std::vector<Cloud> clouds(clusters.size());
    parts.resize(clusters.size());
    for (const Cell& cell : cells) {
      std::ranges::transform(clusters, parts.begin(),
                             [&](const PhasorCluster& cluster) { return cluster.log_density(cell.point); });
      const double most = std::ranges::max(parts);
      double sum = 0;
      for (double& part : parts) sum += part = std::exp(part - most);
      for (size_t k = 0; k < parts.size(); ++k) clouds[k].add(cell.point, cell.fraction * parts[k] / sum);
    }
    clusters = clusters_of(clouds);
  }
  std::ranges::sort(clusters, {}, [](const PhasorCluster& own) { return std::atan2(own.centre.s, own.centre.g); });
  return clusters;
}

}  // namespace annflim
