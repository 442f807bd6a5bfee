// From a block of histograms to the network's inputs. Part of network_simd.cpp.

class InputStage {
 public:
  InputStage(const PackedNetwork& network, Projector& projector)
      : network_(network), projector_(projector), photons_(projector.photons()) {}

  void run(CountsView block, float* inputs) {
    if (network_.input.transform == InputTransform::kProjection) {
      project(block, inputs);
    } else {
      rescale(block, inputs);
    }
  }

 private:
  void project(CountsView block, float* inputs) {
    const NetworkInput& input = network_.input;
    const size_t columns = input.size() - 1;
    projector_.project(block, inputs);
    for (size_t first = 0; first < kBlock; first += kLanes) {
      const Lane per_photon = 1 / load(photons_ + first);
      const Lane shrink = sqrt(min(load(photons_ + first) * static_cast<float>(1 / network_.photons.low), 1));
      for (size_t column = 0; column < columns; ++column) {
        float* value = inputs + column * kBlock + first;
        store((load(value) * per_photon - input.offset[column]) * shrink * input.scale[column], value);
      }
      store((log(trained_photons(first)) - input.offset[columns]) * input.scale[columns],
            inputs + columns * kBlock + first);
    }
  }

  Lane trained_photons(size_t first) const {
    return min(max(load(photons_ + first), static_cast<float>(network_.photons.low)),
               static_cast<float>(network_.photons.high));
  }

  /// Moves counts that came late back by linear interpolation. The window's last bins stand in for those beyond it.
  void undo_drift(float* counts) const {
    const auto bins = static_cast<ptrdiff_t>(network_.window.size());
    const auto whole = static_cast<ptrdiff_t>(std::floor(network_.drift));
    const float part = network_.drift - static_cast<float>(whole);
    for (ptrdiff_t step = 0; step < bins; ++step) {
      // Each bin is written only after it has been read.
      const ptrdiff_t bin = whole >= 0 ? step : bins - 1 - step;
      const Lane early = load(counts + std::clamp<ptrdiff_t>(bin + whole, 0, bins - 1) * kBlock);
      const Lane late = load(counts + std::clamp<ptrdiff_t>(bin + whole + 1, 0, bins - 1) * kBlock);
      store(mul_add(part, late - early, early), counts + bin * kBlock);
    }
  }

  void rescale(CountsView block, float* inputs) const {
    const NetworkInput& input = network_.input;
    const bool is_log = input.transform == InputTransform::kLog10;
    for (size_t first = 0; first < kBlock; first += kLanes) {
      const size_t from = std::min(first, block.pixels - 1);
      gather_lanes(block.slice(from, block.pixels - from), network_.window.begin, input.size(), inputs + first, kBlock);
      if (network_.drift != 0) undo_drift(inputs + first);
      const Lane factor = (is_log ? trained_photons(first) : Lane(1)) / load(photons_ + first);
      for (size_t bin = 0; bin < input.size(); ++bin) {
        Lane raw = load(inputs + bin * kBlock + first) * factor;
        if (is_log) raw = log(raw + 1) * 0.4342944819F;
        store((raw - input.offset[bin]) * input.scale[bin], inputs + bin * kBlock + first);
      }
    }
  }

  const PackedNetwork& network_;
  Projector& projector_;
  const float* photons_;
};
