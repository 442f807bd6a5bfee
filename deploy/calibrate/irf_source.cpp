#include "deploy/calibrate/irf_source.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "deploy/calibrate/cameras/measure_camera.h"
#include "deploy/calibrate/irf_estimate.h"
#include "deploy/calibrate/tac_range.h"
#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/decay/irf_floor.h"
#include "deploy/diagnostics/thresholds.h"
#include "deploy/fit/pooled_fit.h"
#include "deploy/network/model_file.h"
#include "deploy/spatial/band_reader.h"

namespace annflim {
namespace {

Irf described_gaussian(const std::string& source, const Recording& data) {
  const std::vector<std::string_view> fields = split(source, ':');
  const double centre_ns = parse_number(fields[1]).value_or(-INFINITY) - data.start_ns;
  const double fwhm_ns = parse_number(fields.back()).value_or(0);
  const double span_ns = data.axis.span_ns();
  if (fields.size() != 3 || centre_ns < 0 || centre_ns > span_ns || fwhm_ns < 1e-6 || fwhm_ns > span_ns) {
    bad_call("--irf is {:?}, but must be gaussian:CENTRE:FWHM, both in ns and within the data's {:g}", source, span_ns);
  }
  return gaussian_irf(centre_ns, fwhm_ns);
}

/// Replaces the sum of an IRF's image by that of its aligned pixels, where the pulse varies across the field.
void add_shift_map(std::unique_ptr<Cube> image, const Recording& data, LoadedIrf& loaded, Log& log) {
  Irf& irf = loaded.irf;
  loaded.shift_map = measure_shift_map(*image, irf);
  if (!loaded.shift_map) return;
  ThreadPool caller_only(1);
  const auto cube = aligned(std::move(image), loaded.shift_map, find_tac_range(irf.counts), irf.bin_width_ns);
  irf.counts = pooled_decay(*cube, caller_only);
  const auto [earliest, latest] = std::ranges::minmax(loaded.shift_map->shift_ns);
  log.note(
      "the IRF's image shows the pulse {:.3f} to {:+.3f} ns from its mean across the field; each pixel of {} is "
      "aligned by that (--no-shift-map)",
      earliest, latest, data.name);
}

/// Of several lasers' pulses, those outside the window are not the fitted decay's.
void keep_pulse_of_window(Irf& irf, const IrfTarget& target, Log& log) {
  const std::vector<IndexRange> pulses = find_pulses(irf.counts);
  if (pulses.size() == 1) return;
  const Interval window_ns = target.data.axis.time_ns(target.window);
  const auto counts_of = [&](IndexRange pulse) { return std::span(irf.counts).subspan(pulse.begin, pulse.size()); };
  const auto peak_ns = [&](IndexRange pulse) {
    return irf.start_ns + static_cast<double>(pulse.begin + find_peak(counts_of(pulse))) * irf.bin_width_ns;
  };
  const size_t peak_bin =
      target.window.begin +
      (target.decay.empty() ? 0 : find_peak(target.decay.subspan(target.window.begin, target.window.size())));
  const IndexRange own = std::ranges::min(pulses, {}, [&](IndexRange pulse) {
    return std::abs(peak_ns(pulse) - static_cast<double>(peak_bin) * target.data.axis.bin_width_ns);
  });
  for (const IndexRange pulse : pulses) {
    if (pulse == own || window_ns.contains(peak_ns(pulse))) continue;
    log.note("IRF: its pulse at {:.2f} ns lies outside the window, and is left out (--irf-window)", peak_ns(pulse));
    std::ranges::fill(counts_of(pulse), 0.0);
  }
}

LoadedIrf read_recording(const std::string& name, const InstrumentSettings& settings, const IrfTarget& target,
                         Log& log) {
  const Recording& data = target.data;
  const std::shared_ptr<DataFile> file = open_irf_file(settings);
  log.add(file->remarks().all());
  const bool has_pair = settings.polarised && file->channels().size() > std::ranges::max(*settings.polarised);
  const size_t channel =
      has_pair ? (*settings.polarised)[0] : choose_irf_channel(*file, name, settings, data, target.decay, log);
  // A stack of the IRF is one decay too. Its brightest plane will do.
  Slice slice{channel, {0, file->channels()[channel].frames}};
  slice.plane = brightest_plane(*file, slice);
  std::unique_ptr<Cube> cube = file->open(slice, log);
  const CubeInfo info = cube->info();
  const auto width_ns = settings.irf_bin_width_ns ? settings.irf_bin_width_ns : info.bin_width_ns;
  if (!width_ns && info.bins > data.stored_axis.bins + 1) {
    bad_data("{} has {} bins and no timing, while the data have {}; give its --irf-bin-width", name, info.bins,
             data.stored_axis.bins);
  }
  if (!width_ns) log.note("{} has no timing: its bins are taken to be the data's (--irf-bin-width)", name);

  ThreadPool caller_only(1);
  Irf irf{info.start_ns - data.start_ns, width_ns.value_or(data.stored_axis.bin_width_ns),
          pooled_decay(*cube, caller_only)};
  if (has_pair) {
    slice.channel = (*settings.polarised)[1];
    const std::vector<double> first = irf.counts;
    const std::vector<double> second = pooled_decay(*file->open(slice, log), caller_only);
    if (second.size() != first.size()) bad_data("the two channels of {} differ in their bins", name);
    // The IRF matters just after the pulse, when a usual anisotropy of 0.25 gives the two equal shares of the total.
    const double lag_bins =
        std::round(lag_of_irfs_ns(settings, data.stored_axis.bin_width_ns).value_or(0) / data.stored_axis.bin_width_ns);
    const TotalEmission total{
        {1, static_cast<float>(std::reduce(first.begin(), first.end()) / std::reduce(second.begin(), second.end()))},
        std::lround(lag_bins * data.stored_axis.bin_width_ns / irf.bin_width_ns)};
    total.add(first.data(), second.data(), first.size(), irf.counts.data());
  }
  if (irf.bin_width_ns > 16 * data.axis.bin_width_ns || std::abs(irf.start_ns) > 100 * data.axis.span_ns()) {
    bad_data(
        "{} has bins of {:g} ns from {:g} ns on, but the data's are {:g} ns; is its unit of time right? "
        "(--irf-bin-width)",
        name, irf.bin_width_ns, irf.start_ns, data.axis.bin_width_ns);
  }
  if (std::ranges::equal(irf.counts, target.decay))
    bad_call("the IRF in {} is the decay itself (--irf, --channel, --irf-channel)", name);
  // The noise of a recording that was scaled still shows in its floor.
  const IrfFloor floor = find_floor(irf);
  const double count_size = are_whole_numbers(irf.counts) ? 1
                            : floor.level > 0             ? floor.noise * floor.noise / floor.level
                                                          : 0;
  LoadedIrf loaded{std::move(irf), {count_size, std::max(floor.level, 0.0)}};
  if (settings.maps_shift && !settings.reference_tau_ns && !has_pair) add_shift_map(std::move(cube), data, loaded, log);
  return loaded;
}

LoadedIrf irf_of_model(const std::string& name) {
  const Instrument instrument = load_model(utf8_path(name)).instrument;
  if (!instrument.irf) bad_call("{} is a tail model, and has no IRF; use --tail", name);
  return {*instrument.irf, instrument.irf_noise, instrument.shift_map, instrument.irf_is_estimated};
}

Irf from_reference(const Irf& recorded, double tau_ns, const std::string& name, const Recording& data, Log& log) {
  Instrument own{.axis = {recorded.counts.size(), recorded.bin_width_ns},
                 .window = find_tac_range(recorded.counts),
                 .period_ns = data.period_ns};
  if (own.window.size() < 8 || !shows_rise(own, recorded.counts))
    bad_data("{} shows no rising edge with enough photons to take an IRF from", name);
  Irf irf = irf_from_reference(own, recorded.counts, tau_ns);
  if (irf.counts.empty()) bad_data("{} gives no IRF; is it a decay?", name);

  // Nothing else would notice a wrong lifetime, which bends the IRF and every result with it.
  own.irf = irf;
  const double found_ns = fit_pooled(own, recorded.counts, widest_bounds(own, 1)).decay.tau_ns[0];
  if (std::abs(found_ns / tau_ns - 1) > threshold::kReferenceError)
    log.diagnose("other_reference_lifetime", name, found_ns, tau_ns);
  irf.start_ns += recorded.start_ns;
  log.note("IRF from the reference: peak at {:.3f} ns, {:.3f} ns wide (--reference-tau)", irf.peak_ns(), irf.fwhm_ns());
  return irf;
}

}  // namespace

std::shared_ptr<DataFile> open_irf_file(const InstrumentSettings& settings) {
  if (settings.irf_array) return settings.irf_array;
  const std::filesystem::path path = utf8_path(settings.irf.value_or(""));
  ReadOptions options{.allow_negative = true, .overrides = {.bin_width_ns = settings.irf_bin_width_ns}};
  std::shared_ptr<DataFile> plain = open_data_file(path, options);
  // Without them, its channels would be summed as frames.
  if (settings.axes_of_data.find('C') == std::string::npos || plain->channels().size() > 1 ||
      plain->channels()[0].frames == 1)
    return plain;
  options.axes = settings.axes_of_data;
  try {
    return open_data_file(path, options);
  } catch (const Error&) {
    return plain;
  }
}

std::optional<double> lag_of_irfs_ns(const InstrumentSettings& settings, double data_bin_width_ns) {
  if (!settings.polarised || !settings.names_recording()) return std::nullopt;
  if (!settings.irf_array && is_model(utf8_path(settings.irf.value_or("")))) return std::nullopt;
  const std::shared_ptr<DataFile> file = open_irf_file(settings);
  if (file->channels().size() <= std::ranges::max(*settings.polarised)) return std::nullopt;
  const auto centre_ns = [&](size_t channel) {
    Log repeated;
    ThreadPool caller_only(1);
    const CubeInfo& info = file->channels()[channel];
    Irf irf{0, settings.irf_bin_width_ns.value_or(info.bin_width_ns.value_or(data_bin_width_ns)),
            pooled_decay(*file->open({channel, {0, info.frames}}, repeated), caller_only)};
    if (settings.reference_tau_ns) return find_rise(irf.counts) * irf.bin_width_ns;
    const double half = std::ranges::max(irf.counts) / 2;
    if (!(half > 0)) bad_data("channel {} of {} holds no IRF", channel, settings.irf.value_or(""));
    for (double& count : irf.counts) count = std::max(count - half, 0.0);
    return irf.centre_ns();
  };
  return centre_ns((*settings.polarised)[1]) - centre_ns((*settings.polarised)[0]);
}

LoadedIrf load_irf(const InstrumentSettings& settings, const IrfTarget& target, Log& log) {
  const Recording& data = target.data;
  const std::string source = settings.irf.value_or("");
  if (lowercase(source).starts_with("gaussian:")) return {one_pulse(described_gaussian(source, data), data.period_ns)};

  if (!settings.reference_tau_ns && !settings.irf_array && is_model(utf8_path(source))) return irf_of_model(source);
  const auto [recorded, noise, shift_map, is_estimated] = read_recording(source, settings, target, log);
  if (const auto tau_ns = settings.reference_tau_ns) {
    const Irf irf = from_reference(recorded, *tau_ns, source, data, log);
    // Only the photons of the reference's rise tell of the IRF's shape.
    const double rise_photons =
        std::reduce(recorded.counts.begin(), recorded.counts.end()) * irf.fwhm_ns() / (irf.fwhm_ns() + *tau_ns);
    return {irf, {noise.count_size * std::reduce(irf.counts.begin(), irf.counts.end()) / rise_photons}};
  }
  IrfFloor floor = find_floor(recorded);
  if (settings.irf_floor) floor = {*settings.irf_floor, *settings.irf_floor > 0 ? floor.noise : 0};
  Irf irf = without_floor(recorded, floor);
  if (const auto window = settings.irf_window_ns) {
    const IndexRange kept = TimeAxis{irf.counts.size(), irf.bin_width_ns}.bins_in(
        {window->low - data.start_ns - irf.start_ns, window->high - data.start_ns - irf.start_ns});
    for (size_t bin = 0; bin < irf.counts.size(); ++bin) {
      if (bin < kept.begin || bin >= kept.end) irf.counts[bin] = 0;
    }
  } else {
    keep_pulse_of_window(irf, target, log);
  }
  const double peak = std::ranges::max(irf.counts);
  if (peak <= 0)
    bad_data("{} shows no pulse above its floor{}", source, settings.irf_window_ns ? " within --irf-window" : "");
  // Aligning blurs the data by a fraction of their own bins, and has blurred the IRF by that of its finer ones.
  if (shift_map) irf = broadened(irf, (std::pow(data.stored_axis.bin_width_ns, 2) - std::pow(irf.bin_width_ns, 2)) / 4);
  irf = one_pulse(irf, data.period_ns);

  log.note("IRF: peak at {:.3f} ns, {:.3f} ns wide, kept from {:.2f} to {:.2f} ns (--irf-window)",
           data.start_ns + irf.peak_ns(), irf.fwhm_ns(), data.start_ns + irf.time_ns().low,
           data.start_ns + irf.time_ns().high);
  if (!settings.irf_floor && floor.level > 1e-6 * peak) {
    log.note("IRF: a floor of {:.4g} a bin removed, {:.2g}% of its peak (--irf-floor)", floor.level,
             100 * floor.level / peak);
  }
  return {irf, noise, shift_map};
}

}  // namespace annflim
