#include "deploy/study/batch/file_job.h"

#include <algorithm>

#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/io/results/result_file.h"
#include "deploy/options/options.h"
#include "deploy/study/batch/redraw.h"

namespace annflim {

namespace {

/// A time course that has grown is still the same input.
Options without_parts(const Options& options) {
  Options rest;
  for (const auto& [name, values] : options.all()) {
    if (!name.ends_with("parts") && name != "join" && name != "times" && name != "tiles") rest.set(name, values);
  }
  return rest;
}

}  // namespace

EarlierResult find_earlier_result(const FileJob& job) {
  using enum EarlierResult::State;
  if (job.flags.is_on("force") || !std::filesystem::exists(job.result)) return {};
  const std::string name = to_utf8(job.result);
  Attributes attributes;
  try {
    attributes = ResultReader(job.result).root_attributes();
  } catch (const Error& fault) {
    return {kForeign, "", fmt::format("{}; add --force to replace it", fault.what())};
  }
  const Sources then = sources_from_json(attributes.text("sources").value_or("{}"));
  const Sources sources = job.read_sources_like(then);
  const auto is_known = [&](const Fingerprint& now) {
    return std::ranges::any_of(then, [&](const auto& old) { return old.second == now; });
  };
  // Another day's file may have the same name. One that has moved still holds the same.
  const std::string whole = to_utf8(std::filesystem::absolute(job.input).lexically_normal());
  const bool is_same_input = then.empty() || !sources.contains(whole)
                                 ? attributes.text("input") == to_utf8(job.input)
                                 : then.contains(whole) || is_known(sources.at(whole));
  if (!is_same_input)
    return {
        kForeign, "",
        fmt::format("{} exists, from another input; fit into another folder (-o), or add --force to replace it", name)};
  const Options made_with = settings_of_result(attributes).without_pictures();
  const Options wanted = job.options().without_pictures();
  if (without_parts(made_with).to_json() != without_parts(wanted).to_json())
    return {kForeign, "", fmt::format("{} exists, from other settings; add --force to replace it", name)};
  if (made_with.to_json() != wanted.to_json())
    return {kStale, "", fmt::format("{} joins other files than these", name)};
  if (then.empty()) return {kStale, "", fmt::format("{} does not record what its files held", name)};

  // By what they hold and not by their paths, so that a project's folder can be moved.
  for (const auto& [path, now] : sources) {
    if (then.contains(path) ? then.at(path) != now : !is_known(now))
      return {kStale, "", fmt::format("{} has changed since {} was made", path, name)};
  }
  if (attributes.text("batch_key").value_or("") != job.batch_key)
    return {kStale, "", fmt::format("{} shares its lifetimes with other files than these", name)};
  if (!std::filesystem::exists(job.input)) return {kStale, "", fmt::format("{} is gone", to_utf8(job.input))};
  const bool has_other_pictures = settings_of_result(attributes).to_json() != job.options().to_json();
  if (const std::string picture = has_other_pictures ? picture_that_needs_counts(job) : ""; !picture.empty())
    return {kStale, "", fmt::format("{} does not hold what the picture {} shows", name, picture)};
  return {kDone, attributes.text("summary").value_or("{}")};
}

std::optional<std::string> first_changed(const Sources& sources) {
  for (const auto& [path, then] : sources) {
    if (!std::filesystem::exists(utf8_path(path))) continue;
    const Fingerprint now = Fingerprint::of(utf8_path(path), !then.rests_on_time());
    if (then.rests_on_time() ? now.content != then.content : now != then) return path;
  }
  return std::nullopt;
}

}  // namespace annflim
