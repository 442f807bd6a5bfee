#pragma once

#include <string_view>

namespace annflim {

/// "annflim" and its version, as files record it.
std::string_view program_version();

}  // namespace annflim
