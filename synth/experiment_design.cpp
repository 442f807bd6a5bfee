#include "synth/experiment_design.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "deploy/calibrate/calibrate.h"
#include "deploy/calibrate/calibration_file.h"
#include "deploy/calibrate/typical_decay.h"
#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/diagnostics/thresholds.h"
#include "deploy/io/cameras/cameras.h"
#include "deploy/report/checks/checks.h"
#include "deploy/study/analysis.h"
#include "deploy/study/batch/batch_calibration.h"

namespace annflim {
namespace {

void note_chosen(const Experiment& experiment, const RangeSettings& given, std::string_view origin, Log& log) {
  std::string flags = as_flags(experiment.ranges, given);
  if (!given.given[Quantity::kPhotons])
    flags += fmt::format("{}--photons {}", flags.empty() ? "" : " ", to_string(experiment.photons));
  if (!flags.empty()) log.note("ranges {}: {}", origin, flags);
}

Instrument instrument_from_flags(const Request& request, Log& log) {
  const DataSettings& data = request.data;
  if (const auto& path = request.instrument.calibration) return load_calibration(*path, "", data).instrument;
  if (!data.camera.gates && (!data.bins || !data.bin_width_ns))
    bad_call(
        "name a typical image with --like DATA, or describe the instrument with --bins and --bin-width, or with "
        "--gates");
  TimeAxis axis{data.bins.value_or(0), data.bin_width_ns.value_or(0)};
  if (data.camera.gates) {
    Gates gates = read_gate_table(*data.camera.gates);
    std::ranges::stable_sort(gates.all, {}, &Gate::start_ns);
    axis = TimeAxis::of(std::make_shared<Gates>(gates));
  }
  const Recording recording{"the instrument", axis, data.period_ns > 0 ? data.period_ns : std::nullopt};
  Calibration calibration = calibrate({recording, {}, request});
  log.add(calibration.diagnostics);
  calibration.instrument.channel = data.channel;
  calibration.instrument.detector = data.detector;
  return calibration.instrument;
}

Experiment from_flags(const Request& request, Log& log) {
  Experiment experiment{instrument_from_flags(request, log),
                        {.components = request.ranges.components_or(), .background = {0, 0.1}}};
  for (int k = 0; k < experiment.ranges.components; ++k) {
    if (!request.ranges.given[kLifetimes[k]])
      bad_call("give the range --tau{} LOW:HIGH, in ns, or a typical image with --like", k + 1);
  }
  experiment.ranges.background.high =
      std::min(experiment.ranges.background.high,
               widest_bounds(experiment.instrument, experiment.ranges.components).background.high);
  experiment.ranges = request.ranges.over(experiment.ranges);
  if (experiment.instrument.axis.gates) require_enough_gates(experiment.instrument, experiment.ranges);
  experiment.photons = request.ranges.given[Quantity::kPhotons].value_or(Interval{50, 5000});
  note_chosen(experiment, request.ranges, "by default", log);
  return experiment;
}

struct Sample {
  std::string name;
  std::vector<double> decay;
};

/// With the most components that any of the samples supports, unless their number is given.
Ranges ranges_like(std::span<const Sample> samples, const Instrument& instrument, const Request& request,
                   std::optional<int> components, Log& log) {
  PooledModel model = pooled_model(request, find_method("mle"), instrument, nullptr, components);
  // A network's tau1 is the first of two, if that is given a range.
  model.rules.drops_unsupported &= !request.ranges.given[Quantity::kTau1];
  const auto fit_of = [&](const Sample& sample) {
    return fit_supported(instrument, sample.decay, model.bounds, model.rules);
  };
  if (model.rules.drops_unsupported) {
    int most = 1;
    for (const Sample& sample : samples) most = std::max(most, fit_of(sample).supported);
    log.note("the data support {} component{}, and the model has as many (--components)", most, most == 1 ? "" : "s");
    model.bounds = with_components(model.bounds, most);
  }
  std::vector<DecayParameters> decays;
  double scatter = 0;
  for (const Sample& sample : samples) {
    const PooledFit fit = fit_of(sample).fit;
    if (!fit.succeeded()) bad_data("the pooled decay of {} cannot be fitted, so it gives no ranges", sample.name);
    decays.push_back(parameters_at(fit.maps.view(), 0, model.bounds.components));
    std::string values;
    for (const Quantity quantity : model.bounds.parameters()) {
      if (fit.maps.has(quantity)) values += fmt::format(", {} {:.3g}", name_of(quantity), fit.value(quantity));
    }
    log.note("{} pooled: tau_mean {:.4g} ns{}", sample.name, fit.decay.tau_mean_ns(), values);
    scatter = std::max(scatter, fit.decay.scatter);
  }
  Ranges ranges = ranges_around(decays);
  if (model.bounds.background.fixed()) ranges.background = model.bounds.background;
  ranges.scatter.high = std::ceil(200 * scatter) / 100;
  return request.ranges.over(ranges);
}

/// The images are one experiment, and are calibrated as a batch is.
Calibration calibration_like(const std::vector<std::filesystem::path>& paths, const Request& request, Log& log) {
  Resources resources(1);
  if (request.instrument.calibration) {
    Log own;
    const Analysis first(read_request(request.given), resources, Input::open(paths[0], request.data), own);
    Calibration calibration = first.calibration();
    calibration.instrument = first.plan().instrument;
    log.add(warnings_among(own.all()));
    return calibration;
  }

  std::vector<BatchMember> members;
  members.reserve(paths.size());
  for (const std::filesystem::path& path : paths) members.push_back({path, {"", request.given}});
  calibrate_together(members, {}, resources, log);
  Calibration calibration = shared_calibrations(members).at(0);
  log.add(calibration.diagnostics);
  return calibration;
}

Experiment like_images(const std::vector<std::filesystem::path>& paths, Request request, ThreadPool& pool, Log& log) {
  const Calibration calibration = calibration_like(paths, request, log);
  // As a fit with the model will.
  if (const double photons = calibration.sample_photons.value_or(INFINITY);
      !request.pixels.is_bin_given &&
      photons <
          (request.ranges.components_or() > 1 ? threshold::kPhotonsForNetwork : threshold::kPhotonsForOneLifetime)) {
    request.pixels.bins_adaptively = true;
    log.diagnose("adaptive_binning", photons);
  }
  Experiment experiment{calibration.instrument};
  const Instrument& instrument = experiment.instrument;
  std::vector<Sample> samples;
  std::vector<float> photons;
  for (const std::filesystem::path& path : paths) {
    Source data(Input::open(path, request.data, true), request, calibration.channel, log);
    if (data.camera()) {
      // A network is given the counts without it.
      Request plain = request;
      plain.data.camera.measured = std::make_shared<Camera>(data.camera()->without_pedestal());
      Log repeated;
      data = Source(Input::open(path, request.data, true), plain, calibration.channel, repeated);
    }
    if (const auto difference = timing_difference(data.recording(), instrument.axis, instrument.sync_period_ns()))
      bad_data("{} has {}, but the calibration has {}", data.name(), difference->found, difference->wanted);
    data.align(instrument);
    KeptPixels kept = keep_pixels(data.cube(), instrument.window, request.pixels, data.labels(), pool);
    const std::span<const float> map = kept.maps.value(Quantity::kPhotons);
    for (size_t pixel = 0; pixel < map.size(); ++pixel) {
      if (kept.maps.status()[pixel] == 0) photons.push_back(map[pixel]);
    }
    if (std::reduce(kept.decay.begin(), kept.decay.end()) < threshold::kPhotonsForRanges) {
      log.diagnose("too_dim_to_train", data.name(), request.pixels.min_photons);
      kept.decay = data.pooled_decay(pool);
    } else {
      check_threshold(kept.maps, request.pixels, log);
    }
    samples.push_back({data.name(), std::move(kept.decay)});
  }
  experiment.ranges = ranges_like(samples, instrument, request, calibration.components, log);
  experiment.photons = request.ranges.given[Quantity::kPhotons].value_or(photons_around(photons));
  note_chosen(experiment, request.ranges, "chosen around the data", log);
  return experiment;
}

}  // namespace

Experiment design_experiment(const Options& options, ThreadPool& pool, Log& log) {
  const Request request = read_request(options);
  if (request.instrument.tail && request.ranges.given[Quantity::kScatter].value_or(Interval{}).high > 0) {
    bad_call("--scatter needs an IRF, whose shape scattered light has; a tail fit has none");
  }
  const std::vector<std::filesystem::path> like = options.paths("like");
  if (like.empty())
    options.forbid({"rebin", "frames", "mask"}, "an instrument that is described by flags; it is for --like");
  return like.empty() ? from_flags(request, log) : like_images(like, request, pool, log);
}

uint64_t seed_of(const Options& options) { return options.count("seed", 0, size_t{1} << 53U).value_or(1); }

}  // namespace annflim
