#include "deploy/report/result_record.h"

#include <fmt/ranges.h>

#include "deploy/calibrate/calibration_file.h"
#include "deploy/core/text.h"
#include "deploy/io/fingerprint.h"

namespace annflim {
namespace {

SeriesValues with_pooled_fit(SeriesValues values, const Result& fit) {
  values.insert({{"pooled_photons", fit.pooled.photons()},
                 {"pooled_tau_mean", fit.pooled.value(Quantity::kTauMean)},
                 {"pooled_tau_mean_sigma", fit.pooled.sigma(Quantity::kTauMean)},
                 {"pooled_tau_mean_total_sigma", fit.budget[Quantity::kTauMean].total()}});
  return values;
}

}  // namespace

SeriesValues series_values(IndexRange frames, const Result& fit) {
  return with_pooled_fit({{"first_frame", frames.begin}, {"frames", frames.size()}}, fit);
}

SeriesValues plane_values(size_t plane, const Result& fit) { return with_pooled_fit({{"plane", plane}}, fit); }

void add_messages(const Log& log, Attributes& record) {
  record.set("notes", fmt::to_string(fmt::join(log.notes(), "\n")));
  record.set("warnings", fmt::to_string(fmt::join(log.warnings(), "\n")));
}

void add_file_record(const FileRecord& file, const Log& log, Attributes& root) {
  const std::string summary = to_json(file.summary);
  root.set("input", file.summary.input);
  root.set("settings", file.options.to_json());
  if (!file.sources_json.empty()) root.set("sources", file.sources_json);
  root.set("summary", summary);
  root.set(kFitId, "r" + hash_of(summary + file.options.to_json() + file.sources_json));
  add_messages(log, root);
  std::string expressions;
  for (const DerivedSetting& setting : file.derived)
    expressions += fmt::format("{}{}={}", expressions.empty() ? "" : "\n", setting.name, setting.typed);
  if (!expressions.empty()) root.set("derived", expressions);
  root.set("calibration", to_json(file.calibrations));
}

Attributes record_of(const Request& request, const Source& source, const Plan& plan, const Summary& summary,
                     const Log& log) {
  const Instrument& instrument = plan.instrument;
  const auto whole = [](auto count) { return static_cast<int64_t>(count); };
  Attributes record;
  record.set("input", source.name());
  record.set("channel", whole(source.channel()));
  record.set("detector", whole(source.choice().detector));
  if (!source.is_stack() && source.info().planes > 1) record.set("plane", whole(source.planes()[0]));
  record.set("frames", fmt::format("{}:{}", source.frames().begin, source.frames().end));
  record.set("frames_per_image", whole(request.data.frames_per_image));
  record.set("rebin", whole(request.data.rebin));
  record.set("method", std::string(plan.method->name));
  record.set("device", plan.estimator->device());
  if (plan.model) {
    record.set("model", plan.model->name);
    record.set("model_hash", plan.model->hash);
  }
  record.set("drift_ns", summary.drift_ns);
  record.set("bins", whole(instrument.axis.bins));
  record.set("bin_width_ns", instrument.axis.bin_width_ns);
  if (instrument.axis.gates) record.set("gates", instrument.axis.gates->in_words());
  if (const auto& camera = source.camera()) {
    record.set("gain", camera->gain);
    record.set("offset", camera->offset);
    record.set("binary_frames", camera->binary_frames);
  }
  record.set("period_ns", instrument.period_ns.value_or(0));
  record.set("window_start_ns", instrument.window_in_file_ns().low);
  record.set("window_end_ns", instrument.window_in_file_ns().high);
  record.set("irf", !instrument.irf
                        ? fmt::format("none: a tail fit, whose fractions refer to the {}",
                                      plan.instrument.tail_lead_ns > 0     ? "pulse"
                                      : plan.instrument.tail_start_bin > 0 ? "peak"
                                                                           : "window's start")
                        : request.instrument.irf.value_or(
                              request.instrument.calibration || request.method.model ? "the calibration's" : "auto"));
  record.set("irf_estimated", whole(instrument.irf_is_estimated));
  record.set("shift_ns", instrument.shift_ns);
  record.set("components", whole(plan.bounds.components));
  for (const Quantity quantity : plan.bounds.parameters())
    record.set(fmt::format("{}_range", name_of(quantity)), to_string(plan.bounds.of(quantity)));
  if (const auto& joint = plan.pooled.joint)
    record.set("shared_lifetimes_ns", fmt::to_string(fmt::join(joint->tau_ns, ",")));
  if (plan.donor) record.set("donor_tau_ns", plan.donor->mean_ns);
  if (const auto omega_per_ns = plan.estimator->phasor_omega_per_ns) record.set("phasor_omega_per_ns", *omega_per_ns);
  request.pixels.bins_adaptively ? record.set("bin", "auto") : record.set("bin", whole(request.pixels.bin_radius));
  record.set("min_photons", request.pixels.min_photons);
  record.set("mask", request.given.text("mask").value_or(""));
  if (source.all_labels()->sources().are_cells_by_nuclei) record.set("cells_found_by", "nuclei");
  record.set("pool", whole(request.pixels.pool));
  if (const auto size = source.info().pixel_size_um) record.set("pixel_size_um", *size);

  if (request.method.blank) record.set("background_decay", to_utf8(*request.method.blank));
  if (const auto dead_time_ns = source.dead_time_ns()) record.set("dead_time_ns", *dead_time_ns);
  record.set("settings", request.given.to_json());
  record.set("summary", to_json(summary));
  add_messages(log, record);
  return record;
}

}  // namespace annflim
