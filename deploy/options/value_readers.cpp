#include "deploy/options/value_readers.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <set>

#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/decay/instrument.h"
#include "deploy/render/colour_map.h"

namespace annflim {
namespace {

/// An item of a list, in the form that the getters take.
Options alone(std::string_view name, std::string_view item) {
  Options one;
  one.set(name, std::string(item));
  return one;
}

IndexRange read_indices(const Options& given, std::string_view name, std::string_view what, uint64_t most) {
  const Interval range = given.range(name).value_or(Interval());
  if (range.low < 0 || range.high > static_cast<double>(most) || range.low != std::floor(range.low) ||
      range.high != std::floor(range.high)) {
    bad_call("--{} is {}, but {} are whole numbers from 0", name, to_string(range), what);
  }
  return {static_cast<size_t>(range.low), static_cast<size_t>(range.high) + (range.fixed() ? 1 : 0)};
}

}  // namespace

std::optional<Interval> read_times(const Options& given, std::string_view name) {
  const auto window = given.range(name);
  if (window && window->fixed()) bad_call("--{} is one time, but must be A:B, in ns", name);
  return window;
}

std::optional<IndexRange> read_frames(const Options& given, std::string_view name) {
  return read_indices(given, name, "frames", limit::kFrames);
}

std::vector<size_t> read_planes(const Options& given, std::string_view name) {
  std::set<size_t> planes;
  for (const std::string& item : given.list(name)) {
    const IndexRange range = read_indices(alone(name, item), name, "planes", limit::kPlanes);
    for (size_t plane = range.begin; plane < range.end; ++plane) planes.insert(plane);
  }
  if (planes.empty()) bad_call("--{} names no plane", name);
  return {planes.begin(), planes.end()};
}

std::optional<ImageSize> read_size(const Options& given, std::string_view name) {
  const std::string text = given.text(name).value_or("");
  const std::vector<std::string_view> sides = split(text, ':');
  if (sides.size() == 1 && given.has("phantom")) return std::nullopt;
  if (sides.size() != 2)
    bad_call("--{} is {:?}, but must be rows and columns, as in 256:512, or the side of a --phantom", name, text);
  const auto side = [&](size_t index) { return alone(name, sides[index]).count(name, 1, limit::kPixels).value_or(1); };
  return ImageSize{side(0), side(1)};
}

std::string read_axes(const Options& given, std::string_view name) {
  std::string letters(trim(given.text(name).value_or("")));
  std::ranges::transform(letters, letters.begin(), [](unsigned char letter) { return std::toupper(letter); });
  const auto is_axis = [&](char letter) {
    return kAxisLetters.find(letter) != std::string_view::npos && std::ranges::count(letters, letter) == 1;
  };
  if (!std::ranges::all_of(letters, is_axis) || letters.find('H') == std::string::npos)
    bad_call("--{} is {:?}, but must have H for the histogram, and any of T C Z Y X, each once", name, letters);
  return letters;
}

std::vector<Interval> read_excluded_times(const Options& given, std::string_view name) {
  const std::vector<std::string> items = given.list(name);
  if (items.size() > kMostExcludedRanges)
    bad_call("--{} has {} ranges, past the limit of {}", name, items.size(), kMostExcludedRanges);
  // A config's [A, B] is one range, as it is for every other setting.
  if (items.size() == 2 && parse_number(items[0]) && parse_number(items[1]))
    return {read_times(alone(name, items[0] + ":" + items[1]), name).value_or(Interval())};
  std::vector<Interval> times_ns;
  times_ns.reserve(items.size());
  for (const std::string& item : items) times_ns.push_back(read_times(alone(name, item), name).value_or(Interval()));
  return times_ns;
}

void read_polarised(const Options& given, std::string_view name, Request& request) {
  const std::string text = given.text(name).value_or("");
  std::vector<size_t> channels;
  for (const std::string_view part : split(text, ',')) {
    const double number = parse_number(trim(part)).value_or(-1);
    channels.push_back(number >= 0 && number < limit::kChannels && number == std::floor(number)
                           ? static_cast<size_t>(number)
                           : limit::kChannels);
  }
  if (channels.size() != 2 || channels[0] == channels[1] || std::ranges::max(channels) == limit::kChannels)
    bad_call("--polarised is {:?}, but must name two channels, the parallel one first, as in 0,1", text);
  request.instrument.polarised = {channels[0], channels[1]};
  request.data.channel = channels[0];
}

void read_bin(const Options& given, std::string_view name, Request& request) {
  const std::string text = lowercase(trim(given.text(name).value_or("")));
  request.pixels.bins_adaptively = text == "auto";
  if (request.pixels.bins_adaptively) return;
  if (!parse_number(text)) bad_call("--{} is {:?}, but must be a whole number from 0 to 64, or auto", name, text);
  request.pixels.bin_radius = given.count(name, 0, 64).value_or(0);
}

std::vector<double> numbers_between_colons(std::string_view text) {
  std::vector<double> numbers;
  for (const std::string_view part : split(text, ':')) {
    const auto number = parse_number(part);
    if (!number) return {};
    numbers.push_back(*number);
  }
  return numbers;
}

bool is_in_phasor_plot(Phasor point) { return std::abs(point.g) <= 1.5 && std::abs(point.s) <= 1.5; }

std::vector<PhasorComponent> read_phasor_components(const Options& given, std::string_view name) {
  const std::vector<std::string> items = given.list(name);
  if (items.size() < 2 || items.size() > kPhotonFractions.size())
    bad_call("--{} takes two or three components between commas, as in 0.4,2.5", name);
  std::vector<PhasorComponent> components;
  for (const std::string& item : items) {
    const std::vector<double> numbers = numbers_between_colons(item);
    const bool is_lifetime = numbers.size() == 1 && Interval{0, 1e9}.contains(numbers[0]);
    if (!is_lifetime && (numbers.size() != 2 || !is_in_phasor_plot({numbers[0], numbers[1]})))
      bad_call("--{} has {:?}, but a component is a lifetime in ns, or a point G:S", name, item);
    components.push_back(is_lifetime ? PhasorComponent{numbers[0]} : PhasorComponent{{}, {numbers[0], numbers[1]}});
  }
  return components;
}

void read_autofluorescence(const Options& given, std::string_view name, Request& request) {
  const std::string text = given.text(name).value_or("");
  const std::vector<double> numbers = numbers_between_colons(text);
  if (numbers.size() != 3 || !is_in_phasor_plot({numbers[0], numbers[1]}) || !Interval{0, 100}.contains(numbers[2]))
    bad_call("--{} is {:?}, but must be G:S:WEIGHT, as in 0.6:0.35:0.1", name, text);
  request.method.trajectory.autofluorescence = {numbers[0], numbers[1]};
  request.method.trajectory.autofluorescence_weight = numbers[2];
}

void read_components(const Options& given, std::string_view name, Request& request) {
  const std::string text = lowercase(trim(given.text(name).value_or("")));
  request.ranges.chooses_components = text == "auto";
  if (request.ranges.chooses_components) return;
  if (!parse_number(text)) bad_call("--{} is {:?}, but must be 1, 2, 3 or auto", name, text);
  request.ranges.components = static_cast<int>(given.count(name, 1, kMaxComponents).value_or(0));
}

std::vector<Quantity> read_quantities(const Options& given, std::string_view name) {
  std::vector<Quantity> quantities;
  for (const std::string& item : given.list(name)) {
    const auto quantity = find_quantity(lowercase(item));
    if (!quantity) bad_call("--{} has {:?}, which is no map; name some such as tau_mean,fraction1", name, item);
    quantities.push_back(*quantity);
  }
  return quantities;
}

std::string read_colours(const Options& given, std::string_view name) {
  return std::string(ColourMap::kNames.at(given.choice(name, ColourMap::kNames).value_or(0)));
}

void read_range(const Options& given, std::string_view name, Request& request) {
  if (const auto quantity = find_quantity(name)) request.ranges.given[*quantity] = given.range(name);
}

void read_pictures(const Options& given, std::string_view name, Request& request) {
  PictureSettings& pictures = request.pictures;
  for (const std::string& item : given.list(name)) {
    const std::vector<std::string_view> parts = split(item, '=');
    const std::string picture = lowercase(parts[0]);
    const auto quantity = find_quantity(picture);
    const auto derived =
        std::ranges::find(request.derived, picture, [](const DerivedSetting& map) { return lowercase(map.name); });
    const bool is_derived = derived != request.derived.end();
    if (!quantity && !is_derived && (parts.size() > 1 || std::ranges::count(PictureSettings::kPlots, picture) == 0)) {
      bad_call("--{} has {:?}, but takes maps such as tau1 or tau_mean=0.5:2, and histogram, phasor or decay", name,
               item);
    }
    if (parts.size() > 1) {
      const Interval range = alone(name, parts[1]).range(name).value_or(Interval());
      if (range.fixed()) bad_call("--{} has {:?}, but a range is LOW:HIGH", name, item);
      (quantity && !is_derived ? pictures.ranges[*quantity].emplace() : pictures.derived_ranges[derived->name]) = range;
    }
    if (picture != "tau_mean" && !is_derived && std::ranges::count(pictures.names, picture) == 0)
      pictures.names.push_back(picture);
  }
}

}  // namespace annflim
