#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <span>

namespace annflim {

/// Lawson and Hanson's active set for the dual of a projection on a cone, which is a non-negative least squares problem
/// with far more unknowns than equations. Eigen's solver needs the opposite, and allocates.
template <size_t Size>
class ConeProjection {
 public:
  using Vector = std::array<double, Size>;

  ConeProjection(std::span<const Vector> normals, const Vector& point) : normals_(normals), point_(point) {}

  Vector solve() {
    Vector nearest = point_;
    const double tolerance = 1e-7 * std::sqrt(dot(point_, point_));
    for (size_t round = 0; round < 8 * Size && count_ < Size; ++round) {
      size_t worst = 0;
      double most = -1;
      for (size_t index = 0; index < normals_.size(); ++index) {
        const double violation = dot(normals_[index], nearest);
        worst = violation > most ? index : worst;
        most = std::max(most, violation);
      }
      if (most <= tolerance) break;
      active_[count_] = worst;
      multipliers_[count_] = 0;
      if (!orthogonalise(count_++)) break;
      settle_multipliers();
      nearest = point_;
      for (size_t k = 0; k < count_; ++k) subtract(nearest, dot(basis_[k], point_), basis_[k]);
    }
    return nearest;
  }

 private:
  static double dot(const Vector& a, const Vector& b) {
    return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
  }
  static void subtract(Vector& from, double factor, const Vector& vector) {
    for (size_t k = 0; k < Size; ++k) from[k] -= factor * vector[k];
  }

  /// Gram-Schmidt for one active normal. False if it depends on those before it.
  bool orthogonalise(size_t column) {
    Vector rest = normals_[active_[column]];
    for (size_t k = 0; k < column; ++k) subtract(rest, triangle_[column][k] = dot(basis_[k], rest), basis_[k]);
    const double length = triangle_[column][column] = std::sqrt(dot(rest, rest));
    for (size_t k = 0; k < Size; ++k) basis_[column][k] = rest[k] / length;
    return length > 1e-9;
  }

  /// Moves toward the least-squares multipliers, and releases each constraint whose own would turn negative.
  void settle_multipliers() {
    while (count_ > 0) {
      Vector wanted{};
      double way = 1;
      size_t released = count_;
      for (size_t k = count_; k-- > 0;) {
        wanted[k] = dot(basis_[k], point_);
        for (size_t later = k + 1; later < count_; ++later) wanted[k] -= triangle_[later][k] * wanted[later];
        wanted[k] /= triangle_[k][k];
        if (wanted[k] >= 0 || multipliers_[k] / (multipliers_[k] - wanted[k]) >= way) continue;
        way = multipliers_[k] / (multipliers_[k] - wanted[k]);
        released = k;
      }
      for (size_t k = 0; k < count_; ++k) multipliers_[k] += way * (wanted[k] - multipliers_[k]);
      if (released == count_) return;
      --count_;
      for (size_t k = released; k < count_; ++k) {
        active_[k] = active_[k + 1];
        multipliers_[k] = multipliers_[k + 1];
        orthogonalise(k);
      }
    }
  }

  std::span<const Vector> normals_;
  Vector point_;
  size_t count_ = 0;
  std::array<size_t, Size> active_{};
  Vector multipliers_{};
  std::array<Vector, Size> basis_{};
  std::array<Vector, Size> triangle_{};  // by column
};

/// Moves a point to the nearest one that has no positive product with any of the unit `normals`.
template <size_t Size>
void project_on_cone(std::span<const std::array<double, Size>> normals, std::array<double, Size>& point) {
  point = ConeProjection<Size>(normals, point).solve();
}

}  // namespace annflim
