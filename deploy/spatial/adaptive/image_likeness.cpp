#include "deploy/spatial/adaptive/reduced_image.h"

#include <algorithm>

namespace annflim {
namespace {

constexpr size_t kLevels = 5;
constexpr size_t kLevelsWithBrightness = 3;

/// The photons and the first two delays, of this image and of the other; and the changes that are certain.
template <class Real>
struct Pair {
  std::array<Real, 8> sums{};

  template <class Other>
  void add(const Pair<Other>& more, Real weight = 1) {
    for (size_t k = 0; k < sums.size(); ++k) sums[k] += weight * more.sums[k];
  }
  Real own() const { return sums[0]; }
  Real other() const { return sums[4]; }
  bool is_empty() const { return own() == 0 && other() == 0; }
  Real& certain_changes() { return sums[3]; }

  Real chi_square_of_delays() const {
    // Half a percent of a lifetime is no change, however well it is measured.
    constexpr Real kLeastVariance = 2.5e-5F;
    const Real both = own() * other();
    const auto squared_change = [&](size_t k) {
      const Real change = sums[k] * other() - sums[4 + k] * own();
      return change * change;
    };
    return both > 0 ? (squared_change(1) + squared_change(2) / 2) / (both * (own() + other() + kLeastVariance * both))
                    : 0;
  }

  /// `ratio` is that of all the other image's photons to this one's.
  Real chi_square_of_photons(Real ratio) const {
    constexpr Real kLeastVariance = 2e-4F;
    const Real change = ratio * own() - other();
    const Real photons = own() + other();
    return photons > 0 ? change * change / (ratio * photons * (1 + kLeastVariance * photons)) : 0;
  }
};

/// Noise alone takes about a twentieth of the weight.
float weight_at(float chi_square, float doubtful) { return std::clamp(2 - chi_square / doubtful, 0.0F, 1.0F); }
constexpr float kDoubtfulDelays = 4.5;
constexpr float kDoubtfulPhotons = 5;
/// Weights that vary from pixel to pixel would draw the guide a brightness that is not there, and hide that of the
/// thing that has moved. So a certain change takes them from all the square around it at this level.
constexpr size_t kLevelAroundChanges = 2;
constexpr double kCertain = 20;

template <class Value>
struct Grid {
  size_t height, width;
  std::vector<Value> cells = std::vector<Value>(height * width);

  Value& at(size_t y, size_t x) { return cells[y * width + x]; }
  const Value& at(size_t y, size_t x) const { return cells[y * width + x]; }
};

Grid<Pair<float>> halved(const Grid<Pair<float>>& fine) {
  Grid<Pair<float>> coarse{divide_up(fine.height, 2), divide_up(fine.width, 2)};
  for (size_t y = 0; y < fine.height; ++y) {
    for (size_t x = 0; x < fine.width; ++x) coarse.at(y / 2, x / 2).add(fine.at(y, x));
  }
  return coarse;
}

/// Linear between the centres of the coarse cells.
float between(const Grid<float>& coarse, size_t y, size_t x) {
  const auto beside = [](size_t fine, size_t size) {
    return fine % 2 == 0 ? fine / 2 - std::min<size_t>(fine / 2, 1) : std::min(fine / 2 + 1, size - 1);
  };
  const auto in_row = [&](size_t row) { return 3 * coarse.at(row, x / 2) + coarse.at(row, beside(x, coarse.width)); };
  return (3 * in_row(y / 2) + in_row(beside(y, coarse.height))) / 16;
}

/// From the tests of each cell with the eight around it, at this level and at all coarser ones.
// NOLINTNEXTLINE(misc-no-recursion): once for each level.
Grid<float> weights_of(const Grid<Pair<float>>& pairs, size_t level, float ratio) {
  Grid<Pair<float>> coarse_pairs = halved(pairs);
  Grid<float> weights{pairs.height, pairs.width};
  std::vector<Pair<float>> columns(pairs.width + 2);
  for (size_t y = 0; y < pairs.height; ++y) {
    std::ranges::fill(columns, Pair<float>());
    for (size_t row = y - std::min<size_t>(y, 1); row < std::min(y + 2, pairs.height); ++row) {
      for (size_t x = 0; x < pairs.width; ++x) columns[x + 1].add(pairs.at(row, x));
    }
    for (size_t x = 0; x < pairs.width; ++x) {
      // Much of a dim image is empty, and shows no change.
      if (level != kLevelAroundChanges && columns[x].is_empty() && columns[x + 1].is_empty() &&
          columns[x + 2].is_empty()) {
        weights.at(y, x) = 1;
        continue;
      }
      Pair<double> square;
      for (size_t column = x; column < x + 3; ++column) square.add(columns[column]);
      const double of_delays = square.chi_square_of_delays();
      const double of_photons = level < kLevelsWithBrightness ? square.chi_square_of_photons(ratio) : 0;
      if (std::max(of_delays, of_photons) > kCertain) ++coarse_pairs.at(y / 2, x / 2).certain_changes();
      if (level == kLevelAroundChanges && square.certain_changes() > 0) continue;
      weights.at(y, x) = std::min(weight_at(static_cast<float>(of_delays), kDoubtfulDelays),
                                  weight_at(static_cast<float>(of_photons), kDoubtfulPhotons));
    }
  }
  if (level + 1 == kLevels) return weights;
  const Grid<float> coarse = weights_of(coarse_pairs, level + 1, ratio);
  for (size_t y = 0; y < pairs.height; ++y) {
    for (size_t x = 0; x < pairs.width; ++x) weights.at(y, x) = std::min(weights.at(y, x), between(coarse, y, x));
  }
  return weights;
}

}  // namespace

std::vector<float> likeness_of(const ReducedImage& own, const ReducedImage& other) {
  const auto are_labelled_alike = [&](size_t pixel) {
    return !own.photons.is_masked(pixel) && !other.photons.is_masked(pixel) &&
           (own.labels.places() == nullptr || own.labels.places()[pixel] == other.labels.places()[pixel]);
  };
  Grid<Pair<float>> pairs{own.photons.height, own.photons.width};
  Pair<double> all;
  for (size_t pixel = 0; pixel < pairs.cells.size(); ++pixel) {
    if (!are_labelled_alike(pixel)) continue;
    const DelaySums& a = own.photons.sums[pixel];
    const DelaySums& b = other.photons.sums[pixel];
    pairs.cells[pixel] = {{a.photons, a.delay[0], a.delay[1], 0, b.photons, b.delay[0], b.delay[1], 0}};
    all.add(pairs.cells[pixel]);
  }
  if (!(all.own() > 0 && all.other() > 0)) return std::vector<float>(pairs.cells.size());

  std::vector<float> weights = weights_of(pairs, 0, static_cast<float>(all.other() / all.own())).cells;
  Pair<double> alike;
  for (size_t pixel = 0; pixel < weights.size(); ++pixel) alike.add(pairs.cells[pixel], weights[pixel]);
  const float of_field = weight_at(static_cast<float>(alike.chi_square_of_delays()), kDoubtfulDelays);
  for (size_t pixel = 0; pixel < weights.size(); ++pixel) weights[pixel] *= are_labelled_alike(pixel) ? of_field : 0;
  return weights;
}

}  // namespace annflim
