#include "deploy/options/expression.h"

#include <muParser.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <set>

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
    for (size_t at = 0; at < text_.size();) {
      at = read_token(at);
      if (std::max(text_.size(), setting_.formula.size()) > kMostLetters)
        bad_call("--derive {} is longer than the limit of {} characters", setting_.name, kMostLetters);
    }
    check_syntax();
    return setting_;
  }

 private:
  std::string marked(size_t at) const {
    at = std::min(at, text_.size());
    return fmt::format(
        "{:?}", fmt::format("{}={} >>>{}", setting_.name, setting_.typed.substr(0, at), setting_.typed.substr(at)));
  }
  [[noreturn]] void refuse(size_t at, std::string_view cause) const { bad_call("--derive {}: {}", marked(at), cause); }

  /// Returns where the next one starts.
  size_t read_token(size_t at) {
    if (std::string_view("+-*/^() ").find(text_[at]) != std::string_view::npos) {
      setting_.formula += text_[at];
      return at + 1;
    }
    const auto end_of_word = [&](size_t from) {
      return std::min(text_.find_first_not_of(kNameLetters, from), text_.size());
    };
    size_t end = end_of_word(at);
    if (end == at)
      refuse(at, text_[at] == ',' ? "decimals take a point, and not a comma"
                                  : "only + - * / ^ and parentheses can stand between values");
    const bool is_number = text_[at] == '.' || (text_[at] >= '0' && text_[at] <= '9');
    if (is_number && text_[end - 1] == 'e' && end < text_.size() && (text_[end] == '-' || text_[end] == '+'))
      end = end_of_word(end + 1);
    const std::string word = text_.substr(at, end - at);
    if (is_number && !parse_number(word)) refuse(at, "this is no number; write a product with *");
    if (is_number || is_built_in(word)) {
      setting_.formula += word;
      // muparser wants a function's parenthesis to follow at once.
      if (const size_t next = text_.find_first_not_of(' ', end);
          !is_number && next != std::string::npos && text_[next] == '(') {
        std::swap(text_[end], text_[next]);
      }
    } else {
      names_.insert(word);
      read_name(word, at);
    }
    return end;
  }

  void read_name(const std::string& word, size_t at) {
    if (const auto known = earlier_.find(word); known != earlier_.end()) {
      setting_.formula += "(" + known->second.formula + ")";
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
    setting_.formula += word;
    add({dot == std::string::npos ? "" : word.substr(0, dot), *quantity, marked(at)});
  }

  void add(const Operand& operand) {
    if (std::ranges::count(setting_.operands, operand.spelling(), &Operand::spelling) == 0)
      setting_.operands.push_back(operand);
  }

  void check_syntax() const {
    if (trim(text_).empty()) refuse(0, "the expression is missing");
    double any = 1;
    try {
      mu::Parser parser;
      set_up(parser);
      for (const std::string& name : names_) parser.DefineVar(name, &any);
      parser.SetExpr(text_);
      parser.Eval();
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
  std::set<std::string> names_;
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
  constexpr std::array<std::string_view, 14> kTaken{"status",    "reasons", "regions", "regions_csv",     "mask",
                                                    "series",    "planes",  "summed",  "traces",          "derived",
                                                    "histogram", "phasor",  "decay",   "reduced_deviance"};
  return find_quantity(lowercase(name)) || std::ranges::count(kTaken, lowercase(name)) > 0;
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

struct Expression::Parser : mu::Parser {};

Expression::Expression(const DerivedSetting& setting)
    : operands_(setting.operands.size()), parser_(std::make_unique<Parser>()) {
  try {
    set_up(*parser_);
    for (size_t index = 0; index < operands_.size(); ++index)
      parser_->DefineVar(setting.operands[index].spelling(), &operands_[index]);
    parser_->SetExpr(setting.formula);
    parser_->Eval();
  } catch (const mu::ParserError& fault) {
    bad_call("--derive {}: {}", setting.name, fault.GetMsg());
  }
}

Expression::~Expression() = default;

double Expression::evaluate() const { return parser_->Eval(); }

}  // namespace annflim
