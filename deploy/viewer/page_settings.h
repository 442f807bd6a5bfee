#pragma once

#include "deploy/viewer/scenes/scene.h"
#include "deploy/viewer/workspace.h"

// From the page's controls to the flags of a fit. The page keeps what the user has set, also while it does not apply,
// so that it is there again when they return to a method.
namespace annflim {

/// With paths in place of the page's names. Throws on a setting that the page does not have, or a file that it may not
/// read.
Changes checked(Changes changes, const Workspace& workspace);

/// All of them, whether or not they go together.
Options with_changes(Options flags, const Changes& changes);
/// Those that go with the chosen method.
Options resolve_method(const Options& given, const Changes& changes);

/// The methods that the page offers: the networks only where there is a model.
std::vector<std::string> methods_for(const Options& given);
/// The page's settings that have no meaning beside these flags.
std::vector<std::string> unused_settings(const Options& resolved);
/// Those of the page's settings that these flags have, with its names for files.
std::map<std::string, std::string> page_values(const Options& resolved, const Workspace& workspace);

}  // namespace annflim
