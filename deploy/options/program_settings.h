#pragma once

#include "deploy/options/options.h"

namespace annflim {

/// The settings of a fit that a program gives as JSON, with the names and values of a config file. `model_name` is
/// that of a model which the program has loaded, or empty.
Options settings_of_program(std::string_view json, const std::string& model_name);

/// Throws on those that make sense only where a result is written to files.
void forbid_file_outputs(const Options& options);

}  // namespace annflim
