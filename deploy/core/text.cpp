#include "deploy/core/text.h"

#include <fast_float/fast_float.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace annflim {

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::string lowercase(std::string_view text) {
  std::string lowered(text);
  for (char& letter : lowered) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lowered;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> fields;
  for (size_t begin = 0;;) {
    const size_t end = text.find(separator, begin);
    fields.push_back(trim(text.substr(begin, end - begin)));
    if (end == std::string_view::npos) return fields;
    begin = end + 1;
  }
}

std::optional<double> parse_number(std::string_view text, char decimal_mark) {
  text = trim(text);
  const fast_float::parse_options options(
      fast_float::chars_format::general | fast_float::chars_format::allow_leading_plus, decimal_mark);
  double value = 0;
  const char* begin = std::to_address(text.begin());
  const char* end = std::to_address(text.end());
  const auto result = fast_float::from_chars_advanced(begin, end, value, options);
  if (result.ec != std::errc() || result.ptr != end || !std::isfinite(value)) return std::nullopt;
  return value;
}

std::string with_commas(double count) {
  return fmt::format("{}", fmt::group_digits(static_cast<uint64_t>(std::round(count))));
}

bool is_naturally_before(std::string_view a, std::string_view b) {
  const auto padded = [](std::string_view text) {
    constexpr size_t kDigits = 20;
    std::string key;
    size_t digits = 0;
    for (const char letter : lowercase(text) + '\0') {
      const bool is_digit = letter >= '0' && letter <= '9';
      if (!is_digit && digits > 0) key.insert(key.size() - digits, kDigits - std::min(digits, kDigits), '0');
      digits = is_digit ? digits + 1 : 0;
      key += letter;
    }
    return key;
  };
  return std::pair(padded(a), a) < std::pair(padded(b), b);
}

std::string message_of(const std::exception& fault) {
  std::string message =
      dynamic_cast<const std::bad_alloc*>(&fault) != nullptr ? "there is not enough memory" : fault.what();
  std::ranges::replace_if(message, [](char letter) { return static_cast<unsigned char>(letter) < ' '; }, ' ');
  return message;
}

std::string to_utf8(const std::filesystem::path& path) {
  const std::u8string text = path.u8string();
  return {text.begin(), text.end()};
}

std::filesystem::path utf8_path(std::string_view text) { return std::u8string(text.begin(), text.end()); }

}  // namespace annflim
