#include "synth/scenes/shapes.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace annflim {
namespace {

constexpr float kTurn = 2 * std::numbers::pi_v<float>;

/// A sum of plane waves in all directions. `wave` gives one's radians per pixel, and its amplitude.
PixelField waves(size_t side, size_t count, Dice& dice, const std::function<std::pair<float, float>()>& wave) {
  PixelField field(side * side);
  std::vector<float> cosines(side);
  std::vector<float> sines(side);
  float variance = 0;
  for (size_t index = 0; index < count; ++index) {
    const auto [frequency, amplitude] = wave();
    const float direction = dice.angle();
    const float phase = dice.angle();
    const float along_x = frequency * std::cos(direction);
    const float along_y = frequency * std::sin(direction);
    variance += amplitude * amplitude / 2;
    for (size_t x = 0; x < side; ++x) {
      cosines[x] = amplitude * std::cos(along_x * static_cast<float>(x));
      sines[x] = amplitude * std::sin(along_x * static_cast<float>(x));
    }
    for (size_t y = 0; y < side; ++y) {
      const float cosine = std::cos(along_y * static_cast<float>(y) + phase);
      const float sine = std::sin(along_y * static_cast<float>(y) + phase);
      for (size_t x = 0; x < side; ++x) field[y * side + x] += cosine * cosines[x] - sine * sines[x];
    }
  }
  for (float& value : field) value /= std::sqrt(variance);
  return field;
}

struct Point {
  float x, y;
};

/// Draws objects, on coordinates that may be bent so that no outline is perfect.
class Drawing {
 public:
  Drawing(size_t side, Dice& dice) : side_(side), dice_(dice), objects_(side * side), points_(side * side) {
    const float size_px = dice.log_between(5, 25);
    bend_px_ = dice.chance(0.5) ? 0 : dice.between(0, 0.2) * size_px;
    const PixelField across = smooth_noise(side, size_px, dice);
    const PixelField down = smooth_noise(side, size_px, dice);
    for (size_t y = 0, pixel = 0; y < side; ++y) {
      for (size_t x = 0; x < side; ++x, ++pixel)
        points_[pixel] = {static_cast<float>(x) + bend_px_ * across[pixel],
                          static_cast<float>(y) + bend_px_ * down[pixel]};
    }
  }

  Objects clumps(float size_px, float level) {
    const PixelField noise = dice_.chance(0.8) ? smooth_noise(side_, size_px, dice_) : fractal_noise(side_, dice_);
    const float step = dice_.chance(0.6) ? 100 : dice_.between(0.5, 1.5);
    return everywhere([&](size_t pixel) { return noise[pixel] > level ? 1 + (noise[pixel] - level) / step : 0; });
  }

  /// The lines along which smooth noise has one value.
  Objects net() {
    const float size_px = dice_.log_between(3, 20);
    const PixelField noise = smooth_noise(side_, size_px, dice_);
    const PixelField gaps = smooth_noise(side_, dice_.log_between(4, 30), dice_);
    const float half_width = dice_.log_between(0.5, 2.5) / size_px;
    const float level = dice_.between(-2.5, 0.5);
    return everywhere([&](size_t pixel) { return std::abs(noise[pixel]) < half_width && gaps[pixel] > level; });
  }

  /// Cells that touch, or only the walls between them.
  Objects mosaic(float size_px, bool only_walls) {
    std::vector<Point> seeds(2 + static_cast<size_t>(area() / (size_px * size_px)));
    for (Point& seed : seeds) seed = anywhere(0);
    const float wall_px = only_walls || dice_.chance(0.3) ? dice_.between(1, 4) : 0;
    return everywhere([&](size_t pixel) {
      std::array nearest{1e9F, 1e9F};
      size_t cell = 0;
      for (size_t seed = 0; seed < seeds.size(); ++seed) {
        const Point offset{points_[pixel].x - seeds[seed].x, points_[pixel].y - seeds[seed].y};
        const float distance = offset.x * offset.x + offset.y * offset.y;
        if (distance < nearest[0]) cell = seed;
        nearest = {std::min(distance, nearest[0]), std::min(nearest[1], std::max(distance, nearest[0]))};
      }
      const bool is_wall = std::sqrt(nearest[1]) - std::sqrt(nearest[0]) < wall_px;
      return only_walls ? size_t{is_wall} : is_wall ? 0 : cell + 1;
    });
  }

