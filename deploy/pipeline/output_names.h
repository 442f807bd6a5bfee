#pragma once

#include <filesystem>
#include <span>
#include <vector>

namespace annflim {

/// The result file of each input. `output` is one .h5 file, or a folder, which is made. Throws where a result would
/// replace an input or another result.
std::vector<std::filesystem::path> result_paths(std::span<const std::filesystem::path> inputs,
                                                const std::filesystem::path& output);

/// Even --force must not replace what is being read.
void require_not_input(const std::filesystem::path& output, std::span<const std::filesystem::path> inputs);

}  // namespace annflim
