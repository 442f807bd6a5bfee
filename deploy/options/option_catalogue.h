#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace annflim {

/// The commands, as bits.
namespace command {
constexpr unsigned kInfo = 1;
constexpr unsigned kConvert = 2;
constexpr unsigned kFit = 4;
constexpr unsigned kBench = 8;
constexpr unsigned kSynth = 16;
constexpr unsigned kTrain = 32;
constexpr unsigned kValidate = 64;
constexpr unsigned kExport = 128;
constexpr unsigned kView = 256;
constexpr unsigned kWatch = 512;
constexpr unsigned kCalibrate = 1024;
constexpr unsigned kCompare = 2048;
constexpr unsigned kDraw = 4096;
}  // namespace command

class Options;
struct Request;

/// Which settings go together. A condition is NAME, which holds if that is given, NAME=VALUE or NAME!=NUMBER. The
/// method is the one in effect, also where none is named; "trained" is the network of a model.
struct OptionRules {
  /// All of these, between spaces. Each has its alternatives between bars. A setting of one method chooses that method.
  std::string_view needs;
  /// None of these. Given for one channel or in a sheet's row, the setting displaces those that are plain names.
  std::string_view excludes;
  std::string_view reason;     ///< For the message.
  std::string_view displaces;  ///< Further ones, which may stand beside it.
};

/// A setting, under the one name that it has as a flag and in a config file.
struct OptionSpec {
  enum class Kind : uint8_t {
    kSwitch,
    kValue,
    kPath,      ///< In a config file, relative to that file.
    kPaths,     ///< One or more.
    kPathList,  ///< The same, between commas.
    kValues,    ///< A flag that may be given several times.
  };

  std::string_view name;
  Kind kind;
  std::string_view placeholder;
  unsigned commands;
  std::string_view group;
  std::string_view help;
  /// Checks the value that is given, and puts it in its place. Null for a setting that one command reads by itself.
  void (*read)(const Options& given, std::string_view name, Request& request);
  OptionRules rules;

  bool takes_paths() const { return kind == Kind::kPath || kind == Kind::kPaths || kind == Kind::kPathList; }
};

using Catalogue = std::span<const OptionSpec>;

/// Of all commands in one table, so that one config file can serve several of them.
Catalogue option_catalogue();
/// Whether --help shows it, for a command that has too many to show.
bool is_common(const OptionSpec& option);
/// Whether a setting, which may be a channel's, changes only the files beside a result.
bool is_of_pictures(std::string_view name);
const OptionSpec* find_option(std::string_view name, Catalogue catalogue = option_catalogue());

/// "--Bin_Width" and "bin width" are "bin-width".
std::string flag_name(std::string_view typed);

}  // namespace annflim
