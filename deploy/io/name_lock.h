#pragma once

#include <cstdint>
#include <filesystem>

namespace annflim {

/// Keeps other runs of annflim from writing one name. The system frees it if the program is killed.
/// On a file system without locks it holds nothing.
class NameLock {
 public:
  /// Waits for a run that is about to finish. Throws, naming the file, if one goes on writing.
  explicit NameLock(const std::filesystem::path& output, double most_wait_s = 3);
  ~NameLock();
  NameLock(const NameLock&) = delete;
  NameLock& operator=(const NameLock&) = delete;

 private:
  /// False while another run has it.
  bool try_to_take();

  std::filesystem::path path_;
  intptr_t handle_ = -1;
};

}  // namespace annflim
