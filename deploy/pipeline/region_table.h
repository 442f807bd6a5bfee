#pragma once

#include <string>

#include "deploy/pipeline/fit_job.h"

namespace annflim {

/// CSV, with a row for each region: the fit of all its unbinned counts pooled, and statistics of its fitted pixels.
/// Pixels outside the mask are in no region.
std::string region_table(const PreparedImage& image, const Maps& maps, ThreadPool& pool);

}  // namespace annflim
