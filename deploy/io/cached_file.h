#pragma once

#include "deploy/io/data_file.h"

namespace annflim {

/// For a file that is fitted again and again. It keeps the slices that were last read decoded, in up to `memory_bytes`.
std::unique_ptr<DataFile> with_cache(std::unique_ptr<DataFile> file, uint64_t memory_bytes);

}  // namespace annflim
