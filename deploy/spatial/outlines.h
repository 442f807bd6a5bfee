#pragma once

#include "deploy/core/outline.h"
#include "deploy/spatial/labels.h"

namespace annflim {

/// The borders of the regions along their pixels' edges, in the order of their labels, and named by those.
std::vector<Outline> trace_outlines(const LabelImage& image);

/// Those of a plane's regions, with their names: as they were drawn, or else traced.
std::vector<Outline> outlines_of(const Labels& labels, size_t plane);

}  // namespace annflim
