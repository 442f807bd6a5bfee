#include "deploy/fit/pixel_fitter.h"

#include <algorithm>
#include <cstring>

#include "deploy/core/count_sums.h"
#include "deploy/core/status.h"

namespace annflim {
namespace {

/// Spreads the values of the fitted pixels over their places, and gives the others NaN.
void spread(const float* packed, std::span<const uint32_t> places, size_t pixels, float* map) {
  std::fill_n(map, pixels, kNoValue);
  for (const uint32_t pixel : places) map[pixel] = *packed++;
}

}  // namespace

size_t select_pixels(CountsView counts, IndexRange window, PixelSelection selection, const MapsView& maps) {
  float* photons = maps.value[Quantity::kPhotons];
  sum_bins(counts, window, photons);
  const float least = std::max(static_cast<float>(selection.min_photons), 1e-6F);
  size_t selected = 0;
  for (size_t pixel = 0; pixel < counts.pixels; ++pixel) {
    const bool is_masked = selection.mask != nullptr && selection.mask[pixel] == 0;
    const Status reason = is_masked ? status::kMasked : photons[pixel] >= least ? 0 : status::kTooDim;
    maps.status[pixel] = reason;
    selected += reason == 0 ? 1 : 0;
  }
  return selected;
}

PixelFitter::PixelFitter(const Estimator& estimator, IndexRange window, ThreadPool& pool)
    : estimator_(estimator), outputs_(estimator.outputs()), window_(window), pool_(pool), memory_(pool.threads()) {}

void PixelFitter::fit(CountsView counts, PixelSelection selection, const MapsView& maps, Pooling pooling) {
  const size_t tile_pixels = estimator_.tile_pixels();
  const size_t tiles = divide_up(counts.pixels, tile_pixels);
  tile_decays_.assign(pooling.decay != nullptr ? tiles * counts.bins : 0, 0);
  pool_.parallel_for(tiles, [&](size_t tile, size_t worker) {
    const size_t first = tile * tile_pixels;
    const size_t count = std::min(tile_pixels, counts.pixels - first);
    fit_tile(counts.slice(first, count),
             {selection.min_photons, selection.mask != nullptr ? selection.mask + first : nullptr}, maps.from(first),
             memory_[worker]);
    // Now, while the tile is in the cache.
    if (pooling.decay != nullptr)
      sum_pixels(pooling.unbinned.slice(first, count), maps.status + first, status::kNoEstimate,
                 std::span(tile_decays_).subspan(tile * counts.bins, counts.bins));
  });
  if (pooling.decay != nullptr) add_decays(tile_decays_, *pooling.decay);
}

void PixelFitter::fit_tile(CountsView tile, PixelSelection selection, const MapsView& maps, Buffer& memory) const {
  Scratch scratch(memory, estimator_.scratch_bytes() + MapsView::scratch_bytes(outputs_, tile.pixels) +
                              Scratch::bytes_for<std::byte>(tile.bytes().size()) +
                              Scratch::bytes_for<uint32_t>(tile.pixels));
  const size_t selected = select_pixels(tile, window_, selection, maps);
  if (selected == tile.pixels) return estimator_.fit(tile, maps, scratch);

  // Packing the chosen pixels keeps every lane of the estimator at work.
  const MapsView packed = MapsView::in(scratch, outputs_, selected);
  auto* counts = scratch.take<std::byte>(selected * tile.pixel_bytes());
  const std::span places(scratch.take<uint32_t>(selected), selected);
  for (uint32_t pixel = 0, next = 0; pixel < tile.pixels; ++pixel) {
    if (maps.status[pixel] != 0) continue;
    places[next] = pixel;
    std::memcpy(counts + next * tile.pixel_bytes(), tile.slice(pixel, 1).data, tile.pixel_bytes());
    packed.value[Quantity::kPhotons][next++] = maps.value[Quantity::kPhotons][pixel];
  }
  if (selected > 0) estimator_.fit({counts, tile.type, selected, tile.bins}, packed, scratch);
  for (const auto& [quantity, has_sigma] : outputs_) {
    if (float* map = maps.value[quantity]) spread(packed.value[quantity], places, tile.pixels, map);
    if (float* map = maps.sigma[quantity]; map != nullptr && has_sigma)
      spread(packed.sigma[quantity], places, tile.pixels, map);
  }
  for (size_t index = 0; index < selected; ++index) maps.status[places[index]] = packed.status[index];
}

Maps fit_all(const Estimator& estimator, IndexRange window, CountsView counts, ThreadPool& pool) {
  Maps maps(estimator.outputs(), 1, counts.pixels);
  PixelFitter(estimator, window, pool).fit(counts, {}, maps.view());
  return maps;
}

}  // namespace annflim
