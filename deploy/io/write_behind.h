#pragma once

#include <filesystem>

namespace annflim {

/// Starts writing a growing file to the disk, and frees the memory of its older part. Left alone, Linux gathers
/// gigabytes and then stalls every program while it writes them. This is only advice: it cannot fail, but may wait.
void write_behind(const std::filesystem::path& path);

}  // namespace annflim
