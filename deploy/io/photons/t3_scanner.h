#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "deploy/core/interval.h"
#include "deploy/io/photons/t3_records.h"

namespace annflim {

/// How a stream of T3 records becomes an image.
struct ScanSetup {
  T3Layout layout = T3Layout::kGeneric;
  size_t width = 1;
  size_t height = 1;
  /// Masks. Without line markers, all photons are one pixel's; without a frame marker, `height` lines are a frame.
  unsigned line_start = 0, line_stop = 0, frame = 0;
  bool is_bidirectional = false;
  double sine_share = 0;  ///< Of the mirror's swing that a line covers; 0 for a linear scan.

  bool has_backward_frames = false;  ///< Every second frame runs from right to left.
  size_t skipped_lines = 0;          ///< At the top of each frame.
  size_t skipped_pixels = 0;         ///< At the start of each line.
  size_t line_repeats = 1;
  /// Without a stop marker: the ticks after a start marker in which a line is scanned, or two lines.
  std::vector<IndexRange> sweep_ticks;
  bool has_pixel_clock = false;  ///< Then a photon's pixel is counted, and does not follow from its time.
  unsigned delay_shift = 0;      ///< Delays are binned by this power of two.

  size_t delay_bins() const {
    return size_t{layout == T3Layout::kPicoHarp || is_spc(layout) ? 4096U : 32768U} >> delay_shift;
  }
  size_t lines_per_frame() const { return skipped_lines + height * line_repeats; }
  /// Of the image, if that line of a frame is in it.
  std::optional<size_t> row_of(size_t line) const {
    if (line < skipped_lines || line >= lines_per_frame()) return std::nullopt;
    return (line - skipped_lines) / line_repeats;
  }

  /// A recording often starts and stops within a frame. The lines of such a first one would land in the wrong rows.
  bool is_partial(size_t lines, size_t most_lines) const {
    return lines + 2 <= std::min(lines_per_frame(), most_lines);
  }
};

struct ScanLine {
  size_t frame = 0;
  size_t y = 0;               ///< Among the lines of its frame.
  uint64_t first_record = 0;  ///< Of the marker that started it.
  uint64_t start_tick = 0, stop_tick = 0;
  uint64_t overflow_ticks = 0;  ///< Before its first record.
  DetectorRange detectors;
  std::vector<uint32_t> records;
  bool starts_with_pixel = false;  ///< Its start marker was a tick of the pixel clock too.

  uint64_t ticks() const { return stop_tick - std::min(start_tick, stop_tick); }
  bool is_backward(const ScanSetup& setup) const {
    return (setup.is_bidirectional && y % 2 == 1) != (setup.has_backward_frames && frame % 2 == 1);
  }

  /// Calls `visit(x, delay, detector)` for each photon between the line's markers.
  template <class Visit>
  void for_each_photon(const ScanSetup& setup, Visit visit) const {
    const bool is_point = setup.line_start == 0;
    const uint64_t ticks = is_point ? ~uint64_t{0} : this->ticks();
    const double per_tick = 1 / static_cast<double>(ticks);
    const auto width = static_cast<double>(setup.width);
    const auto last = static_cast<int64_t>(setup.width) - 1;
    const bool is_backward = this->is_backward(setup);
    const auto place = [=](double x) {
      return static_cast<size_t>(is_backward ? last - std::min(static_cast<int64_t>(x), last)
                                             : std::min(static_cast<int64_t>(x), last));
    };
    if (setup.has_pixel_clock) return walk_by_pixel_clock(setup, place, visit);
    if (setup.sine_share > 0) {
      const double angle = std::asin(setup.sine_share);
      const auto x_of = [=, fraction = setup.sine_share](double tick) {
        return place(
            std::max(width * (1 + std::sin(angle * (2 * tick / static_cast<double>(ticks) - 1)) / fraction) / 2, 0.0));
      };
      return walk(setup, ticks, x_of, visit);
    }
    // The vendor's rule is floor(tick * width / ticks) in integers, and photons can lie exactly on a pixel's edge.
    // With a half added to the numerator, no rounding can take the quotient across one.
    walk(
        setup, ticks,
        [=, scale = width * per_tick, half = per_tick / 2](double tick) { return place(tick * scale + half); }, visit);
  }

