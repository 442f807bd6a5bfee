#pragma once

#include <cstddef>
#include <memory>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace annflim {

/// For large memory that is about to be filled. Faulting it in by small pages takes longer than filling it.
inline void prefer_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] size_t bytes) {
#ifdef __linux__
  constexpr size_t kHugePage = size_t{2} << 20U;
  if (std::align(kHugePage, kHugePage, memory, bytes) != nullptr)
    madvise(memory, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
#endif
}

}  // namespace annflim
