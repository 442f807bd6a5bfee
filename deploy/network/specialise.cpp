#include "deploy/network/specialise.h"

#include <cmath>
#include <numeric>
#include <ranges>

#include "deploy/core/dense_algebra.h"
#include "deploy/core/statistics.h"
#include "deploy/network/simulated_sums.h"

// The error of a network is quadratic in its last layer. With M the mean of a point's hidden values over its draws, and
// D their deviations from that, the layer x that minimises variance + w bias^2 solves (D' D + w M' M) x = w M' y.
namespace annflim {
namespace {

constexpr size_t kPoints = SimulatedSums::kPoints;
constexpr size_t kDraws = SimulatedSums::kDraws;
constexpr size_t kInputs = SimulatedSums::kInputs;
constexpr size_t kHiddenUnits = 160;
/// Of the labels, of which there are at most 10.
constexpr size_t kLabels = FloatMatrix::kBlock;
/// Their hidden values stay in the cache, and floats suffice for their sums.
constexpr size_t kBlockPoints = 64;

/// The weight w, at 100 photons. Mean lifetimes are what users average and compare.
constexpr double kBiasWeight = 7, kBiasWeightOfMeans = 21;

struct PointWeights {
  double of_variance, of_bias;
};

/// A bright pixel's errors are smaller, so they weigh more; and so do those of a short lifetime. Bias weighs less
/// beside variance as the photons grow, since what is left of it then costs much noise to remove.
std::vector<PointWeights> weights_of(const SimulatedSums& sums) {
  constexpr double kMostPhotons = 5000;
  Moments log_means;
  for (const auto& point : sums.points) log_means.add(std::log(point.decay.tau_mean_ns()));
  std::vector<PointWeights> weights;
  double total = 0;
  for (const auto& point : sums.points) {
    const double hundreds = std::min(point.photons, kMostPhotons) / 100;
    const double relative = point.decay.tau_mean_ns() / std::exp(log_means.mean());
    const double weight = std::pow(hundreds, 0.8) * (point.is_outlier ? 0.4 / relative : std::pow(relative, -0.4));
    weights.push_back({weight, weight * std::pow(hundreds, -0.3) * (point.is_near_typical ? 5 : 1)});
    total += weight;
  }
  for (PointWeights& own : weights) own = {own.of_variance / total, own.of_bias / total};
  return weights;
}

/// Blocks are summed in so many groups, whatever the threads.
constexpr size_t kGroups = 8;

void add_to(std::vector<double>& sum, std::span<const double> part) {
  sum.resize(std::max(sum.size(), part.size()));
  std::transform(part.begin(), part.end(), sum.begin(), sum.begin(), std::plus());
}

/// The normal equations of a layer over some values that each draw has.
class LayerEquations {
 public:
  /// `values` has the draws of the points from `first` on. Points whose weights are 0 count for nothing.
  void add(const FloatMatrix& values, size_t first, const FloatMatrix& labels, std::span<const PointWeights> weights) {
    const size_t points = values.rows / kDraws;
    size_ = values.columns;
    FloatMatrix means(points, size_);
    FloatMatrix deviations(3 * points, size_);
    FloatMatrix targets(points, kLabels);
    for (size_t point = 0; point < points; ++point) {
      const auto of_mean = static_cast<float>(std::sqrt(weights[first + point].of_bias));
      const auto of_pair = static_cast<float>(std::sqrt(weights[first + point].of_variance / 8));
      const float* draws = values[point * kDraws];
      for (size_t k = 0; k < size_; ++k) {
        const float a = draws[k];
        const float b = draws[size_ + k];
        const float c = draws[2 * size_ + k];
        const float d = draws[3 * size_ + k];
        means[point][k] = of_mean * (a + b + c + d) / 4;
        deviations[3 * point][k] = of_pair * (a - b);
        deviations[3 * point + 1][k] = of_pair * (c - d);
        deviations[3 * point + 2][k] = of_pair * (a + b - c - d) * std::sqrt(0.5F);
      }
      for (size_t k = 0; k < kLabels; ++k) targets[point][k] = of_mean * labels[first + point][k];
    }
    add_transposed_times(means, means, of_means_);
    add_transposed_times(deviations, deviations, of_deviations_);
    add_transposed_times(means, targets, right_);
  }

  void add(const LayerEquations& other) {
    add_to(of_means_, other.of_means_);
    add_to(of_deviations_, other.of_deviations_);
    add_to(right_, other.right_);
  }

  /// The weights of each label, one after another.
  std::vector<double> solve(double bias_weight) const {
    constexpr double kRidge = 1e-6;
    std::vector<double> matrix = of_means_;
    for (size_t at = 0; at < matrix.size(); ++at)
      matrix[at] += of_deviations_[at] / bias_weight + (at % (size_ + 1) == 0 ? kRidge : 0);
    return solve_positive(matrix, right_);
  }

