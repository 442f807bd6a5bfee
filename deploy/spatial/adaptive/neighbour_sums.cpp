#include "deploy/spatial/adaptive/guide.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "deploy/spatial/adaptive/neighbour_sums.cpp"

#include <hwy/foreach_target.h>

#include "deploy/core/simd_lane-inl.h"

HWY_BEFORE_NAMESPACE();
namespace annflim::HWY_NAMESPACE {
namespace {

// The lanes are a tile of pixels, which meet the neighbours that any of them has one at a time.
constexpr size_t kTileHeight = kLanes > 1 ? 2 : 1;
constexpr size_t kTileWidth = kLanes / kTileHeight;
constexpr size_t kReach = guide::kReachPx;
constexpr size_t kWindowHeight = kTileHeight + 2 * kReach;
constexpr size_t kWindowWidth = kTileWidth + 2 * kReach;
constexpr size_t kColumns = NeighbourJob::kColumns;
constexpr size_t kTraits = Guidance::kTraits;

/// From each place of the window to each lane.
struct Distances {
  HWY_ALIGN float down2[kWindowHeight][kLanes];
  HWY_ALIGN float across2[kWindowWidth][kLanes];
  HWY_ALIGN float taper[kWindowHeight][kWindowWidth][kLanes];

  Distances() {
    const auto squared = [](size_t place, size_t own) {
      const float distance = static_cast<float>(place) - static_cast<float>(own + kReach);
      return distance * distance;
    };
    for (size_t lane = 0; lane < kLanes; ++lane) {
      for (size_t y = 0; y < kWindowHeight; ++y) {
        for (size_t x = 0; x < kWindowWidth; ++x) {
          down2[y][lane] = squared(y, lane / kTileWidth);
          across2[x][lane] = squared(x, lane % kTileWidth);
          taper[y][x][lane] = guide::taper(down2[y][lane] + across2[x][lane]);
        }
      }
    }
  }
};

/// The neighbours of a tile that have a weight.
struct Taps {
  static constexpr size_t kRoom = 4 * kWindowWidth;

  HWY_ALIGN float weights[kRoom][kLanes];
  const float* values[kRoom];
  size_t count = 0;
};

/// Here the lanes are columns. `sums` is (pixel of the tile, column).
HWY_NOINLINE void add_values(const Taps& taps, size_t columns, float* HWY_RESTRICT sums) {
  constexpr size_t kVectors = std::min<size_t>(kColumns / kLanes, 2);
  constexpr size_t kPixels = std::min(8 / kVectors, kLanes);
  for (size_t column = 0; column < columns; column += kVectors * kLanes) {
    for (size_t first = 0; first < kLanes; first += kPixels) {
      float* own = sums + first * columns + column;
      Lane held[kPixels][kVectors];
      HWY_UNROLL(8)
      for (size_t pixel = 0; pixel < kPixels; ++pixel) {
        for (size_t k = 0; k < kVectors; ++k) held[pixel][k] = load(own + pixel * columns + k * kLanes);
      }
      for (size_t tap = 0; tap < taps.count; ++tap) {
        Lane values[kVectors];
        for (size_t k = 0; k < kVectors; ++k) values[k] = load(taps.values[tap] + column + k * kLanes);
        HWY_UNROLL(8)
        for (size_t pixel = 0; pixel < kPixels; ++pixel) {
          for (size_t k = 0; k < kVectors; ++k)
            held[pixel][k] = mul_add(values[k], taps.weights[tap][first + pixel], held[pixel][k]);
        }
      }
      HWY_UNROLL(8)
      for (size_t pixel = 0; pixel < kPixels; ++pixel) {
        for (size_t k = 0; k < kVectors; ++k) store(held[pixel][k], own + pixel * columns + k * kLanes);
      }
    }
  }
}

class Tile {
 public:
  Tile(const NeighbourJob& job, const Distances& distances, size_t top, size_t left)
      : job_(job), distances_(distances), top_(top), left_(left) {
    for (size_t lane = 0; lane < kLanes; ++lane) {
      const size_t pixel = std::min(top + lane / kTileWidth, job.rows.end - 1) * job.width +
                           std::min(left + lane % kTileWidth, job.width - 1);
      const Guidance& own = job.guidance[pixel];
      for (size_t k = 0; k < kTraits; ++k) traits_[k][lane] = own.traits[k];
      sharpness_[lane] = -own.sharpness;
      falloff_[lane] = -own.falloff_per_px2;
      zones_[lane] = job.zones != nullptr ? job.zones[pixel] : 1;
      if (zones_[lane] != 0) reach2_ = std::max(reach2_, 1 / own.falloff_per_px2);
    }
    reach2_ = std::min<float>(reach2_, (kReach + 1) * (kReach + 1) - 1);
  }

