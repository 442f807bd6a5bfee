#include "deploy/core/version.h"

namespace annflim {

std::string_view program_version() { return "annflim " ANNFLIM_VERSION; }

}  // namespace annflim
