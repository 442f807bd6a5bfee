#include "deploy/core/count_sums.h"

#include <algorithm>
#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "deploy/core/count_sums.cpp"
#include <hwy/foreach_target.h>

#include "deploy/core/simd_lane-inl.h"

HWY_BEFORE_NAMESPACE();
namespace annflim::HWY_NAMESPACE {
namespace {

/// A vector whose lanes add up to the histogram's sum.
HWY_INLINE Lane partial_sums(const uint16_t* counts, size_t bins) {
  const hn::Repartition<uint16_t, Floats> narrow;
  const hn::RebindToUnsigned<Floats> wide;
  auto sums = hn::Zero(wide);
  size_t bin = 0;
  for (; bin + 2 * kLanes <= bins; bin += 2 * kLanes)
    sums = hn::Add(sums, hn::SumsOf2(hn::LoadU(narrow, counts + bin)));
  if (bin < bins) sums = hn::Add(sums, hn::SumsOf2(hn::LoadN(narrow, counts + bin, bins - bin)));
  return Lane(hn::ConvertTo(Floats(), sums));
}

HWY_INLINE Lane partial_sums(const float* counts, size_t bins) {
  Lane sums = 0;
  for (size_t bin = 0; bin < bins; bin += kLanes) sums += load_first(counts + bin, bins - bin);
  return sums;
}

template <class Sample>
void sum_bins_of(const Sample* samples, CountsView counts, IndexRange window, float* photons) {
  for (size_t pixel = 0; pixel < counts.pixels; ++pixel) {
    photons[pixel] =
        hn::ReduceSum(Floats(), partial_sums(samples + pixel * counts.bins + window.begin, window.size()).raw);
  }
}

/// The compiler vectorises the plain loops below for each target.
template <class Sum, class Sample>
HWY_INLINE void add_to(Sum* HWY_RESTRICT sums, const Sample* HWY_RESTRICT values, size_t count) {
  for (size_t index = 0; index < count; ++index) sums[index] = static_cast<Sum>(sums[index] + values[index]);
}

/// The sums are loaded and stored once for this many histograms.
constexpr size_t kRows = 8;

HWY_INLINE void add_rows(double* sums, const float* const (&rows)[kRows], size_t bins) {
  for (const float* row : rows) add_to(sums, row, bins);
}

HWY_INLINE void add_rows(uint32_t* sums, const uint16_t* const (&rows)[kRows], size_t bins) {
  const hn::RebindToUnsigned<Floats> wide;
  size_t bin = 0;
  // Pairs of counts are added as one number, so that nothing crosses lanes; the odd ones' sum then parts them.
  for (; bin + 2 * kLanes <= bins; bin += 2 * kLanes) {
    auto both = hn::Zero(wide);
    auto odd = hn::Zero(wide);
    HWY_UNROLL(8)
    for (const uint16_t* row : rows) {
      const auto pairs = hn::BitCast(wide, hn::LoadU(hn::Repartition<uint16_t, Floats>(), row + bin));
      both = hn::Add(both, pairs);
      odd = hn::Add(odd, hn::ShiftRight<16>(pairs));
    }
    const auto even = hn::Sub(both, hn::ShiftLeft<16>(odd));
    hn::Store(hn::Add(hn::Load(wide, sums + bin), hn::InterleaveWholeLower(wide, even, odd)), wide, sums + bin);
    hn::Store(hn::Add(hn::Load(wide, sums + bin + kLanes), hn::InterleaveWholeUpper(wide, even, odd)), wide,
              sums + bin + kLanes);
  }
  for (const uint16_t* row : rows) add_to(sums + bin, row + bin, bins - bin);
}

template <class Sum, class Sample>
void sum_pixels_of(const Sample* samples, CountsView counts, const Status* status, Status skipped, double* decay) {
  constexpr size_t kBins = 1024;
  constexpr size_t kPixels = 1 << 15;  // before 32 bits could overflow
  for (size_t first_bin = 0; first_bin < counts.bins; first_bin += kBins) {
    const size_t bins = std::min(kBins, counts.bins - first_bin);
    for (size_t first = 0; first < counts.pixels; first += kPixels) {
      HWY_ALIGN_MAX Sum sums[kBins];
      std::fill_n(sums, bins, Sum{0});
      const Sample* rows[kRows];
      size_t held = 0;
      for (size_t pixel = first; pixel < std::min(first + kPixels, counts.pixels); ++pixel) {
        if (status != nullptr && (status[pixel] & skipped) != 0) continue;
        rows[held++] = samples + pixel * counts.bins + first_bin;
        if (held < kRows) continue;
        add_rows(sums, rows, bins);
        held = 0;
      }
      for (size_t row = 0; row < held; ++row) add_to(sums, rows[row], bins);
      add_to(decay + first_bin, sums, bins);
    }
  }
}

template <class Sample>
double largest_of(const Sample* samples, size_t count) {
  const hn::ScalableTag<Sample> tag;
  auto largest = hn::Zero(tag);
  size_t index = 0;
  for (; index + hn::Lanes(tag) <= count; index += hn::Lanes(tag))
    largest = hn::Max(largest, hn::LoadU(tag, samples + index));
  return hn::ReduceMax(tag, hn::Max(largest, hn::LoadN(tag, samples + index, count - index)));
}

constexpr size_t kWordBins = 64;

template <class Sample>
HWY_INLINE bool is_empty_word(const Sample* counts) {
  const hn::CappedTag<Sample, 32> tag;
  auto any = hn::Zero(tag);
  for (size_t bin = 0; bin < kWordBins; bin += hn::Lanes(tag)) any = hn::Or(any, hn::LoadU(tag, counts + bin));
  const hn::Repartition<uint32_t, decltype(tag)> wide;
  return hn::AllTrue(wide, hn::Eq(hn::BitCast(wide, any), hn::Zero(wide)));
}

template <class Sample>
std::optional<size_t> list_photons_of(CountsView row, std::span<Photon> room) {
  const hn::CappedTag<Sample, 32> tag;
  // A mask of 16-bit lanes becomes bits by an instruction that takes AMD's older processors hundreds of cycles.
  const hn::Rebind<uint8_t, decltype(tag)> narrow;
  const PhotonCode code(row.bins);
  const auto* counts = static_cast<const Sample*>(row.data);
  size_t listed = 0;
  for (size_t x = 0; x < row.pixels; ++x, counts += row.bins) {
    for (size_t first = 0; first < row.bins; first += kWordBins) {
      if (first + kWordBins <= row.bins && is_empty_word(counts + first)) continue;
      // One word for several vectors, since each word's loop ends in a branch that cannot be foreseen.
      uint64_t filled = 0;
      for (size_t bin = first; bin < std::min(first + kWordBins, row.bins); bin += hn::Lanes(tag)) {
        const auto own = row.bins - bin >= hn::Lanes(tag) ? hn::LoadU(tag, counts + bin)
                                                          : hn::LoadN(tag, counts + bin, row.bins - bin);
        uint8_t bits[8];
        const size_t bytes = hn::StoreMaskBits(narrow, hn::Ne(hn::DemoteTo(narrow, own), hn::Zero(narrow)), bits);
        // Reading more than was just stored would stall.
        for (size_t byte = 0; byte < bytes; ++byte) filled |= uint64_t{bits[byte]} << (bin - first + 8 * byte);
      }
      for (; filled != 0; filled &= filled - 1) {
        const size_t bin = first + std::countr_zero(filled);
        if (counts[bin] > room.size() - listed) return std::nullopt;
        room[listed++] = code.of(x, bin);
        for (size_t more = 1; more < counts[bin]; ++more) room[listed++] = code.of(x, bin);
      }
    }
  }
  return listed;
}

template <class Sum, class Sample>
void sum_neighbours_of(CountsView rows, size_t width, size_t radius, void* column_memory, void* sum_memory) {
  const auto* samples = static_cast<const Sample*>(rows.data);
  auto* columns = static_cast<Sum*>(column_memory);
  auto* sums = static_cast<Sum*>(sum_memory);
  const size_t bins = rows.bins;
  // Pixel by pixel, so that the sums stay in the first-level cache.
  for (size_t x = 0; x < width + radius; ++x) {
    if (x < width) {
      std::copy_n(samples + x * bins, bins, columns + x * bins);
      for (size_t pixel = x + width; pixel < rows.pixels; pixel += width)
        add_to(columns + x * bins, samples + pixel * bins, bins);
    }
    if (x < radius) continue;
    const size_t centre = x - radius;
    const size_t left = centre - std::min(centre, radius);
    std::copy_n(columns + left * bins, bins, sums + centre * bins);
    for (size_t other = left + 1; other <= std::min(x, width - 1); ++other)
      add_to(sums + centre * bins, columns + other * bins, bins);
  }
}

}  // namespace

void sum_bins_simd(CountsView counts, IndexRange window, float* photons) {
  if (counts.type == SampleType::kUint16)
    return sum_bins_of(static_cast<const uint16_t*>(counts.data), counts, window, photons);
  sum_bins_of(static_cast<const float*>(counts.data), counts, window, photons);
}

void sum_pixels_simd(CountsView counts, const Status* status, Status skipped, double* decay) {
  if (counts.type == SampleType::kUint16) {
    return sum_pixels_of<uint32_t>(static_cast<const uint16_t*>(counts.data), counts, status, skipped, decay);
  }
  sum_pixels_of<double>(static_cast<const float*>(counts.data), counts, status, skipped, decay);
}

double largest_count_simd(CountsView counts) {
  const size_t count = counts.pixels * counts.bins;
  if (counts.type == SampleType::kUint16) return largest_of(static_cast<const uint16_t*>(counts.data), count);
  if (counts.type == SampleType::kUint32) return largest_of(static_cast<const uint32_t*>(counts.data), count);
  return largest_of(static_cast<const float*>(counts.data), count);
}

std::optional<size_t> list_photons_simd(CountsView row, std::span<Photon> room) {
  return row.type == SampleType::kUint16 ? list_photons_of<uint16_t>(row, room) : list_photons_of<uint32_t>(row, room);
}

void sum_neighbours_simd(CountsView rows, size_t width, size_t radius, SampleType type, void* columns, void* sums) {
  if (type == SampleType::kUint16) return sum_neighbours_of<uint16_t, uint16_t>(rows, width, radius, columns, sums);
  if (rows.type == SampleType::kUint16) return sum_neighbours_of<float, uint16_t>(rows, width, radius, columns, sums);
  sum_neighbours_of<float, float>(rows, width, radius, columns, sums);
}

}  // namespace annflim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace annflim {

HWY_EXPORT(sum_bins_simd);
HWY_EXPORT(sum_pixels_simd);
HWY_EXPORT(largest_count_simd);
HWY_EXPORT(list_photons_simd);
HWY_EXPORT(sum_neighbours_simd);

void sum_bins(CountsView counts, IndexRange window, float* photons) {
  HWY_DYNAMIC_DISPATCH(sum_bins_simd)(counts, window, photons);
}

void sum_pixels(CountsView counts, const Status* status, Status skipped, std::span<double> decay) {
  HWY_DYNAMIC_DISPATCH(sum_pixels_simd)(counts, status, skipped, decay.data());
}

double largest_count(CountsView counts) { return HWY_DYNAMIC_DISPATCH(largest_count_simd)(counts); }

std::optional<size_t> list_photons(CountsView row, std::span<Photon> room) {
  return HWY_DYNAMIC_DISPATCH(list_photons_simd)(row, room);
}

void sum_neighbours(CountsView rows, size_t width, size_t radius, SampleType type, void* columns, void* sums) {
  HWY_DYNAMIC_DISPATCH(sum_neighbours_simd)(rows, width, radius, type, columns, sums);
}

}  // namespace annflim
#endif
