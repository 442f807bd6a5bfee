// Levenberg-Marquardt within bounds, as a state that takes one evaluation at a time. Lanes are independent, so a
// back end can give a finished lane its next pixel while the others go on.

/// The step to the quadratic's lowest point, with the parameters that are `pinned` moved by what `step` holds.
template <int Size>
ANNFLIM_MATHS void active_step(const NormalEquations<Size>& equations, const Lane (&ridge)[Size],
                               const Mask (&is_active)[Size], Lane (&step)[Size]) {
  Symmetric<Size> matrix;
  Lane forced[Size];
  for (int k = 0; k < Size; ++k) forced[k] = choose(is_active[k], step[k], 0);
  for (int row = 0; row < Size; ++row) {
    Lane negative_gradient = equations.negative_gradient[row];
    for (int k = 0; k < Size; ++k) negative_gradient -= equations.curvature.at(row, k) * forced[k];
    step[row] = choose(is_active[row], forced[row], negative_gradient);
    for (int k = 0; k < row; ++k) {
      matrix.at(row, k) = choose(is_active[row] || is_active[k], 0, equations.curvature.at(row, k));
    }
    matrix.at(row, row) = choose(is_active[row], 1, equations.curvature.at(row, row) + ridge[row]);
  }
  factorise(matrix);
  solve(matrix, step);
}

ANNFLIM_HOT Mask is_bound_active(Lane parameter, Lane negative_gradient, Real low, Real high) {
  return (parameter <= low && negative_gradient <= 0) || (parameter >= high && negative_gradient >= 0);
}

/// Eliminates the linear parameters (Schur complement): S = H_tt - H_ta H_aa^-1 H_at.
template <class L>
ANNFLIM_MATHS void eliminate_fractions(const FitTables<Real>& tables, const Lane (&parameters)[L::kSize],
                                       NormalEquations<L::kSize>& equations) {
  for (int last = L::kSize - 1; last >= L::kSplit; --last) {
    const Mask is_held = is_bound_active(parameters[last], equations.negative_gradient[last],
                                         tables.low[L::slot_of(last)], tables.high[L::slot_of(last)]);
    const Lane inverse = choose(is_held, 0, 1 / (max(equations.curvature.at(last, last), 0) + Real(1e-2)));
    equations.cost -= Real(0.5) * equations.negative_gradient[last] * equations.negative_gradient[last] *
                      choose(equations.curvature.at(last, last) > 1, inverse, 0);
    for (int row = 0; row < last; ++row) {
      const Lane factor = equations.curvature.at(last, row) * inverse;
      equations.negative_gradient[row] -= factor * equations.negative_gradient[last];
      for (int k = 0; k <= row; ++k) equations.curvature.at(row, k) -= factor * equations.curvature.at(last, k);
    }
  }
}

template <class L>
class BoundedSearch {
 public:
  static constexpr int kSize = L::kSize;

  Lane trial[kSize];  ///< Where the cost is wanted next.
  Lane best[kSize];
  NormalEquations<kSize> at_best;
  Mask converged;

  /// Starts the lanes that are `fresh` anew.
  ANNFLIM_MATHS void restart(Mask fresh, const Lane (&start)[kSize]) {
    for (int k = 0; k < kSize; ++k) {
      trial[k] = choose(fresh, start[k], trial[k]);
      best[k] = choose(fresh, start[k], best[k]);
    }
    at_best.cost = choose(fresh, kNoCost, at_best.cost);
    damping_ = choose(fresh, kFirstDamping, damping_);
    evaluations_ = choose(fresh, 0, evaluations_);
    small_reductions_ = choose(fresh, 0, small_reductions_);
  }

  ANNFLIM_MATHS Mask has_solution() const { return at_best.cost < kNoCost; }

