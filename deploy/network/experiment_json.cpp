#include "deploy/network/experiment_json.h"

#include <algorithm>
#include <cmath>

#include "deploy/core/error.h"
#include "deploy/core/json.h"
#include "deploy/io/cube.h"

namespace annflim {
namespace {

Instrument read_instrument(const Json& json) {
  Instrument instrument;
  instrument.axis = {json.at("bins"), json.at("bin_width_ns"), gates_from_json(json.value("gates", Json()))};
  instrument.window = {json.at("window_bins").at(0), json.at("window_bins").at(1)};
  instrument.period_ns = optional_in<double>(json, "period_ns");
  instrument.channel = optional_in<size_t>(json, "channel");
  instrument.shift_ns = json.at("shift_ns");
  // Older files lack these.
  if (json.contains("detector")) instrument.detector = json.at("detector").get<size_t>();
  if (json.contains("rise_ns")) instrument.rise_ns = json.at("rise_ns").get<double>();
  instrument.tail_lead_ns = json.value("tail_lead_ns", 0.0);
  instrument.tail_start_bin = json.value("tail_start_bin", size_t{0});
  instrument.start_ns = json.value("start_ns", 0.0);
  instrument.pulses_per_sync = json.value("pulses_per_sync", 1);
  instrument.shift_sigma_ns = json.value("shift_sigma_ns", 0.0);
  instrument.broadening_ns2 = json.value("broadening_ns2", 0.0);
  for (const Json& range : json.value("excluded_bins", Json::array()))
    instrument.excluded.push_back({range.at(0), range.at(1)});
  if (json.contains("shift_map")) {
    const Json& map = json.at("shift_map");
    instrument.shift_map = std::make_shared<ShiftMap>(
        ShiftMap{map.at("rows"), map.at("columns"), map.at("shift_ns").get<std::vector<float>>()});
  }
  if (const Json& irf = json.at("irf"); !irf.is_null()) {
    instrument.irf = Irf{irf.at("start_ns"), irf.at("bin_width_ns"), irf.at("counts").get<std::vector<double>>()};
    instrument.irf_is_estimated = irf.at("estimated");
    instrument.irf_shape_doubt =
        Interval{0, 1}.clamp(irf.value("shape_doubt", instrument.irf_is_estimated ? 1.0 : 0.0));
    instrument.irf_noise = {irf.value("count_size", 0.0), irf.value("floor", 0.0)};
  }
  return instrument;
}

bool is_possible(const Instrument& instrument) {
  const double width_ns = instrument.axis.bin_width_ns;
  const auto is_near = [&](double time_ns) { return std::abs(time_ns) < 1e7 * width_ns; };
  const auto& irf = instrument.irf;
  const auto is_in_axis = [&](IndexRange range) {
    return range.begin < range.end && range.end <= instrument.axis.bins;
  };
  const auto is_small = [&](double time_ns) {
    return std::abs(time_ns) <= static_cast<double>(instrument.axis.bins) * width_ns;
  };
  const auto is_side = [](size_t side) { return side >= 1 && side <= ShiftMap::kMostSide; };
  const auto has_no_width = [](const Gate& gate) { return gate.width_ns == 0; };
  if (const SharedGates& gates = instrument.axis.gates;
      gates &&
      (gates->all.size() != instrument.axis.bins || !std::ranges::is_sorted(gates->all, {}, &Gate::start_ns) ||
       std::ranges::any_of(gates->all, has_no_width) || (gates->are_phases() && !(instrument.period_ns && irf))))
    return false;
  const auto& map = instrument.shift_map;
  if (map && !(is_side(map->rows) && is_side(map->columns) && map->shift_ns.size() == map->rows * map->columns &&
               std::ranges::all_of(map->shift_ns, is_small)))
    return false;
  if (instrument.pulses_per_sync < 1 ||
      (instrument.tail_start_bin > 0 &&
       (instrument.tail_start_bin >= instrument.window.end || instrument.excluded.empty())))
    return false;
  if (instrument.excluded.size() > kMostExcludedRanges + 1 || !std::ranges::all_of(instrument.excluded, is_in_axis) ||
      !is_small(instrument.tail_lead_ns) ||
      std::min({instrument.shift_sigma_ns, instrument.tail_lead_ns, instrument.irf_noise.count_size,
                instrument.irf_noise.floor}) < 0)
    return false;
  return instrument.axis.bins <= limit::kBins && width_ns > 0 && instrument.window.begin < instrument.window.end &&
         instrument.window.size() >= 2 && instrument.window.end <= instrument.axis.bins &&
         is_near(instrument.shift_ns) && instrument.period_ns.value_or(width_ns) >= width_ns &&
         instrument.period_ns.value_or(0) < 1e9 * width_ns &&
         (!irf || (irf->bin_width_ns > 0 && is_near(irf->time_ns().low) && is_near(irf->time_ns().high) &&
                   !irf->counts.empty() && std::ranges::min(irf->counts) >= 0 && std::ranges::max(irf->counts) > 0));
}

}  // namespace

Json instrument_json(const Instrument& instrument) {
  Json irf;
  if (instrument.irf) {
    irf = {{"start_ns", instrument.irf->start_ns},     {"bin_width_ns", instrument.irf->bin_width_ns},
           {"estimated", instrument.irf_is_estimated}, {"count_size", instrument.irf_noise.count_size},
           {"floor", instrument.irf_noise.floor},      {"shape_doubt", instrument.irf_shape_doubt},
           {"counts", instrument.irf->counts}};
  }
  Json json{{"bins", instrument.axis.bins},
            {"bin_width_ns", instrument.axis.bin_width_ns},
            {"window_bins", {instrument.window.begin, instrument.window.end}},
            {"period_ns", or_null(instrument.period_ns)},
            {"channel", or_null(instrument.channel)},
            {"shift_ns", instrument.shift_ns}};
  if (instrument.axis.gates) json["gates"] = gates_json(instrument.axis.gates);
  if (instrument.detector) json["detector"] = *instrument.detector;
  if (instrument.rise_ns) json["rise_ns"] = *instrument.rise_ns;
  if (instrument.tail_start_bin > 0) json["tail_start_bin"] = instrument.tail_start_bin;
  if (instrument.start_ns != 0) json["start_ns"] = instrument.start_ns;
  if (instrument.pulses_per_sync > 1) json["pulses_per_sync"] = instrument.pulses_per_sync;
  if (instrument.tail_lead_ns > 0) json["tail_lead_ns"] = instrument.tail_lead_ns;
  if (instrument.irf)
    json.update({{"shift_sigma_ns", instrument.shift_sigma_ns}, {"broadening_ns2", instrument.broadening_ns2}});
  for (const IndexRange range : instrument.excluded) json["excluded_bins"].push_back({range.begin, range.end});
  if (const auto& map = instrument.shift_map)
    json["shift_map"] = {{"rows", map->rows}, {"columns", map->columns}, {"shift_ns", map->shift_ns}};
  json["irf"] = irf;
  return json;
}

Instrument instrument_from_json(const Json& json, std::string_view file_name) {
  Instrument instrument = read_instrument(json);
  if (!is_possible(instrument)) bad_data("{} is broken: it describes an impossible instrument", file_name);
  return instrument;
}

std::string to_json(const Experiment& experiment) {
  Json ranges{{"components", experiment.ranges.components}, {"photons", experiment.photons}};
  for (const Quantity quantity : experiment.ranges.parameters())
    ranges[name_of(quantity)] = experiment.ranges.of(quantity);
  return to_text(Json{{"ranges", ranges}, {"instrument", instrument_json(experiment.instrument)}});
}

Experiment experiment_from_json(std::string_view text, std::string_view file_name) {
  Experiment experiment;
  try {
    const Json json = parse_json(text);
    experiment.instrument = read_instrument(json.at("instrument"));
    const Json& ranges = json.at("ranges");
    experiment.photons = ranges.at("photons");
    experiment.ranges.components = std::clamp(ranges.at("components").get<int>(), 1, kMaxComponents);
    for (const Quantity quantity : experiment.ranges.parameters()) {
      experiment.ranges.parameter(quantity) = ranges.at(name_of(quantity));
    }
    experiment.ranges.validate();
  } catch (const std::exception& fault) {
    bad_data("{} is broken: its instrument and ranges cannot be read ({})", file_name, fault.what());
  }
  if (!is_possible(experiment.instrument) || !(experiment.photons.low >= 1 && experiment.photons.span() >= 0)) {
    bad_data("{} is broken: it describes an impossible instrument", file_name);
  }
  return experiment;
}

}  // namespace annflim
