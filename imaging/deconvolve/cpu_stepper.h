#pragma once

#include "deploy/core/thread_pool.h"
#include "imaging/deconvolve/problem.h"

namespace annflim::imaging {

std::unique_ptr<Stepper> cpu_stepper(const Deconvolution& problem, ThreadPool& pool);

}  // namespace annflim::imaging
