#include "synth/scenes/specimen.h"

#include <algorithm>
#include <cmath>

namespace annflim {
namespace {

/// The logarithm of the brightness; then the logits of the short lifetimes' fraction, and of the later one of each
/// pair.
using Material = std::array<float, 4>;
constexpr float kEmpty = -30;

float logistic(float logit) { return 1 / (1 + std::exp(-logit)); }

class Painter {
 public:
  Painter(size_t side, Dice& dice) : side_(side), dice_(dice), canvas_(side * side, Material{kEmpty}) {
    for (PixelField& field : emission_) field.resize(side * side);
    const float contrast = dice.chance(0.06) ? 0 : dice.log_between(0.2, 2);
    const bool is_one_lifetime = dice.chance(0.2);
    usual_ = {0, is_one_lifetime ? -10 : dice.between(-1.5, 1), 0, 0};
    spread_ = {dice.chance(0.12) ? 0 : dice.between(0.15, 0.9), contrast, contrast * dice.between(0, 2),
               contrast * (is_one_lifetime ? 1.5F : dice.between(0, 1.5))};
  }

  void paint_ground(float log_brightness) {
    std::ranges::fill(canvas_, usual_);
    for (Material& material : canvas_) material[0] = log_brightness;
  }

  /// With `is_inside`, only where there is something already. Those objects may keep what they cover, and add to it.
  void paint(const Objects& objects, bool is_inside) {
    const bool is_relative = is_inside && dice_.chance(0.6);
    const float of_brightness = dice_.chance(0.2) ? 0 : 1;
    const float of_decay = dice_.chance(0.15) ? 0 : 1;
    const auto step = [&](float brightness_fraction, float decay_fraction) {
      return any_direction(brightness_fraction * of_brightness, decay_fraction * of_decay);
    };
    // Cells with a core are numbered in pairs, so odd and even objects may be of two kinds.
    std::array kinds{step(1, 1), step(1, 1)};
    if (dice_.chance(0.5)) kinds[1] = kinds[0];
    for (Material& kind : kinds) kind[0] += is_inside ? 0.6F * of_brightness * spread_[0] : 0;
    const float own_brightness = dice_.chance(0.4) ? 0 : dice_.between(0, 0.8);
    const float own_decay = dice_.chance(0.4) ? 0 : dice_.between(0, 1.2);
    std::vector<Material> materials(std::ranges::max(objects) + 1);
    for (size_t object = 0; object < materials.size(); ++object) {
      materials[object] = step(own_brightness, own_decay);
      add(kinds[object % 2], 1, materials[object]);
      if (!is_relative) add(usual_, 1, materials[object]);
    }
    for (size_t pixel = 0; pixel < canvas_.size(); ++pixel) {
      if (objects[pixel] == 0 || (is_inside && is_empty(pixel))) continue;
      if (!is_relative) canvas_[pixel] = {};
      add(materials[objects[pixel]], 1, canvas_[pixel]);
    }
  }

  /// Gradual changes of the brightness, of the decay, or of both in step.
  void add_texture(float of_brightness, float of_decay) {
    const PixelField noise =
        dice_.chance(0.5) ? fractal_noise(side_, dice_) : smooth_noise(side_, dice_.log_between(4, 60), dice_);
    const Material direction = any_direction(of_brightness, of_decay);
    for (size_t pixel = 0; pixel < canvas_.size(); ++pixel) add(direction, noise[pixel], canvas_[pixel]);
  }

  /// Structure that is finer than the pixels, as in tissue.
  void add_grain(float of_brightness, float of_decay) {
    const Material direction = any_direction(of_brightness, of_decay);
    for (Material& material : canvas_) add(direction, dice_.normal(), material);
  }

  /// A laser that flickers from line to line, and a field that dims toward one side.
  void add_uneven_light() {
    const float flicker = dice_.between(0, 0.12);
    const float slope = 2 * dice_.normal() / static_cast<float>(side_);
    for (size_t y = 0; y < side_; ++y) {
      const float of_line = flicker * dice_.normal();
      for (size_t x = 0; x < side_; ++x)
        canvas_[y * side_ + x][0] += of_line + slope * (static_cast<float>(x) - static_cast<float>(side_) / 2);
    }
  }

  /// Turns the canvas into light, and clears it for objects that shine through the others.
  void emit() {
    for (size_t pixel = 0; pixel < canvas_.size(); ++pixel) {
      if (is_empty(pixel)) continue;
      const Material& material = canvas_[pixel];
      const float brightness = std::exp(std::min(material[0], 4.0F));
      const std::array pairs{brightness * logistic(material[1]), brightness * logistic(-material[1])};
      for (size_t pair = 0; pair < pairs.size(); ++pair) {
        const float later = logistic(material[2 + pair]);
        emission_[2 * pair][pixel] += pairs[pair] * (1 - later);
        emission_[2 * pair + 1][pixel] += pairs[pair] * later;
      }
    }
    std::ranges::fill(canvas_, Material{kEmpty});
  }

  Emission& emission() { return emission_; }

 private:
  bool is_empty(size_t pixel) const { return canvas_[pixel][0] < kEmpty / 2; }
  static void add(const Material& step, float factor, Material& sum) {
    for (size_t index = 0; index < sum.size(); ++index) sum[index] += factor * step[index];
  }
  Material any_direction(float of_brightness, float of_decay) {
    Material step;
    for (size_t index = 0; index < step.size(); ++index)
      step[index] = (index == 0 ? of_brightness : of_decay) * spread_[index] * dice_.normal();
    return step;
  }

  size_t side_;
  Dice& dice_;
  std::vector<Material> canvas_;
  Material usual_{};
  Material spread_{};
  Emission emission_;
};

}  // namespace

Emission random_specimen(size_t side, Dice& dice) {
  Painter painter(side, dice);
  const double ground = dice.random.uniform();
  if (ground > 0.4) painter.paint_ground(ground > 0.55 ? 0 : dice.between(-3.5, -1));
  if (ground <= 0.55) painter.paint(dice.chance(0.85) ? large_objects(side, dice) : any_objects(side, dice), false);
  for (size_t layers = dice.random.below(3) + (dice.chance(0.6) ? 1 : 0); layers > 0; --layers)
    painter.paint(any_objects(side, dice), dice.chance(0.8));
  if (dice.chance(0.65)) painter.add_texture(dice.between(0, 0.9), 0);
  if (dice.chance(0.5)) painter.add_texture(0, dice.log_between(0.1, 0.8));
  if (dice.chance(0.3)) painter.add_texture(dice.between(0, 1), dice.log_between(0.1, 0.8));
  if (dice.chance(0.25)) painter.add_grain(dice.between(0, 0.6), dice.chance(0.5) ? 0 : dice.between(0, 0.3));
  if (dice.chance(0.15)) painter.add_uneven_light();
  painter.emit();
  if (dice.chance(0.15)) {
    painter.paint(any_objects(side, dice), false);
    painter.emit();
  }
  if (const float optics_px = dice.log_between(0.35, 2); dice.chance(0.6)) {
    for (PixelField& field : painter.emission()) blur(field, side, optics_px);
  }
  return std::move(painter.emission());
}

}  // namespace annflim
