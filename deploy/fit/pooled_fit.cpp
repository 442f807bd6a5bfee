#include "deploy/fit/pooled_fit.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "deploy/core/error.h"
#include "deploy/core/status.h"
#include "deploy/fit/decay_fitter.h"
#include "deploy/fit/deviance.h"
#include "deploy/fit/fit_plan.h"
#include "deploy/fit/pixel_fitter.h"

namespace annflim {

bool PooledFit::succeeded() const { return (maps.status()[0] & status::kNoEstimate) == 0; }

PooledFit fit_pooled(const Instrument& instrument, std::span<const double> counts, const Ranges& bounds,
                     const Blank& blank, PooledSearch search) {
  FitOptions options{.bounds = bounds,
                     .is_double_precision = true,
                     .is_quick = search.starts != nullptr,
                     .needs_starts = search.start == nullptr,
                     .blank = blank};
  if (search.starts != nullptr && options.needs_starts) {
    const std::scoped_lock lock(search.starts->mutex);
    std::shared_ptr<const StartTable>& table = search.starts->tables[{bounds.components, bounds.scatter.high > 0}];
    if (!table) table = FitPlan(instrument, options).starts;
    options.starts = table;
  }
  const DecayFitter fitter(instrument, options);
  const std::vector<float> histogram(counts.begin(), counts.end());
  const CountsView pixel = CountsView::of(histogram, histogram.size());
  PooledFit fit{Maps(fitter.outputs(), 1, 1)};
  const MapsView& maps = fit.maps.view();
  if (Buffer memory; select_pixels(pixel, instrument.window, {}, maps) == 0) {
    maps.clear(0, maps.status[0]);
  } else if (const Scratch scratch(memory, fitter.scratch_bytes()); search.start != nullptr) {
    fitter.fit_from(search.start->maps.view(), pixel, maps, scratch);
  } else {
    fitter.fit(pixel, maps, scratch);
  }
  fit.bounds = bounds;
  fit.blank = blank;
  if (!fit.succeeded()) return fit;
  fit.decay = parameters_at(fit.maps.view(), 0, bounds.components);
  fit.counts.assign(in_window(counts, instrument).begin(), in_window(counts, instrument).end());
  fit.expected = DecayModel(instrument).shape(fit.decay);
  const Response response = instrument.response();
  fit.decay_photons = scale_to_counts(response, blank, in_window(counts, instrument), fit.expected);
  fit.deviance = poisson_deviance(response, in_window(counts, instrument), fit.expected);
  // A quick search can end at a local optimum, and a lack of fit leaves room for a better one.
  const bool is_doubtful = options.is_quick && options.needs_starts && bounds.components > 1 &&
                           rms_excess_residual(fit.deviance, instrument.window.size(), fit.photons()) > 0;
  if (is_doubtful) return fit_pooled(instrument, counts, bounds, blank);
  return fit;
}

Ranges widest_bounds(const Instrument& instrument, int components) {
  // Beside other components, one as long as the window cannot be told from background.
  const double longest_ns = instrument.window_ns().span() * (components == 1 ? 4 : 1);
  Ranges bounds{.components = components, .background = {0, 1}};
  // With no value to spare, any flaw would pass for background.
  if (instrument.axis.gates && std::cmp_less(instrument.independent_values(), 2 * components + 2))
    bounds.background = {0, 0};
  bounds.tau_ns.fill({std::max({instrument.axis.finest_ns() / 2, instrument.tail_lead_ns / 2, 1e-4}), longest_ns});
  return bounds;
}

int most_components(const Instrument& instrument) {
  return static_cast<int>(std::clamp<size_t>(instrument.independent_values() / 2, 2, kMaxComponents + 1)) - 1;
}

void require_enough_gates(const Instrument& instrument, const Ranges& bounds) {
  const int unknowns = free_parameters(bounds);
  if (std::cmp_less_equal(unknowns, instrument.independent_values())) return;
  bad_call(
      "{}, but this fit has {} unknowns with the brightness; take fewer --components, or fix --background or a "
      "lifetime",
      instrument.axis.has_phases() ? "one phasor tells 3 numbers"
                                   : fmt::format("the window has {} gates", instrument.window.size()),
      unknowns);
}

DecayParameters parameters_at(const MapsView& maps, size_t pixel, int components) {
  DecayParameters decay{.components = components};
  for (size_t index = 0; index < kQuantityCount; ++index) {
    if (const float* map = maps.value.items[index]) decay.set(static_cast<Quantity>(index), map[pixel]);
  }
  return decay;
}

int free_parameters(const Ranges& bounds) {
  const auto is_free = [&](Quantity quantity) { return !bounds.of(quantity).fixed(); };
  return 1 + static_cast<int>(std::ranges::count_if(bounds.parameters(), is_free));
}

double scale_to_counts(const Response& response, const Blank& blank, std::span<const double> counts,
                       std::span<double> fractions) {
  const std::vector<double> values = response(counts);
  const std::vector<double> shape = response(fractions);
  const std::vector<double> of_blank = response(blank.counts);
  const double recorded = std::reduce(shape.begin(), shape.end());
  double photons = std::reduce(values.begin(), values.end()) / recorded;
  // Expectation-maximisation.
  for (int step = 0; !blank.is_empty() && step < 200; ++step) {
    double own = 0;
    for (size_t row = 0; row < values.size(); ++row)
      own +=
          of_blank[row] > 0 ? values[row] * photons * shape[row] / (photons * shape[row] + of_blank[row]) : values[row];
    const double before = std::exchange(photons, own / recorded);
    if (std::abs(photons - before) < 1e-3 * std::sqrt(photons)) break;
  }
  for (size_t bin = 0; bin < fractions.size(); ++bin) fractions[bin] = photons * fractions[bin] + blank.at(bin);
  return photons;
}

}  // namespace annflim
