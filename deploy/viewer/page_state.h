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

}  // namespace annflim
