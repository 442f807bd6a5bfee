#pragma once

#include "deploy/study/batch/file_job.h"
#include "deploy/viewer/scenes/scene.h"
#include "deploy/viewer/workspace.h"

namespace annflim {

/// Fits one file anew for each change. It keeps the counts decoded, for as long as the file stays the same.
class DataScenes : public Scenes {
 public:
  /// `pace` must outlive it and its scenes.
  DataScenes(std::filesystem::path path, const Options& options, Pace& pace);

  std::shared_ptr<Scene> scene(const Changes& changes) override;
  std::vector<Point> trace(Quantity /*quantity*/, std::optional<Region> /*region*/) override { return {}; }

 private:
  /// Opens the file as these flags read it, unless it is open so.
  void open(const Options& flags);
  /// Forgets all that was read from a file that has changed since. Returns whether one has.
  bool forget_stale(const Options& flags);
  /// Puts the chosen plane into the flags, and unless they make a series the chosen frame.
  SceneControls choose_image(const Changes& changes, Options& flags) const;
  /// Makes the analysis of each channel, unless the last ones had these flags.
  void analyse(const Options& flags);
  void fit(std::optional<size_t> image);
  std::shared_ptr<Scene> scene_of(size_t channel, Options flags, SceneControls controls);

  std::filesystem::path path_;
  Options flags_;
  Pace& pace_;
  Input input_;
  std::string read_as_;
  Sources sources_;
  std::shared_ptr<Resources> resources_;
  std::optional<size_t> brightest_plane_;
  std::string analysed_as_;
  std::vector<std::shared_ptr<Analysis>> analyses_;
  Diagnostics of_analyses_, of_fits_;
  std::shared_ptr<const SceneChannels> channels_;
  std::vector<Summary> summaries_;
  Changes changes_;
  std::shared_ptr<Scene> scene_;
};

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
