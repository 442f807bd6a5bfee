#include "deploy/study/reference_decays.h"

#include <numeric>

#include "deploy/calibrate/irf_source.h"
#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/diagnostics/thresholds.h"
#include "deploy/fit/pooled_fit.h"

namespace annflim {

namespace {

/// With all its frames and planes, in the sample's channel. `role` names it in a message.
Source open_reference(const std::filesystem::path& path, std::string_view role, const Request& request,
                      const Source& sample, const Instrument& instrument, Log& log) {
  Request whole{.data = request.data};
  whole.data.frames.reset();
  whole.data.frames_per_image = 0;
  whole.data.planes.clear();
  if (sample.camera()) whole.data.camera.measured = std::make_shared<Camera>(sample.camera()->without_pedestal());
  ChannelChoice channel = sample.choice();
  channel.is_given = false;
  const Input input = Input::open(path, whole.data);
  Log own;
  Source source =
      channel.identifies_detector() ? Source(input, whole, channel, own) : open_source(input, whole, nullptr, own);
  log.add(warnings_among(own.all()));
  if (const auto difference = timing_difference(source.recording(), instrument.axis, instrument.sync_period_ns()))
    bad_data("the {} {} has {}, but the sample has {}", role, input.name, difference->found, difference->wanted);
  source.align(instrument);
  return source;
}

/// In each stored value, with the chosen frames summed.
double pedestal_of(const Source& source) {
  return source.camera() ? source.camera()->pedestal * static_cast<double>(source.frames().size()) : 0;
}

/// How long a pixel of the sample was lit, over one of the blank. It goes by what both files say.
double exposure_over_blank(const Source& sample, const Source& blank) {
  const CubeInfo& own = sample.info();
  const CubeInfo& other = blank.info();
  if (own.pulses_per_pixel && other.pulses_per_pixel) return *own.pulses_per_pixel / *other.pulses_per_pixel;
  if (own.duration_s && other.duration_s)
    return *own.duration_s / static_cast<double>(own.pixels()) /
           (*other.duration_s / static_cast<double>(other.pixels()));
  return static_cast<double>(sample.frames().size()) / static_cast<double>(blank.frames().size());
}

}  // namespace

Patterns measure_patterns(const Request& request, const Source& sample, const Instrument& instrument,
                          Resources& resources, Log& log) {
  Patterns patterns{.background = request.ranges.given[Quantity::kBackground].value_or(Interval())};
  for (const std::filesystem::path& path : request.method.patterns) {
    const std::string key = fmt::format("{} {} {}", to_utf8(path), sample.choice().detector, request.given.to_json());
    Source source = open_reference(path, "pattern", request, sample, instrument, log);
    if (!resources.patterns.contains(key)) resources.patterns[key] = source.pooled_decay(resources.threads());
    const std::span<const double> counts = in_window(patterns.decays.emplace_back(resources.patterns[key]), instrument);
    const double photons = std::reduce(counts.begin(), counts.end());
    if (!(photons > 0)) bad_data("the pattern {} has no photons in this channel", source.name());
    if (are_whole_numbers(counts) && photons < threshold::kPatternPhotonsPerBin * static_cast<double>(counts.size()))
      log.diagnose("dim_pattern", source.name(), with_commas(photons));
    log.note("pattern{} is {}", patterns.decays.size(), source.name());
  }
  return patterns;
}

Blank measure_blank(const Request& request, const Source& sample, const Instrument& instrument, ThreadPool& threads,
                    Log& log) {
  const std::optional<TotalEmission>& total = sample.total_emission();
  const double pedestal = pedestal_of(sample) * (total ? total->weights[0] + total->weights[1] : 1) *
                          static_cast<double>(request.data.rebin);
  if (!request.method.blank) return {std::vector(pedestal > 0 ? instrument.window.size() : 0, pedestal)};
  Source source = open_reference(*request.method.blank, "blank", request, sample, instrument, log);

  const FieldDecays field = source.field_decays(threads);
  const std::vector<double> sum = field.sum();
  const double exposure = exposure_over_blank(sample, source);
  Blank blank{{in_window(sum, instrument).begin(), in_window(sum, instrument).end()},
              exposure / static_cast<double>(field.pixels)};
  for (double& count : blank.counts) count = count * blank.count_size + pedestal;
  if (std::abs(exposure - 1) > threshold::kSameTiming) log.diagnose("blank_scaled", exposure);
  return blank;
}

std::optional<PolarisedPair> polarised_pair(const Request& request, const Source& source,
                                            const Instrument& instrument) {
  const std::optional<TotalEmission>& total = source.total_emission();
  if (!total || !request.instrument.polarised || !instrument.irf) return std::nullopt;
  const auto rebin = static_cast<double>(request.data.rebin);
  PolarisedPair pair{request.instrument.g_factor,
                     {*instrument.irf, *instrument.irf},
                     static_cast<double>(total->lag_bins) * instrument.axis.bin_width_ns / rebin,
                     pedestal_of(source) * rebin};
  if (request.instrument.estimates_irf() || instrument.axis.gates) return pair;
  const Recording recording = source.recording();
  for (size_t channel = 0; channel < 2; ++channel) {
    InstrumentSettings own = request.instrument;
    own.polarised.reset();
    own.irf_channel = (*request.instrument.polarised)[channel];
    own.maps_shift = false;
    try {
      Log repeated;
      pair.irfs[channel] = load_irf(own, {recording, {}, instrument.window}, repeated).irf;
    } catch (const Error&) {
      // It has one channel, which the calibration has read already.
      pair.irfs.fill(*instrument.irf);
      return pair;
    }
  }
  pair.lag_ns -= pair.irfs[1].peak_ns() - pair.irfs[0].peak_ns();
  return pair;
}

void require_brighter_than_blank(const Blank& blank, std::span<const double> decay, size_t pixels, Log& log) {
  const double of_blank = std::reduce(blank.counts.begin(), blank.counts.end());
  const double of_sample = std::reduce(decay.begin(), decay.end()) / static_cast<double>(pixels);
  if (!(of_sample > of_blank)) {
    bad_data(
        "a pixel of the blank has {:.4g} photons, but one of the sample only {:.4g}; record both with the same "
        "pixel time (--background-decay)",
        of_blank, of_sample);
  }
  log.note("the blank gives each pixel {:.4g} photons, {:.0f}% of the sample's (--background-decay)", of_blank,
           100 * of_blank / of_sample);
}

}  // namespace annflim