 private:
  size_t size_ = 0;
  std::vector<double> of_means_, of_deviations_, right_;
};

FloatMatrix inputs_of_block(const SimulatedSums& sums, size_t first_point, size_t columns) {
  FloatMatrix block(kBlockPoints * kDraws, columns);
  for (size_t row = 0; row < block.rows; ++row)
    std::copy_n(sums.inputs[first_point * kDraws + row], kInputs, block[row]);
  return block;
}

constexpr size_t kDirections = 6;

/// The linear estimates of some quantities that are nearly linear in the sums, for the dim or the bright half of the
/// points.
std::vector<double> telling_directions(const SimulatedSums& sums, size_t half) {
  FloatMatrix labels(kPoints, kLabels);
  std::vector<PointWeights> weights(kPoints);
  for (size_t index = half; index < kPoints; index += 2) {
    const DecayParameters& decay = sums.points[index].decay;
    const double of_first = decay.fraction[0] * decay.tau_ns[0] / decay.tau_mean_ns();
    const std::array<double, kDirections> values{(1 - decay.background) / decay.tau_mean_ns(),
                                                 decay.tau_intensity_ns(),
                                                 of_first,
                                                 of_first * std::log(decay.tau_ns[0]),
                                                 (1 - of_first) * std::log(decay.tau_ns[decay.components - 1]),
                                                 decay.background};
    std::ranges::copy(values, labels[index]);
    weights[index] = {2.0 / kPoints, 2.0 / kPoints};
  }
  LayerEquations equations;
  for (size_t first = 0; first < kPoints; first += kBlockPoints)
    equations.add(inputs_of_block(sums, first, FloatMatrix::kBlock), first, labels, weights);
  return equations.solve(kBiasWeight);
}

/// Gives a direction in the inputs a deviation of 1, or makes it 0 if it has none.
void normalise(std::span<double> direction, const SimulatedSums& sums) {
  Moments along;
  for (size_t row = 0; row < sums.inputs.rows; row += 61)
    along.add(std::inner_product(direction.begin(), direction.begin() + kInputs - 1, sums.inputs[row], 0.0));
  for (double& weight : direction) weight = along.deviation() > 1e-4 ? weight / along.deviation() : 0;
}

/// (input, unit). The first units hand the inputs on. Each of the others has its kink across a mixture of the telling
/// directions, at a random draw.
FloatMatrix hidden_layer(const SimulatedSums& sums, Random& random) {
  constexpr size_t kConstant = kInputs - 1;
  constexpr size_t kBrightness = kInputs - 2;
  std::array directions{telling_directions(sums, 0), telling_directions(sums, 1)};
  for (size_t k = 0; k < 2 * kDirections; ++k)
    normalise(std::span(directions[k % 2]).subspan(k / 2 * FloatMatrix::kBlock, kConstant), sums);

  FloatMatrix layer(kInputs, kHiddenUnits);
  for (size_t unit = 0; unit < kInputs; ++unit) {
    constexpr float kBeyondAllInputs = 8;
    layer[kConstant][unit] = kBeyondAllInputs;
    layer[unit][unit] = 1;
  }
  for (size_t unit = kInputs; unit < kHiddenUnits; ++unit) {
    // tau_mean is one over the first, and needs the most kinks.
    const size_t main = random.uniform() < 0.3 ? 0 : random.below(kDirections - 1);
    std::array<double, kConstant> weights{};
    for (size_t k = 0; k < kDirections; ++k) {
      const double part = k == main ? 1 : random.uniform() < 0.5 ? 0.4 * random.normal() : 0;
      for (size_t input = 0; input < kConstant; ++input)
        weights[input] += part * directions[unit % 2][k * FloatMatrix::kBlock + input];
    }
    if (random.uniform() < 0.5) weights[kBrightness] += 0.7 * random.normal();
    normalise(weights, sums);
    const float* kink = sums.inputs[random.below(sums.inputs.rows)];
    for (size_t input = 0; input < kConstant; ++input) {
      layer[input][unit] = static_cast<float>(weights[input]);
      layer[kConstant][unit] -= layer[input][unit] * kink[input];
    }
  }
  return layer;
}

/// Solves the last layer over the hidden values less their means, which floats hold more exactly.
class Solver {
 public:
  Solver(const Instrument& instrument, const NetworkPrior& prior, ThreadPool& threads)
      : threads_(threads),
        sums_(instrument, prior, random_, threads),
        hidden_(hidden_layer(sums_, random_)),
        blocks_(kPoints / kBlockPoints, FloatMatrix(0, 0)) {
    const auto hidden_values = [&](size_t index) {
      FloatMatrix block = times(inputs_of_block(sums_, index * kBlockPoints, kInputs), hidden_);
      for (size_t row = 0; row < block.rows; ++row)
        std::transform(block[row], block[row] + kHiddenUnits, centres_.begin(), block[row],
                       [](float value, float centre) { return std::max(value, 0.0F) - centre; });
      return block;
    };
    const FloatMatrix first = hidden_values(0);
    for (size_t at = 0; at < first.values.size(); ++at) {
      if (at % kHiddenUnits != kConstantUnit)
        centres_[at % kHiddenUnits] += first.values[at] / static_cast<float>(first.rows);
    }
    for_each_block([&](size_t block, size_t /*group*/) { blocks_[block] = hidden_values(block); });
  }

