#include "deploy/study/batch/file_job.h"

#include "deploy/calibrate/calibration_file.h"
#include "deploy/core/json.h"
#include "deploy/core/text.h"

namespace annflim {
namespace {

Options options_from_json(const Json& json) {
  Options options;
  for (const auto& [name, values] : json.items()) options.set(name, values.get<std::vector<std::string>>());
  return options;
}

}  // namespace

std::vector<ChannelOptions> channels_to_fit(const Options& options) {
  std::vector<ChannelOptions> channels = channels_of(options);
  const auto path = options.path("calibration");
  if (!path || !channels[0].name.empty() || options.has("channel") || options.has("detector")) return channels;
  const Options plain = channels[0].options;
  channels.clear();
  for (const Calibration& calibration : load_calibrations(*path)) channels.push_back({calibration.name, plain});
  return channels;
}

std::vector<ChannelOptions> FileJob::channels() const { return channels_to_fit(options()); }

Sources FileJob::read_sources_like(const Sources& earlier) const {
  return read_sources(std::ranges::none_of(earlier, [](const auto& source) { return source.second.rests_on_time(); }));
}

Sources FileJob::read_sources(bool hashes_all) const {
  std::vector<std::filesystem::path> named{input};
  for (Options given : {options(), flags}) {
    given.erase("config");
    given = given.without_pictures();
    // The flags' own IRF is the donor's, whatever the row has.
    if (named.size() == 1 || given.has("donor") || row.has("donor"))
      std::ranges::copy(given.input_files(), std::back_inserter(named));
  }
  Sources found;
  for (const std::filesystem::path& name : named) {
    for (const std::filesystem::path& file : files_of_data(name)) {
      const std::string whole = to_utf8(std::filesystem::absolute(file).lexically_normal());
      if (!found.contains(whole) && std::filesystem::exists(file)) found[whole] = Fingerprint::of(file, hashes_all);
    }
  }
  return found;
}

std::string to_json(const FileJob& job) {
  std::vector<Calibration> calibrations;
  calibrations.reserve(job.calibrations.size());
  for (const auto& [name, calibration] : job.calibrations) calibrations.push_back(*calibration);
  Json lifetimes = Json::object();
  for (const auto& [name, joint] : job.lifetimes)
    lifetimes[name] = {{"tau_ns", joint.tau_ns}, {"information", joint.information}};
  return to_text(Json{{"input", to_utf8(job.input)},
                      {"lifetimes", lifetimes},
                      {"batch_key", job.batch_key},
                      {"owns_side_files", job.owns_side_files},
                      {"result", to_utf8(job.result)},
                      {"flags", job.flags.all()},
                      {"row", job.row.all()},
                      {"calibrations", to_json(calibrations)},
                      {"warnings", job.warnings},
                      {"sources", to_json(job.sources)}});
}

FileJob file_job_from_json(std::string_view text) {
  const Json json = parse_json(text);
  FileJob job{.input = utf8_path(json.at("input").get<std::string>()),
              .result = utf8_path(json.at("result").get<std::string>()),
              .flags = options_from_json(json.at("flags")),
              .row = options_from_json(json.at("row")),
              .warnings = json.at("warnings"),
              .sources = sources_from_json(json.at("sources").get<std::string>()),
              .batch_key = json.at("batch_key"),
              .owns_side_files = json.at("owns_side_files")};
  for (const auto& [name, joint] : json.at("lifetimes").items())
    job.lifetimes[name] = {joint.at("tau_ns"), joint.at("information")};
  for (const Calibration& calibration : calibrations_from_json(json.at("calibrations").get<std::string>(), "the batch"))
    job.calibrations[calibration.name] = std::make_shared<Calibration>(calibration);
  return job;
}

std::string to_json(const Sources& sources) {
  Json json = Json::object();
  for (const auto& [path, fingerprint] : sources) json[path] = {fingerprint.content, fingerprint.written};
  return to_text(json);
}

Sources sources_from_json(std::string_view text) {
  Sources sources;
  try {
    const Json json = parse_json(text);
    for (const auto& [path, parts] : json.items()) sources[path] = {parts.at(0), parts.at(1)};
  } catch (const Json::exception&) {
    return {};
  }
  return sources;
}

}  // namespace annflim
