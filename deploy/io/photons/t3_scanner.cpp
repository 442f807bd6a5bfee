#include "deploy/io/photons/t3_scanner.h"

#include <utility>

namespace annflim {

T3Scanner::T3Scanner(ScanSetup setup, std::function<void(const ScanLine&)> on_line, bool keeps_records,
                     size_t first_frame)
    : setup_(std::move(setup)),
      on_line_(std::move(on_line)),
      keeps_records_(keeps_records),
      frame_(first_frame),
      is_in_line_(setup_.line_start == 0) {}

void T3Scanner::push(std::span<const uint32_t> records) {
  while (!records.empty()) {
    const T3Run run = run_to_marker(setup_.layout, records);
    if (is_in_line_) line_.detectors.add(run.detectors);
    if (is_in_line_ && keeps_records_)
      line_.records.insert(line_.records.end(), records.data(), records.data() + run.records);
    overflow_ticks_ += run.overflow_ticks;
    records_ += run.records;
    flawed_records_ += run.flawed_records;
    if (run.records == records.size()) break;
    with_record_type(setup_.layout, [&]<class Record>(Record) {
      const Record marker{records[run.records]};
      overflow_ticks_ += marker.overflows() * Record::kTicksPerOverflow;
      if (Record::kIsSpc && is_in_line_ && keeps_records_ && (marker.markers() & setup_.line_start) == 0)
        line_.records.push_back(marker.bits);
      on_marker(marker.markers(), overflow_ticks_ + marker.sync());
    });
    ++records_;
    records = records.subspan(run.records + 1);
  }
  if (setup_.line_start != 0) return;
  on_line_(line_);
  line_.records.clear();
}

void T3Scanner::finish() {
  if (!setup_.sweep_ticks.empty()) end_unstopped_line();
}

void T3Scanner::end_unstopped_line() {
  if (!std::exchange(is_in_line_, false)) return;
  // A line whose stop marker is missing still counts as a line, of no length.
  if (setup_.sweep_ticks.empty()) return on_line_(line_);
  const uint64_t marker_tick = line_.start_tick;
  for (const IndexRange sweep : setup_.sweep_ticks) {
    line_.start_tick = marker_tick + sweep.begin;
    line_.stop_tick = marker_tick + sweep.end;
    on_line_(line_);
    ++line_.y;
  }
}

// One record can carry several markers.
void T3Scanner::on_marker(unsigned mask, uint64_t tick) {
  const auto end_frame = [&] { frame_ += std::exchange(next_y_, 0) > 0 ? 1 : 0; };
  markers_ |= mask;
  if ((mask & setup_.frame) != 0) end_frame();
  if ((mask & setup_.line_stop) != 0 && std::exchange(is_in_line_, false)) {
    line_.stop_tick = tick;
    on_line_(line_);
  }
  if ((mask & setup_.line_start) == 0) return;
  end_unstopped_line();
  if (setup_.frame == 0 && next_y_ >= setup_.lines_per_frame()) end_frame();
  line_.records.clear();
  line_ = {
      frame_, next_y_, records_, tick, tick, overflow_ticks_, {}, std::move(line_.records), (mask & kPixelClock) != 0};
  next_y_ += std::max<size_t>(setup_.sweep_ticks.size(), 1);
  is_in_line_ = true;
}

}  // namespace annflim
