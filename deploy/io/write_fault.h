#pragma once

#include <cerrno>
#include <cstring>
#include <string>

namespace annflim {

/// A library says which of its steps failed. Where the disk is the cause, the system's words tell the user more.
inline std::string cause_of_failed_write(const std::string& complaint) {
#ifdef EDQUOT
  if (errno == EDQUOT) return std::strerror(errno);
#endif
  return errno == ENOSPC || errno == EFBIG || errno == EIO ? std::strerror(errno) : complaint;
}

}  // namespace annflim
