#include "deploy/compare/settings_text.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "deploy/core/text.h"
#include "deploy/options/options.h"

namespace annflim {
namespace {

constexpr size_t kMostListed = 6;

/// Any other setting is stated by its name, so that none can be missing.
// clang-format off
constexpr auto kSentences = std::to_array<std::pair<std::string_view, std::string_view>>({
  {"exclude", "the times {} ns were left out of the fit"},
  {"mask", "pixels were chosen by the mask {}"},
  {"regions", "regions were taken from {}"},
  {"cell-diameter", "cells were taken to be {} pixels across"},
  {"min-photons", "pixels with fewer than {} photons were not fitted"},
  {"irf", "the IRF was {}"},
  {"reference", "the reference dye's decay was {}"},
  {"irf-window", "the IRF was cut to {} ns"},
  {"irf-floor", "{} counts were subtracted from each bin of the IRF"},
  {"shift", "the IRF's shift was {} ns"},
  {"calibration", "the calibration was {}"},
  {"model", "the network was {}"},
  {"weights", "the weights of least squares were: {}"},
  {"patterns", "the patterns were {}"},
  {"donor-tau", "the donor's lifetime was {} ns"},
  {"donor", "the donor's lifetime was measured in {}"},
  {"donor-mask", "the donor's pixels were chosen by the mask {}"},
  {"background-decay", "the decay of the blank {} was part of the model"},
  {"harmonic", "phasors were taken at harmonic {}"},
  {"channel", "the files' channels, counted from 0, were taken as {}"},
  {"detector", "the detectors, counted from 0, were taken as {}"},
  {"axes", "the files' axes were read as {}"},
  {"plane", "the planes were {}"},
  {"frames", "the frames were {}, without the last"},
  {"frames-per-image", "each image of a series had {} frames"},
  {"rebin", "every {} time bins were summed"},
  {"bin-width", "a time bin was {} ns wide"},
  {"period", "the laser's period was {} ns"},
  {"gates", "the gates were those listed in {}"},
  {"gain", "the camera gave {} levels for each photon"},
  {"offset", "the camera's offset was {} levels"},
  {"dark", "the dark image {} was subtracted, and its hot pixels were left out"},
  {"binary-frames", "each image summed {} one-bit frames"},
  {"polarised", "the parallel and perpendicular channels ({}) were fitted together, with one rotational correlation time"},
  {"g-factor", "the G factor was {}"},
  {"pixel-size", "a pixel was {} µm wide"},
    {"align", "frames were registered by cross-correlation with their running sum, and moved by whole pixels"},
  {"nuclei", "each region's nucleus was taken as its darker inner part, by Otsu's threshold"},
  {"stimulus", "the stimulus came at {}; the baseline was the mean before it, the response the largest change after it, and the rate that of the rise from 10 to 90%"},
  {"join", "files were joined along their {}"},
  {"times", "the times of a course, in seconds unless stated, were {}"},
  {"tiles", "the stage's positions, in µm, were {}"},
  {"leave-out", "the regions at the pixels {} were left out"},
});
// clang-format on

std::string value_in_words(const OptionSpec& option, const std::string& value) {
  if (lowercase(value).starts_with("gaussian:")) {
    const std::vector<std::string_view> parts = split(value, ':');
    if (parts.size() == 3) return fmt::format("centred at {} ns and {} ns wide (FWHM)", parts[1], parts[2]);
  }
  if (option.name == "mask" && lowercase(value) == "auto")
    return "that tells the sample from its background by brightness";
  // A paper has no use for the folders of one computer.
  if (names_file(option, value)) return to_utf8(utf8_path(value).filename());
  if (option.name == "stimulus" && parse_number(value)) return value + " s";
  if (const auto items = split(value, ','); option.name == "times" || option.name == "tiles") {
    return items.size() > kMostListed
               ? fmt::format("{}, {} and so on to {} ({} in all)", items[0], items[1], items.back(), items.size())
               : fmt::to_string(fmt::join(items, ", "));
  }
  const bool has_ranges = option.group == "Ranges" || option.placeholder.find("A:B") != std::string_view::npos;
  return has_ranges ? fmt::to_string(fmt::join(split(value, ':'), " to ")) : value;
}

std::string statement_of(const OptionSpec& option, const std::string& values) {
  if (const auto quantity = find_quantity(option.name); quantity && option.group == "Ranges") {
    const std::string label = lowercase(describe(*quantity).label);
    return fmt::format("{}{} was {} {}{}", std::isdigit(label.back()) != 0 ? "" : "the ", label,
                       values.find(" to ") != std::string::npos ? "bounded from" : "fixed at", values,
                       describe(*quantity).units == "ns" ? " ns" : "");
  }
  const auto* sentence = std::ranges::find(kSentences, option.name, [](const auto& own) { return own.first; });
  // A switch's sentence holds only where it is on.
  const bool is_fitting =
      sentence != kSentences.end() && (values == "true" || sentence->second.find("{}") != std::string_view::npos);
  if (is_fitting) return fmt::format(fmt::runtime(sentence->second), values);
  return fmt::format("annflim's setting --{} was {}", option.name, values == "true" ? "on" : values);
}

}  // namespace

bool changes_numbers(const OptionSpec& option) {
  return (option.commands & command::kFit) != 0 && (option.group != "General" || option.name == "device") &&
         !is_of_pictures(option.name) && option.name != "truth" && option.name != "deviance";
}

std::string settings_in_words(std::span<const FitRecord> records, const std::set<std::string>& stated) {
  std::map<std::string, std::set<std::string>> values_by_name;
  std::map<std::string, size_t> files_by_name;
  size_t files = 0;
  for (const FitRecord& record : records) {
    files += record.channels.empty() ? 0 : 1;
    for (const auto& [name, values] : record.settings.all()) {
      const OptionSpec& option = *record.settings.spec_of(name);
      if (!changes_numbers(option)) continue;
      std::vector<std::string> words(values.size());
      std::ranges::transform(values, words.begin(),
                             [&](const std::string& value) { return value_in_words(option, value); });
      values_by_name[name].insert(fmt::to_string(fmt::join(words, " and ")));
      ++files_by_name[name];
    }
  }
  std::string text;
  for (const auto& [name, values] : values_by_name) {
    const OptionSpec& option = *Options().spec_of(name);
    const size_t own_files = files_by_name[name];
    if (name.ends_with(".file") || name.ends_with("parts") ||
        (values.size() == 1 && own_files == files && stated.contains(std::string(option.name))))
      continue;
    const bool is_listed =
        values.size() <= kMostListed || !(option.takes_paths() || name == "times" || name == "tiles");
    std::string sentence =
        statement_of(option, is_listed ? fmt::to_string(fmt::join(values, " or ")) : "that of each image");
    if (values.size() > 1 && is_listed) sentence += ", depending on the image";
    if (own_files < files) sentence = fmt::format("in {} of the {} images, {}", own_files, files, sentence);
    if (const size_t dot = name.rfind('.'); dot != std::string::npos)
      sentence = fmt::format("for channel {}, {}", name.substr(0, dot), sentence);
    sentence[0] = sentence.starts_with("annflim") ? 'a' : static_cast<char>(std::toupper(sentence[0]));
    text += sentence + ". ";
  }
  return text;
}

}  // namespace annflim
