#include "deploy/io/photons/stream_headers.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "deploy/core/error.h"
#include "deploy/io/photons/marker_survey.h"

namespace annflim {
namespace {

using Kind = ScanClaims::Kind;

constexpr size_t kFewMarkers = 64;
/// Several frames of the highest image.
constexpr size_t kManyMarkers = 1 << 15;
/// Fewer markers than this are a shutter's or a user's.
constexpr size_t kLeastLines = 2;

void take_likeliest_markers(T3Header& header, const MarkerSurvey& survey, const std::string& name) {
  ScanSetup& scan = header.scan;
  const bool were_named = scan.line_start != 0;
  const auto [start, stop, frame] = survey.likeliest_markers();
  scan.line_start = start;
  scan.line_stop = stop;
  scan.frame = header.claims.kind == Kind::kLine ? 0 : frame;
  const std::string found =
      fmt::format("lines start at marker {}{}{}", std::bit_width(start),
                  stop != 0 ? fmt::format(" and stop at {}", std::bit_width(stop)) : "",
                  scan.frame != 0 ? fmt::format(", and frames end at {}", std::bit_width(frame)) : "");
  if (were_named) return header.remarks.diagnose("other_line_markers", name, found);
  header.remarks.note("{}: by its records, {}", name, found);
}

/// Places the lines of a scan that has no stop marker.
void resolve_sweeps(T3Header& header, const MarkerSurvey& survey, const std::string& name) {
  ScanSetup& scan = header.scan;
  const auto period =
      static_cast<double>(std::min<uint64_t>(survey.ticks_between(scan.line_start), uint64_t{1} << 48U));
  std::vector<Interval> fractions = header.claims.sweep_fractions;
  const double border = header.claims.pixel_ticks * static_cast<double>(scan.skipped_pixels);
  if (const double ticks = header.claims.pixel_ticks * static_cast<double>(scan.width);
      ticks > 0 && border + ticks <= period)
    fractions = {{border / period, (border + ticks) / period}};
  if (fractions.empty() && !scan.has_pixel_clock) {
    header.remarks.diagnose("no_line_ends", name);
  }
  if (fractions.empty() || scan.has_pixel_clock) fractions = {{0, 1}};
  for (const Interval fraction : fractions)
    scan.sweep_ticks.push_back({static_cast<size_t>(std::round(fraction.low * period)),
                                static_cast<size_t>(std::round(fraction.high * period))});
}

void resolve_size(T3Header& header, const MarkerSurvey& survey, const std::string& name) {
  ScanSetup& scan = header.scan;
  const ScanClaims& claims = header.claims;
  const size_t lines = survey.most_lines({scan.line_start, scan.line_stop, scan.frame}) *
                       (scan.line_stop == 0 ? std::max<size_t>(claims.sweep_fractions.size(), 1) : 1);
  const size_t rows = std::max<size_t>((lines - std::min(lines, scan.skipped_lines)) / scan.line_repeats, 1);
  const size_t clocks = survey.pixel_clocks_between(scan.line_start);
  scan.has_pixel_clock = clocks > 0;
  scan.height = claims.height.value_or(rows);
  if (claims.kind == Kind::kLine && !claims.width)
    bad_data("{} is a line scan whose header does not say into how many pixels; give --size 1:X", name);
  scan.width = claims.width.value_or(clocks > 0 ? clocks : scan.height);
  // A border that the lines have no room for was left in the settings from another scan.
  if (clocks > 0) scan.skipped_pixels = std::min(scan.skipped_pixels, clocks - std::min(clocks, scan.width));
  header.is_resolved = claims.height ? survey.count(scan.line_start) >= kLeastLines : survey.count(scan.frame) >= 2;

  if (!claims.width && clocks == 0) {
    header.remarks.diagnose("no_line_width", name, scan.height, scan.width);
  } else if (!claims.height || !claims.width) {
    header.remarks.note("{}: {} x {} pixels, by its markers (--size Y:X)", name, scan.height, scan.width);
  } else if (clocks > 0 && (clocks < scan.width || clocks >= 2 * scan.width + scan.skipped_pixels)) {
    header.remarks.diagnose("other_line_width", name, clocks, scan.width, scan.height);
  }
}

void resolve_direction(T3Header& header, const HeaderOverrides& given, const std::string& name) {
  ScanSetup& scan = header.scan;
  // Each line of a line scan is a frame.
  const bool turns = header.claims.turns_frames || (scan.is_bidirectional && scan.lines_per_frame() == 1);
  scan.has_backward_frames = given.backward_frames.value_or(turns);
  if (scan.has_backward_frames && turns) scan.is_bidirectional = false;
  if (header.claims.turns_frames && !given.backward_frames)
    header.remarks.note("{}: every second frame is turned left to right, as its header asks (--backward-frames=false)",
                        name);
}

void resolve_scan(T3Header& header, InputFile& file, const HeaderOverrides& given) {
  ScanSetup& scan = header.scan;
  ScanClaims& claims = header.claims;
  if (given.size) {
    if (claims.kind == Kind::kPoint || given.size->height > 1) claims.kind = Kind::kImage;
    claims.height = given.size->height;
    claims.width = given.size->width;
  }
  MarkerSurvey survey(file, header, kFewMarkers);
  if (claims.kind == Kind::kPoint) {
    if (const auto markers = survey.likeliest_markers(); survey.count(markers.stop) >= kLeastLines)
      header.remarks.diagnose("point_with_markers", file.name());
    header.scan = {scan.layout};
    return;
  }
  if (claims.kind == Kind::kLine) claims.height = 1;
  scan.skipped_lines = given.skipped_lines.value_or(scan.skipped_lines);
  scan.line_repeats = given.line_repeats.value_or(scan.line_repeats);

  const auto has_named_markers = [&] {
    return survey.count(scan.line_start) > 0 && (is_spc(scan.layout) || survey.count(scan.line_stop) > 0);
  };
  const bool is_described = claims.height && claims.width;
  if (!is_described || !has_named_markers()) survey = MarkerSurvey(file, header, kManyMarkers);
  const unsigned likeliest = is_spc(scan.layout) ? scan.line_start : survey.likeliest_markers().start;
  const bool has_lines = survey.count(likeliest) >= kLeastLines;
  if (!has_lines && (!is_described || scan.line_stop == 0)) {
    if (is_described && *claims.height * *claims.width > 1)
      header.remarks.diagnose("scan_without_markers", file.name());
    header.is_resolved = false;
    header.scan = {scan.layout};
    return;
  }
  const bool is_trusted = is_described && scan.line_stop != 0 && (has_named_markers() || !has_lines);
  if (is_spc(scan.layout) && survey.count(scan.frame) == 0 && is_described) scan.frame = 0;
  if (has_lines && !has_named_markers()) take_likeliest_markers(header, survey, file.name());
  resolve_size(header, survey, file.name());
  header.is_resolved |= is_trusted;
  if (scan.line_stop == 0) resolve_sweeps(header, survey, file.name());
  resolve_direction(header, given, file.name());
}

/// Without a period, the bins reach to the latest photon.
void resolve_bins(T3Header& header, InputFile& file, const HeaderOverrides& given) {
  if (header.period_ns || is_spc(header.scan.layout)) return;
  if (given.period_ns.value_or(0) > 0 && header.bin_width_ns) {
    header.bins = static_cast<size_t>(std::min(given.period_ns.value_or(0) / *header.bin_width_ns + 1e-6,
                                               static_cast<double>(header.scan.delay_bins())));
    return;
  }
  size_t bins = 1;
  header.read_records(file, 0, [&](std::span<const uint32_t> records) {
    with_record_type(header.scan.layout, [&]<class Record>(Record) {
      for (const uint32_t bits : records)
        bins = std::max<size_t>(bins, Record{bits}.is_photon() ? Record{bits}.delay() + 1 : 0);
    });
    return true;
  });
  header.bins = bins;
  header.remarks.note("{} does not name the laser's period, so its {} bins reach to its latest photon (--period)",
                      file.name(), bins);
}

}  // namespace

T3Header resolved(T3Header header, InputFile& file, const HeaderOverrides& given) {
  resolve_scan(header, file, given);
  resolve_bins(header, file, given);
  if (given.pixel_size_um) header.pixel_size_um = given.pixel_size_um;
  return header;
}

}  // namespace annflim
