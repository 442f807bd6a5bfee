#pragma once

#include "deploy/options/request.h"

// The forms of --mask and --regions: a file, "auto", "drawn:{...}", "phasor:G:S:RADIUS,..." and "clusters:N".
namespace annflim {

void read_mask(const Options& given, std::string_view name, Request& request);
void read_regions(const Options& given, std::string_view name, Request& request);

/// Whether the value is one of the forms that name no file.
bool describes_labels(std::string_view value);

}  // namespace annflim
