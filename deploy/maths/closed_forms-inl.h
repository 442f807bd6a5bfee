// The estimators that need no iteration: each is a function of a few weighted sums of the counts.

/// The sums of one pixel, and after them those with each product of two weights, which are the sums' covariances.
template <int Size>
struct WeightedSums {
  Lane sums[Size];
  Symmetric<Size> covariance;

  ANNFLIM_MATHS Dual<Size> operator[](int index) const { return Dual<Size>::of(sums[index], index); }

  ANNFLIM_MATHS Estimate estimate(const Dual<Size>& quantity) const {
    Lane variance = 0;
    for (int row = 0; row < Size; ++row) {
      for (int k = 0; k <= row; ++k)
        variance += Real(k == row ? 1 : 2) * quantity.by[row] * quantity.by[k] * covariance.at(row, k);
    }
    return {quantity.value, sqrt(max(variance, 0))};
  }

  /// Dividing by a sum that noise could have taken to zero gives numbers without bound.
  ANNFLIM_MATHS Mask can_divide_by(int index) const {
    return sums[index] > 2 * sqrt(max(covariance.at(index, index), 0));
  }
};

/// What a closed form gives. Each fills only some of it.
struct ClosedFormEstimates {
  Estimate tau_mean_ns, tau1_ns, tau2_ns, fraction1, g, s, g_s_correlation, tau_phase_ns, tau_modulation_ns;
  Mask at_limit, unresolved;
};

template <int Size>
ANNFLIM_MATHS Dual<Size> square_root(const Dual<Size>& square) {
  const Lane root = sqrt(max(square.value, Real(1e-12)));
  return Dual<Size>::chain(root, Real(0.5) / root, square, 0, square);
}

/// Keeps a value within bounds, and notes the lanes where it was not, NaN among them. The derivatives stay, so a sigma
/// still tells the noise.
template <int Size>
ANNFLIM_MATHS Dual<Size> bounded(Dual<Size> quantity, Real low, Real high, Mask& was_outside) {
  was_outside = was_outside || !(quantity.value >= low && quantity.value <= high);
  quantity.value = choose(quantity.value > low, min(quantity.value, high), low);
  return quantity;
}

ANNFLIM_MATHS Estimate capped(Estimate estimate, Real range) {
  return {estimate.value, choose(estimate.sigma < range / 2, estimate.sigma, range / 2)};
}

/// `cmm` and `iem`: a ratio of two sums that falls as the lifetime grows, looked up among the ratios that the decay
/// model gives. That undoes the bias of coarse bins, a short window, the IRF and earlier pulses all at once.
ANNFLIM_MATHS ClosedFormEstimates lifetime_from_ratio(const ClosedFormTables<Real>& tables,
                                                      const WeightedSums<2>& pixel) {
  ClosedFormEstimates result{};
  const Dual<2> ratio = bounded(pixel[0] / pixel[1], tables.ratios[kRatioCount - 1], tables.ratios[0], result.at_limit);
  // The ratio of `iem` is a fall in counts, and there is no lifetime without one.
  const Mask is_falling = pixel.sums[0] > 0 || Mask(tables.ratios[kRatioCount - 1] < 0);
  Lane index = 0;
  for (int step = kRatioCount / 2; step > 0; step /= 2) {
    index = choose(look_up(tables.ratios, index + Real(step)) > ratio.value, index + Real(step), index);
  }
  index = min(index, Real(kRatioCount - 2));
  const Lane above = look_up(tables.ratios, index);
  const Lane slope = tables.log_tau_step / (look_up(tables.ratios, index + 1) - above);
  const Lane tau_ns = exp(tables.first_log_tau + index * tables.log_tau_step + slope * (ratio.value - above));
  result.tau_mean_ns = capped(pixel.estimate(Dual<2>::chain(tau_ns, tau_ns * slope, ratio, 0, ratio)),
                              tables.mean_high - tables.mean_low);
  result.tau_mean_ns.value = choose(pixel.can_divide_by(1) && is_falling, tau_ns, Real(NAN));
  result.tau1_ns = result.tau_mean_ns;
  return result;
}

/// From tau1 and its fraction of the amplitude. The mean takes the fraction as it comes, since clipping would bias it.
template <int Size>
ANNFLIM_MATHS void set_two_lifetimes(const ClosedFormTables<Real>& tables, const WeightedSums<Size>& pixel,
                                     const Dual<Size>& tau1, const Dual<Size>& tau2, const Dual<Size>& fraction,
                                     ClosedFormEstimates& result) {
  const Dual<Size> mean = tau2 - fraction * (tau2 - tau1);
  const Real range = tables.mean_high - tables.mean_low;
  result.tau_mean_ns =
      capped(pixel.estimate(bounded(mean, tables.mean_low / 2, 2 * tables.mean_high, result.at_limit)), range);
  result.tau1_ns = capped(pixel.estimate(tau1), range);
  result.tau2_ns = capped(pixel.estimate(tau2), range);
  result.fraction1 = capped(pixel.estimate(bounded(fraction, 0, 1, result.unresolved)), 1);
}

