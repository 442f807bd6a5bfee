#pragma once

#include "deploy/core/outline.h"
#include "deploy/io/regions/label_image.h"

namespace annflim {

/// The borders of the regions along their pixels' edges, in the order of their labels, and named by those.
std::vector<Outline> trace_outlines(const LabelImage& image);

}  // namespace annflim
