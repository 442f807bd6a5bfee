#pragma once

#include "deploy/engine/pooled/pooled_values.h"

// --derive: maps and pooled values that follow from those of several channels. Sigmas are propagated to first order,
// with the correlations of a channel's pooled fit; channels are independent.
namespace annflim {

/// What an expression must know of a channel.
struct ChannelFacts {
  std::string name;
  std::vector<Output> outputs;
  PixelSettings pixels;
  bool is_tail_fit;
  double summed_pixels;  ///< Whose photons one pixel of the maps has.
  PooledValues pooled;   ///< Of the whole image.

  static ChannelFacts of(std::string name, const Plan& plan, const Result& whole,
                         std::span<const DerivedSetting> expressions);
};

/// For each operand, the place of its channel among `names`. Throws on one that is not there.
std::vector<size_t> channels_of_operands(const DerivedSetting& setting, std::span<const std::string> names);

struct DerivedImage {
  std::vector<float> values;
  std::vector<float> sigmas;  ///< Empty where an operand has none.
};

/// The few numbers that describe a derived map.
struct DerivedSummary {
  std::string name, expression;
  ValueAndSigma pooled;
  double mean, deviation, median_sigma;
};

class Derivation {
 public:
  /// Throws on a map that its channel does not have. Both arguments must outlive it.
  Derivation(const DerivedSetting& setting, std::span<const ChannelFacts> channels, Log& log);

  const DerivedSetting& setting() const { return setting_; }
  bool uses(size_t channel) const;
  /// The one whose photons shade its picture.
  const ChannelFacts& first_channel() const { return channels_[channel_of_[0]]; }

  /// `maps` has one image of each channel that it uses, and null for others. With `is_counted` it enters the summary.
  DerivedImage image(std::span<const std::shared_ptr<const Maps>> maps, bool is_counted, ThreadPool& threads);
  /// `pooled` has the channels in their order.
  ValueAndSigma of_pooled(std::span<const PooledValues> pooled) const;
  DerivedSummary summary() const;

 private:
  /// A square matrix over the operands.
  std::vector<double> correlations(const std::function<const PooledValues&(size_t channel)>& pooled_of) const;
  ValueAndSigma of_values(std::span<const ValueAndSigma> operands, std::span<const double> correlations) const;
  void check_photons(Log& log) const;

  const DerivedSetting& setting_;
  std::span<const ChannelFacts> channels_;
  std::vector<size_t> channel_of_;
  std::vector<double> correlations_;  ///< Of the whole image.
  bool has_sigma_ = true;
  std::unique_ptr<Expression> for_pooled_;

  Moments values_;
  std::vector<Moments> photons_;  ///< Of each operand that is a count, over the pixels that have a value.
  std::vector<double> median_sigmas_;
};

}  // namespace annflim
