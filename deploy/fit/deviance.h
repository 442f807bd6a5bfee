#pragma once

#include <span>

#include "deploy/decay/response.h"

// The lack of fit of Poisson counts, over a response's rows. Counts and expected counts cover the window.
namespace annflim {

double poisson_deviance(const Response& response, std::span<const double> counts, std::span<const double> expected);

/// The deviance over what a right fit of so many parameters leaves. That is not the number of rows where these hold
/// less than a few photons each.
double reduced_deviance(const Response& response, std::span<const double> counts, std::span<const double> expected,
                        int parameters);

bool are_whole_numbers(std::span<const double> counts);

}  // namespace annflim