  /// Ellipses or rectangles, perhaps hollow or with a core that is another object.
  Objects bodies(float radius_px, float coverage) {
    const bool is_square = dice_.chance(0.08);
    const float most_stretch = dice_.chance(0.5) ? 1.1F : dice_.log_between(1.2, 3);
    const float spread = dice_.between(0, 0.4);
    const float core = radius_px > 3 && dice_.chance(0.4) ? dice_.between(0.3, 0.88) : 0;
    const bool is_hollow = dice_.chance(0.3);
    const float count = std::min(1 + coverage * area() / (3 * radius_px * radius_px), 200.0F);
    for (uint32_t body = 1; body <= static_cast<uint32_t>(count); ++body) {
      const Point centre = anywhere(radius_px / 2);
      const float radius = radius_px * std::exp(spread * dice_.normal());
      const float stretch = std::sqrt(dice_.between(1, most_stretch));
      const Point axis = direction(is_square && dice_.chance(0.5) ? 0 : dice_.angle());
      around(centre, 1.5F * radius * stretch, [&](Point offset, uint32_t& object) {
        const float along = std::abs(offset.x * axis.x + offset.y * axis.y) / (radius * stretch);
        const float across = std::abs(offset.y * axis.x - offset.x * axis.y) * stretch / radius;
        const float distance = is_square ? std::max(along, across) : std::sqrt(along * along + across * across);
        if (distance < 1) object = distance >= core ? 2 * body - 1 : is_hollow ? 0 : 2 * body;
      });
    }
    return std::move(objects_);
  }

  Objects filaments() {
    const float radius_px = dice_.log_between(0.6, 2.5);
    const float length_px = dice_.log_between(5, 90);
    const float bending = dice_.log_between(0.01, 0.3);
    const float count = 1 + dice_.log_between(0.03, 0.35) * area() / (2 * radius_px * length_px);
    for (uint32_t filament = 1; filament <= static_cast<uint32_t>(count); ++filament) {
      Point at = anywhere(5);
      float heading = dice_.angle();
      for (auto steps = static_cast<int>(dice_.between(0.7, 2) * length_px); steps > 0; --steps) {
        around(at, radius_px, [&](Point offset, uint32_t& object) {
          if (offset.x * offset.x + offset.y * offset.y < radius_px * radius_px) object = filament;
        });
        heading += bending * dice_.normal();
        at = {at.x + 0.75F * std::cos(heading), at.y + 0.75F * std::sin(heading)};
      }
    }
    return std::move(objects_);
  }

  Objects stripes(float period_px) {
    const Point axis =
        direction(dice_.chance(0.3) ? kTurn / 4 * static_cast<float>(dice_.random.below(2)) : dice_.angle());
    const float filled = dice_.between(0.2, 1.1);
    const float start = 100 + dice_.between(0, 1);
    return everywhere([&](size_t pixel) {
      const float place = start + (points_[pixel].x * axis.x + points_[pixel].y * axis.y) / period_px;
      return place - std::floor(place) < filled ? place : 0;
    });
  }

 private:
  static Point direction(float angle) { return {std::cos(angle), std::sin(angle)}; }
  float area() const { return static_cast<float>(side_ * side_); }
  Point anywhere(float margin_px) {
    const double end = static_cast<double>(side_) + margin_px;
    return {dice_.between(-margin_px, end), dice_.between(-margin_px, end)};
  }

  template <class ObjectAt>
  Objects everywhere(ObjectAt object_at) {
    for (size_t pixel = 0; pixel < objects_.size(); ++pixel) objects_[pixel] = static_cast<uint32_t>(object_at(pixel));
    return std::move(objects_);
  }