 private:
  template <class XOf, class Visit>
  void walk(const ScanSetup& setup, uint64_t ticks, XOf x_of, Visit& visit) const {
    with_record_type(setup.layout, [&, shift = setup.delay_shift]<class Record>(Record) {
      uint64_t since_start = overflow_ticks - start_tick;
      for (const uint32_t bits : records) {
        const Record record{bits};
        if (Record::kIsSpc || !record.is_photon()) since_start += record.overflows() * Record::kTicksPerOverflow;
        if (const uint64_t tick = since_start + record.sync(); record.is_photon() && tick < ticks)
          visit(x_of(static_cast<double>(static_cast<int64_t>(tick))),
                Record::kIsSpc ? record.delay() >> shift : record.delay(), record.detector());
      }
    });
  }

  /// No marker ends the last pixel, so it lasts as long as the one before.
  template <class Place, class Visit>
  void walk_by_pixel_clock(const ScanSetup& setup, Place place, Visit& visit) const {
    const auto walk_records = [&]<class Record>(Record) {
      const auto is_clock = [](uint32_t bits) { return (Record{bits}.markers() & kPixelClock) != 0; };
      auto clocks_to_come = std::ranges::count_if(records, is_clock);
      size_t clocks = starts_with_pixel ? 1 : 0;
      uint64_t since_start = overflow_ticks - start_tick;
      uint64_t clock_tick = 0;
      uint64_t pixel_ticks = ~uint64_t{0};
      for (const uint32_t bits : records) {
        const Record record{bits};
        since_start += record.overflows() * Record::kTicksPerOverflow;
        const uint64_t tick = since_start + record.sync();
        if (is_clock(bits)) {
          if (clocks++ > 0) pixel_ticks = tick - clock_tick;
          clock_tick = tick;
          --clocks_to_come;
        } else if (record.is_photon() && clocks - 1 - setup.skipped_pixels < setup.width &&
                   (clocks_to_come > 0 || tick - clock_tick < pixel_ticks)) {
          visit(place(static_cast<double>(clocks - 1 - setup.skipped_pixels)), record.delay() >> setup.delay_shift,
                record.detector());
        }
      }
    };
    if (setup.layout == T3Layout::kSpcQc) return walk_records(SpcRecord<T3Layout::kSpcQc>());
    if (setup.layout == T3Layout::kSpcQc6) return walk_records(SpcRecord<T3Layout::kSpcQc6>());
    walk_records(SpcRecord<T3Layout::kSpc>());
  }
};

/// What the lines of a recording say of its scan.
struct ScanTally {
  size_t most_lines = 0;  ///< In a frame.
  double whole_lines = 0;
  double mean_line_ticks = 0;

  void add(const ScanLine& line) {
    most_lines = std::max(most_lines, line.y + 1);
    if (line.stop_tick > line.start_tick)
      mean_line_ticks += (static_cast<double>(line.stop_tick - line.start_tick) - mean_line_ticks) / ++whole_lines;
  }
};

/// Turns T3 records into lines. It keeps its state between calls, so records may come in pieces of any size.
class T3Scanner {
 public:
  /// A caller that wants only the lines' places and detectors is spared copying their records.
  T3Scanner(ScanSetup setup, std::function<void(const ScanLine&)> on_line, bool keeps_records = true,
            size_t first_frame = 0);

  void push(std::span<const uint32_t> records);
  /// No more records come, which ends a line that waits for the next one's start.
  void finish();

  uint64_t flawed_records() const { return flawed_records_; }
  /// A mask of all that have come.
  unsigned markers() const { return markers_; }

 private:
  void end_unstopped_line();
  void on_marker(unsigned mask, uint64_t tick);

  ScanSetup setup_;
  std::function<void(const ScanLine&)> on_line_;
  bool keeps_records_;
  ScanLine line_;
  uint64_t records_ = 0;
  uint64_t overflow_ticks_ = 0;
  uint64_t flawed_records_ = 0;
  unsigned markers_ = 0;
  size_t frame_;
  size_t next_y_ = 0;
  bool is_in_line_;
};

/// What adding a line to a row of histograms met with.
struct LineTally {
  uint64_t late_photons = 0;  ///< Past the last bin.
  bool has_overflowed = false;
};

template <class Sample>
void add_line(const ScanLine& line, const ScanSetup& setup, size_t detector, size_t bins, Sample* row,
              LineTally& tally) {
  LineTally own;
  line.for_each_photon(setup, [&own, detector, bins, row](size_t x, uint32_t delay, uint32_t from) {
    if (from != detector) return;
    if (delay >= bins) [[unlikely]] {
      ++own.late_photons;
    } else if (++row[x * bins + delay] == 0) [[unlikely]] {
      own.has_overflowed = true;
    }
  });
  tally = {tally.late_photons + own.late_photons, tally.has_overflowed || own.has_overflowed};
}

}  // namespace annflim
