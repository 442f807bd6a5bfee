#pragma once

#include "deploy/viewer/scene.h"

namespace annflim {

/// Of data, which it fits, or of a result. Throws on a file or on settings that give no first scene.
std::unique_ptr<Scenes> open_scenes(const std::filesystem::path& path, const Options& options, Log& log);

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
  std::shared_ptr<DataFile> file_;
  Changes changes_;
  std::shared_ptr<Scene> scene_;
};

}  // namespace annflim
