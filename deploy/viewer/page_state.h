#pragma once

#include "deploy/viewer/scene.h"

namespace annflim {

/// Answers the page. A request is JSON with all that the user has chosen, and the answer JSON with all that is shown,
/// so the page itself holds no FLIM. One call at a time.
class PageState {
 public:
  PageState(Scenes& scenes, Options options);

  std::string view(std::string_view request);
  /// Writes the result and its pictures under a name that is free, and answers with their names.
  std::string save(std::string_view request);

 private:
  struct Look;
  Look look_at(std::string_view request);
  std::filesystem::path free_name(const Scene& scene) const;

  Scenes& scenes_;
  Options options_;
  PictureSettings pictures_;
  ThreadPool pool_;
};

}  // namespace annflim
