#include "deploy/capi/boundary.h"

#include <array>

#include "deploy/core/text.h"
#include "deploy/core/version.h"

namespace annflim {
namespace {

// Not a string, so that a thread's end runs no code of a library that may be unloaded by then.
thread_local std::array<char, 2048> last_error{};

void keep(std::string_view message) { last_error[message.copy(last_error.data(), last_error.size() - 1)] = '\0'; }

}  // namespace

annflim_code note_fault() noexcept {
  try {
    try {
      throw;
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& fault) {
      keep(message_of(fault));
      const auto* error = dynamic_cast<const Error*>(&fault);
      return error != nullptr ? static_cast<annflim_code>(error->kind()) : ANNFLIM_INTERNAL_FAULT;
    }
  } catch (...) {
    keep("there is not enough memory");
    return ANNFLIM_NO_MEMORY;
  }
}

}  // namespace annflim

const char* annflim_version() { return annflim::program_version().data(); }

const char* annflim_last_error() { return annflim::last_error.data(); }
