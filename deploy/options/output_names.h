#pragma once

#include <filesystem>
#include <set>
#include <span>
#include <vector>

#include "deploy/options/options.h"

namespace annflim {

/// All files that a run reads. Even --force must not replace one.
class Inputs {
 public:
  Inputs() = default;
  Inputs(std::span<const std::filesystem::path> data, const Options& options) { add(data, options); }

  /// Data files, with any that their formats keep beside them, and every file that a setting names.
  void add(std::span<const std::filesystem::path> data, const Options& options);
  bool has(const std::filesystem::path& path) const;
  /// Returns the output, or throws if it is an input.
  std::filesystem::path guard(const std::filesystem::path& output) const;

 private:
  std::set<std::filesystem::path> canonical_;
};

/// The result file of each input in the folder `output`. Throws where two results would have one name.
std::vector<std::filesystem::path> result_paths(std::span<const std::filesystem::path> inputs,
                                                const std::filesystem::path& output);

}  // namespace annflim
