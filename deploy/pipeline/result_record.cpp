#include "deploy/pipeline/result_record.h"

#include <fmt/ranges.h>

#include "deploy/core/json.h"
#include "deploy/core/text.h"
#include "deploy/fit/closed_form.h"
#include "deploy/network/experiment_json.h"

namespace annflim {

std::string settings_json(const Options& options) {
  Json given = Json::object();
  for (const auto& [name, values] : options.all()) given[name] = values.size() == 1 ? Json(values[0]) : Json(values);
  for (const char* incidental : {"output", "force", "json", "threads", "memory", "config", "view", "port", "idle"})
    given.erase(incidental);
  return to_text(given);
}

SeriesValues series_values(IndexRange frames, const ImageFit& fit) {
  return {{"first_frame", frames.begin},
          {"frames", frames.size()},
          {"pooled_photons", fit.pooled.photons()},
          {"pooled_tau_mean", fit.pooled.value(Quantity::kTauMean)},
          {"pooled_tau_mean_sigma", fit.pooled.sigma(Quantity::kTauMean)}};
}

Attributes record_of(const PreparedImage& image, const Options& options, const Settings& settings,
                     const Summary& summary, const Log& log) {
  const AnalysisPlan& plan = image.plan;
  const Instrument& instrument = plan.instrument;
  const auto whole = [](auto count) { return static_cast<int64_t>(count); };
  Attributes record;
  record.set("input", image.data.name);
  record.set("channel", whole(image.data.channel));
  record.set("frames", fmt::format("{}:{}", image.data.frames.begin, image.data.frames.end));
  record.set("frames_per_image", whole(settings.data.frames_per_image));
  record.set("rebin", whole(settings.data.rebin));
  record.set("method", plan.method);
  record.set("device", plan.device());
  if (plan.model != nullptr) {
    record.set("model", plan.model->name);
    record.set("model_hash", plan.model->hash);
    record.set("drift_ns", plan.drift_ns);
  }
  record.set("bins", whole(instrument.axis.bins));
  record.set("bin_width_ns", instrument.axis.bin_width_ns);
  record.set("period_ns", instrument.period_ns.value_or(0));
  record.set("window_start_ns", instrument.window_ns().low);
  record.set("window_end_ns", instrument.window_ns().high);
  record.set("irf", !instrument.irf ? "none: a tail fit, whose fractions refer to the window's start"
                                    : settings.instrument.irf.value_or("the model's"));
  record.set("irf_estimated", whole(instrument.irf_is_estimated));
  record.set("shift_ns", instrument.shift_ns);
  record.set("components", whole(plan.bounds.components));
  for (const Quantity quantity : plan.bounds.parameters())
    record.set(fmt::format("{}_range", name_of(quantity)), to_string(plan.bounds.of(quantity)));
  if (plan.donor_tau_ns) record.set("donor_tau_ns", *plan.donor_tau_ns);
  if (plan.method == "phasor")
    record.set("phasor_omega_per_ns", phasor_omega_per_ns(instrument, settings.method.harmonic));
  record.set("bin", whole(settings.pixels.bin_radius));
  record.set("min_photons", settings.pixels.min_photons);
  record.set("mask", to_utf8(settings.pixels.mask.value_or("")));
  record.set("pool", whole(settings.pixels.pool));
  if (const auto size = image.data.info().pixel_size_um) record.set("pixel_size_um", *size);

  if (settings.data.dead_time_ns) record.set("dead_time_ns", *settings.data.dead_time_ns);
  record.set("settings", settings_json(options));
  record.set("experiment", to_json(Experiment{instrument, plan.bounds,
                                              plan.model != nullptr ? plan.model->photons : Interval{1, 1e15}}));
  record.set("summary", to_json(summary));
  record.set("notes", fmt::to_string(fmt::join(log.notes(), "\n")));
  record.set("warnings", fmt::to_string(fmt::join(log.warnings(), "\n")));
  return record;
}

}  // namespace annflim
