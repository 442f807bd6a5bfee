#pragma once

#include <complex>

#include "imaging/deconvolve/problem.h"

// The parts of a step, each on one row of `width` voxels.
namespace annflim::imaging {

/// Puts the step's start in place of `last`, and into `padded`.
void leap_row(const float* estimate, float* last, float leap, size_t width, float* padded);
/// Turns blurred values into ratios.
void ratio_row(const float* recorded, const Deconvolution& problem, size_t width, float* padded, StepSums& sums);
/// Turns the start into the next estimate.
void correct_row(const float* factors, size_t width, float* start, float* change, StepSums& sums);

void multiply_spectra(const std::complex<float>* factors, bool conjugated, size_t count, std::complex<float>* values);

}  // namespace annflim::imaging
