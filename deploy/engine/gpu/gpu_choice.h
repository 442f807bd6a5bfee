#pragma once

#include <optional>
#include <string>

#include "deploy/core/device.h"
#include "deploy/diagnostics/log.h"

namespace annflim {

/// The name of the GPU to use, or nothing for the CPU. Throws if CUDA is demanded and is not usable; under `auto` a
/// GPU that is there but unusable draws a note.
std::optional<std::string> choose_gpu(Device device, Log& log);

}  // namespace annflim
