#pragma once

#include <algorithm>
#include <cstring>

#include "deploy/capi/annflim.h"
#include "deploy/core/error.h"

namespace annflim {

/// Keeps the message of the exception that is being handled.
annflim_code note_fault() noexcept;

/// No exception may reach C.
template <class Work>
annflim_code guarded(Work work) noexcept {
  try {
    work();
    return ANNFLIM_OK;
  } catch (...) {
    return note_fault();
  }
}

template <class Value>
Value* given(Value* pointer, std::string_view name) {
  if (pointer == nullptr) bad_call("the argument {} is NULL", name);
  return pointer;
}

/// Every struct is still in its first version. A later one will take shorter structs, with zeros for the rest.
template <class Struct>
Struct& versioned(Struct* pointer, std::string_view name) {
  if (given(pointer, name)->size != sizeof(Struct))
    bad_call("{}->size is {}, but this annflim knows {}; set it to the struct's sizeof", name, pointer->size,
             sizeof(Struct));
  return *pointer;
}

}  // namespace annflim
