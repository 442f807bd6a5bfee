#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace annflim {

std::string_view trim(std::string_view text);
/// Lowers ASCII letters, whatever the locale.
std::string lowercase(std::string_view text);
/// The trimmed fields between separators, empty ones included.
std::vector<std::string_view> split(std::string_view text, char separator);
/// The whole text as one finite number, or nothing.
std::optional<double> parse_number(std::string_view text, char decimal_mark = '.');
/// 1234567 as "1,234,567".
std::string with_commas(double count);

/// Natural order: scan_2 comes before scan_10, whatever their letter case.
bool is_naturally_before(std::string_view a, std::string_view b);

/// What the user is told of a fault: one line.
std::string message_of(const std::exception& fault);

/// Paths are UTF-8 in all text, on every system.
std::string to_utf8(const std::filesystem::path& path);
std::filesystem::path utf8_path(std::string_view text);

}  // namespace annflim
