// From a block of histograms to the network's inputs. Part of network_simd.cpp.

HWY_INLINE void project_inputs(const NetworkPlan& plan, Projector& projector, CountsView block, float* inputs) {
  const NetworkInput& input = plan.input;
  const size_t columns = input.size() - 1;
  projector.project(block, inputs);
  for (size_t first = 0; first < kBlock; first += kLanes) {
    const InputScaling scaling(plan.ends, load(projector.photons() + first));
    for (size_t column = 0; column < columns; ++column) {
      float* value = inputs + column * kBlock + first;
      store(scaling.of_projection(load(value), input.offset[column], input.scale[column], input.half_photons[column]),
            value);
    }
    store(scaling.of_photons(input.offset[columns], input.scale[columns]), inputs + columns * kBlock + first);
  }
}

/// `counts` is room for as many rows as `inputs`.
HWY_INLINE void rescale_inputs(const PackedNetwork& network, const float* photons, CountsView block, float* counts,
                               float* inputs) {
  const NetworkInput& input = network.plan.input;
  const auto bins = static_cast<int>(input.size());
  for (size_t first = 0; first < kBlock; first += kLanes) {
    const size_t from = std::min(first, block.pixels - 1);
    gather_lanes(block.slice(from, block.pixels - from), network.projection.window.begin, input.size(), counts + first,
                 kBlock);
    const InputScaling scaling(network.plan.ends, load(photons + first));
    for (int bin = 0; bin < bins; ++bin) {
      const Lane count = count_without_drift(BlockRows{counts + first}, bin, bins, network.plan.ends.drift_bins);
      store(scaling.of_count(count, input.offset[bin], input.scale[bin]), inputs + bin * kBlock + first);
    }
  }
}
