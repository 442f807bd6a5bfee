#pragma once

#include "deploy/compare/comparison.h"
#include "deploy/render/picture.h"

namespace annflim {

/// A plot shows an even sample of each condition's rows, and of so many in all.
constexpr size_t kMostShownRows = 1500;

/// A SuperPlot: the rows as small dots and the replicates as large ones, in their replicates' colours, beside each
/// condition's mean and its interval.
Picture draw_super_plot(const Observations& study, const Comparison& comparison);

/// The replicates against the condition's number, with their line or curve.
Picture draw_trend(const Observations& study, const Comparison& comparison, const Trend& trend);

/// In the order of their numbers, if they have any.
std::vector<size_t> conditions_as_shown(const Observations& study);

std::string p_in_words(double p);

}  // namespace annflim
