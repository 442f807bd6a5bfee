// One exponential, convolved with the IRF in continuous time and integrated over each bin.
//
// The IRF r(t) excites a population s(t), which emits at the rate s / tau:  ds/dt = r - s / tau.
// Over one bin, with x = bin width / tau and z the time left to the bin's end,
//
//   photons = (1 - e^-x) s + g,    next s = e^-x s + (r's total - g),    g = integral of r(z) (1 - e^(-x z)) dz.
//
// r is a quadratic in each bin, so g is exact for any lifetime, also one far shorter than a bin.
// Names that begin with d_ are derivatives by log tau.

/// The photons of one bin, as a fraction of those in the window.
struct Emission {
  Lane photons, d_photons;
};

class Species {
 public:
  Lane tau_ns;
  /// Photons in the window for each molecule that one pulse excites.
  Lane yield, d_yield;

  /// Stands ready at the window's first bin.
  ANNFLIM_MATHS void start(const DecayTables<Real>& tables, Lane log_tau) {
    tau_ns = exp(log_tau);
    if (tables.gates.values != nullptr) return start_in_table(tables, log_tau);
    set_rate(tables.bin_width_ns / tau_ns);
    population_ = tables.start_population;
    d_population_ = 0;
    run_through(tables.stretches, tables.lead_in_stretches, tables.irf);
    if (tables.period_bins > 0) {
      // Earlier pulses add a geometric series, so one factor covers them all.
      const Lane periods = rate_ * tables.period_bins;
      const Lane left = exp(-min(periods, kLargestExponent));
      const Lane repeats = 1 / (1 - left);
      d_population_ = repeats * mul_add(population_, repeats * left * periods, d_population_);
      population_ *= repeats;
    }

    // What was there, plus what came in, less what is left, has been emitted.
    const Lane first = population_;
    const Lane d_first = d_population_;
    run_through(tables.stretches + tables.lead_in_stretches, tables.window_stretches,
                tables.irf + tables.lead_in_irf_bins);
    yield = max(first + tables.irf_in_window - population_, Real(1e-9));
    d_yield = d_first - d_population_;
    population_ = first;
    d_population_ = d_first;
    normalise();
  }

  /// Moves the lifetime, and its yield to first order. It then no longer walks through the bins.
  ANNFLIM_MATHS void nudge(Lane log_step) {
    tau_ns *= exp(log_step);
    const Lane factor = exp(log_step * d_yield / yield);
    yield *= factor;
    d_yield *= factor;
  }

  ANNFLIM_HOT Emission in_gate(const GateTables<Real>& gates, int gate) const {
    const Real* row = gates.values + gate * gates.knots;
    const Lane below = look_up(row, knot());
    const Lane middle = look_up(row + 1, knot());
    const Lane above = look_up(row + 2, knot());
    const Lane curve = below + above - 2 * middle;
    const Lane slope = Real(0.5) * (above - below);
    return {mul_add(mul_add(Real(0.5) * curve, past_knot(), slope), past_knot(), mul_add(curve, Real(0.125), middle)),
            mul_add(curve, past_knot(), slope) * Real(GateTables<Real>::kKnotsPerLog)};
  }

  ANNFLIM_HOT Emission bin_outside_irf() {
    const Lane change = d_emit_ * population_;
    const Emission emission{emit_ * population_, mul_add(emit_, d_population_, change)};
    population_ = mul_add(keep_, population_, kTiny);
    d_population_ = mul_add(keep_, d_population_, -change);
    return emission;
  }

  ANNFLIM_HOT Emission bin_inside_irf(const IrfBin<Real>& irf) {
    const Lane prompt = mul_add(irf.c0, prompt_[0], mul_add(irf.c1, prompt_[1], irf.c2 * prompt_[2]));
    const Lane d_prompt = mul_add(irf.c0, d_prompt_[0], mul_add(irf.c1, d_prompt_[1], irf.c2 * d_prompt_[2]));
    const Lane change = mul_add(d_emit_, population_, d_prompt);
    const Emission emission{mul_add(emit_, population_, prompt), mul_add(emit_, d_population_, change)};
    population_ = mul_add(keep_, population_, mul_add(irf.total, gain_, -prompt));
    d_population_ = mul_add(keep_, d_population_, mul_add(irf.total, d_gain_, -change));
    return emission;
  }

