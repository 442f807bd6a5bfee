#include "deploy/viewer/scenes/folder_scenes.h"

#include "deploy/core/text.h"
#include "deploy/viewer/scenes/result_scenes.h"

namespace annflim {

std::shared_ptr<Scene> FolderScenes::scene(const Changes& changes) {
  if (!changes.contains("file")) return nullptr;
  const std::filesystem::path path = workspace_.readable(changes.at("file"));
  const Fingerprint now = Fingerprint::of(path);
  if (const std::string identity = to_utf8(path) + now.content + now.written; !open_ || identity != identity_) {
    open_.reset();
    if (is_result(path)) {
      open_ = std::make_unique<ResultScenes>(path, "", workspace_, pace_);
    } else {
      open_ = std::make_unique<DataScenes>(path, options_, pace_);
    }
    identity_ = identity;
  }
  Changes own = changes;
  own.erase("file");
  return open_->scene(own);
}

}  // namespace annflim
