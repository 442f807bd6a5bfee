#pragma once

#include <filesystem>

// On Windows, a program that has a file open can keep others from reading or replacing it.
namespace annflim {

enum class FileUse : uint8_t { kRead, kReplace };

/// Waits a moment for a virus scanner or an acquisition program to let go. Never true on other systems.
bool stays_in_use(const std::filesystem::path& path, FileUse wanted);

}  // namespace annflim
