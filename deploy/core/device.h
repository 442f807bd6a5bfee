#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace annflim {

/// Where the user wants the pixels computed.
enum class Device : uint8_t { kAuto, kCpu, kCuda };
constexpr std::array<std::string_view, 3> kDeviceNames{"auto", "cpu", "cuda"};

}  // namespace annflim
