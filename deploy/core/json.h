#pragma once

// For source files only: nlohmann's header is slow to compile.
#include <nlohmann/json.hpp>
#include <optional>

#include "deploy/core/interval.h"

namespace annflim {

using Json = nlohmann::ordered_json;

inline void to_json(Json& json, const Interval& interval) { json = {interval.low, interval.high}; }
inline void from_json(const Json& json, Interval& interval) { interval = {json.at(0), json.at(1)}; }

template <class Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

template <class Value>
std::optional<Value> optional_in(const Json& json, const char* key) {
  return json.at(key).is_null() ? std::nullopt : std::optional(json.at(key).get<Value>());
}

// Compiled once, since the parser and the printer take seconds in each file that has them.
Json parse_json(std::string_view text);
/// For text that people write, which may have comments. Unless it `throws`, a fault gives a discarded value.
Json parse_json(std::string_view text, const Json::parser_callback_t& check, bool throws);
/// Names of files need not be UTF-8, and must not stop a result from being printed.
std::string to_text(const Json& json, int indent = -1);

}  // namespace annflim
