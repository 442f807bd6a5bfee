#include "deploy/fit/non_negative.h"

#include <Eigen/Core>
#include <algorithm>

namespace annflim {
namespace {

/// The columns that are in use, with their QR factors by modified Gram-Schmidt.
class PassiveSet {
 public:
  using Column = Eigen::Map<Eigen::VectorXd>;

  PassiveSet(std::span<const double> columns, std::span<const double> target, std::span<double> solution,
             Scratch& scratch)
      : columns_(columns),
        solution_(solution),
        rows_(target.size()),
        most_(std::min(rows_, solution.size())),
        target_(scratch.take<double>(rows_)),
        basis_(scratch.take<double>(rows_ * most_)),
        triangle_(scratch.take<double>(most_ * most_)),
        projected_(scratch.take<double>(most_)),
        wanted_(scratch.take<double>(most_)),
        members_(scratch.take<size_t>(most_)) {
    std::ranges::copy(target, target_);
  }

  Eigen::Map<const Eigen::VectorXd> column(size_t index) const {
    return {&columns_[index * rows_], std::ssize(columns_) / std::ssize(solution_)};
  }
  Column as_column(double* values) const { return {values, static_cast<Eigen::Index>(rows_)}; }

  /// False if it depends on the others, or rounding gives it no positive amount.
  bool add(size_t index, const Column& residual) {
    if (count_ == most_) return false;
    members_[count_] = index;
    if (!orthogonalise(count_) || !(basis(count_).dot(residual) > 0)) return false;
    ++count_;
    while (!step_toward_least_squares(residual)) continue;
    return true;
  }

 private:
  Column basis(size_t k) const { return as_column(basis_ + k * rows_); }

  bool orthogonalise(size_t k) {
    Column rest = basis(k);
    rest = column(members_[k]);
    const double before = rest.norm();
    for (size_t j = 0; j < k; ++j) rest -= (triangle_[k * most_ + j] = basis(j).dot(rest)) * basis(j);
    rest /= triangle_[k * most_ + k] = rest.norm();
    return triangle_[k * most_ + k] > 1e-10 * before;
  }

  /// Goes as far as all amounts stay positive. Unless that is the whole way, it releases the one that has reached zero.
  bool step_toward_least_squares(Column residual) {
    residual = as_column(target_);
    for (size_t k = 0; k < count_; ++k) residual -= (projected_[k] = basis(k).dot(residual)) * basis(k);
    double way = 1;
    size_t released = count_;
    for (size_t k = count_; k-- > 0;) {
      wanted_[k] = projected_[k];
      for (size_t later = k + 1; later < count_; ++later) wanted_[k] -= triangle_[later * most_ + k] * wanted_[later];
      wanted_[k] /= triangle_[k * most_ + k];
      const double amount = solution_[members_[k]];
      if (!(wanted_[k] < 0) || amount / (amount - wanted_[k]) >= way) continue;
      way = amount / (amount - wanted_[k]);
      released = k;
    }
    for (size_t k = 0; k < count_; ++k) solution_[members_[k]] += way * (wanted_[k] - solution_[members_[k]]);
    if (released == count_) return true;
    solution_[members_[released]] = 0;
    for (size_t k = released; k + 1 < count_; ++k) {
      members_[k] = members_[k + 1];
      orthogonalise(k);
    }
    --count_;
    return false;
  }

  std::span<const double> columns_;
  std::span<double> solution_;
  size_t rows_, most_, count_ = 0;
  double *target_, *basis_, *triangle_, *projected_, *wanted_;
  size_t* members_;
};

}  // namespace

size_t non_negative_scratch_bytes(size_t rows, size_t unknowns) {
  const size_t most = std::min(rows, unknowns);
  return 2 * Scratch::bytes_for<double>(rows * most) + 5 * Scratch::bytes_for<double>(std::max(rows, unknowns));
}

void solve_non_negative(std::span<const double> columns, std::span<double> target, std::span<double> solution,
                        double tolerance, Scratch scratch, std::span<const double> similar) {
  std::ranges::fill(solution, 0.0);
  PassiveSet set(columns, target, solution, scratch);
  const PassiveSet::Column residual = set.as_column(target.data());
  auto* scales = scratch.take<double>(solution.size());
  for (size_t index = 0; index < solution.size(); ++index)
    scales[index] = 1 / std::max(set.column(index).norm(), 1e-150);
  const double least = tolerance * residual.norm();
  for (size_t index = 0; index < std::min(similar.size(), solution.size()); ++index) {
    if (similar[index] > 0 && scales[index] * set.column(index).dot(residual) > least) set.add(index, residual);
  }
  for (size_t round = 0; round < 10 * std::min(target.size(), solution.size()); ++round) {
    size_t best = 0;
    double most = least;
    for (size_t index = 0; index < solution.size(); ++index) {
      const double gradient = solution[index] > 0 ? 0 : scales[index] * set.column(index).dot(residual);
      best = gradient > most ? index : best;
      most = std::max(most, gradient);
    }
    if (most == least) return;
    if (!set.add(best, residual)) scales[best] = 0;
  }
}

std::vector<double> non_negative_least_squares(std::span<const double> columns, std::span<const double> target,
                                               std::span<const double> similar) {
  std::vector<double> residual(target.begin(), target.end());
  std::vector<double> solution(columns.size() / target.size());
  Buffer memory;
  solve_non_negative(columns, residual, solution, 1e-11,
                     Scratch(memory, non_negative_scratch_bytes(target.size(), solution.size())), similar);
  return solution;
}

}  // namespace annflim
