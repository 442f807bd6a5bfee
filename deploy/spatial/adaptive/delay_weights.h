#pragma once

#include <span>
#include <vector>

namespace annflim {

/// The weights of DelaySums, as (DelaySums::kDelays, bins), from the pooled decay of those bins.
///
/// They are functions of a bin's rank among the photons, counted from the rising edge, so they mean the same on every
/// instrument. The first grows with the lifetime.
std::vector<float> delay_weights(std::span<const double> decay);

}  // namespace annflim
