// From counts to a network's inputs, and from its last units to the maps.

ANNFLIM_HOT Lane activate(Activation kind, Lane sum) {
  if (kind == Activation::kRelu) return max(sum, 0);
  if (kind == Activation::kSigmoid) return 1 / (1 + exp(min(-sum, 40)));
  if (kind == Activation::kTanh) return 2 / (1 + exp(min(-2 * sum, 40))) - 1;
  return sum;
}

/// The arithmetic of NetworkInput.
class InputScaling {
 public:
  ANNFLIM_HOT InputScaling(const NetworkEnds& ends, Lane photons)
      : is_log_(ends.transform == InputTransform::kLog10),
        trained_photons_(clamp(photons, ends.photons_low, ends.photons_high)),
        per_photon_((is_log_ ? trained_photons_ : Lane(1)) / photons),
        shrink_(sqrt(min(photons * (1 / ends.photons_low), 1))) {}

  ANNFLIM_HOT Lane of_projection(Lane sum, float offset, float scale, float half_photons) const {
    const Lane input = (sum * per_photon_ - offset) * shrink_ * scale;
    return half_photons > 0 ? input * trained_photons_ / (trained_photons_ + half_photons) : input;
  }
  ANNFLIM_HOT Lane of_photons(float offset, float scale) const { return (log(trained_photons_) - offset) * scale; }
  ANNFLIM_HOT Lane of_count(Lane count, float offset, float scale) const {
    const Lane raw = count * per_photon_;
    return ((is_log_ ? log(raw + 1) * Real(0.4342944819) : raw) - offset) * scale;
  }

 private:
  bool is_log_;
  Lane trained_photons_, per_photon_, shrink_;
};

/// Moves counts that came late back by linear interpolation. The window's last bins stand in for those beyond it.
template <class Counts>
ANNFLIM_HOT Lane count_without_drift(const Counts counts, int bin, int bins, float drift_bins) {
  if (drift_bins == 0) return counts[bin];
  const float whole = std::floor(drift_bins);
  const int source = bin + static_cast<int>(whole);
  const Lane early = counts[source < 0 ? 0 : source < bins ? source : bins - 1];
  const Lane late = counts[source < 0 ? 0 : source + 1 < bins ? source + 1 : bins - 1];
  return mul_add(drift_bins - whole, late - early, early);
}

template <class Units>
class OutputScaling {
 public:
  ANNFLIM_HOT OutputScaling(const NetworkEnds& ends, const Units units, Lane photons, const LaneMaps& maps)
      : ends_(ends), maps_(maps), units_(units), photons_(photons), spread_(sqrt(max(ends.photons_low / photons, 1))) {}

  ANNFLIM_HOT void write_maps() {
    write(Quantity::kTauMean);
    write(Quantity::kTauIntensity);
    write(Quantity::kAmplitude);
    write(Quantity::kBackground);
    write(Quantity::kScatter);
    const Lane tau3 = write(Quantity::kTau3);
    const Lane tau2 = write(Quantity::kTau2, tau3);
    const Lane tau1 = write(Quantity::kTau1, tau2);
    const Lane fraction1 = min(write(Quantity::kFraction1), 1);
    const Lane fraction2 = write(Quantity::kFraction2, has(Quantity::kFraction1) ? 1 - fraction1 : Lane(1));
    if (ends_.derives_means) {
      Lane mean = fraction1 * tau1;
      Lane squares = mean * tau1;
      for (int k = 1; k < ends_.components; ++k) {
        const Lane tau = k == 1 ? tau2 : tau3;
        const Lane part = tau * (k == 2                  ? 1 - fraction1 - fraction2
                                 : ends_.components == 2 ? 1 - fraction1
                                                         : fraction2);
        mean += part;
        squares = mul_add(part, tau, squares);
      }
      maps_.write(maps_.maps.value[Quantity::kTauMean], mean);
      maps_.write(maps_.maps.value[Quantity::kTauIntensity], squares / mean);
    }
    store_first(choose(at_limit_, status::kAtLimit, 0) +
                    choose(photons_ < ends_.photons_low, status::kDimmerThanTrained, 0) +
                    choose(photons_ > ends_.photons_high, status::kBrighterThanTrained, 0),
                maps_.maps.status + maps_.first, maps_.left);
  }

 private:
  static constexpr Real kNoCeiling = 1e30;

  ANNFLIM_HOT bool has(Quantity quantity) const { return ends_.outputs[quantity].unit >= 0; }

  /// Returns the value, and for an output that the network lacks no ceiling.
  ANNFLIM_HOT Lane write(Quantity quantity, Lane ceiling = Real(kNoCeiling)) {
    if (!has(quantity)) return Real(kNoCeiling);
    const OutputTable& output = ends_.outputs[quantity];
    const Lane clipped =
        clamp(mul_add(units_[output.unit], output.scale, output.offset), output.clip_low, output.clip_high);
    at_limit_ = at_limit_ || clipped <= output.inside_low || clipped >= output.inside_high;
    Lane value = min(clipped, ceiling);
    if (output.per_photon) {
      value *= photons_;
    } else if (quantity == Quantity::kAmplitude && ends_.transform == InputTransform::kLog10) {
      value *= photons_ / clamp(photons_, ends_.photons_low, ends_.photons_high);
    }
    maps_.write(maps_.maps.value[quantity], value);
    if (output.sigma_unit >= 0 && maps_.maps.sigma[quantity] != nullptr) {
      // No sigma is larger than what the clipping leaves room for.
      const Lane sigma =
          min(output.scale * spread_ * exp(min(units_[output.sigma_unit], 20)), output.clip_high - output.clip_low);
      maps_.write(maps_.maps.sigma[quantity],
                  output.per_photon ? sqrt(photons_ * mul_add(photons_ * sigma, sigma, clipped * clipped)) : sigma);
    }
    return value;
  }

  const NetworkEnds& ends_;
  const LaneMaps& maps_;
  Units units_;
  Lane photons_, spread_;
  Mask at_limit_{false};
};
