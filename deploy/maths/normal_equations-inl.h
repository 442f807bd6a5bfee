// The cost of a decay against a histogram, with its gradient and curvature, in one walk through the bins.

/// What one bin adds. Costs are half of a deviance or chi-square, so that curvature is information.
struct BinTerms {
  Lane cost;
  Lane score;   ///< Minus the cost's derivative by the expected count.
  Lane weight;  ///< Of the bin in the curvature.
};

/// The weight is the exact second derivative by the expected count, so fractions converge as with Newton's method.
struct PoissonCost {
  ANNFLIM_HOT BinTerms operator()(Lane count, Lane expected, Real /*factor*/ = 1) const {
    const Lane inverse = 1 / expected;
    const Lane ratio = count * inverse;
    // With the difference kept inside the sum, rounding errors of the model cancel to first order.
    // A camera's read noise can take a count below zero.
    const Lane size = abs(ratio);
    return {mul_add(count, log(max(size, Real(1e-30))), expected - count), ratio - 1, size * inverse};
  }
};

struct FisherInformation {
  ANNFLIM_HOT BinTerms operator()(Lane count, Lane expected, Real /*factor*/ = 1) const {
    const Lane inverse = 1 / expected;
    return {0, count * inverse - 1, inverse};
  }
};

struct LeastSquaresCost {
  bool weight_by_counts;
  Lane mean_count;
  /// Weighs each bin by the variance of its score instead, which gives the covariance of the gradient.
  bool noise_of_gradient;

  ANNFLIM_HOT BinTerms operator()(Lane count, Lane expected, Real factor) const {
    const Lane weight = factor / (weight_by_counts ? max(count, 1) : mean_count);
    const Lane score = (count - expected) * weight;
    return {Real(0.5) * score * (count - expected), score, noise_of_gradient ? weight * weight * count : weight};
  }
};

template <int Size>
struct NormalEquations {
  Lane cost;
  Lane negative_gradient[Size];  ///< Minus the gradient.
  Symmetric<Size> curvature;

  ANNFLIM_MATHS void take_where(Mask mask, const NormalEquations& other) {
    cost = choose(mask, other.cost, cost);
    for (int k = 0; k < Size; ++k)
      negative_gradient[k] = choose(mask, other.negative_gradient[k], negative_gradient[k]);
    for (int k = 0; k < Size * (Size + 1) / 2; ++k)
      curvature.items[k] = choose(mask, other.curvature.items[k], curvature.items[k]);
  }
};

/// `column` has the derivatives of the bin's expected count.
template <int Size>
ANNFLIM_HOT void add_terms(const BinTerms& terms, const Lane (&column)[Size], NormalEquations<Size>& sums) {
  sums.cost += terms.cost;
  ANNFLIM_UNROLL
  for (int row = 0; row < Size; ++row) {
    sums.negative_gradient[row] = mul_add(terms.score, column[row], sums.negative_gradient[row]);
    const Lane weighted = terms.weight * column[row];
    ANNFLIM_UNROLL
    for (int k = 0; k <= row; ++k) sums.curvature.at(row, k) = mul_add(weighted, column[k], sums.curvature.at(row, k));
  }
}

/// Sums over bins for columns of the Jacobian that lack their constant factors; `finish` supplies those.
template <class L, class Cost>
class BinSums {
 public:
  static constexpr int kComponents = L::kComponents;
  static constexpr int kSize = L::kSize;

  ANNFLIM_HOT BinSums(const FitTables<Real>& tables, const Mixture<L>& mixture, Lane photons, const Cost& cost)
      : cost_(cost), extras_(tables.extras) {
    const Lane total = photons * mixture.scale;
    signal_ = total * (1 - mixture.background - mixture.scatter);
    // A photon where the model has none must cost much, but not infinitely much.
    floor_ = total * (mixture.background + Real(1e-9));
    scattered_ = total * mixture.scatter;
    for (int k = 0; k < kComponents; ++k) split_[k] = mixture.photon_split[k].value;
    sums_.cost = 0;
    for (Lane& item : sums_.negative_gradient) item = 0;
    for (Lane& item : sums_.curvature.items) item = 0;
  }

  /// `irf` is the bin's fraction of the scattered light, and `flat` that of the background.
  ANNFLIM_HOT void add(int bin, Lane count, const Emission (&emissions)[kComponents], Real irf, Real flat) {
    Lane column[kSize];
    Lane shape = emissions[kComponents - 1].photons;
    ANNFLIM_UNROLL
    for (int k = kComponents - 2; k >= 0; --k) {
      column[L::kSplit + k] = emissions[k].photons - shape;
      shape = mul_add(split_[k], column[L::kSplit + k], shape);
    }
    ANNFLIM_UNROLL
    for (int k = 0; k < kComponents; ++k) column[k] = emissions[k].d_photons;
    column[L::kBackground] = flat - shape;
    Lane expected = mul_add(signal_, max(shape, 0), floor_ * flat);
    if constexpr (L::kHasExtras) {
      column[L::kScatter] = irf - shape;
      expected = mul_add(scattered_, irf, expected);
    }
    if constexpr (L::kHasScale) column[L::kScale] = expected;
    const BinExtra<Real> extra = L::kHasExtras && extras_ != nullptr ? extras_[bin] : BinExtra<Real>{0, 1};
    if (extra.weight == 0) return;
    if constexpr (L::kHasExtras) expected += extra.blank;
    add_terms(cost_(count, expected, extra.weight), column, sums_);
  }

