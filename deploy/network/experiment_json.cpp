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
  instrument.axis = {json.at("bins"), json.at("bin_width_ns")};
  instrument.window = {json.at("window_bins").at(0), json.at("window_bins").at(1)};
  instrument.period_ns = optional_in<double>(json, "period_ns");
  instrument.channel = optional_in<size_t>(json, "channel");
  instrument.shift_ns = json.at("shift_ns");
  // Older files lack these.
  if (json.contains("detector")) instrument.detector = json.at("detector").get<size_t>();
  if (json.contains("rise_ns")) instrument.rise_ns = json.at("rise_ns").get<double>();
  if (const Json& irf = json.at("irf"); !irf.is_null()) {
    instrument.irf = Irf{irf.at("start_ns"), irf.at("bin_width_ns"), irf.at("counts").get<std::vector<double>>()};
    instrument.irf_is_estimated = irf.at("estimated");
  }
  return instrument;
}

bool is_possible(const Instrument& instrument) {
  const double width_ns = instrument.axis.bin_width_ns;
  const auto is_near = [&](double time_ns) { return std::abs(time_ns) < 1e7 * width_ns; };
  const auto& irf = instrument.irf;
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
    irf = {{"start_ns", instrument.irf->start_ns},
           {"bin_width_ns", instrument.irf->bin_width_ns},
           {"estimated", instrument.irf_is_estimated},
           {"counts", instrument.irf->counts}};
  }
  Json json{{"bins", instrument.axis.bins},
            {"bin_width_ns", instrument.axis.bin_width_ns},
            {"window_bins", {instrument.window.begin, instrument.window.end}},
            {"period_ns", or_null(instrument.period_ns)},
            {"channel", or_null(instrument.channel)},
            {"shift_ns", instrument.shift_ns}};
  if (instrument.detector) json["detector"] = *instrument.detector;
  if (instrument.rise_ns) json["rise_ns"] = *instrument.rise_ns;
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
  return Json{{"ranges", ranges}, {"instrument", instrument_json(experiment.instrument)}}.dump();
}

Experiment experiment_from_json(std::string_view text, std::string_view file_name) {
  Experiment experiment;
  try {
    const Json json = Json::parse(text);
    experiment.instrument = read_instrument(json.at("instrument"));
    const Json& ranges = json.at("ranges");
    experiment.photons = ranges.at("photons");
    experiment.ranges.components = std::clamp(ranges.at("components").get<int>(), 1, kMaxComponents);
    for (const Quantity quantity : experiment.ranges.parameters()) {
      experiment.ranges.parameter(quantity) = ranges.at(name_of(quantity));
    }
    experiment.ranges.settle();
  } catch (const std::exception& fault) {
    bad_data("{} is broken: its instrument and ranges cannot be read ({})", file_name, fault.what());
  }
  if (!is_possible(experiment.instrument) || !(experiment.photons.low >= 1 && experiment.photons.span() >= 0)) {
    bad_data("{} is broken: it describes an impossible instrument", file_name);
  }
  return experiment;
}

}  // namespace annflim
