#pragma once

#include "deploy/study/analysis.h"

namespace annflim {

/// The request's own lifetime, or what the same method finds in its donor image, so that the method's bias cancels.
/// That image has the sample's channel and window, and its calibration too unless it is given another IRF.
std::optional<Donor> find_donor(const Request& request, const Context& context, const Calibration& sample,
                                Resources& resources, Log& log);

/// For a row of a sheet: the flags, and of the row's settings only those that the flags leave open.
Options donor_options(const Options& flags, const Options& row);

}  // namespace annflim
