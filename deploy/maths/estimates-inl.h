// From the parameters of a finished fit to the numbers that users read, each with its sigma.

struct Estimate {
  Lane value, sigma;
};

template <int Components>
struct Estimates {
  Estimate tau_ns[Components], fraction[Components];  ///< In ascending order of lifetime.
  Estimate tau_mean_ns, tau_intensity_ns, amplitude, background, scatter;
};

/// The covariance of a fit's parameters, applied to functions of them.
template <class L>
class Uncertainty {
 public:
  static constexpr int kSize = L::kSize;

  /// Likelihood fits use the Fisher information. Least squares does not weigh bins by their true variance, so its
  /// covariance is H^-1 G H^-1, with H the curvature and G the covariance of the gradient.
  /// `shared_information` is what other pixels of a global fit say of the lifetimes.
  template <class Counts>
  ANNFLIM_MATHS Uncertainty(const FitTables<Real>& tables, const Mixture<L>& mixture, const Counts counts, Lane photons,
                            const Symmetric<L::kComponents>* shared_information = nullptr) {
    if constexpr (L::kLeastSquares) {
      factors_ = cost_equations(tables, mixture, counts, photons).curvature;
      noise_ = cost_equations(tables, mixture, counts, photons, true).curvature;
    } else {
      const auto equations = normal_equations(tables, mixture, counts, photons, FisherInformation());
      factors_ = equations.curvature;
      background_score_ = equations.negative_gradient[L::kBackground];
      for (int k = 0; shared_information != nullptr && k < L::kComponents * (L::kComponents + 1) / 2; ++k) {
        factors_.items[k] += shared_information->items[k];
      }
      noise_ = factors_;
    }
    add_bounds(tables);
  }

  /// Of a likelihood fit whose equations, with the Fisher information, are at hand.
  ANNFLIM_MATHS Uncertainty(const FitTables<Real>& tables, const NormalEquations<kSize>& equations)
      : background_score_(equations.negative_gradient[L::kBackground]),
        factors_(equations.curvature),
        noise_(factors_) {
    add_bounds(tables);
  }

  ANNFLIM_MATHS Estimate of(const Dual<kSize>& quantity) const {
    Lane response[kSize];
    for (int k = 0; k < kSize; ++k) response[k] = is_free_[k] ? quantity.by[k] : Lane(0);
    solve(factors_, response);
    Lane variance = 0;
    if constexpr (L::kLeastSquares) {
      for (int row = 0; row < kSize; ++row) {
        for (int k = 0; k < kSize; ++k) variance += response[row] * noise_.at(row, k) * response[k];
      }
    } else {
      variance = dot(response, quantity.by);
    }
    return {quantity.value, sqrt(max(variance, 0))};
  }

  /// Noise would take the background below zero in half of the pixels that have little. The bound stops it, so the
  /// background averages too high and a long lifetime too short. This is the relative change in the first lifetime from
  /// the step of Fisher scoring that the bound has kept a fit from.
  ANNFLIM_MATHS Lane step_past_zero_background() const {
    Lane response[kSize];
    for (int k = 0; k < kSize; ++k) response[k] = k == L::kBackground ? 1 : 0;
    solve(factors_, response);
    // More than chance gives is a lack of fit, which is not to be followed.
    constexpr Real kMostSigmas = 2.5;
    const Lane score = clamp(background_score_, -kMostSigmas / sqrt(max(response[L::kBackground], Real(1e-20))), 0);
    return clamp(response[0] * score, 0, Real(0.7));
  }

 private:
  ANNFLIM_MATHS void add_bounds(const FitTables<Real>& tables) {
    for (int row = 0; row < kSize; ++row) {
      const Real span = tables.high[L::slot_of(row)] - tables.low[L::slot_of(row)];
      is_free_[row] = span > 0;
      if (!is_free_[row]) {
        for (int k = 0; k < kSize; ++k) factors_.at(row, k) = 0;
      }
      // The bounds count as information: a sigma never exceeds half of its range.
      const Real from_bounds = is_free_[row] ? 4 / (span * span) : 1;
      factors_.at(row, row) += from_bounds;
      noise_.at(row, row) += from_bounds;
    }
    factorise(factors_);
  }

  Lane background_score_ = 0;
  Symmetric<kSize> factors_, noise_;
  bool is_free_[kSize];
};

