#pragma once

#include "deploy/core/thread_pool.h"
#include "deploy/diagnostics/log.h"
#include "imaging/backproject/projection.h"

namespace annflim::imaging {

Volume back_project(const BackProjection& job, Driven driven, ThreadPool& pool, const Progress& progress = {});

}  // namespace annflim::imaging