  /// `sums` is room for (lane, column).
  void sum(float* sums) {
    std::fill_n(sums, kLanes * job_.columns, 0.0F);
    Taps taps;
    const bool is_plain = job_.zones == nullptr && job_.variances == nullptr;
    // A tile may hang over the job's last row, but there are values only within reach of that.
    const size_t end_row = std::min(job_.height, job_.rows.end + kReach);
    for (size_t y = kReach - std::min(top_, kReach); y < std::min(kWindowHeight, end_row + kReach - top_); ++y) {
      const float down =
          y < kReach ? static_cast<float>(kReach - y) : static_cast<float>(y - std::min(y, kReach + kTileHeight - 1));
      if (down * down > reach2_) continue;
      const auto across = static_cast<size_t>(std::sqrt(reach2_ - down * down));
      const IndexRange places{kReach - std::min(across, left_),
                              kReach + std::min(kTileWidth + across, job_.width - left_)};
      is_plain ? weigh_row<true>(y, places, taps) : weigh_row<false>(y, places, taps);
      if (taps.count + kWindowWidth <= Taps::kRoom) continue;
      add_values(taps, job_.columns, sums);
      taps.count = 0;
    }
    add_values(taps, job_.columns, sums);
    write(sums);
  }

 private:
  /// For some neighbours side by side, since each one's is a long chain of steps.
  template <size_t Count>
  HWY_INLINE void find_likeness(const Guidance* others, Lane down2, const float (*across2)[kLanes],
                                float (*likeness)[kLanes]) const {
    Lane sums[Count];
    HWY_UNROLL(5)
    for (size_t k = 0; k < kTraits; ++k) {
      const Lane own = load(traits_[k]);
      HWY_UNROLL(8)
      for (size_t index = 0; index < Count; ++index) {
        const Lane difference = own - others[index].traits[k];
        sums[index] = k == 0 ? difference * difference : mul_add(difference, difference, sums[index]);
      }
    }
    const Lane of_row = mul_add(down2, load(falloff_), 1);
    HWY_UNROLL(8)
    for (size_t index = 0; index < Count; ++index)
      store(mul_add(sums[index], load(sharpness_), mul_add(load(across2[index]), load(falloff_), of_row)),
            likeness[index]);
  }

