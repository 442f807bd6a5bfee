#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "deploy/core/log.h"

namespace annflim {

/// Where the user wants the pixels computed.
enum class Device : uint8_t { kAuto, kCpu, kCuda };
constexpr std::array<std::string_view, 3> kDeviceNames{"auto", "cpu", "cuda"};

/// The name of the GPU to use, or nothing for the CPU. Throws if CUDA is demanded and is not usable; under `auto` a
/// GPU that is there but unusable draws a note.
std::optional<std::string> choose_gpu(Device device, Log& log);

}  // namespace annflim
