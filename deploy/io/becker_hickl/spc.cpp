// Becker & Hickl's photon streams, as decays or as scans. The file does not say which module's records it holds.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>

#include "deploy/core/error.h"
#include "deploy/io/becker_hickl/spc_setup.h"
#include "deploy/io/photons/stream_headers.h"
#include "deploy/io/readers.h"

namespace annflim {
namespace {

constexpr size_t kBins = 4096;
constexpr uint32_t kHeaderBit = 1U << 31U;
constexpr uint32_t kQcBit = 1U << 24U;
constexpr uint32_t kSixInputsBit = 1U << 23U;
/// A QC module always sets it.
constexpr uint32_t kRawBit = 1U << 26U;
/// The highest bit of the number of routing bits, of which only a DPC-230 has eight.
constexpr uint32_t kDpcBit = 1U << 30U;

struct Event {
  bool is_photon;
  bool has_wrapped;
  uint64_t time;
  uint64_t delay;
  uint64_t detector;
};

/// A header takes the place of the first record.
struct RecordLayout {
  size_t bytes;
  size_t bins;
  Event (*decode)(uint64_t bits);
};

constexpr RecordLayout kUsual{4, kBins, [](uint64_t bits) {
                                const SpcRecord<T3Layout::kSpc> record{static_cast<uint32_t>(bits)};
                                return Event{record.is_photon(), record.overflows() > 0, record.sync(), record.delay(),
                                             record.detector()};
                              }};

/// The SPC-600 and 630, which have no markers.
constexpr std::array kOldLayouts{RecordLayout{4, 256,
                                              [](uint64_t bits) {
                                                return Event{bits >> 31U == 0, (bits >> 30U & 1U) != 0,
                                                             bits >> 8U & 0x1FFFFU, ~bits & 0xFFU, bits >> 25U & 7U};
                                              }},
                                 RecordLayout{6, kBins, [](uint64_t bits) {
                                                return Event{(bits >> 12U & 1U) == 0, (bits >> 13U & 1U) != 0,
                                                             (bits & 0xFF0000U) | bits >> 32U, ~bits & 0xFFFU,
                                                             bits >> 24U & 0xFFU};
                                              }}};

template <class Visit>
void for_each_event(InputFile& file, const RecordLayout& layout, uint64_t most_records, Visit visit) {
  const uint64_t end = std::min(file.size() / layout.bytes, most_records);
  for (uint64_t first = 1; first < end; first += 1 << 16) {
    const std::string records =
        file.read(first * layout.bytes, std::min<uint64_t>(end - first, 1 << 16) * layout.bytes, "the records");
    for (size_t at = 0; at < records.size(); at += layout.bytes) {
      uint64_t bits = 0;
      std::memcpy(&bits, &records[at], layout.bytes);
      visit(layout.decode(bits));
    }
  }
}

/// In another module's records, the time of a photon would be as often before the last as after it.
bool has_records_of(InputFile& file, const RecordLayout& layout) {
  size_t steps = 0;
  size_t falls = 0;
  bool has_last = false;
  uint64_t last = 0;
  for_each_event(file, layout, 1 << 14, [&](const Event& event) {
    if (event.has_wrapped) has_last = false;
    if (!event.is_photon) return;
    steps += has_last ? 1 : 0;
    falls += has_last && last > event.time ? 1 : 0;
    has_last = true;
    last = event.time;
  });
  return 10 * falls <= steps + 10;
}

bool has_usual_records(InputFile& file) {
  const auto first = Field<uint32_t>{0}.in(file.read(0, 4, "the header"));
  return (first & kHeaderBit) != 0 && ((first & kQcBit) != 0 || has_records_of(file, kUsual));
}

void note_missing_width(const std::string& name, const HeaderOverrides& given, Log& log) {
  if (!given.bin_width_ns) log.note("{}: no SET file beside it gives the width of its bins (--bin-width)", name);
}

class OldSpcFile : public DataFile {
 public:
  OldSpcFile(InputFile& file, const RecordLayout& layout, const HeaderOverrides& given) {
    format_ = "Becker & Hickl SPC-600 or 630";
    is_whole_.reset();
    if (given.size) bad_call("--size is given, but {} is of an SPC-600 or 630, which records no scans", file.name());
    for_each_event(file, layout, UINT64_MAX, [&](const Event& event) {
      if (!event.is_photon) return;
      decays_.resize(std::max<size_t>(decays_.size(), event.detector + 1));
      decays_[event.detector].resize(layout.bins);
      ++decays_[event.detector][event.delay];
    });
    if (decays_.empty()) bad_data("{} holds no photons", file.name());
    const auto first = std::ranges::find_if_not(decays_, &std::vector<uint32_t>::empty);
    first_detector_ = first - decays_.begin();
    decays_.erase(decays_.begin(), first);
    CubeInfo info{.bins = layout.bins,
                  .type = SampleType::kUint32,
                  .bin_width_ns = SpcSetup(file.path()).bin_width_ns(layout.bins)};
    info.check(file.name());
    if (!info.bin_width_ns) note_missing_width(file.name(), given, remarks_);
    channels_.assign(decays_.size(), info);
  }

