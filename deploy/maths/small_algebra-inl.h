// Linear systems and derivatives of a few unknowns, for each lane.

ANNFLIM_HOT Lane clamp(Lane value, Lane low, Lane high) { return min(max(value, low), high); }
/// False for NaN too.
ANNFLIM_HOT Mask is_finite(Lane value) { return abs(value) < Real(3e38); }

/// A symmetric matrix, of which the lower triangle is stored.
template <int Size>
struct Symmetric {
  Lane items[Size * (Size + 1) / 2];

  ANNFLIM_HOT static int index(int a, int b) { return a >= b ? a * (a + 1) / 2 + b : b * (b + 1) / 2 + a; }
  ANNFLIM_HOT Lane& at(int row, int column) { return items[index(row, column)]; }
  ANNFLIM_HOT const Lane& at(int row, int column) const { return items[index(row, column)]; }
};

/// Replaces a positive definite matrix by L of L D L', with 1/D on the diagonal.
template <int Size>
ANNFLIM_MATHS void factorise(Symmetric<Size>& matrix) {
  ANNFLIM_UNROLL
  for (int row = 0; row < Size; ++row) {
    Lane scaled[Size];
    Lane pivot = matrix.at(row, row);
    ANNFLIM_UNROLL
    for (int column = 0; column < row; ++column) {
      scaled[column] = matrix.at(row, column);
      for (int k = 0; k < column; ++k) scaled[column] -= scaled[k] * matrix.at(column, k);
      matrix.at(row, column) = scaled[column] * matrix.at(column, column);
      pivot -= scaled[column] * matrix.at(row, column);
    }
    // Rounding can take the pivot of a nearly singular matrix below zero.
    matrix.at(row, row) = 1 / max(pivot, matrix.at(row, row) * Real(sizeof(Real) == 4 ? 1e-6 : 1e-13));
  }
}

/// Solves in place, with a matrix from `factorise`.
template <int Size>
ANNFLIM_MATHS void solve(const Symmetric<Size>& factors, Lane (&vector)[Size]) {
  for (int row = 1; row < Size; ++row) {
    for (int column = 0; column < row; ++column) vector[row] -= factors.at(row, column) * vector[column];
  }
  for (int row = Size - 1; row >= 0; --row) {
    vector[row] *= factors.at(row, row);
    for (int later = row + 1; later < Size; ++later) vector[row] -= factors.at(later, row) * vector[later];
  }
}

template <int Size>
ANNFLIM_MATHS Lane dot(const Lane (&a)[Size], const Lane (&b)[Size]) {
  Lane sum = 0;
  for (int k = 0; k < Size; ++k) sum = mul_add(a[k], b[k], sum);
  return sum;
}

/// A value with its derivatives by each parameter.
template <int Size>
struct Dual {
  Lane value;
  Lane by[Size];

  /// A value that depends on parameter `index` alone.
  ANNFLIM_MATHS static Dual of(Lane value, int index = -1, Lane slope = 1) {
    Dual dual;
    dual.value = value;
    for (int k = 0; k < Size; ++k) dual.by[k] = k == index ? slope : Lane(0);
    return dual;
  }

  /// The chain rule for a function of `a` and `b`, given its value and its two slopes.
  ANNFLIM_MATHS static Dual chain(Lane value, Lane by_a, const Dual& a, Lane by_b, const Dual& b) {
    Dual dual;
    dual.value = value;
    for (int k = 0; k < Size; ++k) dual.by[k] = mul_add(by_a, a.by[k], by_b * b.by[k]);
    return dual;
  }

  ANNFLIM_MATHS Dual operator+(const Dual& b) const { return chain(value + b.value, 1, *this, 1, b); }
  ANNFLIM_MATHS Dual operator-(const Dual& b) const { return chain(value - b.value, 1, *this, -1, b); }
  ANNFLIM_MATHS Dual operator*(const Dual& b) const { return chain(value * b.value, b.value, *this, value, b); }
  ANNFLIM_MATHS Dual operator/(const Dual& b) const {
    const Lane inverse = 1 / b.value;
    const Lane ratio = value * inverse;
    return chain(ratio, inverse, *this, -ratio * inverse, b);
  }
  /// One minus this.
  ANNFLIM_MATHS Dual rest() const { return chain(1 - value, -1, *this, 0, *this); }
};
