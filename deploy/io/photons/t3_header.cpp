#include "deploy/io/photons/t3_header.h"

#include <algorithm>
#include <cmath>

#include "deploy/core/error.h"
#include "deploy/core/text.h"

namespace annflim {

CubeInfo T3Header::cube_info(std::string_view file_name) const {
  auto count = static_cast<double>(bins.value_or(scan.delay_bins()));
  // What the vendor's software keeps. In doubles 12.5 / 0.1 falls just short of 125.
  if (period_ns && bin_width_ns) count = std::min(std::floor(*period_ns / *bin_width_ns + 1e-6), count);
  CubeInfo info{.height = scan.height,
                .width = scan.width,
                .bins = static_cast<size_t>(count),
                .bin_width_ns = bin_width_ns,
                .period_ns = period_ns,
                .pixel_size_um = pixel_size_um};
  info.check(file_name);
  // A header alone must not be able to ask for hours of empty bands.
  if (info.height * info.row_bytes() > limit::kScanBytes)
    bad_data("{} has an image of {} GiB, past the limit of {} GiB", file_name, info.height * info.row_bytes() >> 30U,
             limit::kScanBytes >> 30U);
  return info;
}

std::optional<double> T3Header::pulses_per_pixel(const ScanTally& tally) const {
  if (!period_ns || !(tally.mean_line_ticks > 0)) return std::nullopt;
  return tally.mean_line_ticks / static_cast<double>(scan.width) * static_cast<double>(scan.line_repeats);
}

uint64_t T3Header::records_in(const InputFile& file) const {
  file.require(records_at, 0, "the header");
  return (file.size() - records_at) / sizeof(uint32_t);
}

void T3Header::read_records(InputFile& file, uint64_t first,
                            const std::function<bool(std::span<const uint32_t>)>& visit) const {
  const uint64_t end = records_in(file);
  std::vector<uint32_t> records;
  for (uint64_t at = first; at < end; at += records.size()) {
    records.resize(std::min<uint64_t>(1 << 16, end - at));
    file.read(records_at + at * sizeof(uint32_t), records.data(), records.size() * sizeof(uint32_t), "the records");
    if (!visit(records)) break;
  }
}

void note_partial_frames(size_t frames, std::string_view file_name, Log& log) {
  if (frames > 0)
    log.note("{}: {} partial frame{} at its start or end left out", file_name, frames, frames > 1 ? "s" : "");
}

void note_late_photons(uint64_t photons, size_t bins, std::string_view file_name, Log& log) {
  if (photons > 0)
    log.note("{}: {} photons lie past the period's {} whole bins, and are left out", file_name,
             with_commas(static_cast<double>(photons)), bins);
}

void warn_of_flawed_records(uint64_t records, T3Layout layout, std::string_view file_name, Log& log) {
  if (records == 0) return;
  const std::string count = with_commas(static_cast<double>(records));
  if (is_spc(layout)) {
    log.diagnose("fifo_overflow", file_name, count);
  } else {
    log.diagnose("illegal_records", file_name, count);
  }
}

void remark_on_lines(size_t most_lines, const ScanSetup& scan, std::string_view file_name, Log& log) {
  const size_t wanted = scan.lines_per_frame();
  if (scan.line_start == 0 || most_lines == wanted) return;
  const std::string fact =
      fmt::format("{} has frames of up to {} lines, but {} are expected", file_name, most_lines, wanted);
  const std::string size = fmt::format(
      "--size {}:{}", std::max<size_t>((most_lines - std::min(most_lines, scan.skipped_lines)) / scan.line_repeats, 1),
      scan.width);
  if (most_lines < wanted) return log.note("{}; the last rows lack photons ({})", fact, size);
  const size_t surplus = most_lines - wanted + scan.skipped_lines;
  if (most_lines == wanted + 1 && scan.height > 1)
    return log.note("{}; the last is left out (--skip-lines {})", fact, surplus);
  const size_t repeats = (most_lines - scan.skipped_lines) / scan.height;
  log.diagnose("surplus_lines", fact,
               repeats > scan.line_repeats
                   ? fmt::format("If each line is scanned {0} times, give --line-repeats {0}. ", repeats)
                   : "",
               surplus, size);
}

}  // namespace annflim
