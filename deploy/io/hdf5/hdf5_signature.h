#pragma once

#include "deploy/io/input_file.h"

namespace annflim {

/// The signature starts the file, or follows a user block of 512 bytes or a power of two more, as MATLAB writes one.
inline bool is_hdf5(InputFile& file) {
  constexpr std::string_view kSignature = "\x89HDF\r\n\x1A\n";
  for (uint64_t at = 0; at + kSignature.size() <= file.size(); at = at == 0 ? 512 : 2 * at) {
    if (file.read(at, kSignature.size(), "the signature") == kSignature) return true;
  }
  return false;
}

}  // namespace annflim
