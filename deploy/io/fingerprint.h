#pragma once

#include <filesystem>
#include <string>

namespace annflim {

/// Tells whether a file is still what it was, in a time that does not grow with its size.
struct Fingerprint {
  /// Its size, and a hash of its bytes: all of a small file, or pieces from all over a large one.
  std::string content;
  /// When a large file was last written. Any other time counts as a change, an older one too.
  std::string written;

  /// Empty for a file that cannot be read.
  static Fingerprint of(const std::filesystem::path& path);
  bool operator==(const Fingerprint&) const = default;
};

std::string hash_of(std::string_view bytes);

}  // namespace annflim
