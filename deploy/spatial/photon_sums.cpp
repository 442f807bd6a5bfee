#include "deploy/spatial/photon_sums.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <functional>

#include "deploy/spatial/band_reader.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "deploy/spatial/photon_sums.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace annflim::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr size_t kColumns = Projection::kColumns;

template <class Sum>
HWY_INLINE void add_weights(const int16_t* HWY_RESTRICT weights, Sum* HWY_RESTRICT sums) {
  if constexpr (std::is_same_v<Sum, int32_t>) {
    const hn::CappedTag<int32_t, kColumns> wide;
    const hn::Rebind<int16_t, decltype(wide)> narrow;
    HWY_UNROLL(4)
    for (size_t column = 0; column < kColumns; column += hn::MaxLanes(wide)) {
      hn::Store(hn::Add(hn::Load(wide, sums + column), hn::PromoteTo(wide, hn::LoadU(narrow, weights + column))), wide,
                sums + column);
    }
  } else {
    for (size_t column = 0; column < kColumns; ++column) sums[column] += weights[column];
  }
}

template <class Sum>
void sum_row_as(const PhotonRow& row, PhotonCode code, const int16_t* weights, size_t width, Sum* sums) {
  std::memset(sums, 0, width * kColumns * sizeof(Sum));
  scatter(row, std::identity(), [=](Photon photon) HWY_ATTR {
    add_weights(weights + code.bin_of(photon) * kColumns, sums + code.x_of(photon) * kColumns);
  });
}

template <class Sum>
bool bin_row_as(const Sum* rows, size_t count, size_t width, size_t radius, const float* units, Sum* columns,
                float* binned) {
  const hn::CappedTag<Sum, kColumns> tag;
  const hn::Rebind<float, decltype(tag)> floats;
  const size_t size = width * kColumns;
  for (size_t at = 0; count > 1 && at < size; at += hn::Lanes(tag)) {
    auto sum = hn::Load(tag, rows + at);
    for (size_t row = 1; row < count; ++row) sum = hn::Add(sum, hn::Load(tag, rows + row * size + at));
    hn::Store(sum, tag, columns + at);
  }
  const Sum* summed = count > 1 ? columns : rows;
  for (size_t column = 0; column < kColumns; column += hn::Lanes(tag)) {
    const auto unit = hn::LoadU(floats, units + column);
    const auto at = [=](size_t x) HWY_ATTR { return hn::Load(tag, summed + x * kColumns + column); };
    // The sums are whole numbers, so a running one gathers no error.
    auto sum = hn::Zero(tag);
    for (size_t x = 0; x < std::min(radius, width); ++x) sum = hn::Add(sum, at(x));
    for (size_t x = 0; x < width; ++x) {
      if (x + radius < width) sum = hn::Add(sum, at(x + radius));
      if constexpr (std::is_same_v<Sum, int32_t>) {
        hn::StoreU(hn::Mul(hn::ConvertTo(floats, sum), unit), floats, binned + x * kColumns + column);
      } else {
        hn::StoreU(hn::Mul(hn::DemoteTo(floats, sum), unit), floats, binned + x * kColumns + column);
      }
      if (x >= radius) sum = hn::Sub(sum, at(x - radius));
    }
  }
  bool has_wrapped = false;
  for (size_t at = Projection::kPhotonColumn; std::is_same_v<Sum, int32_t> && at < size; at += kColumns)
    has_wrapped |= binned[at] > Projection::kMostIntegerPhotons;
  return !has_wrapped;
}

}  // namespace

/// The sums are int32, or double where `is_wide`.
void sum_row(const PhotonRow& row, PhotonCode code, const int16_t* weights, size_t width, bool is_wide, void* sums) {
  is_wide ? sum_row_as(row, code, weights, width, static_cast<double*>(sums))
          : sum_row_as(row, code, weights, width, static_cast<int32_t*>(sums));
}