  ANNFLIM_HOT NormalEquations<kSize> finish(const Mixture<L>& mixture, Lane photons) const {
    Lane factor[kSize];
    for (Lane& item : factor) item = photons * mixture.scale;
    Lane left = signal_;
    for (int k = 0; k < kComponents; ++k) {
      factor[k] = left * split_[k];
      if (k + 1 < kComponents) factor[L::kSplit + k] = left;
      left -= factor[k];
    }
    if constexpr (L::kHasScale) factor[L::kScale] = 1 / mixture.scale;

    NormalEquations<kSize> equations = sums_;
    for (int row = 0; row < kSize; ++row) {
      equations.negative_gradient[row] *= factor[row];
      for (int k = 0; k <= row; ++k) equations.curvature.at(row, k) *= factor[row] * factor[k];
    }
    return equations;
  }

 private:
  Cost cost_;
  const BinExtra<Real>* extras_;

  Lane signal_, floor_, scattered_, split_[kComponents];
  NormalEquations<kSize> sums_;
};

/// Rewrites the equations for the parameters on which the quantity at `index` depends.
template <int Size>
ANNFLIM_MATHS void substitute(NormalEquations<Size>& equations, int index, const Dual<Size>& quantity) {
  const NormalEquations<Size> old = equations;
  for (int row = 0; row < Size; ++row) {
    const Real own_row = row == index ? 0 : 1;
    equations.negative_gradient[row] =
        own_row * old.negative_gradient[row] + quantity.by[row] * old.negative_gradient[index];
    for (int k = 0; k <= row; ++k) {
      const Real own = k == index ? 0 : 1;
      equations.curvature.at(row, k) =
          own_row * (own * old.curvature.at(row, k) + quantity.by[k] * old.curvature.at(row, index)) +
          quantity.by[row] * (own * old.curvature.at(index, k) + quantity.by[k] * old.curvature.at(index, index));
    }
  }
}

/// `counts[bin]` gives a bin of the window, and `photons` is their sum.
template <class L, class Counts, class Cost>
ANNFLIM_MATHS NormalEquations<L::kSize> normal_equations(const FitTables<Real>& tables, const Mixture<L>& mixture,
                                                         const Counts counts, Lane photons, const Cost& cost) {
  constexpr int kComponents = L::kComponents;
  const DecayTables<Real>& decay = tables.decay;
  BinSums<L, Cost> sums(tables, mixture, photons, cost);
  Species species[kComponents];
  for (int k = 0; k < kComponents; ++k) species[k] = mixture.species[k];
  Emission emissions[kComponents];

  const Real irf_scale = decay.irf_in_window > 0 ? 1 / decay.irf_in_window : 0;
  const IrfBin<Real>* irf = decay.irf + decay.lead_in_irf_bins;
  const Real flat = Real(1) / Real(decay.window_bins);
  int bin = 0;
  if (decay.gates.values != nullptr) {
    const Real* flats = decay.gates.values + (decay.window_bins + 1) * decay.gates.knots;
    for (; bin < decay.window_bins; ++bin) {
      ANNFLIM_UNROLL
      for (int k = 0; k < kComponents; ++k) emissions[k] = species[k].in_gate(decay.gates, bin);
      sums.add(bin, counts[bin], emissions, flats[decay.window_bins + bin], flats[bin]);
    }
  }
  for (int index = 0; index < decay.window_stretches; ++index) {
    const Stretch stretch = decay.stretches[decay.lead_in_stretches + index];
    for (const int end = bin + stretch.bins_outside_irf; bin < end; ++bin) {
      ANNFLIM_UNROLL
      for (int k = 0; k < kComponents; ++k) emissions[k] = species[k].bin_outside_irf();
      sums.add(bin, counts[bin], emissions, 0, flat);
    }
    for (const int end = bin + stretch.bins_inside_irf; bin < end; ++bin, ++irf) {
      ANNFLIM_UNROLL
      for (int k = 0; k < kComponents; ++k) emissions[k] = species[k].bin_inside_irf(*irf);
      sums.add(bin, counts[bin], emissions, irf->total * irf_scale, flat);
    }
  }

  NormalEquations<L::kSize> equations = sums.finish(mixture, photons);
  for (int k = kComponents - 2; k >= 0; --k) {
    if (tables.split_by_amplitude[k]) substitute(equations, L::kSplit + k, mixture.photon_split[k]);
  }
  return equations;
}

/// The equations of the cost that a fit of this layout minimises.
template <class L, class Counts>
ANNFLIM_MATHS NormalEquations<L::kSize> cost_equations(const FitTables<Real>& tables, const Mixture<L>& mixture,
                                                       const Counts counts, Lane photons,
                                                       bool noise_of_gradient = false) {
  if constexpr (L::kLeastSquares) {
    const LeastSquaresCost cost{tables.weight_by_counts, photons / Real(tables.decay.window_bins), noise_of_gradient};
    return normal_equations(tables, mixture, counts, photons, cost);
  } else {
    return normal_equations(tables, mixture, counts, photons, PoissonCost());
  }
}
