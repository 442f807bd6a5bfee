#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "deploy/core/counts.h"
#include "deploy/core/interval.h"
#include "deploy/core/photons.h"
#include "deploy/core/status.h"

// The passes over raw counts that surround every estimator. All take uint16 or float counts.
namespace annflim {

/// Each pixel's sum over `window`.
void sum_bins(CountsView counts, IndexRange window, float* photons);

/// Adds to `decay` the histograms of the pixels whose status has none of `skipped`; of all, without a status.
void sum_pixels(CountsView counts, const Status* status, Status skipped, std::span<double> decay);

/// Adds decays that lie one after another, in their order.
inline void add_decays(std::span<const double> decays, std::span<double> sum) {
  for (size_t first = 0; first < decays.size(); first += sum.size()) {
    for (size_t bin = 0; bin < sum.size(); ++bin) sum[bin] += decays[first + bin];
  }
}

double largest_count(CountsView counts);

/// Of one row of uint16 or uint32 counts. Gives their number, or nothing if `room` does not hold them.
std::optional<size_t> list_photons(CountsView row, std::span<Photon> room);

/// One row of an image with each pixel's neighbours within `radius` added. `rows` are the rows within reach, and
/// `columns` has room for one row. The sums are of `type`, which must hold them.
void sum_neighbours(CountsView rows, size_t width, size_t radius, SampleType type, void* columns, void* sums);

}  // namespace annflim
