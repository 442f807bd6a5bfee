#pragma once

#include <cstddef>
#include <vector>

namespace annflim {

/// Row after row, for the products that Eigen would compute on the oldest instruction set.
struct FloatMatrix {
  /// The columns of a right factor are a multiple of this.
  static constexpr size_t kBlock = 16;

  FloatMatrix(size_t row_count, size_t column_count) : rows(row_count), columns(column_count), values(rows * columns) {}
  float* operator[](size_t row) { return &values[row * columns]; }
  const float* operator[](size_t row) const { return &values[row * columns]; }

  size_t rows, columns;
  std::vector<float> values;
};

/// A B. The rows of A are a multiple of 4.
FloatMatrix times(const FloatMatrix& a, const FloatMatrix& b);

/// Adds A' B to `sum`, column after column. The columns of A are a multiple of 4.
void add_transposed_times(const FloatMatrix& a, const FloatMatrix& b, std::vector<double>& sum);

}  // namespace annflim
