#include "imaging/backproject/project_simd.h"

#include <cmath>

#include "deploy/core/buffer.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "imaging/backproject/project_simd.cpp"
#include <hwy/foreach_target.h>

#include "deploy/core/simd_lane-inl.h"

HWY_BEFORE_NAMESPACE();
namespace annflim::HWY_NAMESPACE {
namespace {

using imaging::BackProjection;

// A vector is a patch four pixels wide, and a tile is two by two of those. A tile's pixels then lie so close that all
// their samples are in one or two vectors, and a shuffle takes the place of a gather, which is several times slower.
constexpr size_t kPatchRows = kLanes / 4;
constexpr size_t kTileRows = 2 * kPatchRows;
constexpr size_t kTileColumns = 8;
constexpr size_t kTilePixels = 4 * kLanes;

/// Of the samples that a tile needs, from its centre's.
float tile_reach(const BackProjection& job) {
  return job.pixel_step * std::hypot(kTileColumns - 1.0F, kTileRows - 1.0F) / 2 + 0.01F;
}

/// `Tables` is the number of vectors that hold a tile's samples; 0 gathers them.
template <int Tables>
HWY_INLINE Lane sample_at(Lane way, const float* values, const float* slopes) {
  const auto index = hn::ConvertInRangeTo(hn::RebindToSigned<Floats>(), way.raw);
  const auto pick = [&](const float* table) HWY_ATTR {
    if constexpr (Tables == 0) return Lane(hn::GatherIndex(Floats(), table, index));
    if constexpr (Tables == 1) return Lane(hn::TableLookupLanes(load(table).raw, hn::IndicesFromVec(Floats(), index)));
    return Lane(hn::TwoTablesLookupLanes(Floats(), load(table).raw, load(table + kLanes).raw,
                                         hn::IndicesFromVec(Floats(), index)));
  };
  return mul_add(way - Lane(hn::ConvertTo(Floats(), index)), pick(slopes), pick(values));
}

template <int Tables>
class Strip {
 public:
  Strip(const BackProjection& job, size_t z, size_t top)
      : job_(job), z_(z * job.pixel_step), top_(top * job.pixel_step), reach_(tile_reach(job)) {
    const auto lane = hn::Iota(hn::RebindToSigned<Floats>(), 0);
    across_ = Lane(hn::ConvertTo(Floats(), hn::And(lane, hn::Set(hn::RebindToSigned<Floats>(), 3)))) * job.pixel_step;
    down_ = Lane(hn::ConvertTo(Floats(), hn::ShiftRight<2>(lane))) * job.pixel_step;
  }

  /// The first sample that a tile needs of a sensor.
  HWY_INLINE float first_sample(size_t tile, size_t sensor) const {
    const auto& [x, y, z] = job_.sensors[sensor];
    const float dx = (tile * kTileColumns + (kTileColumns - 1) / 2.0F) * job_.pixel_step - x;
    const float dy = top_ + (kTileRows - 1) / 2.0F * job_.pixel_step - y;
    return std::min(std::max(std::sqrt(dx * dx + dy * dy + (z_ - z) * (z_ - z)) - reach_, 0.0F),
                    static_cast<float>(job_.samples));
  }

  HWY_INLINE void add(size_t tile, size_t sensor, int32_t first, Lane (&sums)[4]) const {
    if (static_cast<size_t>(first) >= job_.samples) return;
    const auto& [x, y, z] = job_.sensors[sensor];
    const size_t offset = sensor * job_.stride() + first;
    const float past_sensor = tile * kTileColumns * job_.pixel_step - x;
    // The processor cannot follow so many signals at once to where the next tiles will read them.
    const size_t ahead = past_sensor > 0 ? offset + 32 : offset - std::min<size_t>(offset, 24);
    __builtin_prefetch(&job_.values[ahead]);
    __builtin_prefetch(&job_.slopes[ahead]);
    const Lane left = across_ + past_sensor;
    const Lane upper = down_ + (top_ - y);
    const Lane lower = upper + kPatchRows * job_.pixel_step;
    const Lane dx[2]{left, left + 4 * job_.pixel_step};
    const Lane others[2]{mul_add(upper, upper, (z_ - z) * (z_ - z)), mul_add(lower, lower, (z_ - z) * (z_ - z))};
    HWY_UNROLL(4)
    for (size_t patch = 0; patch < 4; ++patch) {
      Lane way = sqrt(mul_add(dx[patch % 2], dx[patch % 2], others[patch / 2])) - static_cast<float>(first);
      if constexpr (Tables == 0) way = min(max(way, 0), static_cast<float>(job_.samples - first));
      sums[patch] += sample_at<Tables>(way, &job_.values[offset], &job_.slopes[offset]);
    }
  }