/// From the `count` rows within reach. False if a sum may have wrapped round.
bool bin_row(const void* rows, size_t count, size_t width, size_t radius, const float* units, bool is_wide,
             void* columns, float* binned) {
  return is_wide ? bin_row_as(static_cast<const double*>(rows), count, width, radius, units,
                              static_cast<double*>(columns), binned)
                 : bin_row_as(static_cast<const int32_t*>(rows), count, width, radius, units,
                              static_cast<int32_t*>(columns), binned);
}

}  // namespace annflim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace annflim {
namespace {

HWY_EXPORT(sum_row);
HWY_EXPORT(bin_row);

constexpr size_t kColumns = Projection::kColumns;

class BandSums {
 public:
  BandSums(Cube& cube, const Projection& projection, size_t radius, ThreadPool& pool)
      : cube_(cube), radius_(radius), pool_(pool), weights_(cube.info().bins * kColumns), columns_(pool.threads()) {
    std::ranges::copy(projection.unit, units_.begin());
    units_.back() = 1;
    for (size_t bin = 0; bin < projection.window.size(); ++bin) {
      int16_t* own = &weights_[(projection.window.begin + bin) * kColumns];
      for (size_t column = 0; column < projection.columns(); ++column)
        own[column] = static_cast<int16_t>(std::lround(projection.floats[bin * kColumns + column]));
      own[Projection::kPhotonColumn] = 1;
    }
  }

  CountsView of(IndexRange rows) {
    const size_t pixels = rows.size() * cube_.info().width;
    auto* binned = binned_.reserve<float>(pixels * kColumns);
    if (!sum(rows, false, binned)) sum(rows, true, binned);
    return {binned, SampleType::kFloat, pixels, kColumns};
  }

 private:
  bool sum(IndexRange rows, bool is_wide, float* binned) {
    const CubeInfo& info = cube_.info();
    const IndexRange read = within_reach(rows, radius_, info.height);
    const PhotonRows photons = cube_.photons(read);
    const size_t row_bytes = info.width * kColumns * (is_wide ? sizeof(double) : sizeof(int32_t));
    const auto sum_into = [&](size_t row, std::byte* sums) {
      HWY_DYNAMIC_DISPATCH(sum_row)(photons[row], PhotonCode(info.bins), weights_.data(), info.width, is_wide, sums);
    };
    auto* raw = radius_ > 0 ? raw_.reserve<std::byte>(read.size() * row_bytes) : nullptr;
    if (raw != nullptr)
      pool_.parallel_for(read.size(), [&](size_t row, size_t) { sum_into(row, raw + row * row_bytes); });
    std::vector<uint8_t> is_right(rows.size());
    pool_.parallel_for(rows.size(), [&](size_t row, size_t worker) {
      const IndexRange near = within_reach(rows.begin + row, radius_, info.height);
      auto* own = columns_[worker].reserve<std::byte>(row_bytes);
      if (raw == nullptr) sum_into(row, own);
      is_right[row] = static_cast<uint8_t>(HWY_DYNAMIC_DISPATCH(bin_row)(
          raw != nullptr ? raw + (near.begin - read.begin) * row_bytes : own, near.size(), info.width, radius_,
          units_.data(), is_wide, own, binned + row * info.width * kColumns));
    });
    return std::ranges::count(is_right, 0) == 0;
  }

  Cube& cube_;
  size_t radius_;
  ThreadPool& pool_;
  std::vector<int16_t> weights_;  ///< (bin, column)
  std::array<float, kColumns> units_{};
  Buffer raw_, binned_;
  std::vector<Buffer> columns_;
};

}  // namespace

void for_each_band_of_sums(Cube& cube, const Projection& projection, size_t bin_radius, ThreadPool& pool,
                           const std::function<void(size_t, CountsView)>& visit, size_t wanted_pixels) {
  constexpr size_t kBandPixels = size_t{1} << 14U;
  const CubeInfo& info = cube.info();
  const size_t radius = std::min(bin_radius, std::max(info.height, info.width));
  // The rows around a band are summed twice.
  const size_t band_rows = std::max(divide_up(std::max(wanted_pixels, kBandPixels), info.width), 8 * radius);
  BandSums sums(cube, projection, radius, pool);
  for (size_t first = 0; first < info.height; first += band_rows)
    visit(first * info.width, sums.of({first, std::min(first + band_rows, info.height)}));
}

}  // namespace annflim
#endif
