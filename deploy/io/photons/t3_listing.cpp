#include "deploy/io/photons/t3_photon_cube.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "deploy/io/photons/t3_listing.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace annflim::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr size_t kPiece = 256;
constexpr Photon kNoPhoton = ~Photon{0};
constexpr int64_t kFarTicks = int64_t{1} << 30U;

/// For each record, the ticks from the line's start to the last overflow before it.
template <class Record>
HWY_INLINE void count_overflows(const uint32_t* records, size_t count, int64_t& since_start, int32_t* ticks) {
  const auto near = [](int64_t far) { return static_cast<int32_t>(std::clamp(far, -kFarTicks, kFarTicks)); };
  uint32_t any = 0;
  for (size_t index = 0; index < count; ++index) any |= Record{records[index]}.overflows();
  if (any == 0) return void(std::fill_n(ticks, count, near(since_start)));
  for (size_t index = 0; index < count; ++index)
    ticks[index] = static_cast<int32_t>(Record{records[index]}.overflows());
  for (size_t index = 0; index < count; ++index) {
    since_start += static_cast<int64_t>(ticks[index] * Record::kTicksPerOverflow);
    ticks[index] = near(since_start);
  }
}

HWY_INLINE void append_photons(Photon* placed, size_t count, PhotonRow& row) {
  const hn::CappedTag<Photon, 16> tag;
  size_t kept = 0;
  for (size_t first = 0; first < count; first += hn::Lanes(tag)) {
    const auto photons = hn::Load(tag, placed + first);
    const auto is_photon = hn::And(hn::FirstN(tag, count - first), hn::Ne(photons, hn::Set(tag, kNoPhoton)));
    hn::StoreU(hn::Compress(photons, is_photon), tag, placed + kept);
    kept += hn::CountTrue(tag, is_photon);
  }
  row.insert(row.end(), placed, placed + kept);
}

/// As ScanLine::for_each_photon does it, but in loops that the compiler vectorises for each target.
template <class Record>
uint64_t list_records(const ScanLine& line, const ScanSetup& setup, uint32_t detector, uint32_t bins, PhotonRow& row) {
  const auto ticks = static_cast<uint32_t>(line.ticks());
  const double per_tick = 1.0 / ticks;
  const double scale = static_cast<double>(setup.width) * per_tick;
  const auto last = static_cast<int32_t>(setup.width) - 1;
  const int32_t mirror = line.is_backward(setup) ? last : 0;
  const unsigned bin_bits = PhotonCode(bins).bin_bits;
  auto since_start = static_cast<int64_t>(line.overflow_ticks - line.start_tick);
  HWY_ALIGN_MAX int32_t overflow_ticks[kPiece];
  HWY_ALIGN_MAX Photon placed[kPiece] = {};
  uint64_t all_late = 0;
  for (size_t first = 0; first < line.records.size(); first += kPiece) {
    const uint32_t* records = &line.records[first];
    const size_t count = std::min(kPiece, line.records.size() - first);
    count_overflows<Record>(records, count, since_start, overflow_ticks);
    uint32_t late = 0;
    for (size_t index = 0; index < count; ++index) {
      const Record record{records[index]};
      const uint32_t tick = overflow_ticks[index] + record.sync();
      const uint32_t is_wanted = static_cast<uint32_t>(record.is_photon()) &
                                 static_cast<uint32_t>(record.detector() == detector) &
                                 static_cast<uint32_t>(tick < ticks);
      const uint32_t is_kept = is_wanted & static_cast<uint32_t>(record.delay() < bins);
      const double place = static_cast<int32_t>(std::min(tick, ticks)) * scale + per_tick / 2;
      const auto x = static_cast<uint32_t>(std::abs(mirror - std::min(static_cast<int32_t>(place), last)));
      placed[index] = x << bin_bits | record.delay() | (is_kept - 1);
      late += is_wanted - is_kept;
    }
    all_late += late;
    append_photons(placed, count, row);
  }
  return all_late;
}

}  // namespace

/// Of PicoQuant's records. Nothing for a line that needs the general way.
std::optional<uint64_t> list_even_line(const ScanLine& line, const ScanSetup& setup, uint32_t detector, uint32_t bins,
                                       PhotonRow& row) {
  if (is_spc(setup.layout) || setup.line_start == 0 || setup.has_pixel_clock || setup.sine_share > 0 ||
      line.ticks() == 0 || line.ticks() >= kFarTicks)
    return std::nullopt;
  if (setup.layout == T3Layout::kPicoHarp)
    return list_records<T3Record<T3Layout::kPicoHarp>>(line, setup, detector, bins, row);
  if (setup.layout == T3Layout::kHydraHarp1)
    return list_records<T3Record<T3Layout::kHydraHarp1>>(line, setup, detector, bins, row);
  return list_records<T3Record<T3Layout::kGeneric>>(line, setup, detector, bins, row);
}

}  // namespace annflim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace annflim {

HWY_EXPORT(list_even_line);

uint64_t list_line(const ScanLine& line, const ScanSetup& setup, size_t detector, size_t bins, PhotonRow& row) {
  if (detector < line.detectors.lowest || detector >= line.detectors.end) return 0;
  if (const size_t most = row.size() + line.records.size(); most > row.capacity())
    row.reserve(std::max(most, row.size() * 3 / 2));
  if (const auto late = HWY_DYNAMIC_DISPATCH(list_even_line)(line, setup, detector, bins, row)) return *late;
  uint64_t late = 0;
  line.for_each_photon(setup, [&, code = PhotonCode(bins)](size_t x, uint32_t delay, uint32_t from) {
    if (from == detector && delay < bins) row.push_back(code.of(x, delay));
    late += from == detector && delay >= bins ? 1 : 0;
  });
  return late;
}

}  // namespace annflim
#endif
