// From the last layers of a block to the maps. Part of network_simd.cpp.

class OutputStage {
 public:
  OutputStage(const PackedNetwork& network, const float* photons, Scratch& scratch)
      : network_(network),
        photons_(photons),
        values_(scratch.take<float>(kQuantityCount * kBlock)),
        sigmas_(scratch.take<float>(kQuantityCount * kBlock)) {
    for (const PackedNetwork::Group& group : network.groups) {
      for (const auto& item : group.outputs) has_[item.output.quantity] = true;
    }
    if (network.derives_means) has_[Quantity::kTauMean] = has_[Quantity::kTauIntensity] = true;
    for (Mask& mask : at_limit_) mask = Mask(false);
  }

  void take(const PackedNetwork::Group& group, const float* units) {
    const bool scales_histograms = network_.input.transform == InputTransform::kLog10;
    const auto lowest = static_cast<float>(network_.photons.low);
    for (size_t k = 0, first = 0; k < kVectors; ++k, first += kLanes) {
      const Lane photons = load(photons_ + first);
      const Lane spread = sqrt(max(lowest / photons, 1));
      for (const auto& [output, inside] : group.outputs) {
        const auto scale = static_cast<float>(output.scale);
        const Lane raw = mul_add(load(units + output.unit * kBlock + first), scale, static_cast<float>(output.offset));
        const Lane value = min(max(raw, static_cast<float>(output.clip.low)), static_cast<float>(output.clip.high));
        at_limit_[k] =
            at_limit_[k] || value <= static_cast<float>(inside.low) || value >= static_cast<float>(inside.high);
        Lane factor = output.per_photon ? photons : Lane(1);
        if (scales_histograms && !output.per_photon && output.quantity == Quantity::kAmplitude) {
          factor = photons / min(max(photons, lowest), static_cast<float>(network_.photons.high));
        }
        store(value * factor, row(values_, output.quantity) + first);
        if (!output.sigma_unit) continue;
        // No sigma is larger than what the clipping leaves room for.
        const Lane sigma = min(scale * spread * exp(min(load(units + *output.sigma_unit * kBlock + first), 20)),
                               static_cast<float>(output.clip.span()));
        store(output.per_photon ? sqrt(photons * mul_add(photons * sigma, sigma, value * value)) : sigma,
              row(sigmas_, output.quantity) + first);
      }
    }
  }

  void write(const MapsView& maps, size_t first_pixel, size_t count) {
    for (size_t k = 0, first = 0; first < count; ++k, first += kLanes) {
      make_consistent(first);
      if (network_.derives_means) derive_means(first);
      const Lane photons = load(photons_ + first);
      const Lane bits = choose(at_limit_[k], status::kAtLimit, 0) +
                        choose(photons < static_cast<float>(network_.photons.low), status::kDimmerThanTrained, 0) +
                        choose(photons > static_cast<float>(network_.photons.high), status::kBrighterThanTrained, 0);
      store_first(bits, maps.status + first_pixel + first, count - first);
    }
    for (Mask& mask : at_limit_) mask = Mask(false);
    for (size_t index = 0; index < kQuantityCount; ++index) {
      if (!has_.items[index]) continue;
      copy_row(values_ + index * kBlock, maps.value.items[index], first_pixel, count);
      copy_row(sigmas_ + index * kBlock, maps.sigma.items[index], first_pixel, count);
    }
  }

 private:
  static float* row(float* rows, Quantity quantity) { return rows + static_cast<size_t>(quantity) * kBlock; }

  static void copy_row(const float* values, float* map, size_t first_pixel, size_t count) {
    if (map == nullptr) return;
    for (size_t first = 0; first < count; first += kLanes)
      store_first(load(values + first), map + first_pixel + first, count - first);
  }

  Lane value(Quantity quantity, size_t first) const { return load(row(values_, quantity) + first); }

  void lower_to(Lane ceiling, Quantity quantity, size_t first) {
    store(min(value(quantity, first), ceiling), row(values_, quantity) + first);
  }

  void make_consistent(size_t first) {
    for (int k = network_.components - 2; k >= 0; --k) {
      if (has_[kLifetimes[k]] && has_[kLifetimes[k + 1]])
        lower_to(value(kLifetimes[k + 1], first), kLifetimes[k], first);
    }
    if (has_[Quantity::kFraction1] && has_[Quantity::kFraction2]) {
      lower_to(1 - value(Quantity::kFraction1, first), Quantity::kFraction2, first);
    }
  }

  void derive_means(size_t first) {
    Lane rest = 1;
    Lane mean = 0;
    Lane squares = 0;
    for (int k = 0; k < network_.components; ++k) {
      const Lane fraction = k + 1 < network_.components ? value(kFractions[k], first) : rest;
      const Lane tau = value(kLifetimes[k], first);
      rest -= fraction;
      mean = mul_add(fraction, tau, mean);
      squares = mul_add(fraction * tau, tau, squares);
    }
    store(mean, row(values_, Quantity::kTauMean) + first);
    store(squares / mean, row(values_, Quantity::kTauIntensity) + first);
  }

  const PackedNetwork& network_;
  const float* photons_;
  float* values_;  // (quantity, pixel)
  float* sigmas_;
  PerQuantity<bool> has_;
  Mask at_limit_[kVectors];
};
