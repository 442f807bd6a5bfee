#pragma once

#include <nlohmann/json_fwd.hpp>

#include "deploy/render/map_picture.h"
#include "deploy/viewer/scenes/scene.h"
#include "deploy/viewer/workspace.h"

namespace annflim {

using Json = nlohmann::ordered_json;

/// What one request has on screen.
struct Look {
  std::shared_ptr<Scene> scene;  ///< Null while there is none.
  MapStyle style;
  std::string map;                   ///< The name of a quantity, or of a derived map.
  std::shared_ptr<const Maps> maps;  ///< The scene's, or those that stand in for a derived one.

  /// They make it.
  Options fit_flags(const std::filesystem::path& output) const;
};

/// Answers the page. A request has all that the user has chosen, and the answers have all that is shown, so the page
/// itself holds no FLIM. One call at a time.
class PageState {
 public:
  PageState(Scenes& scenes, const Workspace& workspace, Options options);

  Look look_at(const Json& request);
  /// The map, the decay and the command.
  Json view(const Json& request);
  /// These take more passes over the counts, so they come after the map is drawn.
  Json phasor(const Json& request);
  Json regions(const Json& request);
  /// Writes the result and its pictures under a name that is free, and answers with their names.
  Json save(const Json& request);

 private:
  std::filesystem::path free_name(const Look& look) const;
  bool may_replace(const Scene& scene) const;

  Scenes& scenes_;
  const Workspace& workspace_;
  Options options_;
  PictureSettings pictures_;
  ThreadPool pool_;
};

// From the page's controls to the flags of a fit. The page keeps what the user has set, also while it does not apply,
// so that it is there again when they return to a method.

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
