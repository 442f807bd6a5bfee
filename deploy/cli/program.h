#pragma once

#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

#include "deploy/pipeline/options.h"

namespace annflim {

/// One call of a command.
struct Call {
  std::vector<std::filesystem::path> inputs;
  Options options;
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
};

/// Parses the arguments after the command's name, runs it, and turns a fault into one line and an exit status.
int run_command(const Command& command, std::vector<std::string> arguments);
/// The same for a program that is one command.
int run_command(const Command& command, int argc, char** argv);

/// The arguments after the program's name, in UTF-8.
std::vector<std::string> arguments_of(int argc, char** argv);

/// Prints a caught exception as one line, and returns the exit status that it calls for.
int report_fault(const std::exception& fault);

}  // namespace annflim
