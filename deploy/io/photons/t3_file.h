#pragma once

#include <memory>

#include "deploy/io/data_file.h"
#include "deploy/io/photons/t3_header.h"

namespace annflim {

/// Streams through the records: once to find frames and detectors, and once for each cube.
std::unique_ptr<DataFile> open_t3_records(InputFile file, T3Header header, const ReadOptions& options);

}  // namespace annflim
