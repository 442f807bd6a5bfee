// Where a fit starts, and when it starts again.

constexpr Real kUnsolved = 1e37;

/// The likeliest candidate of each family of a start table, with its log-likelihood.
struct Candidates {
  Lane score[StartTables::kFamilies], index[StartTables::kFamilies];

  template <class Counts>
  ANNFLIM_MATHS static Candidates of(const StartTables& starts, const Counts counts) {
    Lane groups[StartTables::kGroups];
    int bin = 0;
    ANNFLIM_UNROLL
    for (int group = 0; group < StartTables::kGroups; ++group) {
      groups[group] = 0;
      for (; bin < starts.group_ends[group]; ++bin) groups[group] += counts[bin];
    }
    Candidates best;
    for (int family = 0; family < StartTables::kFamilies; ++family) {
      Lane score = -kUnsolved;
      Lane chosen = 0;
      for (int candidate = family * starts.family_size; candidate < (family + 1) * starts.family_size; ++candidate) {
        const float* log_fractions = starts.log_fractions + candidate * StartTables::kGroups;
        Lane sums[2] = {0, 0};
        for (int group = 0; group < StartTables::kGroups; group += 2) {
          sums[0] = mul_add(groups[group], log_fractions[group], sums[0]);
          sums[1] = mul_add(groups[group + 1], log_fractions[group + 1], sums[1]);
        }
        chosen = choose(sums[0] + sums[1] > score, Real(candidate), chosen);
        score = max(sums[0] + sums[1], score);
      }
      best.score[family] = score;
      best.index[family] = chosen;
    }
    return best;
  }

  /// Gives the best one that has not been given yet.
  template <class L>
  ANNFLIM_MATHS void take_next(const FitTables<Real>& tables, const StartTables& starts, Lane (&start)[L::kSize]) {
    Lane best = score[0];
    Lane chosen = index[0];
    for (int family = 1; family < StartTables::kFamilies; ++family) {
      chosen = choose(score[family] > best, index[family], chosen);
      best = max(score[family], best);
    }
    // The next try starts from the other half of tau1's range: optima differ by that, hardly ever by the split alone.
    for (int family = 0; family < StartTables::kFamilies; ++family) {
      const Lane lowered = choose(abs(index[family ^ 1] - chosen) < Real(0.5), kUnsolved / 100, 0);
      score[family] = choose(abs(index[family] - chosen) < Real(0.5), -kUnsolved, score[family] - lowered);
    }
    for (int k = 0; k < L::kSize; ++k) {
      const int at = L::slot_of(k);
      start[k] = clamp(look_up(starts.parameters + at, chosen * Real(slot::kCount)), tables.low[at], tables.high[at]);
    }
  }
};

/// From the lifetimes, fractions, background and scatter in some maps.
template <class L>
ANNFLIM_MATHS void start_from_maps(const FitTables<Real>& tables, const LaneMaps& maps, Lane (&start)[L::kSize]) {
  Lane rest = 1;
  for (int k = 0; k < L::kComponents; ++k) {
    start[k] = log(max(maps.read(lifetime_of(k)), Real(1e-6)));
    if (k + 1 == L::kComponents) break;
    // A component that starts without photons could not move its lifetime.
    start[L::kSplit + k] = clamp(maps.read(fraction_of(k)) / rest, Real(0.02), Real(0.98));
    rest *= 1 - start[L::kSplit + k];
  }
  start[L::kBackground] = max(maps.read(Quantity::kBackground), Real(0.002));
  if constexpr (L::kHasExtras) start[L::kScatter] = maps.read(Quantity::kScatter);
  if constexpr (L::kHasScale) start[L::kScale] = 1;
  for (int k = 0; k < L::kSize; ++k) start[k] = clamp(start[k], tables.low[L::slot_of(k)], tables.high[L::slot_of(k)]);

  FitTables<Real> by_amplitude = tables;
  for (bool& flag : by_amplitude.split_by_amplitude) flag = true;
  const Mixture<L> mixture(by_amplitude, start);
  for (int k = 0; k + 1 < L::kComponents; ++k) {
    if (!tables.split_by_amplitude[k]) start[L::kSplit + k] = mixture.photon_split[k].value;
  }
}

/// Lesser optima have a lifetime on a bound, a component that is lost, or one so short that a single bin holds it and
/// the cost is flat.
template <class L>
ANNFLIM_MATHS Mask is_doubtful(const FitTables<Real>& tables, const Lane (&parameters)[L::kSize], Mask converged) {
  return is_unresolved<L>(parameters) || is_at_limit<L>(tables, parameters) || !converged ||
         parameters[0] < log(Lane(tables.decay.bin_width_ns * Real(1.5)));
}

/// An equal optimum from another start only differs by where the iteration stopped.
ANNFLIM_MATHS bool is_better_optimum(const FitTables<Real>& tables, Real cost, Real kept_cost, bool kept_converged) {
  return cost < kept_cost - (kept_converged ? tables.tolerance : 0);
}
