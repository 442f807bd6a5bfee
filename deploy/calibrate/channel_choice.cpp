#include "deploy/calibrate/channel_choice.h"

#include <algorithm>

#include "deploy/core/error.h"

namespace annflim {
namespace {

std::string in_words(const Detectors& detectors) {
  return detectors.count == 1
             ? fmt::format("detector {}", detectors.first)
             : fmt::format("detectors {} to {}", detectors.first, detectors.first + detectors.count - 1);
}

std::optional<size_t> detector_of(const Instrument& trained, const Detectors& among) {
  if (trained.detector && among.are_numbered) return trained.detector;
  return trained.channel ? std::optional(among.first + *trained.channel) : std::nullopt;
}

}  // namespace

Detectors Detectors::of(const DataFile& file) {
  return {file.first_detector().value_or(0), file.channels().size(), file.first_detector().has_value()};
}

void Detectors::add(const Detectors& other) {
  const size_t end = std::max(first + count, other.first + other.count);
  first = std::min(first, other.first);
  *this = {first, end - first, are_numbered || other.are_numbered};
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
    return {among.first + *settings.channel, among, true, "--channel"};
  }
  if (among.count == 1) return {among.first, among, false, "the only one"};

  ChannelChoice choice{0, among, false, "the model's"};
  if (const auto usual = trained != nullptr ? detector_of(*trained, among) : std::nullopt; usual && among.has(*usual)) {
    choice.detector = *usual;
  } else {
    const std::vector<double> photons = count_photons();
    choice.detector = among.first + static_cast<size_t>(std::ranges::max_element(photons) - photons.begin());
    choice.origin = fmt::format("the brightest of {}", among.count);
  }
  log.diagnose("chosen_channel", choice.channel(),
               among.first > 0 ? fmt::format(" (detector {})", choice.detector) : "", choice.origin);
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
  return choice.detector - file.first;
}

}  // namespace annflim