ANNFLIM_MATHS void swap_where(Mask mask, Estimate& a, Estimate& b) {
  const Estimate old = a;
  a = {choose(mask, b.value, a.value), choose(mask, b.sigma, a.sigma)};
  b = {choose(mask, old.value, b.value), choose(mask, old.sigma, b.sigma)};
}

template <class L>
ANNFLIM_MATHS Estimates<L::kComponents> estimates_of(const FitTables<Real>& tables, const Mixture<L>& mixture,
                                                     const Uncertainty<L>& uncertainty, Lane photons) {
  using Value = Dual<L::kSize>;
  constexpr int kComponents = L::kComponents;
  Estimates<kComponents> estimates;

  const Value total = mixture.amplitude_per_photon_from(0);
  Value left = Value::of(1);
  Value tau_mean = Value::of(0);
  Value tau_squares = Value::of(0);
  for (int k = 0; k < kComponents; ++k) {
    const Value fraction = left * mixture.photon_split[k] * mixture.amplitude_per_photon(k) / total;
    const Value tau = mixture.tau_ns(k);
    left = left * mixture.photon_split[k].rest();
    tau_mean = tau_mean + fraction * tau;
    tau_squares = tau_squares + fraction * tau * tau;
    estimates.tau_ns[k] = uncertainty.of(tau);
    estimates.fraction[k] = uncertainty.of(fraction);
    estimates.fraction[k].value = min(fraction.value, 1);
  }
  estimates.tau_mean_ns = uncertainty.of(tau_mean);
  estimates.tau_intensity_ns = uncertainty.of(tau_squares / tau_mean);

  const Value background = Value::of(mixture.background, L::kBackground);
  const Value scatter = Value::of(mixture.scatter, L::kHasExtras ? L::kScatter : -1);
  const Value scale = Value::of(mixture.scale, L::kHasScale ? L::kScale : -1);
  estimates.background = uncertainty.of(background);
  estimates.scatter = uncertainty.of(scatter);
  estimates.amplitude =
      uncertainty.of(Value::of(photons * tables.decay.bin_width_ns) * scale * (background + scatter).rest() * total);
  if (!L::kHasScale || tables.low[slot::kScale] == tables.high[slot::kScale]) {
    // The count of photons has its own noise, which is independent of the shape's.
    Estimate& amplitude = estimates.amplitude;
    amplitude.sigma = sqrt(amplitude.sigma * amplitude.sigma + amplitude.value * amplitude.value / photons);
  }

  for (int pass = 1; pass < kComponents; ++pass) {
    for (int k = 0; k + pass < kComponents; ++k) {
      const Mask descending = estimates.tau_ns[k].value > estimates.tau_ns[k + 1].value;
      swap_where(descending, estimates.tau_ns[k], estimates.tau_ns[k + 1]);
      swap_where(descending, estimates.fraction[k], estimates.fraction[k + 1]);
    }
  }
  return estimates;
}

/// A free parameter rests on a bound that the user or the instrument set. A fraction of 0 is physical, not a limit.
template <class L>
ANNFLIM_MATHS Mask is_at_limit(const FitTables<Real>& tables, const Lane (&parameters)[L::kSize]) {
  Mask at_limit(false);
  for (int k = 0; k < L::kScale; ++k) {
    const Real low = tables.low[L::slot_of(k)];
    const Real high = tables.high[L::slot_of(k)];
    if (low == high) continue;
    if (k < L::kSplit || low > 0) at_limit = at_limit || parameters[k] <= low;
    if (k < L::kSplit || high < 1) at_limit = at_limit || parameters[k] >= high;
  }
  return at_limit;
}

/// A component has no photons, or two have one lifetime: the data hold fewer components than the fit.
template <class L>
ANNFLIM_MATHS Mask is_unresolved(const Lane (&parameters)[L::kSize]) {
  Mask unresolved(false);
  for (int k = 0; k + 1 < L::kComponents; ++k) {
    unresolved = unresolved || parameters[L::kSplit + k] <= 0 || parameters[L::kSplit + k] >= 1;
    for (int later = k + 1; later < L::kComponents; ++later) {
      unresolved = unresolved || abs(parameters[k] - parameters[later]) < Real(0.05);
    }
  }
  return unresolved;
}