  /// Takes the equations at `trial`, and sets the next trial. Returns the lanes that are finished.
  ANNFLIM_MATHS Mask advance(const FitTables<Real>& tables, const NormalEquations<kSize>& at_trial) {
    const Lane reduction = at_best.cost - at_trial.cost;
    const Mask better = reduction > 0;
    for (int k = 0; k < kSize; ++k) best[k] = choose(better, trial[k], best[k]);
    at_best.take_where(better, at_trial);
    damping_ = choose(better, max(damping_ * Real(0.2), Real(1e-8)), max(damping_ * 8, kFirstDamping));
    evaluations_ += 1;
    small_reductions_ = choose(2 * abs(reduction) < tables.tolerance, small_reductions_ + 1, 0);

    // A curved valley can keep the predicted reduction high while the steps gain nothing.
    converged = propose(tables) < tables.tolerance || small_reductions_ >= 3 || damping_ > Real(1e4);
    return converged || evaluations_ >= Real(tables.max_iterations) || !has_solution();
  }

  /// One undamped step from `start` to `trial`. Returns the gain in deviance that it promises.
  ANNFLIM_MATHS Lane step_from(const FitTables<Real>& tables, const Lane (&start)[kSize],
                               const NormalEquations<kSize>& at_start) {
    for (int k = 0; k < kSize; ++k) best[k] = start[k];
    at_best = at_start;
    damping_ = 0;
    return propose(tables);
  }

 private:
  static constexpr Real kNoCost = 1e37;
  static constexpr Real kFirstDamping = 2e-3;
  static constexpr Real kLongestLogStep = 0.7;

  /// Sets `trial`, and returns the gain in deviance that an undamped step promises.
  ANNFLIM_MATHS Lane propose(const FitTables<Real>& tables) {
    Lane low[kSize];
    Lane high[kSize];
    Lane ridge[kSize];
    Lane step[kSize];
    Mask is_active[kSize];
    for (int k = 0; k < kSize; ++k) {
      const Real lowest = tables.low[L::slot_of(k)];
      const Real highest = tables.high[L::slot_of(k)];
      const Real reach = k < L::kSplit ? kLongestLogStep : highest - lowest;
      low[k] = max(lowest, best[k] - reach);
      high[k] = min(highest, best[k] + reach);
      is_active[k] = is_bound_active(best[k], at_best.negative_gradient[k], lowest, highest) ||
                     Mask(tables.holds_lifetimes && k < L::kSplit);
      // A component without photons says nothing about its lifetime; this keeps the matrix regular.
      ridge[k] = Real(1e-2);
      step[k] = 0;
    }
    active_step(at_best, ridge, is_active, step);
    const Lane predicted_reduction = dot(step, at_best.negative_gradient);

    for (int k = 0; k < kSize; ++k) ridge[k] = mul_add(damping_, at_best.curvature.at(k, k) + 1, ridge[k]);
    active_step(at_best, ridge, is_active, step);
    // Merely cutting the step at a bound would leave the other parameters where they no longer belong.
    for (int round = 0; round < 2; ++round) {
      Mask crosses(false);
      for (int k = 0; k < kSize; ++k) {
        const Mask is_beyond = best[k] + step[k] < low[k] || best[k] + step[k] > high[k];
        crosses = crosses || (is_beyond && !is_active[k]);
        is_active[k] = is_active[k] || is_beyond;
        // A hair beyond the bound, so that rounding cannot leave the parameter just inside it.
        step[k] = clamp(step[k], (low[k] - best[k]) * Real(1.00001), (high[k] - best[k]) * Real(1.00001));
      }
      if (!any(crosses)) break;
      Lane again[kSize];
      for (int k = 0; k < kSize; ++k) again[k] = step[k];
      active_step(at_best, ridge, is_active, again);
      for (int k = 0; k < kSize; ++k) step[k] = choose(crosses, again[k], step[k]);
    }
    for (int k = 0; k < kSize; ++k) trial[k] = clamp(best[k] + step[k], low[k], high[k]);
    if constexpr (L::kHasExtras) trial[L::kBackground] = min(trial[L::kBackground], 1 - trial[L::kScatter]);
    return predicted_reduction;
  }

  Lane damping_, evaluations_, small_reductions_;
};
