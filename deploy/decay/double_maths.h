#pragma once

#include <cmath>

#include "deploy/maths/tables.h"

/// The per-pixel maths on one double: for pooled decays, for simulation, and as the other back ends' reference.
namespace annflim::double_precision {

using Real = double;
#include "deploy/maths/scalar_lane-inl.h"
// The lane comes first.
#include "deploy/maths/all-inl.h"
// This needs all of that.
#include "deploy/maths/one_pixel-inl.h"

}  // namespace annflim::double_precision
