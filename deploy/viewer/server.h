#pragma once

#include "deploy/viewer/scene.h"

namespace annflim {

/// Serves the page for as long as it lives, to this computer only, and only to those who know its address.
class Server {
 public:
  /// Throws if the port is taken.
  Server(Scenes& scenes, const Options& options);
  ~Server();

  /// With its token.
  std::string address() const;

 private:
  class Routes;
  std::unique_ptr<Routes> routes_;
};

}  // namespace annflim
