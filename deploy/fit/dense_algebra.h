#pragma once

#include <span>
#include <vector>

// Eigen behind plain vectors, since it is slow to compile. Matrices lie row after row.
namespace annflim {

/// Solves for a symmetric, positive definite matrix.
std::vector<double> solve_positive(std::span<const double> matrix, std::span<const double> right);

/// The inverse of the lower triangle L for which L L' is the given matrix.
std::vector<double> inverse_cholesky(std::span<const double> matrix, size_t size);

}  // namespace annflim