 private:
  const BackProjection& job_;
  float z_, top_, reach_;
  Lane across_, down_;
};

template <int Tables>
void project_strip(const BackProjection& job, imaging::Driven driven, size_t z, size_t top, Scratch scratch,
                   imaging::Volume& image) {
  const Strip<Tables> strip(job, z, top);
  const size_t tiles = divide_up(job.image.width, kTileColumns);
  const size_t sensors = job.sensors.size();
  auto* held = scratch.take<float>(tiles * kTilePixels);
  auto* firsts = scratch.take<int32_t>(std::max(tiles, sensors));
  std::fill_n(held, tiles * kTilePixels, 0);
  const auto add_to_tile = [&](size_t tile, size_t first_sensor, size_t count, const int32_t* first_samples) HWY_ATTR {
    Lane sums[4];
    for (size_t patch = 0; patch < 4; ++patch) sums[patch] = load(held + (4 * tile + patch) * kLanes);
    for (size_t index = 0; index < count; ++index) strip.add(tile, first_sensor + index, first_samples[index], sums);
    for (size_t patch = 0; patch < 4; ++patch) store(sums[patch], held + (4 * tile + patch) * kLanes);
  };

  if (driven == imaging::Driven::kByPixel) {
    // As many as keep their samples in the first-level cache from one tile to the next.
    constexpr size_t kSensors = 64;
    for (size_t first = 0; first < sensors; first += kSensors) {
      const size_t count = std::min(kSensors, sensors - first);
      for (size_t tile = 0; tile < tiles; ++tile) {
        for (size_t index = 0; index < count; ++index)
          firsts[index] = static_cast<int32_t>(strip.first_sample(tile, first + index));
        add_to_tile(tile, first, count, firsts);
      }
    }
  } else {
    for (size_t sensor = 0; sensor < sensors; ++sensor) {
      for (size_t tile = 0; tile < tiles; ++tile) firsts[tile] = static_cast<int32_t>(strip.first_sample(tile, sensor));
      for (size_t tile = 0; tile < tiles; ++tile) add_to_tile(tile, sensor, 1, firsts + tile);
    }
  }

  for (size_t y = 0; y < std::min(kTileRows, job.image.height - top); ++y) {
    for (size_t x = 0; x < job.image.width; ++x)
      image.at(z, top + y, x) =
          held[(x / kTileColumns * 4 + y / kPatchRows * 2 + x / 4 % 2) * kLanes + y % kPatchRows * 4 + x % 4];
  }
}

}  // namespace

void back_project_simd(const BackProjection& job, imaging::Driven driven, ThreadPool& pool, const Progress& progress,
                       imaging::Volume& image) {
  // From the whole sample below the nearest pixel's way to the one below the farthest's.
  const float needed = 2 * tile_reach(job) + 1;
  const auto project = needed < kLanes ? project_strip<1> : needed < 2 * kLanes ? project_strip<2> : project_strip<0>;
  const size_t strips = divide_up(job.image.height, kTileRows);
  const size_t tasks = strips * job.image.depth;
  const size_t bytes = Scratch::bytes_for<float>(round_up(job.image.width, kTileColumns) * kTileRows) +
                       Scratch::bytes_for<int32_t>(job.image.width + job.sensors.size());
  std::vector<Buffer> memory(pool.threads());
  const size_t batch = std::max(tasks / 50, 8 * pool.threads());
  for (size_t first = 0; first < tasks; first += batch) {
    pool.parallel_for(std::min(batch, tasks - first), [&](size_t task, size_t worker) {
      project(job, driven, (first + task) / strips, (first + task) % strips * kTileRows, Scratch(memory[worker], bytes),
              image);
    });
    if (progress) progress(static_cast<double>(std::min(first + batch, tasks)) / static_cast<double>(tasks));
  }
}

}  // namespace annflim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace annflim {

HWY_EXPORT(back_project_simd);

imaging::Volume imaging::back_project(const BackProjection& job, Driven driven, ThreadPool& pool,
                                      const Progress& progress) {
  Volume image{job.image};
  HWY_DYNAMIC_DISPATCH(back_project_simd)(job, driven, pool, progress, image);
  return image;
}

}  // namespace annflim
#endif