  template <bool IsPlain>
  HWY_NOINLINE void weigh_row(size_t y, IndexRange places, Taps& taps) {
    constexpr size_t kTogether = 4;
    const size_t first = (top_ + y - kReach) * job_.width + left_ + places.begin - kReach;
    const size_t others = places.size();
    const Lane down2 = load(distances_.down2[y]);
    const auto* across2 = distances_.across2 + places.begin;
    HWY_ALIGN float likeness[kWindowWidth][kLanes];
    size_t done = 0;
    for (; done + kTogether <= others; done += kTogether)
      find_likeness<kTogether>(job_.guidance + first + done, down2, across2 + done, likeness + done);
    for (; done < others; ++done)
      find_likeness<1>(job_.guidance + first + done, down2, across2 + done, likeness + done);

    const hn::RebindToUnsigned<Floats> whole;
    const size_t columns = job_.columns;
    const float* values = job_.values + (first - job_.first_value_row * job_.width) * columns;
    const DelaySums* counted = job_.sums + first;
    const auto* taper = distances_.taper[y] + places.begin;
    // The bits of counts are ordered as they are, and spare the vector units the comparison.
    const int32_t least_bits = job_.skips_empty ? 0 : -1;
    Lane photons = 0;
    Lane variance = load(variance_);
    Lane moment = load(moment_);
    size_t count = taps.count;
    for (size_t x = 0; x < others; ++x, values += columns) {
      Lane weight(hn::ZeroIfNegative(load(likeness[x]).raw));
      weight *= weight;
      weight *= weight * load(taper[x]);
      if constexpr (!IsPlain) {
        const auto zone = hn::Set(whole, job_.zones != nullptr ? job_.zones[first + x] : 1);
        weight = choose(Mask(hn::RebindMask(Floats(), hn::Eq(hn::Load(whole, zones_), zone))), weight, 0);
      }
      const Lane weighted = weight * counted[x].photons;
      variance = mul_add(weight, IsPlain || job_.variances == nullptr ? weighted : weight * job_.variances[first + x],
                         variance);
      photons += weighted;
      moment = mul_add(weighted, load(across2[x]), moment);
      store(weight, taps.weights[count]);
      taps.values[count] = values;
      count += std::bit_cast<int32_t>(counted[x].photons) > least_bits ? 1 : 0;
    }
    taps.count = count;
    store(load(photons_) + photons, photons_);
    store(variance, variance_);
    store(mul_add(photons, down2, moment), moment_);
  }

  void write(const float* sums) const {
    for (size_t lane = 0; lane < kLanes; ++lane) {
      const size_t y = top_ + lane / kTileWidth;
      const size_t x = left_ + lane % kTileWidth;
      if (y >= job_.rows.end || x >= job_.width) continue;
      const size_t pixel = (y - job_.rows.begin) * job_.width + x;
      const bool has_photons = zones_[lane] != 0 && variance_[lane] > guide::kLeastVariance;
      const float scale = has_photons ? photons_[lane] / variance_[lane] : 0;
      job_.binned[pixel] = {scale * photons_[lane], has_photons ? std::sqrt(2 * moment_[lane] / photons_[lane]) : 0};
      for (size_t column = 0; column < job_.columns; column += kLanes)
        store(load(sums + lane * job_.columns + column) * scale, job_.binned_values + pixel * job_.columns + column);
    }
  }

  const NeighbourJob& job_;
  const Distances& distances_;
  size_t top_, left_;
  float reach2_ = 0;
  HWY_ALIGN float traits_[kTraits][kLanes];
  HWY_ALIGN float sharpness_[kLanes];
  HWY_ALIGN float falloff_[kLanes];
  HWY_ALIGN uint32_t zones_[kLanes];
  HWY_ALIGN float photons_[kLanes]{};
  HWY_ALIGN float variance_[kLanes]{};
  HWY_ALIGN float moment_[kLanes]{};
};

}  // namespace

void sum_part(const NeighbourJob& job, IndexRange columns) {
  static const Distances kDistances;
  std::vector<float> sums(kLanes * job.columns);
  for (size_t left = columns.begin; left < columns.end; left += kTileWidth) {
    for (size_t top = job.rows.begin; top < job.rows.end; top += kTileHeight)
      Tile(job, kDistances, top, left).sum(sums.data());
  }
}

}  // namespace annflim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace annflim {
HWY_EXPORT(sum_part);
void sum_weighted_neighbours(const NeighbourJob& job, ThreadPool& pool) {
  constexpr size_t kRows = 8;
  constexpr size_t kPartWidth = 128;
  const size_t across = divide_up(job.width, kPartWidth);
  pool.parallel_for(divide_up(job.rows.size(), kRows) * across, [&](size_t part, size_t /*worker*/) {
    const size_t top = job.rows.begin + part / across * kRows;
    const size_t left = part % across * kPartWidth;
    HWY_DYNAMIC_DISPATCH(sum_part)(job.of_rows({top, std::min(top + kRows, job.rows.end)}),
                                   IndexRange{left, std::min(left + kPartWidth, job.width)});
  });
}
}  // namespace annflim
#endif
