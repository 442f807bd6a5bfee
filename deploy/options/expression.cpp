#include "deploy/options/expression.h"

#include <muParser.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <numbers>

#include "deploy/core/error.h"
#include "deploy/core/text.h"

namespace annflim {
namespace {

constexpr size_t kMostLetters = 4000;
constexpr size_t kMostDerived = 64;
constexpr const char* kNameLetters = "abcdefghijklmnopqrstuvwxyz_0123456789.";

using Function = double (*)(double);
constexpr std::array<std::pair<const char*, Function>, 6> kFunctions{{{"sqrt", [](double x) { return std::sqrt(x); }},
                                                                      {"exp", [](double x) { return std::exp(x); }},
                                                                      {"ln", [](double x) { return std::log(x); }},
                                                                      {"log2", [](double x) { return std::log2(x); }},
                                                                      {"log10", [](double x) { return std::log10(x); }},
                                                                      {"abs", [](double x) { return std::abs(x); }}}};

bool is_built_in(std::string_view name) {
  return name == "pi" || std::ranges::any_of(kFunctions, [&](const auto& function) { return name == function.first; });
}

void set_up(mu::Parser& parser) {
  parser.DefineNameChars(kNameLetters);
  parser.ClearFun();
  parser.ClearConst();
  parser.DefineConst("pi", std::numbers::pi);
  for (const auto& [name, function] : kFunctions) parser.DefineFun(name, function);
}

/// Reads the text after one "NAME=".
class FormulaReader {
 public:
  FormulaReader(std::string name, std::string_view typed, const std::map<std::string, DerivedSetting>& earlier)
      : setting_{std::move(name), std::string(typed)}, earlier_(earlier), text_(lowercase(typed)) {}

  DerivedSetting read() {
    // As Python writes a power.
    for (size_t at = 0; (at = text_.find("**", at)) != std::string::npos;) text_.replace(at, 2, "^ ");
    // muparser wants a function's parenthesis to follow at once.
    for (size_t at = 0; (at = text_.find(" (")) != std::string::npos;) text_.replace(at, 2, "( ");
    if (text_.size() > kMostLetters)
      bad_call("--derive {} is longer than the limit of {} characters", setting_.name, kMostLetters);
    if (const size_t at = text_.find_first_not_of(std::string(kNameLetters) + "+-*/^() "); at != std::string::npos)
      refuse(at, text_[at] == ',' ? "decimals take a point, and not a comma"
                                  : "only + - * / ^ and parentheses can stand between values");
    for (const auto& [at, name] : names_by_place()) read_name(name, at);
    setting_.steps.emplace_back(lowercase(setting_.name), text_);
    return setting_;
  }

 private:
  std::string marked(size_t at) const {
    at = std::min(at, text_.size());
    return fmt::format(
        "{:?}", fmt::format("{}={} >>>{}", setting_.name, setting_.typed.substr(0, at), setting_.typed.substr(at)));
  }
  [[noreturn]] void refuse(size_t at, std::string_view cause) const { bad_call("--derive {}: {}", marked(at), cause); }

  size_t place_of(const std::string& name) const {
    const auto is_in_name = [&](size_t at) {
      return at < text_.size() && std::strchr(kNameLetters, text_[at]) != nullptr;
    };
    size_t at = text_.find(name);
    while (at != std::string::npos && (is_in_name(at - 1) || is_in_name(at + name.size())))
      at = text_.find(name, at + 1);
    return at;
  }

  void read_name(const std::string& word, size_t at) {
    if (const auto known = earlier_.find(word); known != earlier_.end()) {
      for (const auto& step : known->second.steps) {
        if (std::ranges::count(setting_.steps, step) == 0) setting_.steps.push_back(step);
      }
      for (const Operand& operand : known->second.operands) add(operand);
      return;
    }
    const size_t dot = word.rfind('.');
    const auto quantity = find_quantity(word.substr(dot + 1));
    if (!quantity || dot == 0 || word.size() > 100) {
      refuse(at,
             "this is no map, such as tau_mean or nadh.photons, no other --derive, and none of sqrt, exp, ln, log2, "
             "log10, abs and pi");
    }
    add({dot == std::string::npos ? "" : word.substr(0, dot), *quantity, marked(at)});
  }

  void add(const Operand& operand) {
    if (std::ranges::count(setting_.operands, operand.spelling(), &Operand::spelling) == 0)
      setting_.operands.push_back(operand);
  }