  template <class Paint>
  void around(Point centre, float radius_px, Paint paint) {
    const auto clamped = [&](float place) {
      return static_cast<size_t>(std::clamp(place, 0.0F, static_cast<float>(side_)));
    };
    const float reach = radius_px + 3 * bend_px_ + 1;
    for (size_t y = clamped(centre.y - reach); y < clamped(centre.y + reach); ++y) {
      for (size_t pixel = y * side_ + clamped(centre.x - reach); pixel < y * side_ + clamped(centre.x + reach); ++pixel)
        paint(Point{points_[pixel].x - centre.x, points_[pixel].y - centre.y}, objects_[pixel]);
    }
  }

  size_t side_;
  Dice& dice_;
  Objects objects_;
  std::vector<Point> points_;
  float bend_px_;
};

}  // namespace

float Dice::log_between(double low, double high) { return std::exp(between(std::log(low), std::log(high))); }
float Dice::angle() { return between(0, kTurn); }
float Dice::normal() {
  const auto radius = static_cast<float>(std::sqrt(-2 * std::log(1 - random.uniform())));
  return radius * std::cos(angle());
}

PixelField smooth_noise(size_t side, float size_px, Dice& dice) {
  return waves(side, 24, dice, [&] {
    return std::pair(static_cast<float>(std::sqrt(-2 * std::log(1 - dice.random.uniform()))) / size_px, 1.0F);
  });
}

PixelField fractal_noise(size_t side, Dice& dice) {
  const float shortest_px = dice.log_between(3, 20);
  const float smoothness = dice.between(0, 0.9);
  return waves(side, 64, dice, [&] {
    const float wavelength_px = dice.log_between(shortest_px, 200);
    return std::pair(kTurn / wavelength_px, std::pow(wavelength_px, smoothness));
  });
}

void blur(PixelField& field, size_t side, float sigma_px) {
  const auto radius = static_cast<ptrdiff_t>(3 * sigma_px + 1);
  std::vector<float> weights;
  float total = 0;
  for (ptrdiff_t tap = -radius; tap <= radius; ++tap)
    total += weights.emplace_back(std::exp(-static_cast<float>(tap * tap) / (2 * sigma_px * sigma_px)));
  // Each pass blurs down the columns, and turns the square.
  for (int pass = 0; pass < 2; ++pass) {
    PixelField blurred(field.size());
    for (size_t y = 0; y < side; ++y) {
      for (ptrdiff_t tap = -radius; tap <= radius; ++tap) {
        const size_t row = std::clamp<ptrdiff_t>(static_cast<ptrdiff_t>(y) + tap, 0, static_cast<ptrdiff_t>(side) - 1);
        for (size_t x = 0; x < side; ++x) blurred[y * side + x] += weights[tap + radius] * field[row * side + x];
      }
    }
    for (size_t y = 0; y < side; ++y) {
      for (size_t x = 0; x < side; ++x) field[x * side + y] = blurred[y * side + x] / total;
    }
  }
}

Objects large_objects(size_t side, Dice& dice) {
  Drawing drawing(side, dice);
  const double kind = dice.random.uniform();
  const float size_px = dice.log_between(7, 40);
  const float amount = dice.between(0, 1);
  if (kind < 0.35) return drawing.clumps(0.7F * size_px, 0.5F - 1.5F * amount);
  if (kind < 0.7) return drawing.bodies(size_px, 0.4F + amount);
  return kind < 0.93 ? drawing.mosaic(1.6F * size_px, false) : drawing.stripes(3 * size_px);
}

Objects any_objects(size_t side, Dice& dice) {
  const double kind = dice.random.uniform();
  if (kind < 0.25) return large_objects(side, dice);
  Drawing drawing(side, dice);
  const float size_px = dice.log_between(1.2, 9);
  const float amount = dice.between(0, 1);
  if (kind < 0.52) return drawing.bodies(size_px, 0.03F * std::pow(12.0F, amount));
  if (kind < 0.68) return drawing.clumps(size_px, 0.2F + 1.4F * amount);
  if (kind < 0.85) return drawing.filaments();
  if (kind < 0.93) return drawing.net();
  return kind < 0.98 ? drawing.mosaic(10 + 5 * size_px, true) : drawing.stripes(4 * size_px);
}

}  // namespace annflim
