// PicoQuant PTU, in T3 mode: an image, a line that is scanned again and again, or a point.
#include <algorithm>
#include <cmath>
#include <utility>

#include "deploy/core/error.h"
#include "deploy/io/photons/stream_headers.h"
#include "deploy/io/picoquant/picoquant_tags.h"
#include "deploy/io/readers.h"

namespace annflim {
namespace {

T3Layout layout_of(const PicoQuantTags& tags, const std::string& name) {
  if (tags.find("Measurement_Mode") == 2) refuse_t2(name);
  return t3_layout_of(static_cast<uint32_t>(tags.get("TTResultFormat_TTTRRecType", 0, 0xFFFFFFFF)), name);
}

/// One past the limit is kept as such, to be refused unless --size replaces it.
std::optional<size_t> as_count(std::optional<double> value) {
  if (!value || !(*value >= 1)) return std::nullopt;
  return static_cast<size_t>(std::min(std::round(*value), static_cast<double>(limit::kPixels + 1)));
}

ScanClaims claims_of(const PicoQuantTags& tags) {
  const std::optional<double> dimensions = tags.find("ImgHdr_Dimensions");
  const double mode = tags.find("Measurement_SubMode").value_or(dimensions.value_or(3));
  ScanClaims claims{.height = as_count(tags.find("ImgHdr_PixY")),
                    .width = as_count(tags.find("ImgHdr_PixX")),
                    .turns_frames = tags.find("$ReqHdr_ScanningPattern").value_or(0) != 0};
  if (mode < 2) claims.kind = ScanClaims::Kind::kPoint;
  if (mode == 2 || (mode == 3 && dimensions == 2 && !claims.height)) claims.kind = ScanClaims::Kind::kLine;
  const double pixel_ms_per_s =
      tags.find("ImgHdr_TimePerPixel").value_or(0) * tags.find("ImgHdr_LineFrequency").value_or(0);
  if (claims.kind == ScanClaims::Kind::kLine && !claims.width && pixel_ms_per_s > 0)
    claims.width = as_count(1e3 / pixel_ms_per_s);
  return claims;
}

void read_markers(const PicoQuantTags& tags, T3Header& header) {
  ScanSetup& scan = header.scan;
  // Some software counts its markers from 0.
  const double offset = tags.find("ImgHdr_LineStart") == 0 ? 1 : 0;
  const auto marker = [&](const char* tag) { return marker_mask(tags.find(tag).value_or(-1) + offset); };
  const unsigned start = marker("ImgHdr_LineStart");
  const unsigned stop = marker("ImgHdr_LineStop");
  if (start == 0 || stop == 0 || start == stop) return;
  scan.line_start = start;
  scan.line_stop = stop;
  if (header.claims.kind != ScanClaims::Kind::kLine) scan.frame = marker("ImgHdr_Frame") & ~(start | stop);
}

/// The sync rate is sampled once, so the global resolution is more exact; but some exports put another time there.
std::optional<double> period_ns_of(const PicoQuantTags& tags) {
  const double period_ns = 1e9 * tags.get("MeasDesc_GlobalResolution", 1e-10, 1);
  const double rate_hz = tags.find("TTResult_SyncRate").value_or(0);
  if (period_ns >= 5 || rate_hz > 2e8) return period_ns;
  return rate_hz >= 1e5 ? std::optional(1e9 / rate_hz) : std::nullopt;
}

}  // namespace

void refuse_t2(std::string_view name) {
  bad_data(
      "{} was recorded in T2 mode, which holds no delays after a laser pulse. Record in T3 mode, or export its "
      "decay from SymPhoTime as text",
      name);
}

T3Layout t3_layout_of(uint32_t record_type, std::string_view name) {
  if ((record_type >> 8U & 0xFFU) == 2) refuse_t2(name);
  if (record_type == 0x00010303) return T3Layout::kPicoHarp;
  if (record_type == 0x00010304) return T3Layout::kHydraHarp1;
  if (record_type != 0x01010304 && (record_type < 0x00010305 || record_type > 0x00010307))
    bad_data("{} has the unknown record type {:#010x}", name, record_type);
  return T3Layout::kGeneric;
}

T3Header read_ptu_header(InputFile& file, const HeaderOverrides& given) {
  const PicoQuantTags tags(file, "PQTTTR");
  T3Header header{.format = "PicoQuant PTU",
                  .scan = {.layout = layout_of(tags, file.name()),
                           .is_bidirectional = tags.find("ImgHdr_BiDirect").value_or(0) != 0},
                  .records_at = tags.end(),
                  .claimed_records = tags.find("TTResult_NumberOfRecords").value_or(0),
                  .bin_width_ns = 1e9 * tags.get("MeasDesc_Resolution", 1e-14, 1e-2),
                  .period_ns = period_ns_of(tags),
                  .pixel_size_um = tags.find("ImgHdr_PixResol"),
                  .claims = claims_of(tags)};
  // A PicoHarp counts its inputs without the router's.
  if (header.scan.layout != T3Layout::kPicoHarp) header.inputs = as_count(tags.find("HW_InpChannels"));
  if (header.claims.kind != ScanClaims::Kind::kPoint && tags.find("ImgHdr_SinCorrection"))
    header.scan.sine_share = tags.get("ImgHdr_SinCorrection", 0, 100) / 100;
  read_markers(tags, header);
  return resolved(std::move(header), file, given);
}

std::unique_ptr<DataFile> open_ptu(InputFile file, const ReadOptions& options) {
  T3Header header = read_ptu_header(file, options.overrides);
  const PicoQuantTags tags(file, "PQTTTR");
  std::unique_ptr<DataFile> data = open_t3_records(std::move(file), std::move(header), options);
  data->set_stage_position_um(tags.find("ImgHdr_X0"), tags.find("ImgHdr_Y0"));
  return data;
}

}  // namespace annflim
