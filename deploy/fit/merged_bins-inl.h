// A likelihood fit on merged bins, and its last step on all of them. Included as tile_fit-inl.h is.

/// From counts that lie as LaneCounts do, to (pixel, group).
inline void merge_counts(const MergedBins& merged, const Real* counts, Real* groups) {
  int bin = 0;
  for (size_t first = 0; first < merged.groups(); first += kLanes) {
    Vector rows[kLanes];
    for (size_t group = first; group < first + kLanes; ++group) {
      Lane sum = 0;
      for (const int end = group < merged.groups() ? merged.ends[group] : 0; bin < end; ++bin)
        sum += load(counts + bin * kLanes);
      rows[group - first] = sum.raw;
    }
    transpose(rows);
    for (size_t lane = 0; lane < kLanes; ++lane) store(Lane(rows[lane]), groups + lane * merged.stride + first);
  }
}

/// The equations of a vector of pixels on their merged bins. Each pixel has its own rows of the table, so within one
/// the lanes are its groups.
template <class L>
class MergedEquations {
 public:
  static constexpr int kComponents = L::kComponents;
  static constexpr int kSize = L::kSize;

  MergedEquations(const MergedBins& merged, const Lane (&parameters)[kSize], Lane photons) : merged_(merged) {
    Lane left = photons * (1 - parameters[L::kBackground]);
    store(left, signal_);
    store(photons * (parameters[L::kBackground] + Real(1e-9)), background_);
    factors_[L::kBackground] = photons;
    for (int k = 0; k < kComponents; ++k) {
      const Lane from_first = max(parameters[k] - merged.first_log_tau, 0);
      // A step that is no number must not lead out of the table.
      const Lane row = choose(parameters[k] > merged.first_log_tau,
                              Lane(hn::Round((from_first * (1 / MergedBins::kLogStep)).raw)), 0);
      store(row, rows_[k]);
      store(from_first - row * MergedBins::kLogStep, offsets_[k]);
      factors_[k] = left;
      if (k + 1 == kComponents) break;
      store(parameters[L::kSplit + k], splits_[k]);
      factors_[L::kSplit + k] = left;
      factors_[k] *= parameters[L::kSplit + k];
      left -= factors_[k];
    }
  }

  HWY_NOINLINE NormalEquations<kSize> of(const Real* const (&groups)[kLanes]) const {
    constexpr int kProducts = kSize * (kSize + 1) / 2;
    Real totals[1 + kSize + kProducts][kLanes];
    Real second_derivatives[kComponents][kLanes];
    for (size_t lane = 0; lane < kLanes; ++lane) {
      Lane scored_second_derivatives[kComponents]{};
      const NormalEquations<kSize> sums = sums_of(lane, groups[lane], scored_second_derivatives);
      for (int k = 0; k < kComponents; ++k)
        second_derivatives[k][lane] = hn::ReduceSum(Floats(), scored_second_derivatives[k].raw);
      totals[0][lane] = hn::ReduceSum(Floats(), sums.cost.raw);
      ANNFLIM_UNROLL
      for (int k = 0; k < kSize; ++k) totals[1 + k][lane] = hn::ReduceSum(Floats(), sums.negative_gradient[k].raw);
      HWY_UNROLL(21)
      for (int k = 0; k < kProducts; ++k)
        totals[1 + kSize + k][lane] = hn::ReduceSum(Floats(), sums.curvature.items[k].raw);
    }
    NormalEquations<kSize> equations;
    equations.cost = load(totals[0]);
    for (int k = 0; k < kProducts; ++k) equations.curvature.items[k] = load(totals[1 + kSize + k]);
    for (int row = 0; row < kSize; ++row) {
      equations.negative_gradient[row] = load(totals[1 + row]) * factors_[row];
      for (int k = 0; k <= row; ++k) equations.curvature.at(row, k) *= factors_[row] * factors_[k];
    }
    add_second_derivatives(second_derivatives, equations.curvature);
    return equations;
  }

 private:
  /// Makes the steps Newton's, where that keeps the curvature well above zero. The mixed derivatives vanish at an
  /// optimum.
  ANNFLIM_HOT void add_second_derivatives(const Real (&second_derivatives)[kComponents][kLanes],
                                          Symmetric<kSize>& curvature) const {
    Symmetric<kSize> plain = curvature;
    for (int k = 0; k < kSize; ++k) plain.at(k, k) += Real(1e-2);
    Symmetric<kSize> full = plain;
    Lane change[kComponents];
    for (int k = 0; k < kComponents; ++k) full.at(k, k) += change[k] = -2 * factors_[k] * load(second_derivatives[k]);
    factorise(plain);
    factorise(full);
    Mask is_safe(true);
    for (int k = 0; k < kSize; ++k) is_safe = is_safe && full.at(k, k) > 0 && full.at(k, k) < 5 * plain.at(k, k);
    for (int k = 0; k < kComponents; ++k) curvature.at(k, k) += choose(is_safe, change[k], max(change[k], 0));
  }

