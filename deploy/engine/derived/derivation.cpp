#include "deploy/engine/derived/derivation.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "deploy/core/error.h"
#include "deploy/core/status.h"
#include "deploy/core/text.h"
#include "deploy/spatial/band_reader.h"

namespace annflim {
namespace {

/// After adaptive binning, `photons` stands for the mean of the raw ones this near.
constexpr size_t kBrightnessReachPx = 2;
/// In sigmas: the step of a numerical derivative.
constexpr double kStep = 1e-3;
constexpr size_t kTaskPixels = 1 << 14;

/// Turns each operand's sigma into what it adds to the value's, with its sign.
void scale_by_slopes(Expression& expression, double value, std::span<double> sigmas) {
  for (size_t k = 0; k < sigmas.size(); ++k) {
    if (sigmas[k] == 0) continue;
    double& operand = expression.operands()[k];
    const double before = std::exchange(operand, operand + kStep * sigmas[k]);
    sigmas[k] = (expression.evaluate() - value) / kStep;
    operand = before;
  }
}

double combined(std::span<const double> parts, std::span<const double> correlations) {
  double variance = 0;
  for (size_t row = 0; row < parts.size(); ++row) {
    for (size_t k = 0; k < parts.size(); ++k) variance += parts[row] * parts[k] * correlations[row * parts.size() + k];
  }
  return variance < 0 ? 0 : std::sqrt(variance);
}

/// The values and sigmas of one operand.
DerivedImage operand_image(const Maps& maps, Quantity quantity) {
  if (!is_count(quantity))
    return {{maps.value(quantity).begin(), maps.value(quantity).end()},
            {maps.sigma(quantity).begin(), maps.sigma(quantity).end()}};
  const std::span<const float> counted = maps.value(counted_in(maps));
  const size_t reach = quantity == counted_in(maps) ? 0 : kBrightnessReachPx;
  DerivedImage image{std::vector<float>(maps.pixels()), std::vector<float>(maps.pixels())};
  for (size_t pixel = 0; pixel < maps.pixels(); ++pixel) {
    const IndexRange rows = within_reach(pixel / maps.width(), reach, maps.height());
    const IndexRange columns = within_reach(pixel % maps.width(), reach, maps.width());
    float sum = 0;
    for (size_t y = rows.begin; y < rows.end; ++y)
      sum += std::reduce(&counted[y * maps.width() + columns.begin],
                         &counted[y * maps.width() + columns.begin] + columns.size());
    const auto pixels = static_cast<float>(rows.size() * columns.size());
    image.values[pixel] = sum / pixels;
    // No photon is no certainty.
    image.sigmas[pixel] = std::sqrt(std::max(sum, 1.0F)) / pixels;
  }
  return image;
}

}  // namespace

ChannelFacts ChannelFacts::of(std::string name, const Plan& plan, const Result& whole,
                              std::span<const DerivedSetting> expressions) {
  return {std::move(name),       plan.outputs,
          plan.pixels,           !plan.instrument.irf && !plan.pooled.patterns,
          plan.per_map_pixel(1), expressions.empty() ? PooledValues() : pooled_values(plan, whole, expressions)};
}

std::vector<size_t> channels_of_operands(const DerivedSetting& setting, std::span<const std::string> names) {
  if (std::ranges::count(names, lowercase(setting.name), lowercase) > 0)
    bad_call("--derive cannot make a map named {}, since a channel is", setting.name);
  std::vector<size_t> places;
  for (const Operand& operand : setting.operands) {
    const auto found = operand.channel.empty() && names.size() == 1
                           ? names.begin()
                           : std::ranges::find(names, operand.channel, lowercase);
    if (found == names.end() && names[0].empty())
      bad_call("--derive {}: no channel has this name; name them, as in --channel {}=0", operand.place,
               operand.channel);
    if (found == names.end())
      bad_call("--derive {}: the channels are {}; name one, as in {}.{}", operand.place, fmt::join(names, ", "),
               names[0], name_of(operand.quantity));
    places.push_back(found - names.begin());
  }
  return places;
}

Derivation::Derivation(const DerivedSetting& setting, std::span<const ChannelFacts> channels, Log& log)
    : setting_(setting),
      channels_(channels),
      for_pooled_(std::make_unique<Expression>(setting)),
      photons_(setting.operands.size()) {
  std::vector<std::string> names(channels.size());
  std::ranges::transform(channels, names.begin(), &ChannelFacts::name);
  channel_of_ = channels_of_operands(setting, names);
  for (size_t k = 0; k < channel_of_.size(); ++k) {
    const Operand& operand = setting.operands[k];
    const std::vector<Output>& outputs = channels[channel_of_[k]].outputs;
    const auto output = std::ranges::find(outputs, operand.quantity, &Output::quantity);
    if (is_count(operand.quantity)) continue;
    if (output == outputs.end()) {
      std::string made;
      for (const Output& other : outputs) made += fmt::format("{}, ", name_of(other.quantity));
      bad_call("--derive {}: this fit makes no such map, but {}photons", operand.place, made);
    }
    has_sigma_ &= output->has_sigma;
  }
  correlations_ = correlations([&](size_t channel) -> const PooledValues& { return channels[channel].pooled; });
  has_sigma_ &= std::ranges::none_of(correlations_, [](double value) { return std::isnan(value); });
  if (!has_sigma_)
    log.note("the map {} has no sigma, since the method does not tell how uncertain its parts are together",
             setting.name);
  check_photons(log);
}

void Derivation::check_photons(Log& log) const {
  std::vector<const ChannelFacts*> counted;
  for (size_t k = 0; k < channel_of_.size(); ++k) {
    if (is_count(setting_.operands[k].quantity) || is_pattern(setting_.operands[k].quantity))
      counted.push_back(&channels_[channel_of_[k]]);
  }
  for (const ChannelFacts* other : counted) {
    const ChannelFacts& first = *counted[0];
    if (other->summed_pixels != first.summed_pixels || other->pixels.pool != first.pixels.pool ||
        other->pixels.labels.mask != first.pixels.labels.mask)
      bad_call("--derive {} sets the photons of {} against those of {}, so both need the same --bin and --mask",
               setting_.name, first.name, other->name);
  }
  if (std::ranges::any_of(counted, &ChannelFacts::is_tail_fit)) log.diagnose("photons_of_tail", setting_.name);
  if (std::ranges::count(setting_.operands, Quantity::kPhotons, &Operand::quantity) > 0 &&
      counted[0]->pixels.bins_adaptively)
    log.note(
        "in {}, photons are the mean of the raw ones over {} x {} pixels, since an effective count is no brightness",
        setting_.name, 2 * kBrightnessReachPx + 1, 2 * kBrightnessReachPx + 1);
}

bool Derivation::uses(size_t channel) const { return std::ranges::count(channel_of_, channel) > 0; }

std::vector<double> Derivation::correlations(
    const std::function<const PooledValues&(size_t channel)>& pooled_of) const {
  const size_t size = channel_of_.size();
  std::vector<double> matrix(size * size);
  for (size_t item = 0; item < matrix.size(); ++item) {
    const size_t channel = channel_of_[item / size];
    if (channel == channel_of_[item % size])
      matrix[item] = pooled_of(channel).correlation(setting_.operands[item / size].quantity,
                                                    setting_.operands[item % size].quantity);
  }
  return matrix;
}

DerivedImage Derivation::image(std::span<const std::shared_ptr<const Maps>> maps, bool is_counted,
                               ThreadPool& threads) {
  const Maps& first = *maps[channel_of_[0]];
  std::vector<DerivedImage> operands;
  for (size_t k = 0; k < channel_of_.size(); ++k) {
    const Maps& own = *maps[channel_of_[k]];
    if (own.height() != first.height() || own.width() != first.width())
      bad_data("--derive {}: its channels have {} x {} and {} x {} pixels", setting_.name, first.height(),
               first.width(), own.height(), own.width());
    operands.push_back(operand_image(own, setting_.operands[k].quantity));
  }
  // One channel may be too dim to fit where the other is not, but a ratio of backgrounds means nothing.
  const auto is_sample = [&](size_t pixel) {
    const auto has = [&](Status bits) {
      return [&maps, pixel, bits](size_t channel) { return (maps[channel]->status()[pixel] & bits) != 0; };
    };
    return std::ranges::none_of(channel_of_, has(status::kMasked)) &&
           !std::ranges::all_of(channel_of_, has(status::kNoEstimate));
  };

  DerivedImage image{std::vector<float>(first.pixels(), kNoValue),
                     std::vector<float>(has_sigma_ ? first.pixels() : 0, kNoValue)};
  threads.parallel_for(divide_up(first.pixels(), kTaskPixels), [&](size_t task, size_t /*worker*/) {
    Expression expression(setting_);
    std::vector<double> parts(operands.size());
    for (size_t pixel = task * kTaskPixels; pixel < std::min((task + 1) * kTaskPixels, first.pixels()); ++pixel) {
      if (!is_sample(pixel)) continue;
      for (size_t k = 0; k < operands.size(); ++k) expression.operands()[k] = operands[k].values[pixel];
      const double value = expression.evaluate();
      if (!(std::abs(value) < 1e38)) continue;
      image.values[pixel] = static_cast<float>(value);
      if (!has_sigma_) continue;
      for (size_t k = 0; k < operands.size(); ++k) parts[k] = operands[k].sigmas[pixel];
      scale_by_slopes(expression, value, parts);
      image.sigmas[pixel] = static_cast<float>(combined(parts, correlations_));
    }
  });
  if (!is_counted) return image;
  values_.add(Moments(image.values));
  median_sigmas_.push_back(quantile(image.sigmas, 0.5));
  for (size_t k = 0; k < operands.size(); ++k) {
    for (size_t pixel = 0; is_count(setting_.operands[k].quantity) && pixel < first.pixels(); ++pixel) {
      if (is_sample(pixel)) photons_[k].add(operands[k].values[pixel]);
    }
  }
  return image;
}

ValueAndSigma Derivation::of_values(std::span<const ValueAndSigma> operands,
                                    std::span<const double> correlations) const {
  std::ranges::transform(operands, for_pooled_->operands().begin(), &ValueAndSigma::value);
  const double value = for_pooled_->evaluate();
  if (!std::isfinite(value)) return {};
  std::vector<double> noise(operands.size());
  std::vector<double> calibration(operands.size());
  for (size_t k = 0; k < operands.size(); ++k) {
    noise[k] = operands[k].sigma;
    calibration[k] = std::sqrt(std::max(std::pow(operands[k].total_sigma, 2) - std::pow(operands[k].sigma, 2), 0.0));
  }
  scale_by_slopes(*for_pooled_, value, noise);
  scale_by_slopes(*for_pooled_, value, calibration);
  // How a channel's errors of calibration go together is not known, so they are taken at their worst.
  std::vector<double> by_channel(channels_.size());
  for (size_t k = 0; k < operands.size(); ++k) by_channel[channel_of_[k]] += std::abs(calibration[k]);
  const double sigma = combined(noise, correlations);
  return {value, sigma, std::accumulate(by_channel.begin(), by_channel.end(), sigma, [](double sum, double part) {
            return std::hypot(sum, part);
          })};
}

ValueAndSigma Derivation::of_pooled(std::span<const PooledValues> pooled) const {
  std::vector<ValueAndSigma> operands(channel_of_.size());
  for (size_t k = 0; k < operands.size(); ++k) {
    if (channel_of_[k] < pooled.size()) operands[k] = pooled[channel_of_[k]].values[setting_.operands[k].quantity];
  }
  if (std::ranges::any_of(operands, [](const ValueAndSigma& operand) { return std::isnan(operand.value); })) return {};
  return of_values(operands, correlations([&](size_t channel) -> const PooledValues& { return pooled[channel]; }));
}

DerivedSummary Derivation::summary() const {
  std::vector<ValueAndSigma> operands(channel_of_.size());
  for (size_t k = 0; k < operands.size(); ++k) {
    const ChannelFacts& channel = channels_[channel_of_[k]];
    operands[k] = channel.pooled.values[setting_.operands[k].quantity];
    if (!is_count(setting_.operands[k].quantity)) continue;
    // Each channel pools the pixels that it could fit, but photons compare only over the same ones.
    const double noise =
        std::sqrt(photons_[k].mean() * channel.summed_pixels / static_cast<double>(photons_[k].count()));
    operands[k] = {photons_[k].mean(), noise, noise};
  }
  return {setting_.name,  setting_.typed,      of_values(operands, correlations_),
          values_.mean(), values_.deviation(), quantile(median_sigmas_, 0.5)};
}

}  // namespace annflim
