#pragma once

#include "deploy/viewer/scene.h"

namespace annflim {

/// Throws on a file or on settings that give no first scene.
std::unique_ptr<Scenes> open_data_scenes(const std::filesystem::path& path, const Options& options, Log& log);

/// Fits one file anew for each change.
class DataScenes : public Scenes {
 public:
  DataScenes(std::filesystem::path path, const Options& options);

  std::shared_ptr<Scene> scene(const Changes& changes) override;
  std::vector<Point> trace(Quantity /*quantity*/, std::optional<Region> /*region*/) override { return {}; }

 private:
  std::filesystem::path path_;
  Options flags_;
  DataSettings data_;
  Input input_;
  std::shared_ptr<Resources> resources_;
  Changes changes_;
  std::shared_ptr<Scene> scene_;
};

}  // namespace annflim
