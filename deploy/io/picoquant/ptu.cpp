// PicoQuant PTU, in T3 mode: an image, a line that is scanned again and again, or a point.
#include <cmath>
#include <utility>

#include "deploy/core/error.h"
#include "deploy/io/picoquant/picoquant_tags.h"
#include "deploy/io/picoquant/t3_file.h"
#include "deploy/io/readers.h"

namespace annflim {
namespace {

[[noreturn]] void refuse_t2(std::string_view name) {
  bad_data("{} was recorded in T2 mode, which holds no delays after a laser pulse; FLIM needs T3 mode", name);
}

T3Layout layout_of(const PicoQuantTags& tags, const std::string& name) {
  if (tags.find("Measurement_Mode") == 2) refuse_t2(name);
  return t3_layout_of(static_cast<uint32_t>(tags.get("TTResultFormat_TTTRRecType", 0, 0xFFFFFFFF)), name);
}

void read_scan(const PicoQuantTags& tags, const std::string& name, ScanSetup& scan) {
  const double mode = tags.find("Measurement_SubMode").value_or(tags.find("ImgHdr_Dimensions").value_or(1));
  if (mode != 2 && mode != 3) return;
  scan.width = static_cast<size_t>(tags.get("ImgHdr_PixX", 1, limit::kPixels));
  if (mode == 3) scan.height = static_cast<size_t>(tags.get("ImgHdr_PixY", 1, limit::kPixels));
  // Some software counts its markers from 0.
  const double start = tags.get("ImgHdr_LineStart", 0, 4);
  const double offset = start == 0 ? 1 : 0;
  scan.line_start = marker_mask(start + offset);
  scan.line_stop = marker_mask(tags.get("ImgHdr_LineStop", 1, 4 - offset) + offset);
  if (mode == 3)
    scan.frame = marker_mask(tags.find("ImgHdr_Frame").value_or(-1) + offset) & ~(scan.line_start | scan.line_stop);
  if (scan.line_start == scan.line_stop) bad_data("{} uses one marker for both the start and the end of a line", name);
  scan.is_bidirectional = tags.find("ImgHdr_BiDirect").value_or(0) != 0;
  if (scan.is_bidirectional && mode == 2) bad_data("{} is a bidirectional line scan, which annflim cannot read", name);
  if (tags.find("ImgHdr_SinCorrection")) scan.sine_share = tags.get("ImgHdr_SinCorrection", 0, 100) / 100;
}

/// The sync rate is sampled once, so the global resolution is more exact; but some exports put another time there.
double period_ns_of(const PicoQuantTags& tags) {
  const double period_ns = 1e9 * tags.get("MeasDesc_GlobalResolution", 1e-10, 1);
  const double rate_hz = tags.find("TTResult_SyncRate").value_or(0);
  return period_ns < 5 && rate_hz >= 1e5 && rate_hz <= 2e8 ? 1e9 / rate_hz : period_ns;
}

}  // namespace

T3Layout t3_layout_of(uint32_t record_type, std::string_view name) {
  if ((record_type >> 8U & 0xFFU) == 2) refuse_t2(name);
  if (record_type == 0x00010303) return T3Layout::kPicoHarp;
  if (record_type == 0x00010304) return T3Layout::kHydraHarp1;
  if (record_type != 0x01010304 && (record_type < 0x00010305 || record_type > 0x00010307))
    bad_data("{} has the unknown record type {:#010x}", name, record_type);
  return T3Layout::kGeneric;
}

T3Header read_ptu_header(InputFile& file) {
  const PicoQuantTags tags(file, "PQTTTR");
  T3Header header{.format = "PicoQuant PTU",
                  .scan = {layout_of(tags, file.name())},
                  .records_at = tags.end(),
                  .claimed_records = tags.find("TTResult_NumberOfRecords").value_or(0),
                  .bin_width_ns = 1e9 * tags.get("MeasDesc_Resolution", 1e-14, 1e-2),
                  .period_ns = period_ns_of(tags),
                  .pixel_size_um = tags.find("ImgHdr_PixResol")};
  read_scan(tags, file.name(), header.scan);
  return header;
}

std::unique_ptr<DataFile> open_ptu(InputFile file, const ReadOptions& options) {
  T3Header header = read_ptu_header(file);
  return open_t3_records(std::move(file), std::move(header), options);
}

}  // namespace annflim
