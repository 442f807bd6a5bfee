#include "deploy/core/json.h"

namespace annflim {

Json parse_json(std::string_view text) { return Json::parse(text); }

Json parse_json(std::string_view text, const Json::parser_callback_t& check, bool throws) {
  return Json::parse(text, check, throws, true);
}

std::string to_text(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace annflim
