#include "deploy/options/value_readers.h"

#include <algorithm>

#include "deploy/core/error.h"
#include "deploy/core/json.h"
#include "deploy/core/text.h"

namespace annflim {
namespace {

constexpr size_t kMostDrawnBytes = size_t{1} << 20U;

/// "drawn" for "Drawn:...", and "auto" for itself.
std::string form_of(std::string_view value) {
  const size_t colon = value.find(':');
  const std::string start = lowercase(trim(value.substr(0, colon)));
  const bool is_form =
      colon == std::string_view::npos ? start == "auto" : start == "drawn" || start == "phasor" || start == "clusters";
  return is_form ? start : "";
}

std::vector<Point> ring_of(const Json& numbers, std::string_view flag, const std::string& name) {
  const auto is_place = [](const Json& number) { return number.is_number() && std::abs(number.get<double>()) < 6e4; };
  if (!numbers.is_array() || numbers.size() < 6 || numbers.size() % 2 != 0 || !std::ranges::all_of(numbers, is_place))
    bad_call("--{}: {:?} must be a list of x and y for three or more corners, in pixels", flag, name);
  std::vector<Point> ring(numbers.size() / 2);
  // As ImageJ's files hold them.
  for (size_t k = 0; k < ring.size(); ++k) ring[k] = {numbers[2 * k].get<float>(), numbers[2 * k + 1].get<float>()};
  return ring;
}

std::vector<DrawnRegion> read_drawn(std::string_view text, std::string_view flag) {
  if (text.size() > kMostDrawnBytes)
    bad_call("--{} is longer than the limit of 1 MiB; save the regions as ImageJ's .zip", flag);
  size_t names = 0;
  const auto check = [&](int depth, Json::parse_event_t event, const Json& /*value*/) {
    if (depth > 3) bad_call("--{} is nested too deeply for a list of corners", flag);
    names += event == Json::parse_event_t::key ? 1 : 0;
    return true;
  };
  const Json json = parse_json(text, check, false);
  if (!json.is_object() || json.empty() || json.size() != names)
    bad_call(R"(--{} must be JSON that names each region once, as in drawn:{{"nucleus": [10,10, 40,10, 25,30]}})",
             flag);
  std::vector<DrawnRegion> regions;
  for (const auto& [name, shape] : json.items()) {
    Outline& outline = regions.emplace_back(DrawnRegion{{name}}).outline;
    std::ranges::replace_if(outline.name, [](unsigned char letter) { return letter < ' '; }, ' ');
    const bool has_rings = shape.is_array() && !shape.empty() && shape[0].is_array();
    for (const Json& ring : has_rings ? shape : Json::array({shape}))
      outline.rings.push_back(ring_of(ring, flag, name));
  }
  return regions;
}

std::vector<PhasorCursor> read_cursors(std::string_view text, std::string_view flag) {
  std::vector<PhasorCursor> cursors;
  for (const std::string_view item : split(text, ',')) {
    if (cursors.size() == kMostPhasorClasses)
      bad_call("--{} has more cursors than the limit of {}", flag, kMostPhasorClasses);
    const size_t start = item.rfind('=') + 1;
    const std::vector<double> numbers = numbers_between_colons(item.substr(start));
    if (numbers.size() != 3 || !is_in_phasor_plot({numbers[0], numbers[1]}) || !Interval{1e-4, 2}.contains(numbers[2]))
      bad_call("--{} has {:?}, but a cursor is G:S:RADIUS or NAME=G:S:RADIUS, as in phasor:free=0.9:0.2:0.05", flag,
               item);
    std::string name(start > 1 ? trim(item.substr(0, start - 1)) : fmt::format("cursor {}", cursors.size() + 1));
    std::ranges::replace_if(name, [](unsigned char letter) { return letter < ' '; }, ' ');
    if (std::ranges::count(cursors, name, &PhasorCursor::name) > 0)
      bad_call("--{} has two cursors named {:?}", flag, name);
    cursors.push_back({name, {numbers[0], numbers[1]}, numbers[2]});
  }
  return cursors;
}

void read_labels(const Options& given, std::string_view flag, std::optional<std::filesystem::path>& file, bool& finds,
                 std::vector<DrawnRegion>& drawn, PhasorSelection& selection) {
  const std::string value = given.text(flag).value_or("");
  const std::string form = form_of(value);
  const std::string_view rest = std::string_view(value).substr(value.find(':') + 1);
  finds = form == "auto";
  if (form.empty()) file = given.path(flag);
  if (form == "drawn") drawn = read_drawn(rest, flag);
  if (form == "phasor") selection.cursors = read_cursors(rest, flag);
  if (form != "clusters") return;
  const double count = parse_number(trim(rest)).value_or(0);
  if (count < 2 || count > kMostPhasorClasses || count != std::floor(count))
    bad_call("--{} is {:?}, but takes from 2 to {} clusters", flag, value, kMostPhasorClasses);
  selection.clusters = static_cast<size_t>(count);
}

}  // namespace

bool describes_labels(std::string_view value) { return !form_of(value).empty(); }

void read_mask(const Options& given, std::string_view name, Request& request) {
  LabelSources& labels = request.pixels.labels;
  read_labels(given, name, labels.mask, labels.finds_mask, labels.drawn_mask, labels.mask_by_phasor);
  if (labels.mask_by_phasor.clusters > 0) bad_call("every pixel lies in a cluster, so those are for --regions");
}

void read_regions(const Options& given, std::string_view name, Request& request) {
  LabelSources& labels = request.pixels.labels;
  read_labels(given, name, labels.regions, labels.finds_regions, labels.drawn_regions, labels.regions_by_phasor);
}

}  // namespace annflim
