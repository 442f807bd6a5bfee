// Preloaded into a program, this keeps its kernels to the instructions of an ordinary PC.

#include <hwy/targets.h>

namespace {

[[gnu::constructor]] void hold_to_avx2() { hwy::DisableTargets(HWY_AVX2 - 1); }

}  // namespace
