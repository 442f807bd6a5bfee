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

/// The root of the excess deviance per photon, sqrt((D - M - 4 sqrt(2 M)) / N) for M bins and N photons. It is the RMS
/// relative residual beyond noise.
double rms_excess_residual(double deviance, size_t bins, double photons);

/// The variance of residuals, given in sigmas, at the scale where it is largest; at least 1. A lack of fit spans many
/// bins, and there counts for more than noise of the same size.
double dispersion_at_any_scale(std::span<const double> residuals);
double dispersion_at_any_scale(const Response& response, std::span<const double> counts,
                               std::span<const double> expected);

/// What two further parameters must gain in deviance. A misfit is measured on few blocks, so its part is that of an F
/// test.
double critical_value_with_misfit(double critical_value, double dispersion);

bool are_whole_numbers(std::span<const double> counts);

}  // namespace annflim
