#include "deploy/core/dense_algebra.h"

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <Eigen/Eigenvalues>
#include <cmath>
#include <numeric>

namespace annflim {
namespace {

auto as_matrix(std::span<const double> values, size_t rows) {
  return Eigen::MatrixXd::Map(values.data(), static_cast<Eigen::Index>(rows),
                              static_cast<Eigen::Index>(values.size() / rows));
}

std::vector<double> as_vector(const Eigen::MatrixXd& matrix) { return {matrix.data(), matrix.data() + matrix.size()}; }

}  // namespace

double dot(std::span<const double> a, std::span<const double> b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
}

std::vector<double> weighted_products(std::span<const double> a, std::span<const double> weights,
                                      std::span<const double> b) {
  const size_t rows = weights.size();
  const Eigen::MatrixXd weighted = (as_matrix(weights, rows).col(0).asDiagonal() * as_matrix(a, rows)).transpose();
  return product({weighted.data(), a.size()}, a.size() / rows, b);
}

std::vector<double> product(std::span<const double> a, size_t rows, std::span<const double> b) {
  return as_vector(as_matrix(a, rows) * as_matrix(b, a.size() / rows));
}

std::vector<double> solve_positive(std::span<const double> matrix, std::span<const double> right) {
  const auto size = static_cast<size_t>(std::lround(std::sqrt(matrix.size())));
  return as_vector(as_matrix(matrix, size).ldlt().solve(as_matrix(right, size)));
}

EigenPairs eigenpairs(std::span<const double> matrix, size_t size) {
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(as_matrix(matrix, size));
  return {as_vector(solver.eigenvalues().reverse()), as_vector(solver.eigenvectors().rowwise().reverse())};
}

std::vector<double> inverse_cholesky(std::span<const double> matrix, size_t size) {
  const auto square = as_matrix(matrix, size);
  return as_vector(square.llt().matrixU().solve(Eigen::MatrixXd::Identity(square.rows(), square.rows())));
}

}  // namespace annflim
