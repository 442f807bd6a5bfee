#pragma once

#include "deploy/compare/comparison.h"
#include "deploy/render/html_page.h"

namespace annflim {

/// Typical maps of each condition on one colour scale: of several replicates, the file that is nearest to their mean.
/// Adds nothing where the results do not have this map.
void add_gallery(const Observations& study, const Comparison& comparison, HtmlPage& page);

}  // namespace annflim
