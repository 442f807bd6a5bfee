#include "deploy/calibrate/irf_source.h"

#include <algorithm>
#include <cmath>

#include "deploy/calibrate/irf_estimate.h"
#include "deploy/calibrate/live_bins.h"
#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/decay/irf_floor.h"
#include "deploy/fit/pooled_fit.h"
#include "deploy/network/model_file.h"
#include "deploy/spatial/band_reader.h"

namespace annflim {
namespace {

Irf described_gaussian(const std::string& source, const Recording& data) {
  const std::vector<std::string_view> fields = split(source, ':');
  const double centre_ns = parse_number(fields[1]).value_or(-1);
  const double fwhm_ns = parse_number(fields.back()).value_or(0);
  const double span_ns = data.axis.span_ns();
  if (fields.size() != 3 || centre_ns < 0 || centre_ns > span_ns || fwhm_ns < 1e-6 || fwhm_ns > span_ns) {
    bad_call("--irf is {:?}, but must be gaussian:CENTRE:FWHM, both in ns and within the data's {:g}", source, span_ns);
  }
  return gaussian_irf(centre_ns, fwhm_ns);
}

/// Each detector has a response of its own, so the data's is taken wherever the file can be said to have it.
size_t choose_irf_channel(DataFile& file, const std::string& name, const InstrumentSettings& settings,
                          const ChannelChoice& data, Log& log) {
  const Detectors own = Detectors::of(file);
  if (settings.irf_channel) {
    require_channel(*settings.irf_channel, own.count, name, "--irf-channel");
    return *settings.irf_channel;
  }
  const bool are_both_numbered = own.are_numbered && data.among.are_numbered;
  std::optional<size_t> channel;
  if (are_both_numbered ? own.has(data.detector) : own.count == data.among.count)
    channel = are_both_numbered ? data.detector - own.first : data.channel();
  if (channel && (own.count == 1 || !own.are_numbered || file.photons_by_channel()[*channel] > 0)) {
    if (own.count > 1) log.note("{}: channel {}, as the data's (--irf-channel)", name, *channel);
    return *channel;
  }
  const std::vector<double> photons = own.count > 1 ? file.photons_by_channel() : std::vector<double>{1};
  const auto brightest = static_cast<size_t>(std::ranges::max_element(photons) - photons.begin());
  if (are_both_numbered) {
    log.warn("{} has no photons from the data's detector {}, so the IRF is that of detector {} (--irf-channel)", name,
             data.detector, own.first + brightest);
  } else if (own.count > 1 && data.among.count > 1) {
    log.warn("{} has {} channels and the data {}, so its brightest, {}, may be another detector's (--irf-channel)",
             name, own.count, data.among.count, brightest);
  } else if (own.count > 1) {
    log.note("{}: channel {}, the brightest of {} (--irf-channel)", name, brightest, own.count);
  }
  return brightest;
}

Irf read_recording(const std::string& name, const InstrumentSettings& settings, const Recording& data, Log& log) {
  const std::shared_ptr<DataFile> file =
      settings.irf_array ? settings.irf_array : open_data_file(utf8_path(name), {.allow_negative = true});
  const size_t channel = choose_irf_channel(*file, name, settings, data.channel, log);
  // A stack of the IRF is one decay too. Its brightest plane will do.
  Slice slice{channel, {0, file->channels()[channel].frames}};
  slice.plane = brightest_plane(*file, slice);
  const std::unique_ptr<Cube> cube = file->open(slice, log);
  const CubeInfo& info = cube->info();
  const auto width_ns = settings.irf_bin_width_ns ? settings.irf_bin_width_ns : info.bin_width_ns;
  if (!width_ns && info.bins > data.stored_axis.bins + 1) {
    bad_data("{} has {} bins and no timing, while the data have {}; give its --irf-bin-width", name, info.bins,
             data.stored_axis.bins);
  }
  if (!width_ns) log.note("{} has no timing: its bins are taken to be the data's (--irf-bin-width)", name);

  ThreadPool caller_only(1);
  Irf irf{info.start_ns - data.start_ns, width_ns.value_or(data.stored_axis.bin_width_ns),
          pooled_decay(*cube, caller_only)};
  if (irf.bin_width_ns > 16 * data.axis.bin_width_ns || std::abs(irf.start_ns) > 100 * data.axis.span_ns()) {
    bad_data(
        "{} has bins of {:g} ns from {:g} ns on, but the data's are {:g} ns; is its unit of time right? "
        "(--irf-bin-width)",
        name, irf.bin_width_ns, irf.start_ns, data.axis.bin_width_ns);
  }
  return irf;
}

Irf irf_of_model(const std::string& name, Log& log) {
  const Instrument instrument = load_model(utf8_path(name)).instrument;
  if (!instrument.irf) bad_call("{} is a tail model, and has no IRF; use --tail", name);
  if (instrument.irf_is_estimated)
    log.warn("the IRF of {} was estimated, not measured, so lifetimes may be off by 10%", name);
  return *instrument.irf;
}

Irf from_reference(const Irf& recorded, double tau_ns, const std::string& name, const Recording& data, Log& log) {
  Instrument own{.axis = {recorded.counts.size(), recorded.bin_width_ns},
                 .window = find_live_bins(recorded.counts),
                 .period_ns = data.period_ns};
  if (own.window.size() < 8 || !shows_rise(own, recorded.counts))
    bad_data("{} shows no rising edge with enough photons to take an IRF from", name);
  Irf irf = irf_from_reference(own, recorded.counts, tau_ns);
  if (irf.counts.empty()) bad_data("{} gives no IRF; is it a decay?", name);

  // Nothing else would notice a wrong lifetime, which bends the IRF and every result with it.
  own.irf = irf;
  const double found_ns = fit_pooled(own, recorded.counts, widest_bounds(own, 1)).decay.tau_ns[0];
  if (std::abs(found_ns / tau_ns - 1) > 0.03)
    log.warn("{} decays with {:.3g} ns, but --reference-tau is {:g}; the IRF is only as right as that", name, found_ns,
             tau_ns);
  irf.start_ns += recorded.start_ns;
  log.note("IRF from the reference: peak at {:.3f} ns, {:.3f} ns wide (--reference-tau)", irf.peak_ns(), irf.fwhm_ns());
  return irf;
}

}  // namespace

Irf load_irf(const InstrumentSettings& settings, const Recording& data, Log& log) {
  const std::string source = settings.irf.value_or("");
  if (lowercase(source).starts_with("gaussian:")) return one_pulse(described_gaussian(source, data), data.period_ns);

  if (!settings.reference_tau_ns && !settings.irf_array && is_model(utf8_path(source)))
    return irf_of_model(source, log);
  const Irf recorded = read_recording(source, settings, data, log);
  if (settings.reference_tau_ns) return from_reference(recorded, *settings.reference_tau_ns, source, data, log);
  IrfFloor floor = find_floor(recorded);
  if (settings.irf_floor) floor = {*settings.irf_floor, *settings.irf_floor > 0 ? floor.noise : 0};
  Irf irf = without_floor(recorded, floor);
  if (const auto window = settings.irf_window_ns) {
    const IndexRange kept = TimeAxis{irf.counts.size(), irf.bin_width_ns}.bins_in(
        {window->low - irf.start_ns, window->high - irf.start_ns});
    for (size_t bin = 0; bin < irf.counts.size(); ++bin) {
      if (bin < kept.begin || bin >= kept.end) irf.counts[bin] = 0;
    }
  }
  const double peak = std::ranges::max(irf.counts);
  if (peak <= 0)
    bad_data("{} shows no pulse above its floor{}", source, settings.irf_window_ns ? " within --irf-window" : "");
  irf = one_pulse(irf, data.period_ns);

  log.note("IRF: peak at {:.3f} ns, {:.3f} ns wide, kept from {:.2f} to {:.2f} ns (--irf-window)", irf.peak_ns(),
           irf.fwhm_ns(), irf.time_ns().low, irf.time_ns().high);
  if (!settings.irf_floor && floor.level > 1e-6 * peak) {
    log.note("IRF: a floor of {:.4g} a bin removed, {:.2g}% of its peak (--irf-floor)", floor.level,
             100 * floor.level / peak);
  }
  return irf;
}

}  // namespace annflim
