#pragma once

#include <cstdint>
#include <span>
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
}  // namespace command

/// A setting, under the one name that it has as a flag and in a config file.
struct OptionSpec {
  enum class Kind : uint8_t {
    kSwitch,
    kValue,
    kPath,   ///< In a config file, relative to that file.
    kPaths,  ///< One or more.
  };

  std::string_view name;
  Kind kind;
  std::string_view placeholder;
  unsigned commands;
  std::string_view group;
  std::string_view help;
};

/// Of all commands in one table, so that one config file can serve several of them.
std::span<const OptionSpec> option_catalogue();
const OptionSpec* find_option(std::string_view name);
/// For a program with other settings, before it parses any. They must last as long as it runs.
void replace_option_catalogue(std::span<const OptionSpec> options);

}  // namespace annflim
