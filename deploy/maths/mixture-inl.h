// The whole decay: a mixture of species, background and scattered light.

/// Which parameters a fit has, and where each stands among them.
/// Poisson fits without extras need no scale: at their optimum the model holds exactly the photons counted.
template <int Components, bool Extras, bool LeastSquares>
struct Layout {
  static constexpr int kComponents = Components;
  static constexpr bool kHasExtras = Extras;
  static constexpr bool kHasScale = Extras || LeastSquares;
  static constexpr bool kLeastSquares = LeastSquares;

  static constexpr int kSplit = Components;
  static constexpr int kBackground = 2 * Components - 1;
  static constexpr int kScatter = kBackground + 1;
  static constexpr int kScale = kScatter + (Extras ? 1 : 0);
  static constexpr int kSize = kScale + (kHasScale ? 1 : 0);

  ANNFLIM_HOT static int slot_of(int index) {
    if (index < kSplit) return slot::kLogTau + index;
    if (index < kBackground) return slot::kSplit + index - kSplit;
    if (index == kBackground) return slot::kBackground;
    return index == kScale ? slot::kScale : slot::kScatter;
  }
};

/// Calls `visit` with the layout of a shape.
template <bool LeastSquares, class Visit>
void with_layout_of_cost(FitShape shape, Visit visit) {
  const auto with_components = [&](auto extras) {
    if (shape.components == 1) return visit(Layout<1, extras, LeastSquares>());
    if (shape.components == 2) return visit(Layout<2, extras, LeastSquares>());
    return visit(Layout<3, extras, LeastSquares>());
  };
  // Least squares is slow anyway, so it does without a layout for the plain case.
  if (LeastSquares || shape.has_extras) return with_components(std::true_type());
  with_components(std::bool_constant<LeastSquares>());
}

template <class Visit>
void with_layout(FitShape shape, Visit visit) {
  shape.least_squares ? with_layout_of_cost<true>(shape, visit) : with_layout_of_cost<false>(shape, visit);
}

template <class L>
struct Mixture {
  static constexpr int kComponents = L::kComponents;
  using Value = Dual<L::kSize>;

  Species species[kComponents];
  /// Each component's fraction of the photons of itself and all later ones; the last is 1.
  Value photon_split[kComponents];
  Lane background, scatter, scale;

  ANNFLIM_MATHS Mixture(const FitTables<Real>& tables, const Lane (&parameters)[L::kSize]) {
    for (int k = 0; k < kComponents; ++k) species[k].start(tables.decay, parameters[k]);
    take_fractions(tables, parameters);
  }

  /// For the species as they are.
  ANNFLIM_MATHS void take_fractions(const FitTables<Real>& tables, const Lane (&parameters)[L::kSize]) {
    background = parameters[L::kBackground];
    scatter = 0;
    scale = 1;
    if constexpr (L::kHasExtras) scatter = parameters[L::kScatter];
    if constexpr (L::kHasScale) scale = parameters[L::kScale];

    photon_split[kComponents - 1] = Value::of(1);
    for (int k = kComponents - 2; k >= 0; --k) {
      photon_split[k] = Value::of(parameters[L::kSplit + k], L::kSplit + k);
      if (!tables.split_by_amplitude[k]) continue;
      const Value own = photon_split[k] / amplitude_per_photon(k);
      photon_split[k] = own / (own + photon_split[k].rest() / amplitude_per_photon_from(k + 1));
    }
  }

  ANNFLIM_MATHS Value tau_ns(int k) const { return Value::of(species[k].tau_ns, k, species[k].tau_ns); }

  /// The amplitude, in photons per ns, that puts one photon of species `k` in the window.
  ANNFLIM_MATHS Value amplitude_per_photon(int k) const {
    const Lane amplitude = 1 / (species[k].yield * species[k].tau_ns);
    return Value::of(amplitude, k, -amplitude * (1 + species[k].d_yield / species[k].yield));
  }

  /// The same for the mixture of species `first` and all later ones.
  ANNFLIM_MATHS Value amplitude_per_photon_from(int first) const {
    Value amplitude = amplitude_per_photon(kComponents - 1);
    for (int k = kComponents - 2; k >= first; --k) {
      amplitude = photon_split[k] * amplitude_per_photon(k) + photon_split[k].rest() * amplitude;
    }
    return amplitude;
  }
};