  Network solve(const Ranges& ranges) {
    std::vector<NetworkOutput> outputs = label(ranges);
    const std::vector<PointWeights> weights = weights_of(sums_);
    std::array<LayerEquations, kGroups> groups;
    for_each_block(
        [&](size_t block, size_t group) { groups[group].add(blocks_[block], block * kBlockPoints, labels_, weights); });
    LayerEquations& equations = groups[0];
    for (const LayerEquations& group : std::span(groups).subspan(1)) equations.add(group);
    std::vector<double> values = equations.solve(kBiasWeight);
    const std::vector<double> of_means = equations.solve(kBiasWeightOfMeans);
    for (const NetworkOutput& output : outputs) {
      const bool is_mean =
          output.quantity == Quantity::kTauMean || output.quantity == Quantity::kTauIntensity || ranges.components == 1;
      if (is_mean)
        std::copy_n(&of_means[output.unit * kHiddenUnits], kHiddenUnits, &values[output.unit * kHiddenUnits]);
    }
    const std::vector<double> log_sigmas = solve_sigmas(squared_errors(outputs, values));

    Layer first{.activation = Activation::kRelu};
    for (size_t unit = 0; unit < kHiddenUnits; ++unit) {
      for (size_t input = 0; input < kInputs; ++input)
        (input + 1 < kInputs ? first.weight : first.bias).push_back(hidden_[input][unit]);
    }
    Layer last;
    for (size_t unit = 0; unit < 2 * outputs.size(); ++unit) {
      const double* own =
          unit < outputs.size() ? &values[unit * kHiddenUnits] : &log_sigmas[(unit - outputs.size()) * kHiddenUnits];
      last.weight.insert(last.weight.end(), own, own + kHiddenUnits);
      last.bias.push_back(static_cast<float>(-std::inner_product(own, own + kHiddenUnits, centres_.begin(), 0.0)));
    }
    return {sums_.input, {first}, {{last}}, std::move(outputs)};
  }

 private:
  static constexpr size_t kConstantUnit = kInputs - 1;

  void for_each_block(const std::function<void(size_t block, size_t group)>& visit) const {
    threads_.parallel_for(kGroups, [&](size_t group, size_t /*worker*/) {
      for (size_t block = group * blocks_.size() / kGroups; block < (group + 1) * blocks_.size() / kGroups; ++block)
        visit(block, group);
    });
  }

  std::vector<double> sum_over_blocks(const std::function<void(size_t block, std::vector<double>& sum)>& add) const {
    std::array<std::vector<double>, kGroups> sums;
    for_each_block([&](size_t block, size_t group) { add(block, sums[group]); });
    for (const std::vector<double>& part : std::span(sums).subspan(1)) add_to(sums[0], part);
    return sums[0];
  }

  /// Fills the labels, each with a mean of 0 and a deviation of 1.
  std::vector<NetworkOutput> label(const Ranges& ranges) {
    std::vector<NetworkOutput> outputs;
    const std::vector<Quantity> quantities = ranges.estimates();
    for (const Quantity quantity : quantities) {
      const bool is_amplitude = quantity == Quantity::kAmplitude;
      std::vector<double> truth;
      Moments moments;
      for (const auto& point : sums_.points)
        moments.add(truth.emplace_back(is_amplitude ? point.amplitude_per_photon : point.decay.value(quantity)));
      const auto [least, most] = std::ranges::minmax(truth);
      const double scale = most - least > 1e-6 * most ? moments.deviation() : 0;
      for (size_t point = 0; point < kPoints && scale > 0; ++point)
        labels_[point][outputs.size()] = static_cast<float>((truth[point] - moments.mean()) / scale);
      outputs.push_back({quantity, 0, outputs.size(), quantities.size() + outputs.size(), moments.mean(), scale,
                         clip_for(quantity, ranges, most), is_amplitude});
    }
    return outputs;
  }

  static FloatMatrix as_layer(std::span<const double> weights) {
    FloatMatrix layer(kHiddenUnits, kLabels);
    for (size_t at = 0; at < weights.size(); ++at)
      layer[at % kHiddenUnits][at / kHiddenUnits] = static_cast<float>(weights[at]);
    return layer;
  }

