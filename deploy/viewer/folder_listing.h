#pragma once

#include <map>
#include "deploy/viewer/workspace.h"

namespace annflim {

struct ListedFile {
  std::string name;
  /// "data", "result", "model", "decay" (which may be an IRF) or "labels".
  std::string_view kind;
  std::map<std::string, std::string> cells;  ///< As a sheet in the folder has them, by the page's columns.
};

struct FolderListing {
  static constexpr size_t kMostFiles = 20'000;
  static constexpr int kMostDepth = 3;

  std::vector<ListedFile> files;  ///< In natural order.
  bool is_cut = false;
};

/// With its subfolders, but for hidden ones and the side files of results. `flags` say how to read an array.
FolderListing list_folder(const Workspace& workspace, const Options& flags);

struct Thumbnail {
  std::string url;
  std::string facts;
};

/// The photons of data, or the first map of a result.
Thumbnail thumbnail_of(const std::filesystem::path& path, const Options& flags);

}  // namespace annflim
