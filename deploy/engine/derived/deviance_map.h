#pragma once

#include "deploy/core/counts.h"
#include "deploy/core/maps.h"
#include "deploy/core/thread_pool.h"
#include "deploy/decay/instrument.h"
#include "deploy/decay/parameters.h"
#include "deploy/fit/blank.h"

namespace annflim {

/// Fills each pixel's deviance from the decay that its maps describe, over the deviance that a right model would have
/// there. That is not the number of bins where these hold less than a few photons each.
/// `maps` has every parameter of `bounds` that is not fixed.
void add_deviance(const Instrument& instrument, const Blank& blank, const Ranges& bounds, CountsView counts,
                  const MapsView& maps, ThreadPool& pool);

}  // namespace annflim
