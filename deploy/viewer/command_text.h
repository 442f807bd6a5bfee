#pragma once

#include "deploy/viewer/workspace.h"

namespace annflim {

/// What follows `annflim COMMAND`, with the output last.
std::vector<std::string> arguments_for(const std::optional<std::filesystem::path>& input, const Options& flags);

/// The line to type, quoted for this system's shell.
std::string command_line(std::string_view command, const std::optional<std::filesystem::path>& input,
                         const Options& flags);

/// The same settings as a config file that lies in the workspace's folder, without the output.
std::string config_text(const Options& flags, const Workspace& workspace);

}  // namespace annflim
