#include <algorithm>
#include <cstring>

#include "deploy/diagnostics/thresholds.h"
#include "deploy/io/photons/stream_headers.h"

namespace annflim {
namespace {

struct Gaps {
  std::vector<double> lengths_ns;
  size_t later_delays = 0;  ///< How often a photon's delay is longer than that of the one before.
  size_t earlier_delays = 0;
};

/// Of some stretches from all over the file, since much of a scan may be dark.
Gaps gaps_in(const T3Header& header, InputFile& file, size_t detector, double period_ns, double bin_width_ns) {
  constexpr uint64_t kStretches = 8;
  constexpr uint64_t kMostRecords = 1U << 14U;
  const uint64_t stride = header.records_in(file) / kStretches;
  Gaps gaps;
  for (uint64_t stretch = 0; stretch < kStretches; ++stretch) {
    const std::string bytes =
        file.read(header.records_at + 4 * stretch * stride, 4 * std::min(stride, kMostRecords), "its records");
    with_record_type(header.scan.layout, [&]<class Record>(Record record) {
      uint64_t ticks = 0;
      std::optional<std::pair<uint64_t, uint32_t>> last;
      for (size_t at = 0; at < bytes.size(); at += 4) {
        std::memcpy(&record.bits, &bytes[at], 4);
        ticks += record.overflows() * Record::kTicksPerOverflow;
        if (!record.is_photon() || record.detector() != detector) continue;
        if (last) {
          gaps.lengths_ns.push_back(static_cast<double>(static_cast<int64_t>(ticks + record.sync() - last->first)) *
                                        period_ns +
                                    (static_cast<double>(record.delay()) - last->second) * bin_width_ns);
          gaps.later_delays += record.delay() > last->second ? 1 : 0;
          gaps.earlier_delays += record.delay() < last->second ? 1 : 0;
        }
        last = {ticks + record.sync(), record.delay()};
      }
    });
  }
  return gaps;
}

}  // namespace

std::optional<double> find_dead_time_ns(const T3Header& header, InputFile& file, size_t detector) {
  constexpr size_t kFewestGaps = 1000;
  // A detector's glitches can make a few that are shorter.
  constexpr size_t kGlitches = 3;
  // No detector is faster, and less would lose next to nothing.
  constexpr double kShortestNs = 2;
  if (!header.period_ns || !header.bin_width_ns) return std::nullopt;
  const double period_ns = *header.period_ns;
  Gaps gaps = gaps_in(header, file, detector, period_ns, *header.bin_width_ns);
  std::vector<double>& lengths_ns = gaps.lengths_ns;
  if (lengths_ns.size() < kFewestGaps) return std::nullopt;
  std::ranges::nth_element(lengths_ns, lengths_ns.begin() + kGlitches);
  const double dead_ns = lengths_ns[kGlitches];
  const auto fraction_within = [&](double periods) {
    const auto count =
        std::ranges::count_if(lengths_ns, [&](double gap_ns) { return gap_ns < dead_ns + periods * period_ns; });
    return static_cast<double>(count) / static_cast<double>(lengths_ns.size());
  };
  // Programs that write histograms as streams sort the photons by delay, or space them evenly. A real detector's gaps
  // are most often short, and grow rarer by a steady factor.
  const double first = fraction_within(2);
  const double second = fraction_within(4) - first;
  const bool is_random = gaps.later_delays < 2 * gaps.earlier_delays && second < 1.3 * first && second > 0.15 * first;
  const bool matters = dead_ns >= kShortestNs && first / 2 >= threshold::kCorrectedPhotonsPerPulse;
  return is_random && matters ? std::optional(dead_ns) : std::nullopt;
}

}  // namespace annflim