  /// As in BinSums, the columns lack their constant factors.
  ANNFLIM_HOT NormalEquations<kSize> sums_of(size_t lane, const Real* counts,
                                             Lane (&scored_second_derivatives)[kComponents]) const {
    const size_t stride = merged_.stride;
    const Real* powers[kComponents];
    for (int k = 0; k < kComponents; ++k) powers[k] = &merged_.fractions[static_cast<int>(rows_[k][lane]) * 3 * stride];
    NormalEquations<kSize> sums{};
    for (size_t group = 0; group < merged_.groups(); group += kLanes) {
      Lane column[kSize];
      Lane shape = 0;
      ANNFLIM_UNROLL
      for (int k = kComponents - 1; k >= 0; --k) {
        const Lane offset = offsets_[k][lane];
        const Lane second = load(powers[k] + 2 * stride + group);
        const Lane slope = mul_add(second, offset, load(powers[k] + stride + group));
        const Lane fraction = mul_add(slope, offset, load(powers[k] + group));
        column[k] = mul_add(second, offset, slope);
        if (k + 1 < kComponents) column[L::kSplit + k] = fraction - shape;
        shape = k + 1 < kComponents ? mul_add(splits_[k][lane], column[L::kSplit + k], shape) : fraction;
      }
      const Lane flat = load(&merged_.flat[group]);
      column[L::kBackground] = flat - shape;
      const Lane floor = mul_add(flat, background_[lane], Real(1e-20));
      const BinTerms terms = PoissonCost()(load(counts + group), mul_add(max(shape, 0), signal_[lane], floor));
      add_terms(terms, column, sums);
      ANNFLIM_UNROLL
      for (int k = 0; k < kComponents; ++k)
        scored_second_derivatives[k] =
            mul_add(terms.score, load(powers[k] + 2 * stride + group), scored_second_derivatives[k]);
    }
    return sums;
  }

  const MergedBins& merged_;
  Real rows_[kComponents][kLanes], offsets_[kComponents][kLanes], splits_[kComponents][kLanes];
  Real signal_[kLanes], background_[kLanes];
  Lane factors_[kSize];
};

struct DevianceWithInformation {
  ANNFLIM_HOT BinTerms operator()(Lane count, Lane expected, Real /*factor*/) const {
    const BinTerms information = FisherInformation()(count, expected);
    return {PoissonCost()(count, expected).cost, information.score, information.weight};
  }
};

/// The sigmas need one walk through all bins. That also gives the gradient for a Newton step, from the optimum of the
/// merged bins to that of all. Moves `parameters`, writes their maps, and returns the lanes whose step is short enough
/// to trust.
template <class L>
Mask write_after_last_step(const FitTables<Real>& tables, Lane (&parameters)[L::kSize], const LaneCounts counts,
                           const Symmetric<L::kSize>& curvature, const LaneMaps& place) {
  constexpr Real kMostReduction = 0.04;  // a fifth of a sigma
  const Lane photons = place.read(Quantity::kPhotons);
  Mixture<L> mixture(tables, parameters);
  auto equations = place.maps.value[Quantity::kDeviance] != nullptr
                       ? normal_equations(tables, mixture, counts, photons, DevianceWithInformation())
                       : normal_equations(tables, mixture, counts, photons, FisherInformation());
  NormalEquations<L::kSize> newton = equations;
  newton.curvature = curvature;
  BoundedSearch<L> search{};
  const Lane reduction = search.step_from(tables, parameters, newton);
  const Mask is_short = reduction < kMostReduction;
  for (int k = 0; k < L::kSize; ++k) {
    const Lane step = choose(is_short, search.trial[k] - parameters[k], 0);
    equations.cost -= Real(0.5) * step * search.at_best.negative_gradient[k];
    equations.negative_gradient[L::kBackground] -= equations.curvature.at(L::kBackground, k) * step;
    parameters[k] = choose(is_short, search.trial[k], parameters[k]);
    if (k < L::kComponents) mixture.species[k].nudge(step);
  }
  mixture.take_fractions(tables, parameters);
  place.write_cost(equations.cost);
  place.write_fit<L>(tables, parameters, mixture, Uncertainty<L>(tables, equations), Mask(true), Mask(true));
  return is_short;
}
