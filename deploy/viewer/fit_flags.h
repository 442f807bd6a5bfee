#pragma once

#include "deploy/viewer/scenes/scene.h"
#include "deploy/viewer/workspace.h"

namespace annflim {

/// Those of the settings that `fit` takes and that bear on its result.
Options only_fit_flags(const Options& options);

/// Those in some groups of the catalogue, and some others.
Options flags_in_groups(const Options& flags, std::initializer_list<std::string_view> groups,
                        std::initializer_list<std::string_view> others);

/// Those that say how a file is to be read.
Options reading_flags(const Options& flags);

std::string method_name_of(Options flags);
/// The flags for another method. After a network, a classical one takes the model as its calibration.
Options with_method(Options flags, const std::string& name);

/// The flags that make one image of a stored result: its calibration, with the drift that was fitted for its file.
Options with_stored_calibration(Options flags, const std::filesystem::path& result, const Attributes& attributes);

/// The flags that make one image of a watch, whose calibration is in no file yet.
Options for_live_image(const Analysis& analysis, IndexRange frames);

/// Makes the channel that a scene shows that of all files, which might otherwise choose another together.
void pin_channel(const Scene& scene, Options& flags);

/// What follows `annflim COMMAND`, with the output last.
std::vector<std::string> arguments_for(const std::optional<std::filesystem::path>& input, const Options& flags);

/// The line to type, quoted for this system's shell.
std::string command_line(std::string_view command, const std::optional<std::filesystem::path>& input,
                         const Options& flags);

/// The same settings as a config file that lies in the workspace's folder, without the output.
std::string config_text(const Options& flags, const Workspace& workspace);

}  // namespace annflim
