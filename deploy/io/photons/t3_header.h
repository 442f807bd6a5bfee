#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "deploy/diagnostics/log.h"
#include "deploy/io/cube.h"
#include "deploy/io/input_file.h"
#include "deploy/io/photons/t3_scanner.h"

namespace annflim {

/// What a header says of its scan beyond the markers. Any of it may be missing or wrong.
struct ScanClaims {
  enum class Kind : uint8_t { kPoint, kLine, kImage };

  Kind kind = Kind::kImage;  ///< Also where the header is silent. Without markers, it is a point all the same.
  std::optional<size_t> height, width;
  /// For a scanner with one marker: where a line lies in the time from one to the next, or two lines.
  std::vector<Interval> sweep_fractions;
  double pixel_ticks = 0;     ///< Or how long a pixel of that line takes.
  bool turns_frames = false;  ///< In place of lines.
};

/// What is known of a stream of photon records.
struct T3Header {
  std::string format;
  ScanSetup scan;
  uint64_t records_at = 0;
  double claimed_records = 0;  ///< Often wrong; only used to warn.
  std::optional<double> bin_width_ns;
  std::optional<double> period_ns;
  std::optional<double> pixel_size_um;
  ScanClaims claims;
  std::optional<size_t> bins;    ///< Where they do not follow from the period.
  std::optional<size_t> inputs;  ///< Of the instrument.
  /// False if more records could show another scan. A file that is being written is then read again later.
  bool is_resolved = true;
  Log remarks = Log();

  /// Of one frame. Throws on a shape past the limits.
  CubeInfo cube_info(std::string_view file_name) const;
  /// In one frame, where the records count the laser's pulses.
  std::optional<double> pulses_per_pixel(const ScanTally& tally) const;

  uint64_t records_in(const InputFile& file) const;
  /// Hands on the records from `first` on in pieces, until they end or `visit` returns false.
  void read_records(InputFile& file, uint64_t first, const std::function<bool(std::span<const uint32_t>)>& visit) const;
};

/// A marker's number, counted from 1, as a mask; 0 for none.
inline unsigned marker_mask(double number) {
  return number >= 1 && number <= 4 ? 1U << static_cast<unsigned>(number - 1) : 0;
}

/// Each says nothing of none.
void note_partial_frames(size_t frames, std::string_view file_name, Log& log);
void note_late_photons(uint64_t photons, size_t bins, std::string_view file_name, Log& log);
void warn_of_flawed_records(uint64_t records, T3Layout layout, std::string_view file_name, Log& log);
/// Says nothing of frames that have the lines of the image.
void remark_on_lines(size_t most_lines, const ScanSetup& scan, std::string_view file_name, Log& log);

}  // namespace annflim
