#include "deploy/io/picoquant/t3_scanner.h"

#include <utility>

namespace annflim {

T3Scanner::T3Scanner(const ScanSetup& setup, std::function<void(const ScanLine&)> on_line, bool keeps_records)
    : setup_(setup), on_line_(std::move(on_line)), keeps_records_(keeps_records), is_in_line_(setup.line_start == 0) {}

void T3Scanner::push(std::span<const uint32_t> records) {
  while (!records.empty()) {
    const T3Run run = run_to_marker(setup_.layout, records);
    if (is_in_line_) line_.detectors.add(run.detectors);
    if (is_in_line_ && keeps_records_)
      line_.records.insert(line_.records.end(), records.data(), records.data() + run.records);
    overflow_ticks_ += run.overflow_ticks;
    records_ += run.records;
    if (run.records == records.size()) break;
    with_record_type(setup_.layout, [&]<class Record>(Record) {
      const Record marker{records[run.records]};
      on_marker(marker.markers(), overflow_ticks_ + marker.sync());
    });
    ++records_;
    records = records.subspan(run.records + 1);
  }
  if (setup_.line_start != 0) return;
  on_line_(line_);
  line_.records.clear();
}

// One record can carry several markers.
void T3Scanner::on_marker(unsigned mask, uint64_t tick) {
  const auto end_frame = [&] { frame_ += std::exchange(next_y_, 0) > 0 ? 1 : 0; };
  if ((mask & setup_.frame) != 0) end_frame();
  if ((mask & setup_.line_stop) != 0 && std::exchange(is_in_line_, false)) {
    line_.stop_tick = tick;
    on_line_(line_);
  }
  if ((mask & setup_.line_start) == 0) return;
  // A line whose stop marker is missing still counts as a line, of no length.
  if (is_in_line_) on_line_(line_);
  if (setup_.frame == 0 && next_y_ == setup_.height) end_frame();
  line_.records.clear();
  line_ = {frame_, next_y_++, records_, tick, tick, overflow_ticks_, {}, std::move(line_.records)};
  is_in_line_ = true;
}

}  // namespace annflim