  std::unique_ptr<Cube> open(const Slice& slice, Log& /*log*/) override {
    auto cube = std::make_unique<MemoryCube>(channels_[slice.channel]);
    std::ranges::copy(decays_[slice.channel], cube->data<uint32_t>());
    return cube;
  }

 private:
  std::vector<std::vector<uint32_t>> decays_;
};

ScanClaims claims_of(const SpcSetup& setup, double tick_s) {
  const auto size = [&](const char* key) {
    return static_cast<size_t>(std::clamp<double>(setup.find(key).value_or(1), 1, limit::kPixels));
  };
  ScanClaims claims;
  // They are 1 outside the imaging mode, whatever the scanner does.
  if (size("SP_IMG_X") > 1) claims = {.height = size("SP_IMG_Y"), .width = size("SP_IMG_X")};
  if (setup.find("SP_PIX_CLK") == 0 && tick_s > 0) claims.pixel_ticks = setup.find("SP_PIX_T").value_or(0) / tick_s;
  return claims;
}

}  // namespace

T3Header read_spc_header(InputFile& file, const HeaderOverrides& given) {
  if (!has_usual_records(file))
    bad_data("{} is no photon stream of a Becker & Hickl module that annflim knows; convert it to SDT with SPCM",
             file.name());
  const auto first = Field<uint32_t>{0}.in(file.head(4));
  const bool is_qc = (first & kQcBit) != 0;
  if (is_qc && (first & kDpcBit) != 0)
    bad_data(
        "{} is of a DPC-230, which records absolute times and no delays after a pulse; convert it to SDT with SPCM",
        file.name());
  if (!is_qc && (first & kRawBit) != 0)
    bad_data("{} holds a module's raw diagnostic data, and no photons", file.name());
  const SpcSetup setup(file.path());
  const SpcSetup::Scanner scanner = setup.scanner();
  const T3Layout layout = !is_qc ? T3Layout::kSpc : (first & kSixInputsBit) != 0 ? T3Layout::kSpcQc6 : T3Layout::kSpcQc;
  const size_t line_clocks = scanner.clocks_line_ends && !scanner.is_bidirectional ? 2 : 1;
  T3Header header = resolved({.format = "Becker & Hickl SPC",
                              .scan = {.layout = layout,
                                       .line_start = kLineClock,
                                       .frame = kFrameClock,
                                       .is_bidirectional = scanner.is_bidirectional,
                                       .skipped_lines = line_clocks * scanner.upper_border,
                                       .skipped_pixels = scanner.left_border,
                                       .line_repeats = line_clocks},
                              .records_at = 4,
                              .claims = claims_of(setup, is_qc ? 0 : 1e-10 * (first & 0xFFFFFFU))},
                             file, given);
  // An image gets the bins that SPCM would give it.
  const auto bins = static_cast<size_t>(std::clamp<double>(setup.find("SP_ADC_RE").value_or(kBins), 1, kBins));
  if (header.scan.line_start != 0 && bins >= 16) header.scan.delay_shift = std::bit_width(kBins / bins) - 1;
  // How a QC module's range follows from its settings is not documented.
  if (!is_qc) header.bin_width_ns = setup.bin_width_ns(header.scan.delay_bins());
  if (!header.bin_width_ns) note_missing_width(file.name(), given, header.remarks);
  return header;
}

std::unique_ptr<DataFile> open_spc(InputFile file, const ReadOptions& options) {
  if (!has_usual_records(file)) {
    for (const RecordLayout& layout : kOldLayouts) {
      if (file.size() > 100 * layout.bytes && has_records_of(file, layout))
        return std::make_unique<OldSpcFile>(file, layout, options.overrides);
    }
  }
  T3Header header = read_spc_header(file, options.overrides);
  return open_t3_records(std::move(file), std::move(header), options);
}

}  // namespace annflim
