#include "deploy/fit/start_table.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

namespace annflim {
namespace {

using Slots = std::array<float, slot::kCount>;

Slots candidate(const FitTables<double>& tables, int components, size_t family, size_t index) {
  Slots slots{};
  size_t dimension = 0;
  const auto next = [&] { return radical_inverse(index + 1, dimension++); };
  const auto place = [&](int at, double unit) {
    slots[at] = static_cast<float>(Interval{tables.low[at], tables.high[at]}.at(unit));
  };
  const auto half = [&](size_t bit) { return (static_cast<double>((family >> bit) & 1U) + next()) / 2; };

  if (components == 1) {
    place(slot::kLogTau, (static_cast<double>(family) + next()) / StartTables::kFamilies);
  } else {
    place(slot::kSplit, 0.02 + 0.96 * half(0));
    place(slot::kLogTau, half(1));
    for (int k = 1; k < components; ++k) {
      // Each lifetime lies between the one before it and its own upper bound.
      const double low = std::max<double>(tables.low[slot::kLogTau + k], slots[slot::kLogTau + k - 1]);
      slots[slot::kLogTau + k] =
          static_cast<float>(Interval{low, tables.high[slot::kLogTau + k]}.at(0.05 + 0.95 * next()));
    }
    if (components == 3) place(slot::kSplit + 1, 0.05 + 0.9 * next());
  }
  // Most pixels have little background. None starts at zero, from where the climb is slow.
  place(slot::kBackground, 0.005 + 0.9 * std::pow(next(), 3));
  place(slot::kScatter, 0.02 + 0.5 * std::pow(next(), 3));
  slots[slot::kBackground] = std::min(slots[slot::kBackground], 1 - slots[slot::kScatter]);
  slots[slot::kScale] = 1;
  return slots;
}

std::vector<double> shape_of(const DecayModel& model, const FitTables<double>& tables, int components,
                             const Slots& slots) {
  const size_t bins = model.bins();
  std::vector<double> shape(bins);
  std::vector<double> species(bins);
  double amplitude = model.species(std::exp(slots[slot::kLogTau + components - 1]), shape);
  for (int k = components - 2; k >= 0; --k) {
    const double own = model.species(std::exp(slots[slot::kLogTau + k]), species);
    double split = slots[slot::kSplit + k];
    if (tables.split_by_amplitude[k]) split = split / own / (split / own + (1 - split) / amplitude);
    for (size_t bin = 0; bin < bins; ++bin) shape[bin] += split * (species[bin] - shape[bin]);
    amplitude += split * (own - amplitude);
  }
  const double background = slots[slot::kBackground];
  const double scatter = slots[slot::kScatter];
  for (size_t bin = 0; bin < bins; ++bin) {
    shape[bin] =
        (1 - background - scatter) * shape[bin] + background * model.flat()[bin] + scatter * model.scatter()[bin];
  }
  return shape;
}

}  // namespace

StartTable::StartTable(const DecayModel& model, const FitTables<double>& tables, int components)
    : family_size_(components == 1   ? 16
                   : components == 2 ? 48
                                     : 96) {
  constexpr size_t kGroups = StartTables::kGroups;
  const auto family_size = static_cast<size_t>(family_size_);
  std::vector<std::vector<double>> shapes;
  std::vector<double> importance(model.bins());
  for (size_t index = 0; index < StartTables::kFamilies * family_size; ++index) {
    const Slots slots = candidate(tables, components, index / family_size, index % family_size);
    parameters_.insert(parameters_.end(), slots.begin(), slots.end());
    shapes.push_back(shape_of(model, tables, components, slots));
    for (size_t bin = 0; bin < model.bins(); ++bin) importance[bin] += shapes.back()[bin];
  }

  // Coarse bins are narrow where the photons are, but the root leaves some for the tail.
  for (double& item : importance) item = std::sqrt(item);
  std::partial_sum(importance.begin(), importance.end(), importance.begin());
  for (size_t group = 0; group + 1 < kGroups; ++group) {
    const double reached = importance.back() * static_cast<double>(group + 1) / kGroups;
    group_ends_[group] = static_cast<int>(std::ranges::lower_bound(importance, reached) - importance.begin()) + 1;
  }
  group_ends_.back() = static_cast<int>(model.bins());

  for (const std::vector<double>& shape : shapes) {
    for (size_t group = 0, begin = 0; group < kGroups; begin = group_ends_[group++]) {
      const auto bins = std::span(shape).subspan(begin, group_ends_[group] - begin);
      log_fractions_.push_back(static_cast<float>(std::log(std::reduce(bins.begin(), bins.end()) + 1e-9)));
    }
  }
}

}  // namespace annflim