 private:
  // These keep products clear of subnormal numbers, which are slow.
  static constexpr Real kTiny = sizeof(Real) == 4 ? 1e-12 : 1e-30;
  static constexpr Real kLargestExponent = 40;

  // The place in a table of gates lies where the recursion keeps its population, since a fit's registers are scarce.
  ANNFLIM_HOT Lane knot() const { return population_; }
  ANNFLIM_HOT Lane past_knot() const { return d_population_; }

  ANNFLIM_MATHS void start_in_table(const DecayTables<Real>& tables, Lane log_tau) {
    const GateTables<Real>& gates = tables.gates;
    const Lane from_first = (log_tau - gates.first_log_tau) * Real(GateTables<Real>::kKnotsPerLog) - 1;
    // A step that is no number must not lead out of the table.
    const Lane place = choose(from_first > 0, min(from_first, Real(gates.knots - 3)), 0);
    population_ = nearest_whole(place);
    d_population_ = place - population_;
    const Emission log_yield = in_gate(gates, tables.window_bins);
    yield = exp(log_yield.photons);
    d_yield = yield * log_yield.d_photons;
  }

  /// Needs I_k, the integral of z^k e^(-x z) over 0..1, which obeys x I_k = k I_(k-1) - e^-x.
  ANNFLIM_MATHS void set_rate(Lane x) {
    rate_ = x;
    keep_ = exp(-min(x, kLargestExponent));
    // The recurrence is stable downward for small x, and upward for large x.
    constexpr int kTop = sizeof(Real) == 4 ? 12 : 20;
    Lane moments[4];
    Lane moment = keep_ / (Real(kTop + 1) - min(x, 2));
    ANNFLIM_UNROLL
    for (int k = kTop; k > 0; --k) {
      moment = mul_add(x, moment, keep_) * (Real(1) / Real(k));
      if (k <= 4) moments[k - 1] = moment;
    }
    const Lane inverse = 1 / x;
    for (int k = 0; k < 4; ++k) {
      moment = ((k == 0 ? Lane(1) : Real(k) * moment) - keep_) * inverse;
      moments[k] = choose(x < 2, moments[k], moment);
    }
    emit_ = x * moments[0];
    d_emit_ = -x * keep_;
    for (int k = 0; k < 3; ++k) {
      d_prompt_[k] = -x * moments[k + 1];
      prompt_[k] = (emit_ + d_prompt_[k]) * (Real(1) / Real(k + 1));
    }
    gain_ = 1;
    d_gain_ = 0;
  }

  ANNFLIM_HOT void run_through(const Stretch* stretches, int count, const IrfBin<Real>* irf) {
    for (const Stretch* stretch = stretches; stretch != stretches + count; ++stretch) {
      const Lane lifetimes = rate_ * Real(stretch->bins_outside_irf);
      const Lane left = exp(-min(lifetimes, kLargestExponent));
      d_population_ = left * mul_add(lifetimes, population_, d_population_);
      population_ = mul_add(left, population_, kTiny);
      // A copy stays in registers; the compiler cannot tell that this object is no part of the IRF.
      Species copy = *this;
      for (int bin = 0; bin < stretch->bins_inside_irf; ++bin) copy.bin_inside_irf(*irf++);
      population_ = copy.population_;
      d_population_ = copy.d_population_;
    }
  }

  /// Scales the population and its source so that the window's photons sum to 1.
  ANNFLIM_MATHS void normalise() {
    gain_ = 1 / yield;
    d_gain_ = -d_yield * gain_ * gain_;
    d_population_ = mul_add(d_population_, gain_, population_ * d_gain_);
    population_ *= gain_;
    for (int k = 0; k < 3; ++k) {
      d_prompt_[k] = mul_add(d_prompt_[k], gain_, prompt_[k] * d_gain_);
      prompt_[k] *= gain_;
    }
  }

  Lane rate_, keep_, emit_, d_emit_;
  Lane prompt_[3], d_prompt_[3];  // g for the densities 1, z and z^2
  Lane gain_, d_gain_;
  Lane population_, d_population_;
};
