#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "deploy/core/quantity.h"

namespace annflim {

/// A map that an expression names.
struct Operand {
  std::string channel;  ///< In lower case; empty where it names none.
  Quantity quantity;
  std::string place;  ///< The expression as typed, with a mark at this name, for a message.

  std::string spelling() const { return (channel.empty() ? "" : channel + ".") + std::string(name_of(quantity)); }
};

/// One --derive NAME=EXPRESSION.
struct DerivedSetting {
  std::string name;
  std::string typed;
  /// Names and formulas in lower case, each after those that it uses. Its own is the last.
  std::vector<std::pair<std::string, std::string>> steps;
  std::vector<Operand> operands;
};

/// A name whose expression has no map is a constant for the others, and is not returned. One that is given again
/// replaces the earlier in its place. Throws on a bad expression, pointing at the place.
std::vector<DerivedSetting> read_derived(std::span<const std::string> assignments);

/// Whether a result, or a file beside it, uses this name for something of its own.
bool is_taken_name(std::string_view name);

/// One instance serves one thread.
class Expression {
 public:
  explicit Expression(const DerivedSetting& setting);
  ~Expression();

  /// The values of the setting's operands.
  std::span<double> operands() { return operands_; }
  double evaluate() const;

 private:
  struct Step;
  std::vector<double> operands_;
  std::vector<std::unique_ptr<Step>> steps_;
};

}  // namespace annflim