/// The sums are the photons of a whole period, and their cosine and sine parts after division by the IRF's.
ANNFLIM_MATHS ClosedFormEstimates phasor(const ClosedFormTables<Real>& tables, const WeightedSums<3>& pixel) {
  using Value = Dual<3>;
  ClosedFormEstimates result{};
  const Value g = pixel[1] / pixel[0];
  const Value s = pixel[2] / pixel[0];
  const Value omega = Value::of(tables.omega_per_ns);
  const Value one = Value::of(1);
  const Real range = tables.mean_high - tables.mean_low;
  result.g = pixel.estimate(g);
  result.s = pixel.estimate(s);
  const Lane sigma_of_sum = pixel.estimate(g + s).sigma;
  result.g_s_correlation.value =
      (sigma_of_sum * sigma_of_sum - result.g.sigma * result.g.sigma - result.s.sigma * result.s.sigma) /
      max(2 * result.g.sigma * result.s.sigma, Real(1e-20));
  // Left of the s axis the phase is past a right angle, as for an endless lifetime.
  Value positive_g = g;
  positive_g.value = max(g.value, Real(1e-6));
  Mask outside(false);
  result.tau_phase_ns =
      capped(pixel.estimate(bounded(s / (positive_g * omega), tables.mean_low, tables.mean_high, outside)), range);
  Mask ignored(false);
  result.tau_modulation_ns = capped(
      pixel.estimate(bounded(square_root(one / (g * g + s * s) - one) / omega, 0, tables.mean_high, ignored)), range);
  if (tables.tau2_low != tables.tau2_high) {
    result.tau_mean_ns = result.tau1_ns = result.tau_phase_ns;
    result.at_limit = outside;
  } else {
    // The line from tau2's point through the pixel's meets the semicircle again at tau1's.
    const Value tau2 = Value::of(tables.tau2_low);
    const Value tau1 = bounded((g.rest() - s * omega * tau2) / (omega * (s - g * omega * tau2)), tables.tau1_low,
                               tables.tau1_high, result.at_limit);
    const Value g1 = one / (one + omega * omega * tau1 * tau1);
    const Value g2 = one / (one + omega * omega * tau2 * tau2);
    // The fraction of the photons, by projection on that chord, which also serves where tau1 had to be bounded.
    const Value along_g = g1 - g2;
    const Value along_s = omega * (tau1 * g1 - tau2 * g2);
    const Value photon_fraction =
        ((g - g2) * along_g + (s - omega * tau2 * g2) * along_s) / (along_g * along_g + along_s * along_s);
    set_two_lifetimes(tables, pixel, tau1, tau2,
                      photon_fraction * tau2 / (photon_fraction * tau2 + photon_fraction.rest() * tau1), result);
  }
  result.tau_mean_ns.value = choose(pixel.can_divide_by(0), result.tau_mean_ns.value, Real(NAN));
  return result;
}

/// `bcmm`. Sum k is the total of amplitude times tau^k.
ANNFLIM_MATHS ClosedFormEstimates lifetimes_from_moments(const ClosedFormTables<Real>& tables,
                                                         const WeightedSums<4>& pixel) {
  using Value = Dual<4>;
  ClosedFormEstimates result{};
  const Value mean = pixel[1] / pixel[0];
  const Value second = pixel[2] / pixel[0];
  Value tau1;
  Value tau2 = Value::of(tables.tau2_low);
  if (tables.tau2_low == tables.tau2_high) {
    tau1 = (tau2 * mean - second) / (tau2 - mean);
  } else {
    const Value half_sum = Value::of(Real(0.5)) * (pixel[3] / pixel[0] - mean * second) / (second - mean * mean);
    const Value half_gap = square_root(half_sum * half_sum - (mean + mean) * half_sum + second);
    result.unresolved = !(second.value > mean.value * mean.value);
    tau1 = half_sum - half_gap;
    tau2 = bounded(half_sum + half_gap, tables.tau2_low, tables.tau2_high, result.at_limit);
  }
  tau1 = bounded(tau1, tables.tau1_low, tables.tau1_high, result.at_limit);
  tau1.value = min(tau1.value, Real(0.99) * tau2.value);
  set_two_lifetimes(tables, pixel, tau1, tau2, (tau2 - mean) / (tau2 - tau1), result);
  result.tau_mean_ns.value = choose(pixel.can_divide_by(0) && pixel.sums[1] > 0, result.tau_mean_ns.value, Real(NAN));
  return result;
}

/// `rows` gives the sums, and after them their covariances.
template <int Size, class Rows>
ANNFLIM_HOT WeightedSums<Size> weighted_sums(const Rows rows) {
  WeightedSums<Size> pixel;
  for (int k = 0; k < Size; ++k) pixel.sums[k] = rows[k];
  for (int k = 0; k < Size * (Size + 1) / 2; ++k) pixel.covariance.items[k] = rows[Size + k];
  return pixel;
}

template <class Rows>
ANNFLIM_MATHS void write_closed_form(ClosedFormKind kind, const ClosedFormTables<Real>& tables, const Rows rows,
                                     const LaneMaps& maps) {
  const ClosedFormEstimates result = kind == ClosedFormKind::kPhasor ? phasor(tables, weighted_sums<3>(rows))
                                     : kind == ClosedFormKind::kBcmm
                                         ? lifetimes_from_moments(tables, weighted_sums<4>(rows))
                                         : lifetime_from_ratio(tables, weighted_sums<2>(rows));
  maps.write(Quantity::kTauMean, result.tau_mean_ns);
  maps.write(Quantity::kTau1, result.tau1_ns);
  maps.write(Quantity::kTau2, result.tau2_ns);
  maps.write(Quantity::kFraction1, result.fraction1);
  maps.write(Quantity::kG, result.g);
  maps.write(Quantity::kS, result.s);
  maps.write(Quantity::kGsCorrelation, result.g_s_correlation);
  maps.write(Quantity::kTauPhase, result.tau_phase_ns);
  maps.write(Quantity::kTauModulation, result.tau_modulation_ns);
  maps.write_status(is_finite(result.tau_mean_ns.value + result.g.sigma + result.s.sigma), Mask(true), result.at_limit,
                    result.unresolved);
}
