#pragma once

#include <functional>
#include <span>

#include "deploy/calibrate/recording.h"

// What the plain shape of a histogram tells, before anything is fitted.
namespace annflim {

/// Whether the counts fall about as fast as they rise, and then stay down. A detector's tail looks like a short
/// lifetime, so only a file that is named like an IRF may have a longer one.
bool is_shaped_like_irf(std::span<const double> decay, std::string_view file_name);

/// Throws, naming the cause, on counts that are flat, run backwards, or lie along another axis. `photons_by_row` is
/// asked only where they do not look like a decay.
void require_decay(std::span<const double> decay, const std::string& name,
                   const std::function<std::vector<double>()>& photons_by_row = {});

/// Throws on counts that are the same at all times.
void require_more_than_flat(std::span<const double> counts, const std::string& name);

/// A curve's width at four fifths of its height over that at one fifth: 0.14 for an exponential, 0.37 for a Gaussian
/// and 1 for a box. It is 0 for a curve that is narrow or noisy.
double flatness_of_top(std::span<const double> counts);

/// The laser's period, where the histogram shows another than its file names: several equal pulses, or a decay that
/// runs over its end and goes on at its start.
std::optional<double> find_period_ns(std::span<const double> decay, const Recording& data);

}  // namespace annflim
