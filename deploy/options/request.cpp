#include "deploy/options/request.h"

#include <algorithm>

#include "deploy/core/error.h"
#include "deploy/core/text.h"

namespace annflim {
namespace {

void check_instrument(const Options& given, const InstrumentSettings& instrument) {
  if (given.has("reference") != given.has("reference-tau"))
    bad_call("--reference FILE and --reference-tau NS go together");
  if (given.has("reference")) given.forbid({"irf", "tail", "irf-floor", "irf-window"}, "--reference");
  if (instrument.estimates_irf())
    given.forbid({"irf-channel", "irf-bin-width", "irf-floor", "irf-window"}, "--irf auto");
  if (!instrument.tail) return;
  given.forbid({"irf", "irf-channel", "irf-window", "irf-bin-width", "irf-floor"}, "--tail, which uses no IRF");
  if (instrument.shift_ns.value_or(0) != 0) bad_call("--shift does not go with --tail, which uses no IRF");
}

/// Against the loosest defaults, so that a range that no data could make possible is refused before any are read.
void check_ranges(const RangeSettings& ranges) {
  Ranges loosest{.components = ranges.components_or(), .background = {0, 1}};
  loosest.tau_ns.fill({1e-4, 1e9});
  ranges.over(loosest);
  const auto photons = ranges.given[Quantity::kPhotons];
  if (photons && !(photons->low >= 1 && photons->high <= 1e7))
    bad_call("--photons {} is impossible: it lies from 1 to the limit of 10000000", to_string(*photons));
}

void check_method(const Options& given, const Request& request) {
  const MethodSettings& method = request.method;
  if (method.refine && !method.model) bad_call("--refine starts from a network: name one with --model");
  if (!method.model || method.refine || request.pixels.pool)
    given.forbid({"outputs"}, "a fit; it spares a network work");
  if (given.has("regions")) given.forbid({"segment"}, "--regions");
  if (method.shares_across_files && method.name != "global")
    bad_call("--across-files shares the lifetimes of --method global");
  if (method.shares_across_files) given.forbid({"segment"}, "--across-files");
  if (method.donor) given.forbid({"donor-tau"}, "--donor");
  if (method.donor_mask && !method.donor) bad_call("--donor-mask is the mask of a donor image: name one with --donor");
  if (method.deviance) given.forbid({"outputs"}, "--deviance, which needs them all");
  if (!method.model) return;
  given.forbid({"method", "tail", "window", "components"}, "--model, which has its own");
  if (!request.instrument.irf)
    given.forbid({"irf-channel", "irf-window", "irf-bin-width", "irf-floor"},
                 "--model, unless --irf gives today's IRF");
  if (!method.refine && !request.pixels.pool) {
    given.forbid({"tau1", "tau2", "tau3", "fraction1", "fraction2", "background", "scatter"},
                 "--model, whose ranges were set in training; it can bound --refine");
  }
}

void check_patterns(const Options& given, const Request& request) {
  const size_t count = request.method.patterns.size();
  if (count == 0) return;
  if (count < 2 || count > kPatterns.size())
    bad_call("--patterns names {}, but takes from 2 to {} files, between commas", count, kPatterns.size());
  given.forbid(
      {"components", "tau1", "tau2", "tau3", "fraction1", "fraction2", "scatter", "donor", "donor-tau", "deviance"},
      "--patterns, which need no decay model");
  const Interval background = request.ranges.given[Quantity::kBackground].value_or(Interval());
  if (!background.fixed() && background != Interval{0, 1})
    bad_call("with --patterns, --background is one value, or 0:1 to fit it");
}

void check_phasor(const Options& given, const Request& request) {
  const MethodSettings& method = request.method;
  if (!method.follows_trajectory) given.forbid({"fretting", "autofluorescence"}, "a fit without --fret-trajectory");
  if (request.pixels.pool && request.pixels.labels.uses_phasor())
    bad_call("--pool has no pixels whose phasors could be chosen; --regions gives the pooled fit of each cursor");
}

void check_labels(const Request& request) {
  const LabelSources& labels = request.pixels.labels;
  if (labels.cell_diameter_px && labels.is_empty()) bad_call("--cell-diameter is for --regions auto");
  if (request.pictures.shows_outlines && labels.is_empty()) bad_call("--outlines are those of --regions or of --mask");
}

}  // namespace

bool InstrumentSettings::estimates_irf() const { return lowercase(irf.value_or("")) == "auto"; }

Ranges RangeSettings::over(Ranges defaults) const {
  const std::vector<Quantity> parameters = defaults.parameters();
  for (const Quantity quantity : Ranges{.components = kMaxComponents}.parameters()) {
    const std::optional<Interval>& range = given[quantity];
    if (!range) continue;
    if (std::ranges::count(parameters, quantity) == 0) {
      bad_call("--{} is given, but a decay of {} component{} has none", name_of(quantity), defaults.components,
               defaults.components == 1 ? "" : "s");
    }
    defaults.parameter(quantity) = *range;
  }
  defaults.settle();
  return defaults;
}

Request read_request(const Options& options) {
  Request request{options};
  if (options.is_on("pool")) request.pixels.min_photons = 0;
  request.pixels.is_threshold_given = options.has("min-photons");
  for (const OptionSpec& option : option_catalogue()) {
    if (option.read != nullptr && options.has(option.name)) option.read(options, option.name, request);
  }
  if (options.has("detector")) options.forbid({"channel"}, "--detector");
  check_instrument(options, request.instrument);
  check_ranges(request.ranges);
  check_method(options, request);
  check_patterns(options, request);
  check_phasor(options, request);
  check_labels(request);
  if (request.ranges.chooses_components)
    options.forbid({"tau2", "tau3", "fraction1", "fraction2"}, "--components auto, which may find no such component");
  if (request.pixels.pool) {
    options.forbid({"shade", "outlines"}, "--pool");
    options.forbid({"regions"}, "--pool; the table of regions has each one's pooled fit");
  }
  return request;
}

Request read_fit_request(const Options& options) {
  Log chosen;
  Request request = read_request(options.has("method") ? options : with_usual_method(options, chosen));
  request.defaults = chosen.notes();
  return request;
}

Options with_usual_method(Options options, Log& log) {
  if (options.has("model")) return options;
  if (!options.has("method") && options.has("patterns")) options.set("method", "unmix");
  if (!options.has("method") && (options.has("phasor-components") || options.is_on("fret-trajectory")))
    options.set("method", "phasor");
  if (!options.has("method")) {
    options.set("method", "mle");
    log.note("fitted by maximum likelihood (--method, --model)");
  }
  if (!options.has("irf") && !options.has("reference") && !options.has("tail") && !options.has("calibration") &&
      !options.has("patterns")) {
    options.set("tail", "true");
    log.note("no IRF is given, so this is a tail fit, which misses short lifetimes (--irf)");
  }
  return options;
}

}  // namespace annflim
