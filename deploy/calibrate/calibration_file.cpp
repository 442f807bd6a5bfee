#include "deploy/calibrate/calibration_file.h"

#include <fmt/ranges.h>

#include "deploy/core/json.h"
#include "deploy/core/text.h"
#include "deploy/core/version.h"
#include "deploy/io/input_file.h"
#include "deploy/io/results/result_file.h"
#include "deploy/network/experiment_json.h"
#include "deploy/network/model_file.h"

namespace annflim {
namespace {

constexpr const char* kFormat = "annflim calibration";

Json channel_json(const Calibration& calibration) {
  const ChannelChoice& channel = calibration.channel;
  return {{"name", calibration.name},
          {"made_from", calibration.made_from},
          {"files", calibration.files},
          {"channel",
           {{"detector", channel.detector},
            {"first_detector", channel.among.first},
            {"detectors", channel.among.count},
            {"numbered", channel.among.are_numbered},
            {"skipped_detectors", channel.among.skipped},
            {"given", channel.is_given},
            {"origin", channel.origin}}},
          {"components", or_null(calibration.components)},
          {"peak_bin", calibration.peak_bin},
          {"shift_given", calibration.is_shift_given},
          {"window_found", calibration.is_window_found},
          {"has_scatter", calibration.has_scatter},
          {"sample_photons", or_null(calibration.sample_photons)},
          {"model_hash", calibration.model_hash},
          {"origins", calibration.origins},
          {"settings", calibration.settings},
          {"diagnostics", calibration.diagnostics},
          {"instrument", instrument_json(calibration.instrument)}};
}

/// Version 1 had only the words of its messages.
Json migrated_from_version_1(Json json) {
  Diagnostics diagnostics;
  for (const std::string text : json.at("notes"))
    diagnostics.push_back({text.starts_with("window ") ? "window" : "", Diagnostic::Level::kNote, text});
  for (const std::string text : json.at("warnings")) diagnostics.push_back(Diagnostic::of("stored_warning", {text}));
  json.update({{"diagnostics", diagnostics},
               {"has_scatter", false},
               {"window_found", json.at("origins").value("window", "") == "the live bins"}});
  return json;
}

Calibration channel_from_json(const Json& json, const std::string& name) {
  const Json& channel = json.at("channel");
  Calibration calibration{
      .name = json.at("name"),
      .channel = {channel.at("detector"),
                  {channel.at("first_detector"), channel.at("detectors"), channel.at("numbered"),
                   channel.value("skipped_detectors", std::vector<size_t>())},
                  channel.at("given"),
                  channel.at("origin")},
      .instrument = instrument_from_json(json.at("instrument"), name),
      .peak_bin = json.at("peak_bin"),
      .components = optional_in<int>(json, "components"),
      .is_shift_given = json.at("shift_given"),
      .is_window_found = json.at("window_found"),
      .has_scatter = json.at("has_scatter"),
      .sample_photons = json.contains("sample_photons") ? optional_in<double>(json, "sample_photons") : std::nullopt,
      .model_hash = json.at("model_hash"),
      .made_from = json.at("made_from"),
      .files = json.at("files"),
      .settings = json.at("settings"),
      .origins = json.at("origins"),
      .diagnostics = json.at("diagnostics")};
  if (!calibration.channel.among.has(calibration.channel.detector) ||
      calibration.peak_bin >= calibration.instrument.window.end ||
      !Interval{1, kMaxComponents}.contains(calibration.components.value_or(1))) {
    bad_data("{} is broken: its channel, its peak or its components are impossible", name);
  }
  return calibration;
}

}  // namespace

std::string to_json(std::span<const Calibration> channels, int indent) {
  Json json{{"format", kFormat},
            {"format_version", kCalibrationFormatVersion},
            {"program", program_version()},
            {"channels", Json::array()}};
  for (const Calibration& calibration : channels) json["channels"].push_back(channel_json(calibration));
  return to_text(json, indent);
}

std::vector<Calibration> calibrations_from_json(std::string_view text, const std::string& name) {
  const auto refuse_depth = [&](int depth, Json::parse_event_t /*event*/, const Json& /*value*/) {
    if (depth > 16) bad_data("{} is nested too deeply for a calibration", name);
    return true;
  };
  std::vector<Calibration> channels;
  try {
    const Json json = parse_json(text, refuse_depth, false);
    if (!json.is_object() || json.value("format", "") != kFormat)
      bad_data("{} is no calibration; give a file from annflim calibrate, or a result", name);
    const double version = json.at("format_version");
    if (version > kCalibrationFormatVersion) {
      bad_data("{} is a calibration of format {}, but this annflim reads up to {}; update annflim", name, version,
               kCalibrationFormatVersion);
    }
    for (const Json& channel : json.at("channels"))
      channels.push_back(channel_from_json(version < 2 ? migrated_from_version_1(channel) : channel, name));
  } catch (const Json::exception& fault) {
    bad_data("{} is broken: its calibration cannot be read ({})", name, fault.what());
  }
  return channels;
}

std::vector<Calibration> calibrations_of_result(const Attributes& attributes, const std::string& name) {
  if (const auto stored = attributes.text("calibration")) return calibrations_from_json(*stored, name);
  const Experiment experiment = experiment_from_json(attributes.text("experiment").value_or(""), name);
  const Instrument& instrument = experiment.instrument;
  const auto channel =
      static_cast<size_t>(Interval{0, limit::kChannels}.clamp(attributes.number("channel").value_or(0)));
  return {{.channel = {channel, {.count = instrument.channel || channel > 0 ? channel + 2 : 1}, false, name},
           .instrument = instrument,
           .peak_bin = instrument.peak_bin(),
           .model_hash = attributes.text("model_hash").value_or(""),
           .made_from = attributes.text("input").value_or(name)}};
}

Calibration calibration_of_result(const Attributes& attributes, const std::string& channel_name,
                                  const std::string& name) {
  for (const Calibration& calibration : calibrations_of_result(attributes, name)) {
    if (channel_name.empty() || calibration.name == channel_name) return calibration;
  }
  bad_data("{} is broken: it has no calibration", name);
}

Calibration calibration_of(const Model& model) {
  Calibration calibration{.instrument = model.instrument,
                          .peak_bin = model.instrument.peak_bin(),
                          .components = model.ranges.components,
                          .has_scatter = model.ranges.scatter.high > 0,
                          .takes_new_irf = true,
                          .model_hash = model.hash,
                          .made_from = model.name};
  for (const char* part : {"bin_width", "period", "window", "irf", "shift"}) calibration.origins[part] = "the model";
  if (model.instrument.irf_is_estimated) calibration.diagnostics = {Diagnostic::of("estimated_irf", {})};
  return calibration;
}

std::vector<Calibration> load_calibrations(const std::filesystem::path& path) {
  if (is_model(path)) return {calibration_of(load_model(path))};
  const std::string name = to_utf8(path);
  std::vector<Calibration> channels =
      is_result(path) ? calibrations_of_result(ResultReader(path).root_attributes(), name)
                      : calibrations_from_json(InputFile(path).read_all(limit::kTextBytes, "a calibration"), name);
  if (channels.empty()) bad_data("{} is broken: it has no channel", name);
  return channels;
}

bool is_calibration(const std::filesystem::path& path) {
  return InputFile(path).head(64).find(fmt::format("\"{}\"", kFormat)) != std::string::npos;
}

Calibration load_calibration(const std::filesystem::path& path, const std::string& channel_name,
                             const DataSettings& settings) {
  const std::vector<Calibration> channels = load_calibrations(path);
  std::vector<std::string> names;
  for (const Calibration& calibration : channels) {
    if (lowercase(calibration.name) == lowercase(channel_name)) return calibration;
    names.push_back(calibration.name);
  }
  for (const Calibration& calibration : channels) {
    if (settings.detector == calibration.channel.detector || settings.channel == calibration.channel.channel())
      return calibration;
  }
  if (channels.size() == 1) return channels[0];
  bad_call("{} has the channels {}; choose one of them with --channel", to_utf8(path), fmt::join(names, ", "));
}

}  // namespace annflim
