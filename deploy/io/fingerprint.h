#pragma once

#include <filesystem>
#include <string>

namespace annflim {

/// Tells whether a file is still what it was.
struct Fingerprint {
  /// Its size, and a hash of its bytes: all of a small file, or pieces from all over a large one.
  std::string content;
  /// Of a large file, a hash of all its bytes, or else when it was last written. Any other time counts as a change.
  std::string written;

  /// Empty for a file that cannot be read. Without `hashes_all` it takes a time that does not grow with the file.
  static Fingerprint of(const std::filesystem::path& path, bool hashes_all = false);
  bool rests_on_time() const { return !written.empty() && !written.starts_with('#'); }
  bool operator==(const Fingerprint&) const = default;
};

std::string hash_of(std::string_view bytes);

}  // namespace annflim
