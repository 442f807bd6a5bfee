#include "deploy/calibrate/irf_source.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "deploy/core/error.h"
#include "deploy/core/statistics.h"
#include "deploy/core/text.h"
#include "deploy/spatial/band_reader.h"

namespace annflim {
namespace {

constexpr double kNoPulse = std::numeric_limits<double>::infinity();

/// The area of a curve above its floor over its height, in bins. Residuals and empty columns have none.
double equivalent_width(std::span<const double> counts) {
  const double floor = quantile({counts.begin(), counts.end()}, 0.2);
  const auto [least, most] = std::ranges::minmax(counts);
  if (most <= 2 * floor || most < 10 * -least || most <= 0) return kNoPulse;
  return (std::reduce(counts.begin(), counts.end()) - floor * static_cast<double>(counts.size())) / (most - floor);
}

std::vector<double> equivalent_widths(DataFile& file) {
  ThreadPool caller_only(1);
  std::vector<double> widths;
  for (size_t channel = 0; channel < file.channels().size(); ++channel) {
    try {
      Log repeated;
      const auto cube = file.open({channel, {0, file.channels()[channel].frames}}, repeated);
      widths.push_back(equivalent_width(pooled_decay(*cube, caller_only)));
    } catch (const Error&) {
      widths.push_back(kNoPulse);
    }
  }
  return widths;
}

size_t narrowest(std::span<const double> widths) { return std::ranges::min_element(widths) - widths.begin(); }

bool is_same_file(const std::string& a, const std::string& b) {
  std::error_code unknown;
  return std::filesystem::equivalent(utf8_path(a), utf8_path(b), unknown);
}

/// Each detector has a response of its own, so the data's is taken wherever the file can be said to have it.
size_t channel_like_data(DataFile& file, const std::string& name, const ChannelChoice& data, Log& log) {
  const Detectors own = Detectors::of(file);
  const bool are_both_numbered = own.are_numbered && data.among.are_numbered;
  std::optional<size_t> channel;
  if (are_both_numbered ? own.has(data.detector) : own.count == data.among.count)
    channel = are_both_numbered ? own.channel_of(data.detector) : data.channel();
  if (channel && (own.count == 1 || !own.are_numbered || file.photons_by_channel()[*channel] > 0)) {
    if (own.count > 1) log.note("{}: channel {}, as the data's (--irf-channel)", name, *channel);
    return *channel;
  }
  const std::vector<double> photons = own.count > 1 ? file.photons_by_channel() : std::vector<double>{1};
  const auto brightest = static_cast<size_t>(std::ranges::max_element(photons) - photons.begin());
  if (are_both_numbered || (own.count > 1 && data.among.count > 1)) {
    log.diagnose("irf_of_other_detector", name, brightest);
  } else if (own.count > 1) {
    log.note("{}: channel {}, the brightest of {} (--irf-channel)", name, brightest, own.count);
  }
  return brightest;
}

}  // namespace

size_t choose_irf_channel(DataFile& file, const std::string& name, const InstrumentSettings& settings,
                          const Recording& data, std::span<const double> decay, Log& log) {
  const Detectors own = Detectors::of(file);
  const bool is_the_datas = is_same_file(name, data.name);
  if (settings.irf_channel) require_channel(*settings.irf_channel, own.count, name, "--irf-channel");
  if (is_the_datas && (own.count == 1 || settings.irf_channel == data.channel.channel()))
    bad_call("channel {} of {} is both the decay and its IRF (--channel, --irf-channel)", data.channel.channel(), name);
  if (settings.irf_channel) return *settings.irf_channel;
  Log usual_log;
  const size_t usual = channel_like_data(file, name, data.channel, usual_log);
  // A table of curves may hold decays beside the IRF, where an image holds detectors.
  if (is_the_datas || (own.count > 1 && file.channels()[usual].pixels() == 1 && !decay.empty())) {
    std::vector<double> widths = equivalent_widths(file);
    const double of_usual = widths[usual];
    if (is_the_datas) widths[data.channel.channel()] = kNoPulse;
    const size_t best = narrowest(widths);
    if (is_the_datas && widths[best] == kNoPulse) bad_data("{} has no IRF beside its decay (--irf)", name);
    const double per_data_bin = static_cast<double>(file.channels()[usual].bins) / static_cast<double>(data.axis.bins);
    if (is_the_datas || (of_usual > 2 * widths[best] && 2 * of_usual > per_data_bin * equivalent_width(decay))) {
      log.note("{}: the IRF is channel {}, the narrowest (--irf-channel)", name, best);
      return best;
    }
  }
  log.add(usual_log.all());
  return usual;
}

std::optional<size_t> channel_of_own_irf(DataFile& file, const std::string& name, const InstrumentSettings& settings) {
  if (!settings.irf || settings.irf_array || !is_same_file(*settings.irf, name)) return std::nullopt;
  return settings.irf_channel ? *settings.irf_channel : narrowest(equivalent_widths(file));
}

}  // namespace annflim
