// The T3 formats before PTU: the PicoHarp 300's .pt3 and the HydraHarp's .ht3. They have the same imaging header.
#include <algorithm>
#include <utility>

#include "deploy/core/error.h"
#include "deploy/io/photons/stream_headers.h"
#include "deploy/io/readers.h"

namespace annflim {
namespace {

namespace pt3 {
constexpr size_t kHeaderBytes = 728;
constexpr Field<int32_t> kMode{348};
constexpr Field<float> kBinWidthNs{584};
constexpr Field<int32_t> kSyncHz{704};
constexpr Field<int32_t> kRecords{720};
constexpr Field<uint32_t> kImagingWords{724};
}  // namespace pt3

namespace ht3 {
constexpr size_t kHeaderBytes = 696;
constexpr Field<int32_t> kMode{340};
constexpr Field<double> kBinWidthPs{352};
constexpr Field<uint32_t> kInputs{664};
/// The settings and the count rate of each input follow the header, and then these.
constexpr size_t kBytesPerInput = 20;
constexpr size_t kTailBytes = 24;
constexpr Field<int32_t> kSyncHz{0};
constexpr Field<uint32_t> kImagingWords{12};
constexpr Field<int64_t> kRecords{16};
}  // namespace ht3

constexpr Field<int32_t> kDimensions{0};
constexpr Field<int32_t> kScanner{4};

namespace laser {
constexpr int kScanner = 3;
constexpr Field<int32_t> kFrameMarker{8};
constexpr Field<int32_t> kStartMarker{12};
constexpr Field<int32_t> kStopMarker{16};
constexpr Field<int32_t> kPattern{20};
constexpr Field<uint32_t> kWidth{24};
constexpr Field<uint32_t> kHeight{28};
}  // namespace laser

namespace stage {
constexpr int kOneTriggerScanner = 1;  // PI E-710
constexpr Field<int32_t> kPattern{16};
constexpr Field<uint32_t> kWidth{32};
constexpr Field<uint32_t> kHeight{36};
constexpr Field<float> kPixelSizeUm{40};
/// The start and the stop of the way there, then of the way back.
constexpr size_t kSweepsAt = 44;
}  // namespace stage

std::optional<size_t> unless_zero(uint32_t count) { return count > 0 ? std::optional<size_t>(count) : std::nullopt; }

void read_laser_scan(std::string_view imaging, T3Header& header) {
  ScanSetup& scan = header.scan;
  header.claims.height = unless_zero(laser::kHeight.in(imaging));
  header.claims.width = unless_zero(laser::kWidth.in(imaging));
  scan.is_bidirectional = laser::kPattern.in(imaging) == 1;
  const unsigned start = marker_mask(laser::kStartMarker.in(imaging));
  const unsigned stop = marker_mask(laser::kStopMarker.in(imaging));
  if (start == 0 || stop == 0 || start == stop) return;
  scan.line_start = start;
  scan.line_stop = stop;
  scan.frame = marker_mask(laser::kFrameMarker.in(imaging)) & ~(start | stop);
}

/// It names no markers.
void read_stage_scan(std::string_view imaging, T3Header& header) {
  header.claims.height = unless_zero(stage::kHeight.in(imaging));
  header.claims.width = unless_zero(stage::kWidth.in(imaging));
  header.scan.is_bidirectional = stage::kPattern.in(imaging) == 1;
  header.pixel_size_um = stage::kPixelSizeUm.in(imaging);
  if (kScanner.in(imaging) != stage::kOneTriggerScanner) return;
  const auto fraction = [&](size_t index) { return Field<float>{stage::kSweepsAt + 4 * index}.in(imaging); };
  for (size_t way = 0; way < (header.scan.is_bidirectional ? 2 : 1); ++way) {
    const Interval sweep{fraction(2 * way), fraction(2 * way + 1)};
    if (!(sweep.low >= 0 && sweep.low < sweep.high && sweep.high <= 1)) return header.claims.sweep_fractions.clear();
    header.claims.sweep_fractions.push_back(sweep);
  }
}

/// Reads the imaging header, which lies where the records otherwise would.
T3Header with_scan(T3Header header, uint64_t imaging_words, InputFile& file, const HeaderOverrides& given) {
  if (!(header.bin_width_ns > 1e-5)) bad_data("{} is broken: it has no bin width", file.name());
  const std::string imaging = file.read(header.records_at, std::min<uint64_t>(4 * imaging_words, 64), "the header");
  header.records_at += 4 * imaging_words;
  const int dimensions = kDimensions.in(imaging);
  if (dimensions > 1) (kScanner.in(imaging) == laser::kScanner ? read_laser_scan : read_stage_scan)(imaging, header);
  if (dimensions <= 1) header.claims.kind = ScanClaims::Kind::kPoint;
  if (dimensions == 2 && header.claims.height <= 1) header.claims.kind = ScanClaims::Kind::kLine;
  return resolved(std::move(header), file, given);
}

void require_t3(int mode, std::string_view name) {
  if (mode == 2) refuse_t2(name);
  if (mode != 3)
    bad_data("{} holds histograms in an old format; export them as text, or convert the file to PHU", name);
}

std::optional<double> period_ns_at(int32_t sync_hz) {
  return sync_hz > 0 ? std::optional(1e9 / sync_hz) : std::nullopt;
}

T3Header read_pt3_header(InputFile& file, const HeaderOverrides& given) {
  const std::string head = file.read(0, pt3::kHeaderBytes, "the header");
  if (!head.starts_with("PicoHarp 300") || head.substr(16, 3) != "2.0")
    bad_data("{} is not a PicoHarp 300 file of version 2.0", file.name());
  require_t3(pt3::kMode.in(head), file.name());
  return with_scan({.format = "PicoQuant PT3",
                    .scan = {T3Layout::kPicoHarp},
                    .records_at = pt3::kHeaderBytes,
                    .claimed_records = static_cast<double>(pt3::kRecords.in(head)),
                    .bin_width_ns = pt3::kBinWidthNs.in(head),
                    .period_ns = period_ns_at(pt3::kSyncHz.in(head))},
                   pt3::kImagingWords.in(head), file, given);
}

T3Header read_ht3_header(InputFile& file, const HeaderOverrides& given) {
  const std::string head = file.read(0, ht3::kHeaderBytes, "the header");
  const std::string version = head.substr(16, 3);
  if (!head.starts_with("HydraHarp") || (version != "1.0" && version != "2.0"))
    bad_data("{} is not a HydraHarp file of version 1.0 or 2.0", file.name());
  require_t3(ht3::kMode.in(head), file.name());
  const uint64_t tail_at = ht3::kHeaderBytes + ht3::kBytesPerInput * uint64_t{ht3::kInputs.in(head)};
  const std::string tail = file.read(tail_at, ht3::kTailBytes, "the header");
  return with_scan({.format = "PicoQuant HT3",
                    .scan = {version == "1.0" ? T3Layout::kHydraHarp1 : T3Layout::kGeneric},
                    .records_at = tail_at + ht3::kTailBytes,
                    .claimed_records = static_cast<double>(ht3::kRecords.in(tail)),
                    .bin_width_ns = ht3::kBinWidthPs.in(head) / 1e3,
                    .period_ns = period_ns_at(ht3::kSyncHz.in(tail)),
                    .inputs = unless_zero(ht3::kInputs.in(head))},
                   ht3::kImagingWords.in(tail), file, given);
}

}  // namespace

std::unique_ptr<DataFile> open_pt3(InputFile file, const ReadOptions& options) {
  T3Header header = read_pt3_header(file, options.overrides);
  return open_t3_records(std::move(file), std::move(header), options);
}

std::unique_ptr<DataFile> open_ht3(InputFile file, const ReadOptions& options) {
  T3Header header = read_ht3_header(file, options.overrides);
  return open_t3_records(std::move(file), std::move(header), options);
}

}  // namespace annflim
