#include "deploy/calibrate/channel_choice.h"

#include <fmt/ranges.h>
#include <algorithm>

#include "deploy/core/error.h"

namespace annflim {
namespace {

std::string in_words(const Detectors& detectors) {
  if (detectors.count == 1) return fmt::format("detector {}", detectors.first);
  return fmt::format("detectors {} to {}{}{}", detectors.first, detectors.end() - 1,
                     detectors.skipped.empty() ? "" : " without ", fmt::join(detectors.skipped, ", "));
}

std::optional<size_t> detector_of(const Instrument& trained, const Detectors& among) {
  if (trained.detector && among.are_numbered) return trained.detector;
  return trained.channel ? std::optional(among.detector_at(*trained.channel)) : std::nullopt;
}

}  // namespace

Detectors Detectors::of(const DataFile& file) {
  return {file.first_detector().value_or(0), file.channels().size(), file.first_detector().has_value(),
          file.skipped_detectors()};
}

bool Detectors::has(size_t detector) const {
  return detector >= first && detector < end() && !std::ranges::binary_search(skipped, detector);
}

size_t Detectors::detector_at(size_t channel) const {
  size_t detector = first + channel;
  for (const size_t number : skipped) detector += number <= detector ? 1 : 0;
  return detector;
}

size_t Detectors::channel_of(size_t detector) const {
  return detector - first - static_cast<size_t>(std::ranges::lower_bound(skipped, detector) - skipped.begin());
}

void Detectors::add(const Detectors& other) {
  Detectors both{std::min(first, other.first), 0, are_numbered || other.are_numbered};
  std::ranges::set_union(skipped, other.skipped, std::back_inserter(both.skipped));
  std::erase_if(both.skipped, [&](size_t number) { return has(number) || other.has(number); });
  both.count = std::max(end(), other.end()) - both.end();
  *this = std::move(both);
}

void require_channel(size_t channel, size_t channels, const std::string& name, std::string_view flag) {
  if (channel >= channels)
    bad_call("{} is {}, but the last channel of {} is {}; they count from 0, and --plane chooses within a stack", flag,
             channel, name, channels - 1);
}

ChannelChoice choose_channel(const Detectors& among, const DataSettings& settings, const Instrument* trained,
                             const std::function<std::vector<double>()>& count_photons, const std::string& name,
                             Log& log) {
  if (settings.detector) {
    if (!among.has(*settings.detector))
      bad_call("--detector is {}, but {} has photons only from {}", *settings.detector, name, in_words(among));
    return {*settings.detector, among, true, "--detector"};
  }
  if (settings.channel) {
    require_channel(*settings.channel, among.count, name, "--channel");
    return {among.detector_at(*settings.channel), among, true, "--channel"};
  }
  if (among.count == 1) return {among.first, among, false, "the only one"};

  ChannelChoice choice{0, among, false, "the model's"};
  if (const auto usual = trained != nullptr ? detector_of(*trained, among) : std::nullopt; usual && among.has(*usual)) {
    choice.detector = *usual;
  } else {
    const std::vector<double> photons = count_photons();
    choice.detector = among.detector_at(std::ranges::max_element(photons) - photons.begin());
    choice.origin = fmt::format("the brightest of {}", among.count);
  }
  log.diagnose("chosen_channel", choice.channel(),
               choice.detector != choice.channel() ? fmt::format(" (detector {})", choice.detector) : "",
               choice.origin);
  return choice;
}

size_t channel_in(const Detectors& file, const ChannelChoice& choice, const std::string& name, Log& log) {
  // An export of one channel does not say which that was.
  if (file.count == 1 && !file.are_numbered && !(choice.is_given && choice.detector > 0)) {
    if (choice.among.count > 1) log.diagnose("single_channel", name, choice.channel());
    return 0;
  }
  if (!file.has(choice.detector)) {
    bad_data("{} has photons only from {}, but detector {} is the one that is fitted (--detector, --channel)", name,
             in_words(file), choice.detector);
  }
  return file.channel_of(choice.detector);
}

}  // namespace annflim
