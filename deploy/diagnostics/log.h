#pragma once

#include <fmt/format.h>

#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace annflim {

/// Something that a job inferred or doubts. Code goes by its id and its values, and never by its text.
struct Diagnostic {
  enum class Level : uint8_t { kNote, kWarning };
  using Value = std::variant<double, std::string>;

  std::string id;  ///< In the catalogue. A plain note has none.
  Level level = Level::kNote;
  std::string text;
  std::vector<std::pair<std::string, Value>> values;
  std::string subject;  ///< The channel, file or image that it is about, where a job has several.

  /// From the catalogue's entry, which names the values.
  static Diagnostic of(std::string_view id, const std::vector<Value>& values);
  bool is_warning() const { return level == Level::kWarning; }
  Diagnostic about(std::string_view owner) const;
};
using Diagnostics = std::vector<Diagnostic>;

void to_json(nlohmann::ordered_json& json, const Diagnostic& diagnostic);
void from_json(const nlohmann::ordered_json& json, Diagnostic& diagnostic);

Diagnostics warnings_among(Diagnostics diagnostics);
std::vector<std::string> texts_of(const Diagnostics& diagnostics, Diagnostic::Level level);

/// Collects a job's diagnostics, so that they reach the user and the result file. It takes each warning once.
class Log {
 public:
  using Listener = std::function<void(const Diagnostic&)>;

  explicit Log(Listener listener = {}) : listener_(std::move(listener)) {}

  template <class... Args>
  void note(fmt::format_string<Args...> format, Args&&... args) {
    add({.text = fmt::format(format, std::forward<Args>(args)...)});
  }
  /// With the values that the catalogue's entry names. Unless `is_serious`, a warning is only a note.
  template <class... Values>
  void diagnose_if(bool is_serious, std::string_view id, const Values&... values) {
    Diagnostic found = Diagnostic::of(id, {value_of(values)...});
    if (!is_serious) found.level = Diagnostic::Level::kNote;
    add(std::move(found));
  }
  template <class... Values>
  void diagnose(std::string_view id, const Values&... values) {
    diagnose_if(true, id, values...);
  }

  void add(Diagnostic diagnostic);
  void add(const Diagnostics& others, std::string_view subject = "");
  /// A log whose diagnostics reach this one too, as being about `subject`.
  Log about(std::string subject);

  const Diagnostics& all() const { return all_; }
  std::vector<std::string> notes() const { return texts_of(all_, Diagnostic::Level::kNote); }
  std::vector<std::string> warnings() const { return texts_of(all_, Diagnostic::Level::kWarning); }

 private:
  static Diagnostic::Value value_of(std::string_view text) { return std::string(text); }
  static Diagnostic::Value value_of(double number) { return number; }

  Listener listener_;
  Diagnostics all_;
};

/// Is told the fraction of a long job that is done.
using Progress = std::function<void(double)>;

}  // namespace annflim
