#pragma once

#include "deploy/viewer/jobs/jobs.h"
#include "deploy/viewer/page_state.h"

namespace annflim {

/// The page's requests that concern the whole folder. One that would replace a file is answered with a question,
/// `ask`, until it comes with `replace`.
class Workbench {
 public:
  Workbench(PageState& page, const Workspace& workspace, Options options)
      : page_(page), workspace_(workspace), options_(std::move(options)) {}

  /// These may come at any time.
  Json folder(const Json& request) const;
  Json thumbnail(const Json& request);
  Json job(const Json& request);
  /// The page of the last study; empty without one.
  std::string comparison() const;

  /// These look at the scene, and so come in turn with the page's own. Without `start`, the last two only give their
  /// commands.
  /// Stores the open file's own regions, and those that are left out, in a hidden file beside it.
  Json keep_regions(const Json& request);
  /// What that has stored, by the files' names; without a folder, by the empty name.
  Json kept_regions(const Json& request);
  Json save_regions(const Json& request);
  Json save_config(const Json& request);
  Json train(const Json& request);
  Json study(const Json& request);

 private:
  /// Nothing for a result or a live image.
  std::optional<std::filesystem::path> store_of(const std::string& file);
  /// Of one that can be fitted anew.
  Look look_at(const Json& request);
  /// The scene's flags, without those that concern one image.
  Options flags_for_all(const Scene& scene, const Json& request) const;
  Json write(const Json& request, std::string_view ending, const std::function<void(OutputFile&)>& fill) const;

  PageState& page_;
  const Workspace& workspace_;
  Options options_;
  std::mutex thumbnail_mutex_;
  mutable std::mutex comparison_mutex_;
  std::filesystem::path comparison_;
  BackgroundJob job_;
};

}  // namespace annflim
