#pragma once

#include "deploy/engine/plan.h"
#include "deploy/engine/result.h"

// What is read off a phasor plot: the fractions of components, and the efficiency along a FRET trajectory.
namespace annflim {

bool is_read_off_phasor(Quantity quantity, const MethodSettings& settings);
/// For a plan that has its estimator and its donor.
void plan_phasor_readings(const MethodSettings& settings, Plan& plan, Log& log);

/// Flags the pixels that lie farther from the components or the trajectory than their noise explains.
void read_off_phasor(Quantity quantity, const Plan& plan, const Maps& maps, ThreadPool& pool);
/// Its total sigma adds those of the shift, which turns the plot, and of the background, which shrinks it.
ValueAndSigma read_off_pooled_phasor(Quantity quantity, const Plan& plan, const Result& fit);

/// Of the pooled decay, as an image of one pixel. A phasor is linear in the counts, so it is the method's own.
Maps pooled_phasor(const Plan& plan, const Result& fit);
/// Warns where that lies off the components or the trajectory.
void check_readings(const Plan& plan, const Result& fit, Log& log);

}  // namespace annflim
