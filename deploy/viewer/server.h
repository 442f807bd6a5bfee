#pragma once

#include "deploy/viewer/scenes/scene.h"
#include "deploy/viewer/workspace.h"

namespace annflim {

/// Serves the page for as long as it lives, to this computer only, and only to those who know its address.
class Server {
 public:
  /// `pace` is that of the scenes' fits. All but the options must outlive it. Throws if the port is taken.
  Server(Scenes& scenes, const Workspace& workspace, Pace& pace, const Options& options);
  ~Server();

  /// With its token.
  std::string address() const;

 private:
  class Routes;
  std::unique_ptr<Routes> routes_;
};

}  // namespace annflim
