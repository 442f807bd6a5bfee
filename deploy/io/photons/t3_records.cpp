#include "deploy/io/photons/t3_records.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "deploy/io/photons/t3_records.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace annflim::HWY_NAMESPACE {

/// Takes whole blocks that hold no marker. The compiler vectorises the loop for each target.
template <class Record, size_t Block>
HWY_INLINE void take_blocks(std::span<const uint32_t> records, T3Run& run) {
  while (run.records + Block <= records.size()) {
    const uint32_t* block = records.data() + run.records;
    uint32_t markers = 0;
    uint32_t overflows = 0;
    uint32_t flawed = 0;
    uint32_t lowest = ~0U;
    uint32_t end = 0;
    for (size_t index = 0; index < Block; ++index) {
      const Record record{block[index]};
      const uint32_t if_photon = 0U - static_cast<uint32_t>(record.is_photon());
      markers |= static_cast<uint32_t>(record.is_marker());
      overflows += record.overflows();
      flawed += static_cast<uint32_t>(record.is_flawed());
      lowest = std::min(lowest, record.detector() | ~if_photon);
      end = std::max(end, (record.detector() + 1) & if_photon);
    }
    if (markers != 0) return;
    run.records += Block;
    run.overflow_ticks += overflows * Record::kTicksPerOverflow;
    run.flawed_records += flawed;
    run.detectors.add({lowest, end});
  }
}

template <class Record>
T3Run run_of(std::span<const uint32_t> records) {
  T3Run run;
  take_blocks<Record, 512>(records, run);
  take_blocks<Record, 32>(records, run);
  take_blocks<Record, 1>(records, run);
  return run;
}

T3Run run_to_marker_simd(T3Layout layout, std::span<const uint32_t> records) {
  return with_record_type(layout, [records]<class Record>(Record) { return run_of<Record>(records); });
}

}  // namespace annflim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace annflim {

HWY_EXPORT(run_to_marker_simd);

T3Run run_to_marker(T3Layout layout, std::span<const uint32_t> records) {
  return HWY_DYNAMIC_DISPATCH(run_to_marker_simd)(layout, records);
}

}  // namespace annflim
#endif
