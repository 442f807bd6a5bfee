#pragma once

#include "deploy/io/results/result_file.h"
#include "deploy/viewer/scenes/file_scenes.h"
#include "deploy/viewer/workspace.h"

namespace annflim {

/// The stored maps of a result. Where its data still give the same maps, it also has their decays, and can refit them.
class ResultScenes : public Scenes {
 public:
  /// Without a name, `channel` is the result's only or first one. The last two must outlive it.
  ResultScenes(const std::filesystem::path& path, const std::string& channel, const Workspace& workspace, Pace& pace);

  std::shared_ptr<Scene> scene(const Changes& changes) override;
  std::vector<Point> trace(Quantity quantity, std::optional<Region> region) override;

 private:
  std::shared_ptr<Scene> stored_scene(size_t image);
  /// Those with which `fit` makes this one of the stored images.
  Options flags_of(size_t image) const;
  void attach_counts(Scene& scene, size_t image);
  /// Then no image can be fitted apart from the others, since it is placed, followed or joined with them.
  bool needs_whole_series() const;
  /// Those of the user, and then the image.
  Changes changes_for(size_t image, Changes changes) const;

  std::filesystem::path path_;
  std::string channel_;
  ResultReader result_;
  const Workspace& workspace_;
  Pace& pace_;
  std::unique_ptr<DataScenes> data_;
  std::shared_ptr<Scene> scene_;
  bool is_refitted_ = false;
};

}  // namespace annflim
