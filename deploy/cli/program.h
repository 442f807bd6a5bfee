#pragma once

#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

#include "deploy/options/output_names.h"

namespace annflim {

/// One call of a command.
struct Call {
  std::vector<std::filesystem::path> inputs;
  Options options;

  /// Returns the output, or throws if it is one of the files that the call reads.
  std::filesystem::path guarded(const std::filesystem::path& output) const {
    return Inputs(inputs, options).guard(output);
  }
};

struct Command {
  std::string_view name;
  unsigned bit;  ///< In the catalogue of options.
  std::string_view summary;
  std::string_view input_name;  ///< Empty for a command without inputs.
  bool takes_many_inputs;
  std::string_view example;
  /// Returns the exit status.
  int (*run)(const Call&);
  /// Otherwise it gets the settings of its one channel, as plain ones.
  bool takes_named_channels = false;
  Catalogue catalogue = option_catalogue();
};

/// Parses the arguments after the command's name, runs it, and turns a fault into one line and an exit status.
int run_command(const Command& command, std::vector<std::string> arguments);
/// The same for a program that is one command.
int run_command(const Command& command, int argc, char** argv);

/// The arguments after the program's name, in UTF-8.
std::vector<std::string> arguments_of(int argc, char** argv);

/// With the names of the methods filled in.
std::string help_of(const OptionSpec& spec);

/// Prints a caught exception as one line, and returns the exit status that it calls for.
int report_fault(const std::exception& fault);

}  // namespace annflim
