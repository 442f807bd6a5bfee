#include "deploy/fit/non_negative.h"

#include <Eigen/Core>
#include <Eigen/QR>
#include <unsupported/Eigen/NNLS>

namespace annflim {

std::vector<double> non_negative_least_squares(std::span<const double> columns, std::span<const double> target) {
  const auto rows = std::ssize(target);
  const auto unknowns = std::ssize(columns) / rows;
  // Eigen's tolerance is absolute, so the columns and the target are given unit length.
  Eigen::MatrixXd matrix = Eigen::MatrixXd::Map(columns.data(), rows, unknowns);
  const Eigen::VectorXd lengths = matrix.colwise().norm().cwiseMax(1e-150);
  matrix *= lengths.cwiseInverse().asDiagonal();
  Eigen::VectorXd wanted = Eigen::VectorXd::Map(target.data(), rows);
  const double size = std::max(wanted.norm(), 1e-150);
  wanted /= size;

  // The active-set steps then work on a small triangle, whatever the number of rows.
  Eigen::MatrixXd square = Eigen::MatrixXd::Zero(unknowns, unknowns);
  Eigen::VectorXd reduced = Eigen::VectorXd::Zero(unknowns);
  const Eigen::HouseholderQR<Eigen::MatrixXd> factors(matrix);
  const Eigen::Index rank = std::min(rows, unknowns);
  square.topRows(rank) = factors.matrixQR().topRows(rank).triangularView<Eigen::Upper>();
  reduced.head(rank) = (factors.householderQ().transpose() * wanted).head(rank);

  Eigen::NNLS<Eigen::MatrixXd> solver(square, 10 * unknowns, 1e-11);
  const Eigen::VectorXd solution = size * solver.solve(reduced).cwiseMax(0).cwiseQuotient(lengths);
  return {solution.begin(), solution.end()};
}

}  // namespace annflim
