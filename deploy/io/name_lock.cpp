#include "deploy/io/name_lock.h"

#ifdef _WIN32
#include <windows.h>
#else
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#endif

#include <cerrno>
#include <chrono>
#include <thread>

#include "deploy/core/error.h"
#include "deploy/core/text.h"

namespace annflim {

NameLock::NameLock(const std::filesystem::path& output, double most_wait_s)
    // Without the ending, since a result and its pictures differ only in that.
    : path_(output.parent_path() / utf8_path(fmt::format(".{}.lock", lowercase(to_utf8(output.stem()))))) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(most_wait_s);
  while (!try_to_take()) {
    if (std::chrono::steady_clock::now() > deadline)
      bad_call("another run of annflim is writing {}; wait for it, or choose another name", to_utf8(output));
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

#ifdef _WIN32

bool NameLock::try_to_take() {
  handle_ = reinterpret_cast<intptr_t>(
      CreateFileW(path_.c_str(), GENERIC_WRITE, 0, nullptr, OPEN_ALWAYS, FILE_FLAG_DELETE_ON_CLOSE, nullptr));
  return handle_ != -1 || GetLastError() != ERROR_SHARING_VIOLATION;
}

NameLock::~NameLock() {
  if (handle_ != -1) CloseHandle(reinterpret_cast<HANDLE>(handle_));
}

#else

bool NameLock::try_to_take() {
  const int file = open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (file < 0) return true;
  const bool is_locked = flock(file, LOCK_EX | LOCK_NB) == 0;
  const bool is_taken = !is_locked && errno == EWOULDBLOCK;
  // Its last holder may have removed the file since it was opened here. A share without locks is written to unguarded.
  struct stat opened{};
  struct stat named{};
  if (is_taken ||
      (is_locked && (fstat(file, &opened) != 0 || stat(path_.c_str(), &named) != 0 || opened.st_ino != named.st_ino))) {
    close(file);
    return false;
  }
  handle_ = file;
  return true;
}

NameLock::~NameLock() {
  if (handle_ == -1) return;
  unlink(path_.c_str());
  close(static_cast<int>(handle_));
}

#endif

}  // namespace annflim
