#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace annflim {

/// Its column and its bin, as a PhotonCode packs them. Within the limit of a row's size, the highest bit stays 0.
using Photon = uint32_t;
/// The photons of one row of an image, in any order.
using PhotonRow = std::vector<Photon>;
using PhotonRows = std::span<const PhotonRow>;
using PhotonList = std::vector<PhotonRow>;

struct PhotonCode {
  explicit PhotonCode(size_t bins) : bin_bits(std::bit_width(bins - 1)) {}

  Photon of(size_t x, size_t bin) const { return static_cast<Photon>(x << bin_bits | bin); }
  size_t x_of(Photon photon) const { return photon >> bin_bits; }
  size_t bin_of(Photon photon) const { return photon & ((Photon{1} << bin_bits) - 1); }

  unsigned bin_bits;
};

/// Calls `add(place_of(photon))` for each, in no set order. A load can have to wait until every store before it has its
/// address, so several places are found before the first is written. They come from all over the row, since photons
/// that follow each other mostly share a pixel, and each would wait for the last one's sum.
template <class PlaceOf, class Add>
[[gnu::always_inline]] inline void scatter(const PhotonRow& row, PlaceOf place_of, Add add) {
  constexpr size_t kStretches = 6;
  const Photon* photons = row.data();
  const size_t length = row.size() / kStretches;
  for (size_t index = 0; index < length; ++index) {
    std::array<std::remove_cvref_t<decltype(place_of(Photon{}))>, kStretches> places;
#pragma GCC unroll 6
    for (size_t stretch = 0; stretch < kStretches; ++stretch)
      places[stretch] = place_of(photons[stretch * length + index]);
#pragma GCC unroll 6
    for (const auto place : places) add(place);
  }
  for (size_t index = kStretches * length; index < row.size(); ++index) add(place_of(photons[index]));
}

inline size_t photons_in(PhotonRows rows) {
  size_t photons = 0;
  for (const PhotonRow& row : rows) photons += row.size();
  return photons;
}

}  // namespace annflim
