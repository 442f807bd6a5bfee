#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "deploy/core/interval.h"
#include "deploy/io/hdf5/hdf5_file.h"
#include "deploy/options/option_catalogue.h"

namespace annflim {

/// Settings as the user wrote them, by their names in the catalogue.
/// Each getter gives nothing for a setting that is absent, and throws, naming the flag, on one that is wrong.
class Options {
 public:
  Options() = default;
  /// For a program with other settings. They must outlive it.
  explicit Options(Catalogue catalogue) : catalogue_(catalogue) {}

  /// A switch has the value "true" or "false". "CHANNEL.NAME" is a setting of one channel, which also has a "file".
  void set(std::string_view name, std::vector<std::string> values);
  void set(std::string_view name, std::string value) { set(name, std::vector{std::move(value)}); }
  void erase(std::string_view name) { values_.erase(std::string(name)); }
  /// Adds the settings of a JSON file that belong to `command` and are not yet set.
  void add_config(const std::filesystem::path& path, unsigned command);
  /// The same for text that is in no file. `path` names it in messages, and paths in it are relative to that.
  void add_json(std::string_view text, const std::filesystem::path& path, unsigned command);

  bool has(std::string_view name) const { return values_.contains(name); }
  bool is_on(std::string_view name) const;
  std::optional<std::string> text(std::string_view name) const;
  std::optional<std::filesystem::path> path(std::string_view name) const;
  std::vector<std::filesystem::path> paths(std::string_view name) const;
  std::optional<double> number(std::string_view name, Interval allowed) const;
  std::optional<size_t> count(std::string_view name, size_t least, size_t most) const;
  /// A number and K, M, G or T, as powers of 1024. Without a unit, a small number is G and a large one bytes.
  std::optional<uint64_t> bytes(std::string_view name) const;

  /// Of a flag that may be given several times.
  std::vector<std::string> texts(std::string_view name) const;
  /// LOW:HIGH, or one value for both.
  std::optional<Interval> range(std::string_view name) const;
  /// The items between commas.
  std::vector<std::string> list(std::string_view name) const;
  std::optional<std::vector<size_t>> counts(std::string_view name, size_t least, size_t most) const;
  /// The index of the value among `names`, in any letter case.
  std::optional<size_t> choice(std::string_view name, std::span<const std::string_view> names) const;

  /// The path of --output, which must be there.
  std::filesystem::path output(std::string_view example) const;
  /// Throws if one of the settings is given, saying that it does not go with `other`.
  void forbid(std::initializer_list<std::string_view> names, std::string_view other) const;

  /// Every file that a setting names, but the output.
  std::vector<std::filesystem::path> input_files() const;
  /// The same settings, with those files' whole paths.
  Options with_absolute_paths() const;

  /// As a result records them: JSON, without those that cannot change it.
  std::string to_json() const;
  /// The same settings, but for those that change only pictures.
  Options without_pictures() const;
  /// The entry of a setting, or of a channel's; null for an unknown name.
  const OptionSpec* spec_of(std::string_view name) const;
  const std::map<std::string, std::vector<std::string>, std::less<>>& all() const { return values_; }

 private:
  Catalogue catalogue_ = option_catalogue();
  std::map<std::string, std::vector<std::string>, std::less<>> values_;
};

/// The values in a text that was typed for a setting.
std::vector<std::string> values_in(const OptionSpec& option, std::string_view typed);

/// Whether a setting's value is the name of a file, and no keyword such as "auto".
bool names_file(const OptionSpec& option, std::string_view value);

/// The settings that made a result with these attributes, as this release names them.
Options settings_of_result(const Attributes& attributes);

/// The settings of a fit that a program gives as JSON, with the names and values of a config file. `model_name` is
/// that of a model which the program has loaded, or empty.
Options settings_of_program(std::string_view json, const std::string& model_name);

/// Throws on those that make sense only where a result is written to files.
void forbid_file_outputs(const Options& options);

}  // namespace annflim
