#include "deploy/options/request.h"

#include <utility>

#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/options/option_rules.h"

namespace annflim {
namespace {

/// Against the loosest defaults, so that a range that no data could make possible is refused before any are read.
void check_ranges(const RangeSettings& ranges) {
  Ranges loosest{.components = ranges.components_or(), .background = {0, 1}};
  loosest.tau_ns.fill({1e-4, 1e9});
  ranges.over(loosest);
  const auto photons = ranges.given[Quantity::kPhotons];
  if (photons && !(photons->low >= 1 && photons->high <= 1e7))
    bad_call("--photons {} is impossible: it lies from 1 to the limit of 10000000", to_string(*photons));
}

void check_patterns(const Request& request) {
  const size_t count = request.method.patterns.size();
  if (count == 0) return;
  if (count < 2 || count > kPatterns.size())
    bad_call("--patterns names {}, but takes from 2 to {} files, between commas", count, kPatterns.size());
  const Interval background = request.ranges.given[Quantity::kBackground].value_or(Interval());
  if (!background.fixed() && background != Interval{0, 1})
    bad_call("with --patterns, --background is one value, or 0:1 to fit it");
}

/// On a trajectory, the short component is the donors that have an acceptor.
void take_fretting_fraction(Request& request) {
  const auto fraction =
      std::exchange(request.ranges.given[Quantity::kFraction1], std::nullopt).value_or(Interval{1, 1});
  if (!fraction.fixed() || !Interval{0.01, 1}.contains(fraction.low))
    bad_call("with --fret-trajectory, --fraction1 is one value from 0.01 to 1");
  request.method.trajectory.fretting = fraction.low;
}

/// The frames that the user names are those of each file. The course has one for each image.
void take_frames_of_course(Request& request) {
  DataSettings& data = request.data;
  request.join.frames = {std::exchange(data.frames, std::nullopt), std::exchange(data.frames_per_image, 1),
                         data.camera.offset || data.camera.dark || data.camera.binary_frames || data.pulses_per_pixel};
}

}  // namespace

bool InstrumentSettings::estimates_irf() const { return lowercase(irf.value_or("auto")) == "auto"; }

bool InstrumentSettings::names_recording() const {
  return !estimates_irf() && !lowercase(irf.value_or("")).starts_with("gaussian:");
}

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
  defaults.validate();
  return defaults;
}

Request read_request(const Options& options) {
  Request request{options};
  if (options.is_on("pool")) request.pixels.min_photons = 0;
  request.pixels.is_threshold_given = options.has("min-photons");
  request.pixels.is_bin_given = options.has("bin");
  for (const OptionSpec& option : option_catalogue()) {
    if (option.read != nullptr && options.has(option.name)) option.read(options, option.name, request);
  }
  require_compatible(options);
  request.method.name = method_name(options);
  if (CameraSettings& camera = request.data.camera; camera.has_phase_steps) {
    camera.reference = options.path("reference").value_or("");
    camera.reference_tau_ns = request.instrument.reference_tau_ns.value_or(0);
  }
  if (request.method.follows_trajectory) take_fretting_fraction(request);
  if (request.join.by_time) take_frames_of_course(request);
  check_ranges(request.ranges);
  check_patterns(request);
  for (const DerivedSetting& derived : request.derived) {
    const bool is_of_regions =
        (derived.name == "tracks" || derived.name == "nuclei") && request.pixels.labels.has_regions();
    if (is_of_regions || (request.instrument.polarised && find_quantity(derived.name)))
      bad_call("--derive cannot make a map named {}, since this fit uses that name; choose another", derived.name);
  }
  return request;
}

}  // namespace annflim
