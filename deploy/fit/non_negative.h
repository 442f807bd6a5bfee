#pragma once

#include <span>
#include <vector>

#include "deploy/core/buffer.h"

// Non-negative least squares by Lawson and Hanson's active set: the x >= 0 that minimises |A x - b|. `columns` holds A,
// one column after another. Eigen's solver allocates, and takes no more unknowns than equations.
namespace annflim {

/// The solution of a `similar` problem, if there is one, spares most of the search.
std::vector<double> non_negative_least_squares(std::span<const double> columns, std::span<const double> target,
                                               std::span<const double> similar = {});

size_t non_negative_scratch_bytes(size_t rows, size_t unknowns);
/// The same without allocating. `target` becomes the residual, which is its projection on the cone A' r <= 0.
/// A column stays out if its cosine with the residual, times the residual over the target, is below `tolerance`.
void solve_non_negative(std::span<const double> columns, std::span<double> target, std::span<double> solution,
                        double tolerance, Scratch scratch, std::span<const double> similar = {});

}  // namespace annflim
