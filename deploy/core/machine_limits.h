#pragma once

#include <functional>
#include <string_view>

#include "deploy/core/counts.h"

// What one core can do at best, measured with the instructions that the kernels use.
namespace annflim {

/// Float multiply-adds a second.
double measure_fma_peak();
/// Bytes a second, of merely reading these counts.
double measure_read_rate(CountsView counts);
/// The instruction set in use.
std::string_view simd_target();

/// Leaves out the instruction sets above AVX2, to measure what an older PC would do.
void limit_simd_to_avx2();

double wall_seconds();
/// For comparing work on one thread. On a busy computer the wall clock favours short runs, which are not interrupted.
double processor_seconds();

/// The shortest of several runs that together take about `budget_seconds`.
double best_seconds(const std::function<void()>& work, double budget_seconds, double (*now_seconds)() = wall_seconds);

}  // namespace annflim
