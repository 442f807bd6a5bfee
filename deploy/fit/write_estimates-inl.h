// Between lanes and memory, for every estimator on the CPU. Included inside a back end's namespace, after the maths.

/// The histograms of kLanes pixels, side by side.
struct LaneCounts {
  const Real* values;
  ANNFLIM_HOT Lane operator[](int bin) const { return load(values + static_cast<size_t>(bin) * kLanes); }
};

/// Writes the lanes to the pixels from `first` on, of which `left` exist.
struct LaneWriter {
  const MapsView& maps;
  size_t first;
  size_t left;

  void write(Quantity quantity, const Estimate& estimate) const {
    if (float* map = maps.value[quantity]) store_first(estimate.value, map + first, left);
    if (float* map = maps.sigma[quantity]) store_first(estimate.sigma, map + first, left);
  }

  /// Comes last, since it clears the pixels that are not solved.
  void write_status(Mask solved, Mask converged, Mask at_limit, Mask unresolved) const {
    store_first(choose(solved, 0, status::kFailed) + choose(converged, 0, status::kNotConverged) +
                    choose(at_limit, status::kAtLimit, 0) + choose(unresolved, status::kUnresolved, 0),
                maps.status + first, left);
    if (!any(!solved)) return;
    for (size_t pixel = first; pixel < first + std::min(kLanes, left); ++pixel) {
      if ((maps.status[pixel] & status::kFailed) != 0) maps.clear(pixel, status::kFailed);
    }
  }

  /// All of a finished iterative fit. See Uncertainty for `shared_information`.
  template <class L>
  void write_fit(const FitTables<Real>& tables, const Lane (&parameters)[L::kSize], LaneCounts counts, Mask solved,
                 Mask converged, const Symmetric<L::kComponents>* shared_information = nullptr) const {
    const Lane photons = load_first(maps.value[Quantity::kPhotons] + first, left);
    const Mixture<L> mixture(tables, parameters);
    const auto estimates =
        estimates_of(tables, mixture, Uncertainty<L>(tables, mixture, counts, photons, shared_information), photons);
    for (int k = 0; k < L::kComponents; ++k) write(kLifetimes[k], estimates.tau_ns[k]);
    for (int k = 0; k + 1 < L::kComponents; ++k) write(kFractions[k], estimates.fraction[k]);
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
