#include "deploy/io/file_in_use.h"

#ifdef _WIN32
#include <windows.h>
#endif

namespace annflim {

bool stays_in_use([[maybe_unused]] const std::filesystem::path& path, [[maybe_unused]] FileUse wanted) {
#ifdef _WIN32
  constexpr int kTries = 60;
  constexpr DWORD kPauseMs = 50;
  for (int attempt = 0; attempt < kTries; ++attempt) {
    const HANDLE file =
        CreateFileW(path.c_str(), wanted == FileUse::kRead ? GENERIC_READ : DELETE,
                    FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr, OPEN_EXISTING, 0, nullptr);
    if (file != INVALID_HANDLE_VALUE) CloseHandle(file);
    if (file != INVALID_HANDLE_VALUE || GetLastError() != ERROR_SHARING_VIOLATION) return false;
    Sleep(kPauseMs);
  }
  return true;
#else
  return false;
#endif
}

}  // namespace annflim
