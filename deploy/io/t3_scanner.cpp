#include "deploy/io/t3_scanner.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace annflim {

size_t ScanLine::x_of(const Photon& photon, const ScanSetup& setup) const {
  if (setup.line_start == 0) return 0;
  if (photon.tick < start_tick || photon.tick >= stop_tick) return setup.width;
  size_t x = (photon.tick - start_tick) * setup.width / (stop_tick - start_tick);
  if (setup.sine_share > 0) {
    const double way = static_cast<double>(photon.tick - start_tick) / static_cast<double>(stop_tick - start_tick);
    const double swing = std::sin(std::asin(setup.sine_share) * (2 * way - 1)) / setup.sine_share;
    x = static_cast<size_t>(std::max(static_cast<double>(setup.width) * (1 + swing) / 2, 0.0));
  }
  x = std::min(x, setup.width - 1);
  return setup.is_bidirectional && y % 2 == 1 ? setup.width - 1 - x : x;
}

T3Scanner::T3Scanner(const ScanSetup& setup, std::function<void(const ScanLine&)> on_line)
    : setup_(setup), on_line_(std::move(on_line)), is_in_line_(setup.line_start == 0) {}

void T3Scanner::push(std::span<const uint32_t> records) {
  if (setup_.layout == T3Layout::kPicoHarp) decode<T3Layout::kPicoHarp>(records);
  if (setup_.layout == T3Layout::kHydraHarp1) decode<T3Layout::kHydraHarp1>(records);
  if (setup_.layout == T3Layout::kGeneric) decode<T3Layout::kGeneric>(records);
  records_ += records.size();
  if (setup_.line_start != 0) return;
  on_line_(line_);
  line_.photons.clear();
}

template <T3Layout Layout>
void T3Scanner::decode(std::span<const uint32_t> records) {
  constexpr bool kIsPicoHarp = Layout == T3Layout::kPicoHarp;
  for (size_t index = 0; index < records.size(); ++index) {
    const uint32_t record = records[index];
    const uint32_t sync = record & (kIsPicoHarp ? 0xFFFFU : 0x3FFU);
    const auto delay = static_cast<uint16_t>(kIsPicoHarp ? record >> 16U & 0xFFFU : record >> 10U & 0x7FFFU);
    // With the flag of special records as its highest bit.
    const uint32_t channel = record >> (kIsPicoHarp ? 28U : 25U);
    if (kIsPicoHarp ? channel - 1 < 4 : channel < 64) {
      if (is_in_line_)
        line_.photons.push_back(
            {wrapped_ticks_ + sync, delay, static_cast<uint8_t>(kIsPicoHarp ? channel - 1 : channel)});
    } else if (kIsPicoHarp ? channel == 15 && delay == 0 : channel == 127) {
      wrapped_ticks_ += kIsPicoHarp ? 65536 : Layout == T3Layout::kHydraHarp1 ? 1024 : 1024 * std::max(sync, 1U);
    } else if (kIsPicoHarp ? channel == 15 : channel < 80) {
      on_marker((kIsPicoHarp ? delay : channel) & 15U, wrapped_ticks_ + sync, records_ + index);
    }
  }
}

// One record can carry several markers.
void T3Scanner::on_marker(unsigned mask, uint64_t tick, uint64_t record) {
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
  line_.frame = frame_;
  line_.y = next_y_++;
  line_.first_record = record;
  line_.start_tick = line_.stop_tick = tick;
  line_.photons.clear();
  is_in_line_ = true;
}

}  // namespace annflim
