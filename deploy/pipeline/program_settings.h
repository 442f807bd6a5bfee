#pragma once

#include "deploy/network/model.h"
#include "deploy/pipeline/options.h"

namespace annflim {

/// The settings of a fit that a program gives as JSON, with the names and values of a config file.
Options settings_of_program(std::string_view json, const Model* model);

/// Throws on those that make sense only where a result is written to files.
void forbid_file_outputs(const Options& options);

}  // namespace annflim
