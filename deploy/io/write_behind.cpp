#include "deploy/io/output_file.h"

#ifdef __linux__
#include <fcntl.h>
#include <unistd.h>
#endif

namespace annflim {

void write_behind([[maybe_unused]] const std::filesystem::path& path) {
#ifdef __linux__
  // Both ends are still being changed, and would have to be read back.
  constexpr off_t kKeptFirstBytes = off_t{1} << 20U;
  constexpr off_t kKeptLastBytes = off_t{160} << 20U;
  const int file = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return;
  ::sync_file_range(file, 0, 0, SYNC_FILE_RANGE_WRITE);
  const off_t old_bytes = ::lseek(file, 0, SEEK_END) - kKeptLastBytes - kKeptFirstBytes;
  if (old_bytes > 0) ::posix_fadvise(file, kKeptFirstBytes, old_bytes, POSIX_FADV_DONTNEED);
  ::close(file);
#endif
}

}  // namespace annflim
