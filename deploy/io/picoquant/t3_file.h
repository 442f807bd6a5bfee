#pragma once

#include <memory>

#include "deploy/io/data_file.h"
#include "deploy/io/input_file.h"
#include "deploy/io/picoquant/t3_scanner.h"

namespace annflim {

/// What the header of a PTU or PT3 file says of its records.
struct T3Header {
  std::string format;
  ScanSetup scan;
  uint64_t records_at = 0;
  double claimed_records = 0;  ///< Often wrong; only used to warn.
  double bin_width_ns = 0;
  double period_ns = 0;
  std::optional<double> pixel_size_um;

  /// Of one frame. Throws on a shape past the limits.
  CubeInfo cube_info(std::string_view file_name) const;
};

T3Header read_ptu_header(InputFile& file);
/// Of PicoQuant's number for a type of record. Throws, naming the source, on one that is not T3.
T3Layout t3_layout_of(uint32_t record_type, std::string_view name);

/// A marker's number, counted from 1, as a mask; 0 for none.
inline unsigned marker_mask(double number) {
  return number >= 1 && number <= 4 ? 1U << static_cast<unsigned>(number - 1) : 0;
}

/// Each says nothing of none.
void note_partial_frames(size_t frames, std::string_view file_name, Log& log);
void note_late_photons(uint64_t photons, size_t bins, std::string_view file_name, Log& log);

/// Streams through the records: once to find frames and detectors, and once for each cube.
std::unique_ptr<DataFile> open_t3_records(InputFile file, T3Header header, const ReadOptions& options);

}  // namespace annflim
