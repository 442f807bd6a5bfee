#include "deploy/diagnostics/log.h"

#include <fmt/args.h>

#include <algorithm>

#include "deploy/core/json.h"
#include "deploy/diagnostics/catalogue.h"

namespace annflim {

Diagnostic Diagnostic::of(std::string_view id, const std::vector<Value>& values) {
  const auto kind = std::ranges::find(diagnostic_catalogue(), id, &DiagnosticKind::id);
  if (kind == diagnostic_catalogue().end()) throw std::logic_error(fmt::format("there is no diagnostic {}", id));
  Diagnostic found{std::string(id), kind->level};
  fmt::dynamic_format_arg_store<fmt::format_context> arguments;
  const std::string_view words = kind->words;
  for (size_t at = words.find('{'); at != std::string_view::npos; at = words.find('{', at + 1)) {
    const std::string name(words.substr(at + 1, words.find_first_of(":}", at) - at - 1));
    if (std::ranges::any_of(found.values, [&](const auto& known) { return known.first == name; })) continue;
    found.values.emplace_back(name, values.at(found.values.size()));
    std::visit([&](const auto& value) { arguments.push_back(fmt::arg(name.c_str(), value)); },
               found.values.back().second);
  }
  found.text = fmt::vformat(words, arguments);
  return found;
}

Diagnostic Diagnostic::about(std::string_view owner) const {
  if (owner.empty()) return *this;
  return {id, level, fmt::format("{}: {}", owner, text), values,
          fmt::format("{}{}{}", owner, subject.empty() ? "" : ": ", subject)};
}

void to_json(Json& json, const Diagnostic& diagnostic) {
  json = {{"id", diagnostic.id},
          {"level", diagnostic.is_warning() ? "warning" : "note"},
          {"subject", diagnostic.subject},
          {"values", Json::object()},
          {"text", diagnostic.text}};
  for (const auto& named : diagnostic.values)
    std::visit([&](const auto& value) { json["values"][named.first] = value; }, named.second);
}

void from_json(const Json& json, Diagnostic& diagnostic) {
  diagnostic = {json.at("id"),
                json.at("level") == "warning" ? Diagnostic::Level::kWarning : Diagnostic::Level::kNote,
                json.at("text"),
                {},
                json.at("subject")};
  for (const auto& [name, value] : json.at("values").items())
    diagnostic.values.emplace_back(name, value.is_string() ? Diagnostic::Value(value.get<std::string>())
                                         : value.is_null() ? NAN
                                                           : value.get<double>());
}

Diagnostics warnings_among(Diagnostics diagnostics) {
  std::erase_if(diagnostics, std::not_fn(&Diagnostic::is_warning));
  return diagnostics;
}

std::vector<std::string> texts_of(const Diagnostics& diagnostics, Diagnostic::Level level) {
  std::vector<std::string> texts;
  for (const Diagnostic& diagnostic : diagnostics) {
    if (diagnostic.level == level) texts.push_back(diagnostic.text);
  }
  return texts;
}

void Log::add(Diagnostic diagnostic) {
  if (diagnostic.is_warning() && std::ranges::count(all_, diagnostic.text, &Diagnostic::text) > 0) return;
  if (listener_) listener_(diagnostic);
  all_.push_back(std::move(diagnostic));
}

void Log::add(const Diagnostics& others, std::string_view subject) {
  for (const Diagnostic& diagnostic : others) add(diagnostic.about(subject));
}

Log Log::about(std::string subject) {
  return Log([this, subject = std::move(subject)](const Diagnostic& diagnostic) { add(diagnostic.about(subject)); });
}

}  // namespace annflim
