#include "deploy/engine/methods/refined_network.h"

#include <algorithm>

namespace annflim {

RefinedNetwork::RefinedNetwork(const Model& model, const Instrument& instrument, const FitOptions& options)
    : network_(model, NetworkOptions::adapting(model, instrument)),
      starts_(network_.outputs()),
      fitter_(instrument, options) {}

size_t RefinedNetwork::scratch_bytes() const {
  return MapsView::scratch_bytes(starts_, tile_pixels()) + std::max(network_.scratch_bytes(), fitter_.scratch_bytes());
}

void RefinedNetwork::fit(CountsView tile, const MapsView& maps, Scratch scratch) const {
  MapsView start = MapsView::in(scratch, starts_, tile.pixels);
  start.value[Quantity::kPhotons] = maps.value[Quantity::kPhotons];
  network_.fit(tile, start, scratch);
  fitter_.fit_from(start, tile, maps, scratch);
}

}  // namespace annflim
