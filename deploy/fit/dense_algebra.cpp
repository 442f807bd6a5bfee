#include "deploy/fit/dense_algebra.h"

#include <Eigen/Cholesky>
#include <Eigen/Core>

namespace annflim {

std::vector<double> solve_positive(std::span<const double> matrix, std::span<const double> right) {
  const auto size = std::ssize(right);
  const Eigen::VectorXd solution =
      Eigen::MatrixXd::Map(matrix.data(), size, size).ldlt().solve(Eigen::VectorXd::Map(right.data(), size));
  return {solution.begin(), solution.end()};
}

std::vector<double> inverse_cholesky(std::span<const double> matrix, size_t size) {
  const auto rows = static_cast<Eigen::Index>(size);
  // Eigen stores by columns, so the upper factor's inverse is the lower one's by rows.
  const Eigen::MatrixXd inverse =
      Eigen::MatrixXd::Map(matrix.data(), rows, rows).llt().matrixU().solve(Eigen::MatrixXd::Identity(rows, rows));
  return {inverse.data(), inverse.data() + inverse.size()};
}

}  // namespace annflim