  std::map<size_t, std::string> names_by_place() const {
    if (trim(text_).empty()) refuse(0, "the expression is missing");
    try {
      mu::Parser parser;
      set_up(parser);
      parser.SetExpr(text_);
      std::map<size_t, std::string> names;
      for (const auto& variable : parser.GetUsedVar()) names[place_of(variable.first)] = variable.first;
      return names;
    } catch (const mu::ParserError& fault) {
      if (fault.GetCode() == mu::ecMISSING_PARENS) refuse(text_.size(), "a parenthesis is not closed");
      if (fault.GetCode() == mu::ecUNEXPECTED_EOF) refuse(text_.size(), "the expression ends too early");
      // The position lies at the token or just after it.
      const size_t near = std::max(fault.GetPos(), 0);
      const size_t at = text_.rfind(trim(fault.GetToken()), near);
      refuse(at == std::string::npos ? near : at, "this cannot stand here; is an operator or a value missing?");
    }
  }

  DerivedSetting setting_;
  const std::map<std::string, DerivedSetting>& earlier_;
  std::string text_;
};

void require_free_name(std::string_view name) {
  const std::string lower = lowercase(name);
  if (name.empty() || name.size() > 64 || lower.find_first_not_of(kNameLetters) != std::string::npos ||
      lower.find('.') != std::string::npos || name[0] <= '9')
    bad_call("--derive takes NAME=EXPRESSION, with a name of letters, digits and _, but has {:?}", name);
  if (is_taken_name(name) || is_built_in(lower) || lower.ends_with("_sigma"))
    bad_call("--derive cannot make a map named {}, since annflim uses that name; choose another", name);
}

}  // namespace

bool is_taken_name(std::string_view name) {
  constexpr std::array<std::string_view, 13> kTaken{"status", "regions", "regions_csv",     "mask",    "series",
                                                    "planes", "summed",  "traces",          "derived", "histogram",
                                                    "phasor", "decay",   "reduced_deviance"};
  // Only a polarised pair has those maps, and users derive an anisotropy of their own.
  const std::optional<Quantity> quantity = find_quantity(lowercase(name));
  return (quantity && std::ranges::count(kOfAnisotropy, *quantity) == 0) ||
         std::ranges::count(kTaken, lowercase(name)) > 0;
}

std::vector<DerivedSetting> read_derived(std::span<const std::string> assignments) {
  std::vector<std::pair<std::string_view, std::string_view>> latest;
  for (const std::string& several : assignments) {
    for (const std::string_view assignment : split(several, ';')) {
      if (assignment.empty()) continue;
      const size_t equals = assignment.find('=');
      const std::string_view name = trim(assignment.substr(0, equals));
      if (equals == std::string_view::npos) bad_call("--derive takes NAME=EXPRESSION, but has {:?}", assignment);
      require_free_name(name);
      const auto same =
          std::ranges::find(latest, lowercase(name), [](const auto& pair) { return lowercase(pair.first); });
      const std::pair own(name, trim(assignment.substr(equals + 1)));
      same != latest.end() ? void(*same = own) : latest.push_back(own);
      if (latest.size() > kMostDerived) bad_call("--derive is given more often than the limit of {}", kMostDerived);
    }
  }
  std::map<std::string, DerivedSetting> known;
  std::vector<DerivedSetting> maps;
  // The keys of a config have no order, so one that names another waits for it.
  while (!latest.empty()) {
    std::exception_ptr first_fault;
    const size_t read = std::erase_if(latest, [&](const auto& assignment) {
      try {
        const DerivedSetting setting = FormulaReader(std::string(assignment.first), assignment.second, known).read();
        known[lowercase(setting.name)] = setting;
        if (!setting.operands.empty()) maps.push_back(setting);
        return true;
      } catch (const Error&) {
        if (!first_fault) first_fault = std::current_exception();
        return false;
      }
    });
    if (read == 0) std::rethrow_exception(first_fault);
  }
  if (maps.empty()) bad_call("--derive names no map, such as tau_mean or nadh.photons");
  return maps;
}

struct Expression::Step : mu::Parser {
  double value = 0;
};

Expression::Expression(const DerivedSetting& setting) : operands_(setting.operands.size()) {
  try {
    for (const auto& [name, formula] : setting.steps) {
      Step& step = *steps_.emplace_back(std::make_unique<Step>());
      set_up(step);
      for (size_t index = 0; index < operands_.size(); ++index)
        step.DefineVar(setting.operands[index].spelling(), &operands_[index]);
      for (size_t index = 0; index + 1 < steps_.size(); ++index)
        step.DefineVar(setting.steps[index].first, &steps_[index]->value);
      step.SetExpr(formula);
    }
    evaluate();
  } catch (const mu::ParserError& fault) {
    bad_call("--derive {}: {}", setting.name, fault.GetMsg());
  }
}

Expression::~Expression() = default;

double Expression::evaluate() const {
  for (const auto& step : steps_) step->value = step->Eval();
  return steps_.back()->value;
}

}  // namespace annflim
