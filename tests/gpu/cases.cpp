#include "tests/gpu/cases.h"

#include <algorithm>
#include <numbers>
#include <numeric>
#include <random>

#include "deploy/decay/double_maths.h"

namespace annflim::gpu_check {
namespace {

constexpr double kPeriodNs = 12.5;
constexpr int kFamilySize = 2;

Layer random_layer(size_t inputs, size_t outputs, Activation activation, std::mt19937& random) {
  std::normal_distribution<float> normal(0, 1 / std::sqrt(static_cast<float>(inputs)));
  Layer layer{std::vector<float>(inputs * outputs), std::vector<float>(outputs), activation};
  for (float& weight : layer.weight) weight = normal(random);
  for (float& bias : layer.bias) bias = normal(random);
  return layer;
}

std::vector<double> multiply(const std::vector<float>& weights, const std::vector<double>& inputs) {
  std::vector<double> sums(weights.size() / inputs.size());
  for (size_t index = 0; index < weights.size(); ++index)
    sums[index / inputs.size()] += weights[index] * inputs[index % inputs.size()];
  return sums;
}

std::vector<double> forward(const std::vector<Layer>& layers, std::vector<double> values) {
  for (const Layer& layer : layers) {
    values = multiply(layer.weight, values);
    for (size_t unit = 0; unit < values.size(); ++unit)
      values[unit] = double_precision::activate(layer.activation, values[unit] + layer.bias[unit]);
  }
  return values;
}

void solve_network(const NetworkPlan& plan, const std::vector<double>& counts,
                   const double_precision::LaneMaps& place) {
  const double photons = place.read(Quantity::kPhotons);
  const double_precision::InputScaling scaling(plan.ends, photons);
  const NetworkInput& input = plan.input;
  std::vector<double> values = multiply(input.projection, counts);
  for (size_t k = 0; k < values.size(); ++k)
    values[k] = scaling.of_projection(values[k], input.offset[k], input.scale[k], input.half_photons[k]);
  if (input.transform == InputTransform::kProjection)
    values.push_back(scaling.of_photons(input.offset.back(), input.scale.back()));
  for (size_t bin = values.size(); bin < input.size(); ++bin) {
    const double count = double_precision::count_without_drift(counts.data(), static_cast<int>(bin),
                                                               static_cast<int>(counts.size()), plan.ends.drift_bins);
    values.push_back(scaling.of_count(count, input.offset[bin], input.scale[bin]));
  }
  values = forward(plan.trunk, values);
  std::vector<double> units;
  for (const std::vector<Layer>& group : plan.groups)
    std::ranges::copy(forward(group, values), std::back_inserter(units));
  double_precision::OutputScaling<const double*>(plan.ends, units.data(), photons, place).write_maps();
}

ClosedFormTables<double> widened(const ClosedFormTables<float>& from) {
  ClosedFormTables<double> tables{from.mean_low,     from.mean_high,     from.tau1_low,
                                  from.tau1_high,    from.tau2_low,      from.tau2_high,
                                  from.omega_per_ns, from.first_log_tau, from.log_tau_step};
  std::ranges::copy(from.ratios, tables.ratios);
  return tables;
}

}  // namespace

Bench::Bench(size_t bins, IndexRange window) : bins_(bins), window_(window) {
  // The pulse lies early in the window. The lead-in is the period before: that pulse again, and the dark after it.
  const int lit = static_cast<int>(bins) / 12;
  const int dark = static_cast<int>(bins) / 16;
  stretches_ = {{dark, lit},
                {static_cast<int>(bins) - dark - lit, 0},
                {dark, lit},
                {static_cast<int>(window.size()) - dark - lit, 0}};
  std::vector<double> pulse(lit);
  for (int bin = 0; bin < lit; ++bin) pulse[bin] = std::exp(-18 * std::pow((bin + 0.5) / lit - 0.5, 2));
  for (int bin = 0; bin < 2 * lit; ++bin) {
    const double fraction = pulse[bin % lit] / std::reduce(pulse.begin(), pulse.end());
    irf_.push_back({fraction, fraction, 0, 0});
    float_irf_.push_back({static_cast<float>(fraction), static_cast<float>(fraction), 0, 0});
  }

  for (int group = 0; group < StartTables::kGroups; ++group)
    starts_.group_ends[group] = static_cast<int>(window.size()) * (group + 1) / StartTables::kGroups;
  for (int candidate = 0; candidate < StartTables::kFamilies * kFamilySize; ++candidate) {
    const float tau_ns = 0.25F + 0.06F * static_cast<float>(candidate);
    parameters_.insert(parameters_.end(),
                       {std::log(tau_ns), std::log(2.0F), std::log(6.0F), 0.3F, 0.8F, 0.03F, 0.01F, 1});
    const std::vector<double> fractions = species(4 * tau_ns);
    for (int group = 0, begin = 0; group < StartTables::kGroups; begin = starts_.group_ends[group++])
      log_fractions_.push_back(static_cast<float>(
          std::log(std::reduce(fractions.begin() + begin, fractions.begin() + starts_.group_ends[group], 1e-3))));
  }
  starts_ = {starts_.group_ends, kFamilySize, log_fractions_.data(), parameters_.data()};
}

template <class Real>
FitTables<Real> Bench::tables(const std::vector<IrfBin<Real>>& irf, FitShape shape) const {
  const auto log = [](double value) { return static_cast<Real>(std::log(value)); };
  return {{stretches_.data(), irf.data(), 2, 2, static_cast<int>(irf.size() / 2), static_cast<int>(window_.size()),
           static_cast<Real>(kPeriodNs / static_cast<double>(bins_)), static_cast<Real>(bins_), 0, 1},
          {log(0.2), log(1.5), log(5), 0, 0, 0, 0, Real(0.01)},
          {log(shape.components == 1 ? 4 : 0.8), log(4), log(8), 1, 1, Real(0.3), Real(shape.has_extras ? 0.1 : 0), 4},
          {},
          true,
          Real(2e-3),
          60};
}

std::vector<double> Bench::species(double tau_ns) const {
  double_precision::Species one{};
  one.start(tables(irf_, {}).decay, std::log(tau_ns));
  std::vector<double> fractions(window_.size());
  for (size_t bin = 0; bin < fractions.size(); ++bin) {
    const size_t lit = bin - stretches_[0].bins_outside_irf;
    fractions[bin] = (lit < irf_.size() / 2 ? one.bin_inside_irf(irf_[lit]) : one.bin_outside_irf()).photons;
  }
  return fractions;
}

std::vector<uint16_t> Bench::draw(size_t pixels) const {
  constexpr size_t kDistinct = 4099;
  std::mt19937 random(1);
  std::uniform_real_distribution<double> uniform;
  // Bins outside the window must count for nothing.
  std::vector<uint16_t> counts(pixels * bins_, 999);
  for (size_t pixel = 0; pixel < std::min(pixels, kDistinct); ++pixel) {
    const std::vector<double> fast = species(0.3 + 0.3 * uniform(random));
    const std::vector<double> slow = species(2 + uniform(random));
    const double split = 0.2 + 0.3 * uniform(random);
    for (size_t bin = 0; bin < window_.size(); ++bin) {
      std::poisson_distribution<uint16_t> count(0.5 + 3000 * (split * fast[bin] + (1 - split) * slow[bin]));
      counts[pixel * bins_ + window_.begin + bin] = pixel % 37 == 36 ? 0 : count(random);
    }
  }
  for (size_t index = kDistinct * bins_; index < counts.size(); ++index)
    counts[index] = counts[index - kDistinct * bins_];
  return counts;
}

cuda::Task Bench::network(InputTransform transform, const std::vector<size_t>& layers, Activation activation,
                          size_t groups) const {
  std::mt19937 random(2);
  const bool projects = transform == InputTransform::kProjection;
  const size_t inputs = projects ? 16 : window_.size();
  NetworkPlan plan{{transform, 50, 5000, projects ? 0 : 0.4F, 2},
                   {transform,
                    {},
                    std::vector(inputs, 0.01F),
                    std::vector(inputs, projects ? 20.0F : 0.5F),
                    std::vector(inputs, 0.0F)}};
  if (projects) {
    plan.input.projection = random_layer(window_.size(), inputs - 1, {}, random).weight;
    plan.input.scale.back() = 0.1F;
    plan.input.half_photons[1] = 300;
  }
  for (const size_t size : layers)
    plan.trunk.push_back(
        random_layer(plan.trunk.empty() ? inputs : plan.trunk.back().outputs(), size, activation, random));
  const std::vector<Output> outputs = checked_outputs(true);
  int unit = 0;
  for (size_t group = 0; group < groups; ++group) {
    const int first_unit = unit;
    for (size_t index = group; index < outputs.size(); index += groups, unit += 2)
      plan.ends.outputs[outputs[index].quantity] = {unit, unit + 1, index == 2 ? 3.0F : 0.5F, 0.1F, 0, 9, -1, 10};
    std::vector<Layer>& own = plan.groups.emplace_back();
    if (groups > 1) own.push_back(random_layer(layers.back(), 9, activation, random));
    own.push_back(random_layer(groups > 1 ? 9 : layers.back(), unit - first_unit, Activation::kLinear, random));
  }
  return {window_, plan};
}

cuda::Task Bench::fit(FitShape shape) const {
  return {.window = window_, .fit = cuda::FitTask{tables(float_irf_, shape), starts_, shape}};
}

cuda::Task Bench::closed_form(ClosedFormKind kind) const {
  const double omega = 2 * std::numbers::pi / kPeriodNs;
  cuda::ClosedFormTask task{
      kind, {0.1F, 8, 0.05F, 2, 1, 6, static_cast<float>(omega), std::log(0.1F), std::log(80.0F) / (kRatioCount - 1)}};
  // The plain sums, without the product's corrections for the instrument.
  std::vector<std::vector<float>> sums(kind == ClosedFormKind::kBcmm ? 4 : kind == ClosedFormKind::kPhasor ? 3 : 2);
  const double pulse_bin = stretches_[0].bins_outside_irf + stretches_[0].bins_inside_irf / 2.0;
  for (size_t bin = 0; bin < window_.size(); ++bin) {
    const double t = (static_cast<double>(bin) - pulse_bin) * kPeriodNs / static_cast<double>(bins_);
    const double after = t > 0 ? 1 : 0;
    const std::array<double, 4> weights =
        kind == ClosedFormKind::kBcmm
            ? std::array{after * std::exp(-t / 0.3) / 0.15, after, after * t, after * t * t / 2}
        : kind == ClosedFormKind::kPhasor ? std::array<double, 4>{1, std::cos(omega * t), std::sin(omega * t)}
                                          : std::array<double, 4>{-t * after, after};
    for (size_t k = 0; k < sums.size(); ++k) sums[k].push_back(static_cast<float>(weights[k]));
  }
  for (int index = 0; index < kRatioCount; ++index)
    task.tables.ratios[index] =
        -std::exp(task.tables.first_log_tau + static_cast<float>(index) * task.tables.log_tau_step);
  for (const std::vector<float>& weights : sums) std::ranges::copy(weights, std::back_inserter(task.weights));
  for (size_t row = 0; row < sums.size(); ++row) {
    for (size_t k = 0; k <= row; ++k)
      std::ranges::transform(sums[row], sums[k], std::back_inserter(task.weights), std::multiplies());
  }
  return {.window = window_, .closed_form = task};
}

std::vector<float> Bench::sums_of(const std::vector<float>& weights, const std::vector<uint16_t>& counts) const {
  std::vector<float> sums;
  for (size_t first = 0; first < counts.size(); first += bins_) {
    const std::vector<double> own(counts.data() + first + window_.begin, counts.data() + first + window_.end);
    std::vector<double> columns = multiply(weights, own);
    columns.resize(15);
    columns.push_back(std::reduce(own.begin(), own.end()));
    sums.insert(sums.end(), columns.begin(), columns.end());
  }
  return sums;
}

void Bench::solve(const cuda::Task& task, const cuda::Batch& batch) const {
  for (size_t pixel = 0; pixel < batch.counts.pixels; ++pixel) {
    std::vector<double> counts(window_.size());
    batch.counts.slice(pixel, 1).visit(
        [&](const auto* samples) { std::copy_n(samples + window_.begin, counts.size(), counts.begin()); });
    const double photons = batch.maps.value[Quantity::kPhotons][pixel] =
        static_cast<float>(std::reduce(counts.begin(), counts.end()));
    const double_precision::LaneMaps place{batch.maps, pixel, 1};
    const double* const histogram = counts.data();
    if (photons == 0) {
      batch.maps.clear(pixel, status::kTooDim);
      continue;
    }
    if (task.network) solve_network(*task.network, counts, place);
    if (const auto& form = task.closed_form)
      double_precision::write_closed_form(form->kind, widened(form->tables), multiply(form->weights, counts).data(),
                                          place);
    if (!task.fit) continue;
    const FitTables<double> double_tables = tables(irf_, task.fit->shape);
    if (batch.shared != nullptr) {
      double_precision::fit_with_given_lifetimes<2>(double_tables, *batch.shared, histogram, place);
      continue;
    }
    double_precision::with_layout(task.fit->shape, [&]<class L>(L) {
      double_precision::fit_one_pixel<L>(double_tables, starts_, task.network ? &batch.maps : nullptr, false, histogram,
                                         place);
    });
  }
}

PhotonCase::PhotonCase(const std::vector<uint16_t>& counts, size_t bin_count, size_t height, size_t width)
    : binned_counts(height * width * bin_count) {
  std::mt19937 random(5);
  for (size_t pixel = 0; pixel < height * width; ++pixel) {
    for (size_t bin = 0; bin < bin_count; ++bin) {
      const int kept = std::binomial_distribution<int>(counts[pixel * bin_count + bin], 1.0 / 9)(random);
      bins.insert(bins.end(), kept, bin);
      for (size_t place = 0; place < 9; ++place) {
        const size_t y = pixel / width + place / 3 - 1;
        const size_t x = pixel % width + place % 3 - 1;
        if (y < height && x < width) binned_counts[(y * width + x) * bin_count + bin] += static_cast<float>(kept);
      }
    }
    starts.push_back(bins.size());
  }
  batch = {starts.data(), bins.data(), height, width, 0, 1};
}

std::vector<Output> checked_outputs(bool all_of_a_network) {
  using enum Quantity;
  if (!all_of_a_network) return {{kTauMean, true}};
  return {{kTauMean, true},      {kTau1, true},      {kTau2, true},      {kFraction1, true},
          {kTauIntensity, true}, {kAmplitude, true}, {kBackground, true}};
}

}  // namespace annflim::gpu_check
