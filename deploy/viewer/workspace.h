#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "deploy/options/options.h"

namespace annflim {

/// The files that the page may name: those under the folder that `view` was given, and those that its flags name.
/// Every name from a request goes through here. A link that leads out of the folder is outside.
class Workspace {
 public:
  Workspace(std::optional<std::filesystem::path> folder, const Options& flags);

  bool has_folder() const { return folder_.has_value(); }
  /// As it was typed. Throws without one.
  const std::filesystem::path& folder() const;

  /// Turn a name from the page into a path as a command takes it, or throw.
  std::filesystem::path readable(std::string_view name) const;
  std::filesystem::path writable(std::string_view name) const;
  /// For a path that a file in the folder holds. With no folder, any is allowed.
  void require_readable(const std::filesystem::path& path) const;
  bool holds(const std::filesystem::path& path) const;

  /// What the page calls a file: its path within the folder, or else its whole path.
  std::string name_of(const std::filesystem::path& path) const;
  /// Of a setting's value. Whatever names no file stays as it is.
  std::string value_for_command(const OptionSpec& setting, const std::string& value) const;
  std::string value_for_page(const OptionSpec& setting, const std::string& value) const;

 private:
  bool is_named(const std::filesystem::path& path) const;

  std::optional<std::filesystem::path> folder_;
  std::filesystem::path real_folder_;
  std::vector<std::filesystem::path> named_;
};

}  // namespace annflim