  /// For each block. They are of the outputs as the runtime clips them.
  std::vector<FloatMatrix> squared_errors(std::span<const NetworkOutput> outputs,
                                          std::span<const double> values) const {
    const FloatMatrix layer = as_layer(values);
    std::vector<FloatMatrix> errors(blocks_.size(), FloatMatrix(0, 0));
    for_each_block([&](size_t block, size_t /*group*/) {
      FloatMatrix& own = errors[block] = times(blocks_[block], layer);
      for (size_t row = 0; row < own.rows; ++row) {
        double ceiling = INFINITY;
        for (const NetworkOutput& output : std::views::reverse(outputs)) {
          double value = output.clip.clamp(output.offset + output.scale * own[row][output.unit]);
          if (std::ranges::count(kLifetimes, output.quantity) > 0) value = ceiling = std::min(value, ceiling);
          const double error = output.scale > 0 ? (value - output.offset) / output.scale -
                                                      labels_[block * kBlockPoints + row / kDraws][output.unit]
                                                : 1;
          own[row][output.unit] = static_cast<float>(error * error);
        }
      }
    });
    return errors;
  }

  /// Gamma regression of the squared errors with a log link, by Fisher scoring. Its information is the same at each
  /// step.
  std::vector<double> solve_sigmas(const std::vector<FloatMatrix>& errors) const {
    constexpr int kSteps = 7;
    constexpr double kRidge = 1e-3;
    constexpr size_t kEveryBlock = 4;
    constexpr double kRows = kPoints * kDraws;
    std::vector<double> information = sum_over_blocks([&](size_t block, std::vector<double>& sum) {
      if (block % kEveryBlock == 0) add_transposed_times(blocks_[block], blocks_[block], sum);
    });
    for (size_t at = 0; at < information.size(); ++at)
      information[at] = information[at] * kEveryBlock / kRows + (at % (kHiddenUnits + 1) == 0 ? kRidge : 0);

    std::vector<double> log_variances(kHiddenUnits * kLabels);
    for (size_t label = 0; label < kLabels; ++label) {
      Moments mean;
      for (size_t row = 0; row < errors[0].rows; ++row) mean.add(errors[0][row][label]);
      log_variances[label * kHiddenUnits + kConstantUnit] = std::log(mean.mean() + 1e-12);
    }
    for (int step = 0; step < kSteps; ++step) {
      const FloatMatrix layer = as_layer(log_variances);
      std::vector<double> score = sum_over_blocks([&](size_t block, std::vector<double>& sum) {
        FloatMatrix residuals = times(blocks_[block], layer);
        for (size_t at = 0; at < residuals.values.size(); ++at) {
          const float error = errors[block].values[at];
          residuals.values[at] = error > 0 ? std::min(error * std::exp(-residuals.values[at]) - 1, 20.0F) : 0;
        }
        add_transposed_times(blocks_[block], residuals, sum);
      });
      for (size_t at = 0; at < score.size(); ++at)
        score[at] = score[at] / kRows - (at % kHiddenUnits == kConstantUnit ? 0 : kRidge * log_variances[at]);
      std::ranges::transform(log_variances, solve_positive(information, score), log_variances.begin(), std::plus());
    }
    for (double& weight : log_variances) weight /= 2;
    return log_variances;
  }

  ThreadPool& threads_;
  Random random_{1, 0};
  SimulatedSums sums_;
  FloatMatrix hidden_;
  std::vector<FloatMatrix> blocks_;  ///< The hidden values of all draws.
  std::array<float, kHiddenUnits> centres_{};
  FloatMatrix labels_{kPoints, kLabels};
};

}  // namespace

Interval clip_for(Quantity quantity, const Ranges& ranges, double highest_label) {
  if (quantity == Quantity::kAmplitude) return {0, 2 * highest_label};
  const Interval range = ranges.of(quantity);
  if (range.fixed()) return range;
  if (describe(quantity).units != "ns") return {0, 1};
  return {std::max(range.low - range.span(), range.low / 10), range.high + range.span()};
}

Model specialise(const Instrument& instrument, const NetworkPrior& prior, ThreadPool* threads) {
  ThreadPool caller_only(1);
  Ranges covered = prior.ranges;
  for (int k = 0; prior.outliers_ns && k < covered.components; ++k) covered.tau_ns[k] = *prior.outliers_ns;
  return {.network = Solver(instrument, prior, threads != nullptr ? *threads : caller_only).solve(covered),
          .instrument = instrument,
          .ranges = covered,
          .photons = kSolvedPhotons,
          .is_solved = true,
          .name = "the solved network"};
}

}  // namespace annflim
