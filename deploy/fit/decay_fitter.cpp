#include "deploy/fit/decay_fitter.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "deploy/core/error.h"
#include "deploy/fit/fit_plan.h"
#include "deploy/fit/pooled_fit.h"

namespace annflim {
namespace {

FitOptions checked(const Instrument& instrument, FitOptions options) {
  options.bounds.validate();
  if (!instrument.irf && options.bounds.scatter.high > 0) {
    bad_call("--scatter needs an IRF, whose shape scattered light has; a tail fit has none");
  }
  const size_t needed = 2 * static_cast<size_t>(options.bounds.components) + 2;
  if (instrument.axis.gates) {
    require_enough_gates(instrument, options.bounds);
  } else if (instrument.window.size() < needed) {
    bad_call("the fit window has {} bins, but {} components need {}; widen --window", instrument.window.size(),
             options.bounds.components, needed);
  }
  return options;
}

template <class Real>
std::vector<BinExtra<Real>> extras_of(const Response& response, const FitOptions& options) {
  const std::vector<double>& variances = options.variances;
  std::vector<BinExtra<Real>> extras;
  if (options.blank.is_empty() && variances.empty() && response.rows() == response.bins()) return extras;
  const double mean = std::reduce(variances.begin(), variances.end()) / static_cast<double>(response.bins());
  for (double weight : response.coverage()) {
    // The floor is for pixels with more light than the image has where that is nearly dark.
    if (!variances.empty()) weight /= variances[extras.size()] / mean + 0.01;
    extras.push_back({static_cast<Real>(options.blank.at(extras.size())), static_cast<Real>(weight)});
  }
  return extras;
}

template <class Real>
FitTables<Real> make_tables(const DecayModel& model, const GateTable& gates, const FitOptions& options,
                            const std::vector<BinExtra<Real>>& extras) {
  const Ranges& bounds = options.bounds;
  FitTables<Real> tables{};
  const auto bound = [&](int at, Interval range) {
    tables.low[at] = static_cast<Real>(range.low);
    tables.high[at] = static_cast<Real>(range.high);
  };
  tables.decay = gates.in(model.tables<Real>());
  for (int k = 0; k < bounds.components; ++k) {
    bound(slot::kLogTau + k, {std::log(bounds.tau_ns[k].low), std::log(bounds.tau_ns[k].high)});
  }
  double rest = 1;
  for (int k = 0; k + 1 < bounds.components; ++k) {
    const Interval fraction = bounds.fraction[k];
    tables.split_by_amplitude[k] = fraction != Interval{0, 1};
    bound(slot::kSplit + k, {std::min(fraction.low / rest, 1.0), std::min(fraction.high / rest, 1.0)});
    rest = std::max(rest - fraction.low, 1e-9);
  }
  // Without any decay left, the lifetimes would have no gradient to come back by.
  bound(slot::kBackground, {std::min(bounds.background.low, 0.999), std::min(bounds.background.high, 0.999)});
  bound(slot::kScatter, bounds.scatter);
  bound(slot::kScale, options.cost == Cost::kPoisson && extras.empty() ? Interval{1, 1} : Interval{0.01, 4});
  tables.extras = extras.empty() ? nullptr : extras.data();
  tables.corrects_zero_background =
      options.corrects_zero_background && !bounds.background.fixed() && !bounds.tau_ns[0].fixed();
  tables.weight_by_counts = options.cost == Cost::kSquaresWeightedByCount;
  tables.tolerance = static_cast<Real>(!options.is_double_precision ? 2e-3 : options.is_quick ? 1e-4 : 1e-7);
  tables.max_iterations = options.is_double_precision ? 10 * options.max_iterations : options.max_iterations;
  return tables;
}

void run(const TileFit& job) {
  if (job.plan.options.is_double_precision) {
    fit_in_double_precision(job);
  } else if (job.plan.options.cost == Cost::kPoisson) {
    fit_likelihood_simd(job);
  } else {
    fit_least_squares_simd(job);
  }
}

}  // namespace

FitPlan::FitPlan(const Instrument& instrument, const FitOptions& fit_options)
    : options(checked(instrument, fit_options)),
      window(instrument.window),
      model(instrument),
      gates(model, options.bounds, instrument.axis.bin_width_ns),
      double_extras(extras_of<double>(instrument.response(), options)),
      float_extras(extras_of<float>(instrument.response(), options)),
      double_tables(make_tables(model, gates, options, double_extras)),
      float_tables(make_tables(model, gates, options, float_extras)),
      starts(options.starts || !options.needs_starts
                 ? options.starts
                 : std::make_shared<StartTable>(model, double_tables, options.bounds.components)) {
  const auto& by_amplitude = double_tables.split_by_amplitude;
  if (!options.may_merge_bins || model.has_gates() || options.is_double_precision || shape().has_extras ||
      shape().least_squares || std::ranges::count(by_amplitude, true) > 0)
    return;
  const auto of_lifetimes = [&](const double* bounds) {
    return std::span(bounds + slot::kLogTau, options.bounds.components);
  };
  merged = MergedBins::of(
      model, {std::ranges::min(of_lifetimes(double_tables.low)), std::ranges::max(of_lifetimes(double_tables.high))});
}

DecayFitter::DecayFitter(const Instrument& instrument, const FitOptions& options)
    : plan_(std::make_unique<FitPlan>(instrument, options)) {}

DecayFitter::~DecayFitter() = default;

std::vector<Output> DecayFitter::outputs() const {
  std::vector<Output> outputs;
  for (const Quantity quantity : plan_->options.bounds.estimates()) outputs.push_back({quantity, true});
  return outputs;
}

size_t DecayFitter::tile_pixels() const { return FitPlan::kTilePixels; }

size_t DecayFitter::scratch_bytes() const {
  // The widest lanes of counts, and for each pixel its start, its solution, its curvature and its best candidates.
  constexpr size_t kColumns = slot::kCount * (slot::kCount + 5) / 2 + 2 * StartTables::kFamilies + 5;
  return Scratch::bytes_for<float>(16 * plan_->window.size()) + kColumns * Scratch::bytes_for<double>(tile_pixels()) +
         Scratch::bytes_for<float>(plan_->merged.stride * tile_pixels());
}

void DecayFitter::fit(CountsView tile, const MapsView& maps, Scratch scratch) const {
  run({*plan_, nullptr, tile, maps, scratch});
}

void DecayFitter::fit_from(const MapsView& start, CountsView tile, const MapsView& maps, Scratch scratch) const {
  run({*plan_, &start, tile, maps, scratch});
}

}  // namespace annflim
