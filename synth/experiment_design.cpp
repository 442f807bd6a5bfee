#include "synth/experiment_design.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "deploy/calibrate/likely_ranges.h"
#include "deploy/core/error.h"
#include "deploy/core/statistics.h"
#include "deploy/core/text.h"
#include "deploy/pipeline/calibration.h"
#include "deploy/pipeline/cautions.h"
#include "deploy/pipeline/image_fit.h"
#include "deploy/spatial/band_reader.h"

namespace annflim {
namespace {

void note_chosen(const Experiment& experiment, const RangeSettings& given, std::string_view origin, Log& log) {
  std::string flags = as_flags(experiment.ranges, given);
  if (!given.given[Quantity::kPhotons])
    flags += fmt::format("{}--photons {}", flags.empty() ? "" : " ", to_string(experiment.photons));
  if (!flags.empty()) log.note("ranges {}: {}", origin, flags);
}

Experiment from_flags(const Settings& settings, Log& log) {
  const DataSettings& data = settings.data;
  if (!data.bins || !data.bin_width_ns)
    bad_call("name a typical image with --like DATA, or describe the instrument with --bins and --bin-width");
  const Recording recording{
      "the instrument", {*data.bins, *data.bin_width_ns}, data.period_ns > 0 ? data.period_ns : std::nullopt};
  Experiment experiment{calibrate(recording, {}, settings, log),
                        {.components = settings.ranges.components_or(), .background = {0, 0.1}}};
  experiment.instrument.channel = data.channel;
  for (int k = 0; k < experiment.ranges.components; ++k) {
    if (!settings.ranges.given[kLifetimes[k]])
      bad_call("give the range --tau{} LOW:HIGH, in ns, or a typical image with --like", k + 1);
  }
  experiment.ranges = settings.ranges.over(experiment.ranges);
  experiment.photons = settings.ranges.given[Quantity::kPhotons].value_or(Interval{50, 5000});
  note_chosen(experiment, settings.ranges, "by default", log);
  return experiment;
}

/// Calibrates on the sum of all images, which are opened one at a time.
Instrument instrument_like(const std::vector<std::filesystem::path>& paths, const Settings& settings,
                           DataSettings& chosen, ThreadPool& pool, Log& log) {
  Recording first;
  std::vector<double> sum;
  for (const std::filesystem::path& path : paths) {
    const DataSource data = open_data(path, chosen, std::nullopt, log);
    const Recording recording = recording_of(data);
    if (sum.empty()) {
      first = recording;
      chosen.channel = data.channel;
      sum.resize(recording.axis.bins);
    }
    if (recording.axis.bins != first.axis.bins ||
        std::abs(recording.axis.bin_width_ns / first.axis.bin_width_ns - 1) > 0.01 ||
        std::abs(recording.period_ns.value_or(0) - first.period_ns.value_or(0)) > 0.01 * first.period_ns.value_or(0)) {
      bad_data("{} and {} differ in their bins or period, but a model serves one instrument; see annflim info",
               first.name, data.name);
    }
    std::ranges::transform(sum, pooled_decay(*data.cube, pool), sum.begin(), std::plus());
  }
  return calibrate(first, sum, settings, log);
}

Experiment like_images(const std::vector<std::filesystem::path>& paths, const Settings& settings, ThreadPool& pool,
                       Log& log) {
  DataSettings chosen = settings.data;
  Experiment experiment{instrument_like(paths, settings, chosen, pool, log)};
  const Instrument& instrument = experiment.instrument;
  const Ranges widest = settings.ranges.over(widest_bounds(instrument, settings.ranges.components_or()));

  std::vector<DecayParameters> samples;
  std::vector<float> photons;
  for (const std::filesystem::path& path : paths) {
    Log repeated;
    const DataSource data = open_data(path, chosen, std::nullopt, repeated);
    const LabelImage mask = settings.pixels.mask ? read_labels_for(*settings.pixels.mask, data) : LabelImage();
    KeptPixels kept = keep_pixels(*data.cube, instrument.window, settings.pixels,
                                  mask.labels.empty() ? nullptr : mask.labels.data(), pool);
    const std::span<const float> map = kept.maps.value(Quantity::kPhotons);
    for (size_t pixel = 0; pixel < map.size(); ++pixel) {
      if (kept.maps.status()[pixel] == 0) photons.push_back(map[pixel]);
    }
    if (std::reduce(kept.decay.begin(), kept.decay.end()) < 5000) {
      log.warn("{} has hardly any pixel of {:g} photons; train and fit with a larger --bin", data.name,
               settings.pixels.min_photons);
      kept.decay = pooled_decay(*data.cube, pool);
    } else {
      caution_on_threshold(kept.maps, settings.pixels, log);
    }
    const PooledFit fit = fit_pooled(instrument, kept.decay, widest);
    if (!fit.succeeded()) bad_data("the pooled decay of {} cannot be fitted, so it gives no ranges", data.name);
    samples.push_back(fit.decay);
    std::string values;
    for (const Quantity quantity : widest.parameters()) {
      if (fit.maps.has(quantity)) values += fmt::format(", {} {:.3g}", name_of(quantity), fit.value(quantity));
    }
    log.note("{} pooled: tau_mean {:.4g} ns{}", data.name, fit.decay.tau_mean_ns(), values);
  }
  experiment.ranges = settings.ranges.over(ranges_around(samples));
  experiment.photons = settings.ranges.given[Quantity::kPhotons].value_or(photons_around(photons));
  note_chosen(experiment, settings.ranges, "chosen around the data", log);
  return experiment;
}

}  // namespace

Experiment design_experiment(const Options& options, ThreadPool& pool, Log& log) {
  const Settings settings = read_settings(options);
  if (settings.instrument.tail && settings.ranges.given[Quantity::kScatter].value_or(Interval{}).high > 0) {
    bad_call("--scatter needs an IRF, whose shape scattered light has; a tail fit has none");
  }
  const std::vector<std::filesystem::path> like = options.paths("like");
  if (like.empty())
    options.forbid({"rebin", "frames", "mask"}, "an instrument that is described by flags; it is for --like");
  return like.empty() ? from_flags(settings, log) : like_images(like, settings, pool, log);
}

uint64_t seed_of(const Options& options) { return options.count("seed", 0, size_t{1} << 53U).value_or(1); }

}  // namespace annflim
