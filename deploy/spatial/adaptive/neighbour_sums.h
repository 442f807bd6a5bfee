#pragma once

#include "deploy/core/thread_pool.h"
#include "deploy/maths/guide_tables.h"

namespace annflim {

/// On the CPU. A masked pixel, and one without a photon among its neighbours, gets zeros.
void sum_weighted_neighbours(const NeighbourJob& job, ThreadPool& pool);

}  // namespace annflim
