// Between lanes and memory, for every estimator.

/// Histograms side by side: a bin of one pixel lies `stride` values after the bin before it.
template <class Value, class Stride>
struct CountsInLanes {
  const Value* values;
  Stride stride;

  ANNFLIM_HOT Lane operator[](int bin) const { return load(values + static_cast<size_t>(bin) * stride); }
};
using LaneCounts = CountsInLanes<float, std::integral_constant<size_t, kLanes>>;

/// The lanes' place in some maps: the pixels from `first` on, of which `left` exist.
struct LaneMaps {
  const MapsView& maps;
  size_t first;
  size_t left;

  ANNFLIM_HOT Lane read(const float* map) const { return load_first(map + first, left); }
  /// 0 where there is no value.
  ANNFLIM_HOT Lane read(Quantity quantity) const {
    const Lane value = maps.value[quantity] != nullptr ? read(maps.value[quantity]) : Lane(0);
    return choose(is_finite(value), value, 0);
  }
  ANNFLIM_HOT void write(float* map, Lane value) const {
    if (map != nullptr) store_first(value, map + first, left);
  }
  ANNFLIM_HOT void write(Quantity quantity, const Estimate& estimate) const {
    write(maps.value[quantity], estimate.value);
    write(maps.sigma[quantity], estimate.sigma);
  }
  /// As a whole deviance, for a caller that compares two fits. A result's reduced one is written over it later.
  ANNFLIM_HOT void write_cost(Lane cost) const { write(maps.value[Quantity::kDeviance], 2 * cost); }

  /// Comes last, since it clears the pixels that are not solved.
  ANNFLIM_MATHS void write_status(Mask solved, Mask converged, Mask at_limit, Mask unresolved) const {
    store_first(choose(solved, 0, status::kFailed) + choose(converged, 0, status::kNotConverged) +
                    choose(at_limit, status::kAtLimit, 0) + choose(unresolved, status::kUnresolved, 0),
                maps.status + first, left);
    if (!any(!solved)) return;
    for (size_t lane = 0; lane < kLanes && lane < left; ++lane) {
      if ((maps.status[first + lane] & status::kFailed) != 0) maps.clear(first + lane, status::kFailed);
    }
  }

  /// All of a finished iterative fit. See Uncertainty for `shared_information`.
  template <class L, class Counts>
  ANNFLIM_MATHS void write_fit(const FitTables<Real>& tables, const Lane (&parameters)[L::kSize], const Counts counts,
                               Mask solved, Mask converged,
                               const Symmetric<L::kComponents>* shared_information = nullptr) const {
    Mixture<L> mixture(tables, parameters);
    const Uncertainty<L> uncertainty(tables, mixture, counts, read(Quantity::kPhotons), shared_information);
    write_fit<L>(tables, parameters, mixture, uncertainty, solved, converged);
  }

  /// `mixture` is that of the parameters, and may be changed.
  template <class L>
  ANNFLIM_MATHS void write_fit(const FitTables<Real>& tables, const Lane (&parameters)[L::kSize], Mixture<L>& mixture,
                               const Uncertainty<L>& uncertainty, Mask solved, Mask converged) const {
    const Lane photons = read(Quantity::kPhotons);
    if constexpr (L::kComponents == 1 && !L::kLeastSquares) {
      if (tables.corrects_zero_background) {
        const Lane step = choose(mixture.background <= 0, uncertainty.step_past_zero_background(), 0);
        mixture.species[0].start(tables.decay, min(parameters[0] + log(1 + step), tables.high[slot::kLogTau]));
      }
    }
    const auto estimates = estimates_of(tables, mixture, uncertainty, photons);
    for (int k = 0; k < L::kComponents; ++k) write(lifetime_of(k), estimates.tau_ns[k]);
    for (int k = 0; k + 1 < L::kComponents; ++k) write(fraction_of(k), estimates.fraction[k]);
    write(Quantity::kTauMean, estimates.tau_mean_ns);
    write(Quantity::kTauIntensity, estimates.tau_intensity_ns);
    write(Quantity::kAmplitude, estimates.amplitude);
    write(Quantity::kBackground, estimates.background);
    write(Quantity::kScatter, estimates.scatter);
    write_status(
        solved && is_finite(estimates.tau_mean_ns.value + estimates.tau_mean_ns.sigma + estimates.amplitude.value),
        converged, is_at_limit<L>(tables, parameters), is_unresolved<L>(parameters));
  }
};
