#pragma once

#include "deploy/viewer/scenes/scene.h"
#include "deploy/viewer/workspace.h"

namespace annflim {

/// The scenes of whichever file of a folder the page names: data, or a result.
class FolderScenes : public Scenes {
 public:
  /// The last two must outlive it.
  FolderScenes(Options options, const Workspace& workspace, Pace& pace)
      : options_(std::move(options)), workspace_(workspace), pace_(pace) {}

  std::shared_ptr<Scene> scene(const Changes& changes) override;
  std::vector<Point> trace(Quantity quantity, std::optional<Region> region) override {
    return open_->trace(quantity, region);
  }

 private:
  Options options_;
  const Workspace& workspace_;
  Pace& pace_;
  std::string identity_;  ///< Of the open file.
  std::unique_ptr<Scenes> open_;
};

}  // namespace annflim
