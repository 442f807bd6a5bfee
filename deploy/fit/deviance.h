#pragma once

#include <span>

#include "deploy/decay/instrument.h"

// The misfit of Poisson counts. Counts and expected counts cover the window.
namespace annflim {

double poisson_deviance(std::span<const double> counts, std::span<const double> expected);

/// The same without the bins that the instrument leaves out.
double poisson_deviance(const Instrument& instrument, std::span<const double> counts, std::span<const double> expected);

/// The mean deviance of a right model. That is not the number of bins where these hold less than a few photons each.
double expected_deviance(const Instrument& instrument, std::span<const double> expected);

/// The deviance over what a right fit of so many parameters leaves.
double reduced_deviance(const Instrument& instrument, std::span<const double> counts, std::span<const double> expected,
                        int parameters);

bool are_whole_numbers(std::span<const double> counts);

}  // namespace annflim
