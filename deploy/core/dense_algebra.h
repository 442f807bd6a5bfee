#pragma once

#include <span>
#include <vector>

// Eigen behind plain vectors, since it is slow to compile. Matrices lie column after column.
namespace annflim {

double dot(std::span<const double> a, std::span<const double> b);
/// A' diag(weights) B.
std::vector<double> weighted_products(std::span<const double> a, std::span<const double> weights,
                                      std::span<const double> b);
/// A B, where A has so many rows.
std::vector<double> product(std::span<const double> a, size_t rows, std::span<const double> b);

/// Solves for a symmetric, positive definite matrix. `right` may have several columns.
std::vector<double> solve_positive(std::span<const double> matrix, std::span<const double> right);
struct EigenPairs {
  std::vector<double> values, vectors;
};
/// Of a symmetric matrix, the largest first.
EigenPairs eigenpairs(std::span<const double> matrix, size_t size);
/// The inverse of the upper triangle U for which U' U is the given matrix.
std::vector<double> inverse_cholesky(std::span<const double> matrix, size_t size);

}  // namespace annflim
