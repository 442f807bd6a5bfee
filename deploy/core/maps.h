#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "deploy/core/buffer.h"
#include "deploy/core/quantity.h"
#include "deploy/core/status.h"

namespace annflim {

constexpr float kNoValue = std::numeric_limits<float>::quiet_NaN();

/// A map that an estimator makes.
struct Output {
  Quantity quantity;
  bool has_sigma = false;
};

/// Pointers into maps that someone else owns; null for a map that is not there.
struct MapsView {
  PerQuantity<float*> value;
  PerQuantity<float*> sigma;
  Status* status = nullptr;

  /// The same maps, from pixel `first` on.
  MapsView from(size_t first) const;
  /// Sets every estimate of a pixel to NaN, and its status to `reason`. Its photons stay.
  constexpr void clear(size_t pixel, Status reason) const {
    for (size_t index = 0; index < static_cast<size_t>(Quantity::kPhotons); ++index)
      set(static_cast<Quantity>(index), pixel, kNoValue, kNoValue);
    status[pixel] = reason;
  }
  /// Takes a pixel's status, and its values in the maps that both have.
  void copy_pixel(const MapsView& source, size_t source_pixel, size_t pixel) const;
  /// Writes those of the two maps that are there.
  constexpr void set(Quantity quantity, size_t pixel, float estimate, float error) const {
    if (value[quantity] != nullptr) value[quantity][pixel] = estimate;
    if (sigma[quantity] != nullptr) sigma[quantity][pixel] = error;
  }

  /// Temporary maps for `outputs`, with photons and status.
  static MapsView in(Scratch& scratch, std::span<const Output> outputs, size_t pixels);
  static size_t scratch_bytes(std::span<const Output> outputs, size_t pixels);
};

/// The maps of one image: the outputs asked for, photons and status. They start with no defined values.
class Maps {
 public:
  Maps(std::vector<Output> outputs, size_t height, size_t width);

  size_t height() const { return height_; }
  size_t width() const { return width_; }
  size_t pixels() const { return height_ * width_; }
  const std::vector<Output>& outputs() const { return outputs_; }
  bool has(Quantity quantity) const { return view_.value[quantity] != nullptr; }

  /// Empty for a map that is not there.
  std::span<const float> value(Quantity quantity) const { return whole(view_.value[quantity]); }
  std::span<const float> sigma(Quantity quantity) const { return whole(view_.sigma[quantity]); }
  std::span<const Status> status() const { return {view_.status, pixels()}; }
  const MapsView& view() const { return view_; }

  /// Sets a bit of a pixel's status, if that has an estimate.
  void flag(size_t pixel, Status bit) const {
    view_.status[pixel] |= (view_.status[pixel] & status::kNoEstimate) == 0 ? bit : 0;
  }

 private:
  std::span<const float> whole(const float* map) const { return {map, map != nullptr ? pixels() : 0}; }

  std::vector<Output> outputs_;
  size_t height_;
  size_t width_;
  Buffer storage_;
  MapsView view_;
};

/// The map that shows how bright the pixels are, which an effective count does not.
inline Quantity counted_in(const Maps& maps) {
  return maps.has(Quantity::kRawPhotons) ? Quantity::kRawPhotons : Quantity::kPhotons;
}

}  // namespace annflim
