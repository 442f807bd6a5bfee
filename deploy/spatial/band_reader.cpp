#include "deploy/spatial/band_reader.h"

#include <algorithm>
#include <cmath>
#include <future>
#include <numeric>

#include "deploy/core/count_sums.h"

namespace annflim {
namespace {

void count_row(const PhotonRow& row, PhotonCode code, uint64_t* const* decay_of_column) {
  scatter(
      row, [=](Photon photon) { return decay_of_column[code.x_of(photon)] + code.bin_of(photon); },
      [](uint64_t* count) { ++*count; });
}

/// Of a cube that lists its photons: the decays of `groups` of pixels, one after another. `group_of(y)(x)` is a
/// pixel's.
template <class GroupOf>
std::vector<double> count_photons(Cube& cube, ThreadPool& pool, std::span<const Status> outside, size_t groups,
                                  GroupOf group_of) {
  const CubeInfo& info = cube.info();
  // One more group takes the photons outside.
  std::vector counts(pool.threads(), std::vector<uint64_t>((groups + 1) * info.bins));
  std::vector decay_of_column(pool.threads(), std::vector<uint64_t*>(info.width));
  cube.for_each_listed_band([&](IndexRange rows, PhotonRows photons) {
    pool.parallel_for(rows.size(), [&](size_t row, size_t worker) {
      const size_t y = rows.begin + row;
      const auto group_in_row = group_of(y);
      uint64_t** decays = decay_of_column[worker].data();
      for (size_t x = 0; x < info.width; ++x) {
        const bool is_outside = !outside.empty() && outside[y * info.width + x] != 0;
        decays[x] = &counts[worker][(is_outside ? groups : group_in_row(x)) * info.bins];
      }
      count_row(photons[row], PhotonCode(info.bins), decays);
    });
  });
  std::vector<double> decays(groups * info.bins);
  for (const std::vector<uint64_t>& own : counts)
    std::ranges::transform(own, decays, decays.begin(),
                           [](uint64_t count, double sum) { return sum + static_cast<double>(count); });
  return decays;
}

/// Between the rows, and between the columns, of the pixels whose brightness is sampled. It is odd, to meet both
/// directions of a scan.
size_t sampling_step(const CubeInfo& info) {
  constexpr double kSampledPixels = 8000;
  return static_cast<size_t>(std::sqrt(static_cast<double>(info.pixels()) / kSampledPixels)) | 1U;
}

void sample_listed_photons(Cube& cube, std::span<const Status> outside, std::vector<float>& photons) {
  const CubeInfo& info = cube.info();
  const size_t step = sampling_step(info);
  cube.for_each_listed_band([&, code = PhotonCode(info.bins)](IndexRange rows, PhotonRows listed) {
    for (size_t y = round_up(rows.begin, step); y < rows.end; y += step) {
      std::vector<float> row(info.width);
      for (const Photon photon : listed[y - rows.begin]) ++row[code.x_of(photon)];
      for (size_t x = 0; x < info.width; x += step) {
        if (outside.empty() || outside[y * info.width + x] == 0) photons.push_back(row[x]);
      }
    }
  });
}

FieldDecays field_of_photons(Cube& cube, ThreadPool& pool, std::span<const Status> outside) {
  constexpr size_t kSide = FieldDecays::kSide;
  const CubeInfo& info = cube.info();
  std::vector<uint8_t> part_of_column(info.width);
  for (uint8_t part = 1; part < kSide; ++part)
    std::ranges::fill(std::span(part_of_column).subspan(part * info.width / kSide), part);
  const std::vector<double> decays = count_photons(cube, pool, outside, kSide * kSide, [&](size_t y) {
    return
        [first = y * kSide / info.height * kSide, parts = part_of_column.data()](size_t x) { return first + parts[x]; };
  });
  FieldDecays field{.pixels = info.pixels() - std::ranges::count(outside, 1)};
  for (size_t first = 0; first < decays.size(); first += info.bins)
    field.parts.emplace_back(&decays[first], &decays[first] + info.bins);
  sample_listed_photons(cube, outside, field.pixel_photons);
  return field;
}

}  // namespace

CountsView narrowed(CountsView counts, Buffer& buffer) {
  if (counts.type != SampleType::kUint32) return counts;
  const auto copy_as = [&]<class Sample>(Sample) {
    auto* target = buffer.reserve<Sample>(counts.pixels * counts.bins);
    std::copy_n(static_cast<const uint32_t*>(counts.data), counts.pixels * counts.bins, target);
    return CountsView{target, kSampleType<Sample>, counts.pixels, counts.bins};
  };
  return largest_count(counts) <= 65535 ? copy_as(uint16_t{}) : copy_as(float{});
}

void for_each_band(Cube& cube, size_t bin_radius, ThreadPool& pool, const std::function<void(const Band&)>& visit,
                   size_t wanted_pixels) {
  constexpr size_t kMostBandBytes = size_t{64} << 20U;
  const CubeInfo& info = cube.info();
  const size_t radius = std::min(bin_radius, std::max(info.height, info.width));
  // The rows around a band are read twice, so a band is never thinner than they are.
  const size_t band_rows =
      std::max({cube.band_rows(), 2 * radius, std::min(wanted_pixels / info.width, kMostBandBytes / info.row_bytes())});
  const auto band_at = [&](size_t first) { return IndexRange{first, std::min(first + band_rows, info.height)}; };
  std::array<Buffer, 2> stored;
  Buffer narrow;
  Buffer sums;
  std::vector<Buffer> columns(pool.threads());
  std::future<CountsView> next;

  for (size_t first = 0, turn = 0; first < info.height; first += band_rows) {
    const IndexRange rows = band_at(first);
    const IndexRange read = within_reach(rows, radius, info.height);
    const CountsView as_stored = next.valid() ? next.get() : cube.rows(read, stored[turn]);
    // The next band is read meanwhile, unless this one lies in memory of the cube's own, which that might replace.
    if (pool.threads() > 1 && rows.end < info.height && as_stored.data == stored[turn].reserve<std::byte>(0)) {
      turn = 1 - turn;
      next = std::async(std::launch::async, [&, ahead = within_reach(band_at(rows.end), radius, info.height), turn] {
        return cube.rows(ahead, stored[turn]);
      });
    }
    const CountsView counts = narrowed(as_stored, narrow);
    const auto rows_of = [&](IndexRange range) {
      return counts.slice((range.begin - read.begin) * info.width, range.size() * info.width);
    };
    Band band{first * info.width, rows_of(rows), rows_of(rows)};
    if (radius > 0) {
      const auto side = static_cast<double>(2 * radius + 1);
      if (counts.type == SampleType::kUint16 && largest_count(counts) * side * side > 65535)
        band.binned.type = SampleType::kFloat;
      const size_t row_bytes = info.width * band.binned.pixel_bytes();
      auto* target = sums.reserve<std::byte>(rows.size() * row_bytes);
      band.binned.data = target;
      pool.parallel_for(rows.size(), [&](size_t row, size_t worker) {
        sum_neighbours(rows_of(within_reach(first + row, radius, info.height)), info.width, radius, band.binned.type,
                       columns[worker].reserve<std::byte>(row_bytes), target + row * row_bytes);
      });
    }
    visit(band);
  }
}

void add_pixels(CountsView counts, const Status* status, Status skipped, ThreadPool& pool, std::vector<double>& decay) {
  constexpr size_t kPixels = 1024;
  const size_t parts = divide_up(counts.pixels, kPixels);
  std::vector<double> sums(parts * counts.bins);
  pool.parallel_for(parts, [&](size_t part, size_t /*worker*/) {
    const size_t first = part * kPixels;
    sum_pixels(counts.slice(first, std::min(kPixels, counts.pixels - first)),
               status != nullptr ? status + first : nullptr, skipped,
               std::span(sums).subspan(part * counts.bins, counts.bins));
  });
  add_decays(sums, decay);
}

void FieldDecays::add(const FieldDecays& other) {
  parts.resize(other.parts.size(), std::vector<double>(other.parts.front().size()));
  for (size_t part = 0; part < parts.size(); ++part) add_decays(other.parts[part], parts[part]);
  pixels += other.pixels;
  pixel_photons.insert(pixel_photons.end(), other.pixel_photons.begin(), other.pixel_photons.end());
}

std::vector<double> FieldDecays::sum() const {
  std::vector<double> decay(parts.front().size());
  for (const std::vector<double>& part : parts) add_decays(part, decay);
  return decay;
}

FieldDecays field_decays(Cube& cube, ThreadPool& pool, std::span<const Status> outside, bool may_sample) {
  if (cube.lists_photons()) return field_of_photons(cube, pool, outside);
  constexpr size_t kSide = FieldDecays::kSide;
  constexpr size_t kSampleCounts = size_t{1} << 23U;
  // These place a pulse to a fraction of a picosecond.
  constexpr double kEnoughPhotons = 2e7;
  const CubeInfo& info = cube.info();
  FieldDecays field{std::vector(kSide * kSide, std::vector<double>(info.bins))};
  const size_t sampling = sampling_step(info);
  const auto add_rows = [&](size_t first_row, CountsView counts, size_t row_step) {
    for (size_t row = round_up(first_row, row_step); row < first_row + counts.pixels / info.width; row += row_step) {
      for (size_t x = 0; x < info.width; x += sampling) {
        if (!outside.empty() && outside[row * info.width + x] != 0) continue;
        counts.slice((row - first_row) * info.width + x, 1).visit([&](const auto* samples) {
          field.pixel_photons.push_back(
              std::reduce(samples, samples + counts.bins, 0.0F, [](float sum, float count) { return sum + count; }));
        });
      }
    }
    // A task for each part, so that no thread count changes the order of a sum.
    pool.parallel_for(field.parts.size(), [&](size_t part, size_t /*worker*/) {
      const IndexRange columns{part % kSide * info.width / kSide, (part % kSide + 1) * info.width / kSide};
      for (size_t row = first_row; columns.size() > 0 && row < first_row + counts.pixels / info.width; ++row) {
        if (row * kSide / info.height != part / kSide) continue;
        sum_pixels(counts.slice((row - first_row) * info.width + columns.begin, columns.size()),
                   outside.empty() ? nullptr : &outside[row * info.width + columns.begin], 1, field.parts[part]);
      }
    });
    field.pixels += counts.pixels;
    if (!outside.empty()) field.pixels -= std::ranges::count(outside.subspan(first_row * info.width, counts.pixels), 1);
  };

  // An odd step meets both directions of a bidirectional scan.
  const size_t step = (info.pixels() * info.bins / kSampleCounts) | 1U;
  if (!may_sample || step < 8 || info.height < 8 * step) {
    for_each_band(cube, 0, pool,
                  [&](const Band& band) { add_rows(band.first_pixel / info.width, band.raw, sampling); });
    return field;
  }
  Buffer stored;
  Buffer narrow;
  for (size_t row = step / 2; row < info.height; row += step)
    add_rows(row, narrowed(cube.rows({row, row + 1}, stored), narrow), 1);
  const std::vector<double> decay = field.sum();
  return std::reduce(decay.begin(), decay.end()) >= kEnoughPhotons ? field : field_decays(cube, pool, outside, false);
}

std::vector<double> pooled_decay(Cube& cube, ThreadPool& pool, std::span<const Status> outside) {
  if (cube.lists_photons())
    return count_photons(cube, pool, outside, 1, [](size_t /*y*/) { return [](size_t /*x*/) { return size_t{0}; }; });
  std::vector<double> decay(cube.info().bins);
  for_each_band(cube, 0, pool, [&](const Band& band) {
    add_pixels(band.raw, outside.empty() ? nullptr : &outside[band.first_pixel], 1, pool, decay);
  });
  return decay;
}

}  // namespace annflim
