#pragma once

#include "deploy/viewer/scene.h"

namespace annflim {

/// Those of the settings that `fit` takes and that bear on its result.
Options only_fit_flags(const Options& options);

/// The methods that the page offers, and the one that these flags choose.
std::vector<std::string> methods_for(const Options& flags);
std::string method_name_of(const Options& flags);

/// The flags for another method. After a network, a classical one takes the model's instrument.
Options with_method(Options flags, const std::string& name, const CubeInfo& data);

/// The flags that make one image of a stored result: its calibration, with the drift that was fitted for its file.
Options with_stored_calibration(Options flags, const std::filesystem::path& result, const Attributes& attributes);

/// The flags that make one image of a watch, whose calibration is in no file yet.
Options for_live_image(const Analysis& analysis, IndexRange frames);

/// The line to type, quoted for this system's shell.
std::string fit_line(const std::filesystem::path& input, const Options& flags);

}  // namespace annflim
