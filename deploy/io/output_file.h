#pragma once

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <span>
#include <string>
#include <string_view>

namespace annflim {

/// A file that appears whole or not at all: it is written beside its place, and moved there by `commit`.
class OutputFile {
 public:
  /// Throws at once if the file exists and `replace` is false, or if it cannot be written.
  OutputFile(std::filesystem::path path, bool replace);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  const std::filesystem::path& path() const { return path_; }
  /// For a library that opens the file itself.
  const std::filesystem::path& draft() const { return draft_; }
  /// Appends to the draft.
  void write(const void* data, size_t bytes);
  void write(std::string_view bytes) { write(bytes.data(), bytes.size()); }
  /// Throws if the file has appeared meanwhile, and may not be replaced.
  void commit();
  /// Commits all in their order, or none, so that two runs cannot mix their files. The last one gives the name to lock.
  static void commit_together(std::span<OutputFile* const> files);

 private:
  void check_stream();
  void require_free_name() const;
  void close_draft();

  std::filesystem::path path_;
  std::filesystem::path draft_;
  std::ofstream stream_;
  bool replace_;
};

/// For a program that is being stopped. It waits for files that are being committed together, and no others ever are.
void abandon_drafts();
/// Those that a program left when it was killed, at least a day ago.
void remove_old_drafts(const std::filesystem::path& folder);

/// Starts writing a growing file to the disk, and frees the memory of its older part. Left alone, Linux gathers
/// gigabytes and then stalls every program while it writes them. This is only advice: it cannot fail, but may wait.
void write_behind(const std::filesystem::path& path);

/// A library says which of its steps failed. Where the disk is the cause, the system's words tell the user more.
inline std::string cause_of_failed_write(const std::string& complaint) {
#ifdef EDQUOT
  if (errno == EDQUOT) return std::strerror(errno);
#endif
  return errno == ENOSPC || errno == EFBIG || errno == EIO ? std::strerror(errno) : complaint;
}

}  // namespace annflim
