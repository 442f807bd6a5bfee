#include "deploy/options/option_rules.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "deploy/core/error.h"
#include "deploy/core/text.h"

namespace annflim {
namespace {

constexpr std::string_view kMethodIs = "method=";
constexpr std::string_view kTrained = "method=trained";

std::vector<std::string_view> conditions_in(std::string_view rule, char separator = ' ') {
  return rule.empty() ? std::vector<std::string_view>() : split(rule, separator);
}

std::string_view setting_in(std::string_view condition) { return condition.substr(0, condition.find_first_of("!=")); }

bool holds(std::string_view condition, const Options& options) {
  const std::string_view name = setting_in(condition);
  const std::string value = lowercase(trim(options.text(name).value_or("false")));
  const std::string_view wanted = condition.substr(condition.find('=') + 1);
  if (condition == kTrained) return options.has("model") && method_name(options) == "network";
  if (condition.starts_with(kMethodIs)) return method_name(options) == wanted;
  if (value == "false" || name == condition) return value != "false";
  if (condition[name.size()] == '!') return parse_number(value) != parse_number(wanted);
  // Any item of a list, by the word that starts it.
  return std::ranges::any_of(split(value, ','), [&](auto item) { return item.substr(0, item.find(':')) == wanted; });
}

std::string as_flag(std::string_view condition) {
  const std::string_view name = setting_in(condition);
  const std::string_view value = condition.substr(name.size());
  if (condition == kTrained) return "a trained network (--model)";
  return fmt::format("--{}{}", name,
                     value.starts_with('=') && value != "=true" ? " " + std::string(value.substr(1)) : "");
}

std::string any_of_flags(const std::vector<std::string_view>& conditions) {
  std::vector<std::string> flags(conditions.size());
  std::ranges::transform(conditions, flags.begin(), as_flag);
  return fmt::to_string(fmt::join(flags, " or "));
}

/// In words; empty if all are met.
std::string unmet_need(const OptionSpec& option, const Options& options) {
  for (const std::string_view need : conditions_in(option.rules.needs)) {
    const std::vector<std::string_view> choices = split(need, '|');
    if (std::ranges::any_of(choices, [&](auto condition) { return holds(condition, options); })) continue;
    return fmt::format("--{} needs {}", option.name, any_of_flags(choices));
  }
  return "";
}

/// The first broken rule in words, or with `only` the first that concerns that setting; else empty.
std::string broken_rule(const Options& options, std::string_view only = "") {
  for (const OptionSpec& option : option_catalogue()) {
    if (!holds(option.name, options)) continue;
    const bool is_concerned = only.empty() || only == option.name;
    for (const std::string_view condition : conditions_in(option.rules.excludes)) {
      if ((is_concerned || only == setting_in(condition)) && holds(condition, options))
        return fmt::format("--{} does not go with {}{}{}", option.name, as_flag(condition),
                           option.rules.reason.empty() ? "" : "; ", option.rules.reason);
    }
    if (std::string need = unmet_need(option, options); is_concerned && !need.empty()) return need;
  }
  return "";
}

}  // namespace

std::string method_name(const Options& options) {
  // A pooled decay is too bright for a network.
  if (options.has("model"))
    return holds("pool", options) ? "mle" : holds("refine", options) ? "network+mle" : "network";
  if (const auto name = options.text("method"); name && lowercase(trim(*name)) != "auto") return lowercase(trim(*name));
  for (const OptionSpec& option : option_catalogue()) {
    const std::string_view need = option.rules.needs.substr(0, option.rules.needs.find(' '));
    if (need.starts_with(kMethodIs) && need.find('|') == std::string_view::npos && holds(option.name, options))
      return std::string(need.substr(kMethodIs.size()));
  }
  return "auto";
}

void require_compatible(const Options& options) {
  if (const std::string rule = broken_rule(options); !rule.empty()) bad_call("{}", rule);
}

bool may_be_given(std::string_view name, const Options& options) {
  Options one;
  one.set(name, "any");
  return broken_rule(overridden(options, one), name).empty();
}

std::string rules_in_words(const OptionSpec& option) {
  std::string text;
  for (const std::string_view need : conditions_in(option.rules.needs))
    text += fmt::format(" It needs {}.", any_of_flags(split(need, '|')));
  if (!option.rules.excludes.empty())
    text += fmt::format(" It does not go with {}.", any_of_flags(split(option.rules.excludes, ' ')));
  return text;
}

Options without_orphans(Options options) {
  // Each stands in the catalogue after those that it needs.
  for (const OptionSpec& option : option_catalogue()) {
    if (!unmet_need(option, options).empty()) options.erase(option.name);
  }
  return options;
}

Options overridden(const Options& general, const Options& specific) {
  Options merged = general;
  for (const auto& [name, values] : specific.all()) {
    if (values.back() == "false" || lowercase(values.back()) == lowercase(general.text(name).value_or(""))) continue;
    const OptionRules& rules = specific.spec_of(name)->rules;
    for (const std::string_view rule : {rules.excludes, rules.displaces}) {
      for (const std::string_view other : conditions_in(rule))
        merged.erase(name.substr(0, name.rfind('.') + 1).append(other));
    }
  }
  for (const auto& [name, values] : specific.all()) merged.set(name, values);
  // What served a displaced setting goes with it.
  for (const OptionSpec& option : option_catalogue()) {
    if (!specific.has(option.name) && unmet_need(option, general).empty() && !unmet_need(option, merged).empty())
      merged.erase(option.name);
  }
  return merged;
}

}  // namespace annflim
