#include "deploy/study/reference_decays.h"

#include <algorithm>

#include "deploy/calibrate/calibrate.h"
#include "deploy/calibrate/calibration_file.h"
#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/options/option_rules.h"

namespace annflim {
namespace {

Request donor_request(Options options, const Request& sample) {
  for (const char* samples_own : {"mask", "regions", "derive", "truth", "pictures", "shade", "deviance",
                                  "frames-per-image", "plane", "phasor-components", "fret-trajectory"})
    options.erase(samples_own);
  // Without its tools, a phasor is still the method.
  if (sample.method.reads_off_phasor()) options.set("method", sample.method.name);
  if (sample.method.follows_trajectory) options.erase("fraction1");
  for (const char* of_series : {"join", "times", "tiles", "stimulus"}) options.erase(of_series);
  options = without_orphans(options);
  if (sample.pixels.labels.finds_mask) options.set("mask", "auto");
  if (sample.method.donor_mask) options.set("mask", to_utf8(*sample.method.donor_mask));
  Request request = read_request(options);
  request.instrument.irf_array = sample.instrument.irf_array;
  if (sample.method.joint) share_lifetimes(*sample.method.joint, request);
  // Its pixels are fitted as a sample's are, whose estimator depends on there being a donor.
  request.method.donor.reset();
  request.method.donor_tau_ns = 1;
  return request;
}

Resources::MeasuredDonor measure(const std::filesystem::path& path, const Request& request, const Request& of_sample,
                                 const Calibration& sample, Resources& resources) {
  const Input input = Input::open(path, request.data);
  Context context{.channel_name = sample.name};
  if (sample.channel.identifies_detector()) context.channel = sample.channel;
  Log log;
  // The donor's own stack is summed whole, and an export of one channel needs no flag to be taken.
  if (context.channel) context.channel->is_given = false;
  const Source source =
      context.channel ? Source(input, request, *context.channel, log) : open_source(input, request, nullptr, log);
  context.channel = source.choice();

  const auto settings_of = [&](const Request& either) { return calibration_settings(either, is_tail_method(either)); };

  Log own;
  if (const auto difference =
          timing_difference(source.recording(), sample.instrument.axis, sample.instrument.sync_period_ns())) {
    own.diagnose("donor_of_other_instrument", difference->found, difference->wanted);
  } else if (settings_of(request) == settings_of(of_sample)) {
    auto shared = std::make_shared<Calibration>(sample);
    shared->diagnostics.clear();
    context.calibration = shared;
  } else if (sample.instrument.irf) {
    context.window = sample.instrument.window;
  }
  Analysis analysis(request, resources, input, own, context);
  const Result result = analysis.fit();
  const double tau_ns = result.totals().moments[Quantity::kTauMean].mean();
  if (!(tau_ns > 0)) bad_data("no pixel of the donor {} has an estimate (--bin, --min-photons)", input.name);
  return {{tau_ns, result.pooled.value(Quantity::kTauMean), result.budget[Quantity::kTauMean].total()},
          warnings_among(own.all())};
}

}  // namespace

std::optional<Donor> find_donor(const Request& request, const Context& context, const Calibration& sample,
                                Resources& resources, Log& log) {
  if (const auto tau_ns = request.method.donor_tau_ns) return Donor{*tau_ns, *tau_ns};
  if (!request.method.donor) return std::nullopt;
  const std::filesystem::path& path = *request.method.donor;
  const Request own = donor_request(context.donor_options.value_or(request.given), request);
  const std::string key = to_utf8(path) + own.given.to_json() + to_json(std::span(&sample, 1));
  if (!resources.donors.contains(key)) resources.donors[key] = measure(path, own, request, sample, resources);
  const auto& [donor, warnings] = resources.donors[key];

  if (!request.pixels.labels.mask.value_or("").empty() && !request.method.donor_mask)
    log.diagnose("donor_without_mask");
  log.add(warnings, "the donor");
  log.note("the donor's lifetime is {:.4g} ns, the mean over {} by the same method (--donor-tau)", donor.mean_ns,
           to_utf8(path));
  return donor;
}

Options donor_options(const Options& flags, const Options& row) {
  const auto has_any = [&](std::initializer_list<const char*> names) {
    return std::ranges::any_of(names, [&](const char* name) { return flags.has(name); });
  };
  const bool has_method = has_any({"model", "method"});
  const bool has_response = has_any({"model", "irf", "reference", "tail", "calibration"});
  Options open;
  for (const auto& [name, values] : row.all()) {
    const std::string_view group = row.spec_of(name)->group;
    const bool is_resolved =
        name == "model" || name == "method" || name == "refine" ? has_method : group == "Instrument" && has_response;
    // The donor is always of the row's channel, and is the row's own if that names one.
    const bool is_the_rows = name == "channel" || name == "detector" || name.starts_with("donor");
    if (is_the_rows || (!is_resolved && !flags.has(name) && name != "frames")) open.set(name, values);
  }
  return overridden(flags, open);
}

}  // namespace annflim
