#include "deploy/viewer/workspace.h"

#include <algorithm>

#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/io/data_file.h"

namespace annflim {
namespace {

namespace fs = std::filesystem;

fs::path whole(const fs::path& path) { return fs::absolute(path).lexically_normal(); }

/// Empty where links cannot be followed.
fs::path real(const fs::path& path) {
  std::error_code error;
  const fs::path found = fs::weakly_canonical(fs::absolute(path), error);
  // What is left of a link is one that leads nowhere yet.
  return fs::is_symlink(found, error) ? fs::path() : found;
}

[[noreturn]] void refuse(std::string_view name) {
  bad_call("{:?} is not within the folder that annflim view was given", name);
}

}  // namespace

Workspace::Workspace(std::optional<fs::path> folder, const Options& flags)
    : folder_(std::move(folder)), real_folder_(folder_ ? fs::canonical(*folder_) : ""), named_(flags.input_files()) {}

const fs::path& Workspace::folder() const {
  if (!folder_) bad_call("this needs a folder to work in: start annflim view FOLDER");
  return *folder_;
}

bool Workspace::holds(const fs::path& path) const {
  const fs::path own = real(path);
  return folder_ && std::ranges::mismatch(real_folder_, own).in1 == real_folder_.end();
}

bool Workspace::is_named(const fs::path& path) const { return std::ranges::count(named_, whole(path), whole) > 0; }

fs::path Workspace::writable(std::string_view name) const {
  const fs::path own = utf8_path(name).lexically_normal();
  const fs::path path = (folder() / own).lexically_normal();
  if (name.empty() || name.find('\0') != std::string_view::npos || own.has_root_path() || *own.begin() == ".." ||
      own == "." || !holds(path))
    refuse(name);
  return path;
}

fs::path Workspace::readable(std::string_view name) const {
  const auto named = std::ranges::find(named_, name, [&](const fs::path& path) { return name_of(path); });
  if (named != named_.end()) return *named;
  const fs::path path = writable(name);
  require_readable(path);
  return path;
}

void Workspace::require_readable(const fs::path& path) const {
  if (!folder_ || is_named(path)) return;
  // The file first, since it is read to learn what it keeps beside it.
  if (!holds(path)) refuse(to_utf8(path));
  for (const fs::path& part : files_of_data(path)) {
    if (!holds(part)) refuse(to_utf8(part));
  }
}

std::string Workspace::name_of(const fs::path& path) const {
  if (!holds(path)) return to_utf8(whole(path));
  const fs::path as_typed = whole(path).lexically_relative(whole(folder() / ""));
  const bool leads_out = as_typed.empty() || *as_typed.begin() == "..";
  const std::u8string name = (leads_out ? real(path).lexically_relative(real_folder_) : as_typed).generic_u8string();
  return {name.begin(), name.end()};
}

std::string Workspace::value_for_command(const OptionSpec& setting, const std::string& value) const {
  return names_file(setting, value) ? to_utf8(readable(value)) : value;
}

std::string Workspace::value_for_page(const OptionSpec& setting, const std::string& value) const {
  return names_file(setting, value) ? name_of(utf8_path(value)) : value;
}

}  // namespace annflim
