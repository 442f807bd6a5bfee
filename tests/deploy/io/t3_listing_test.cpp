#include "deploy/io/photons/t3_photon_cube.h"

#include <random>

#include "tests/support/harness.h"
#include "tests/support/property.h"

namespace annflim::testing {
namespace {

void check_random_line(uint64_t seed, bool is_pico_harp, bool is_backward) {
  std::mt19937_64 random(seed);
  const uint64_t wrap = is_pico_harp ? 65536 : 1024;
  const size_t width = 1 + random() % 700;
  const size_t bins = 1 + random() % 300;
  const ScanSetup setup{is_pico_harp ? T3Layout::kPicoHarp : T3Layout::kGeneric, width, 2, 1, 2, 4, true};
  const uint64_t mean_gap = uint64_t{1} << random() % 23;
  ScanLine line{
      .y = is_backward ? 1U : 0U, .start_tick = 5 * wrap + 7, .overflow_ticks = 5 * wrap, .detectors = {0, 2}};
  line.stop_tick = line.start_tick + 1 + random() % (600 * mean_gap);
  PhotonRow expected;
  uint64_t late = 0;
  for (uint64_t count = 0, tick = line.overflow_ticks, wraps = 5; count < 700; ++count) {
    tick += random() % (2 * mean_gap);
    while (wraps < tick / wrap) {
      const uint64_t step = is_pico_harp ? 1 : std::min<uint64_t>(tick / wrap - wraps, 1023);
      line.records.push_back(is_pico_harp ? 0xF0000000 : 127U << 25U | step);
      wraps += step;
    }
    const uint64_t detector = random() % 2;
    const uint64_t delay = random() % 320;
    line.records.push_back(tick % wrap |
                           (is_pico_harp ? delay << 16U | (detector + 1) << 28U : delay << 10U | detector << 25U));
    if (detector != 1 || tick < line.start_tick || tick >= line.stop_tick) continue;
    const uint64_t x = (tick - line.start_tick) * width / line.ticks();
    if (delay < bins) expected.push_back(PhotonCode(bins).of(is_backward ? width - 1 - x : x, delay));
    late += delay < bins ? 0 : 1;
  }
  PhotonRow found;
  RC_ASSERT(list_line(line, setup, 1, bins, found) == late);
  RC_ASSERT(found == expected);
}

TEST(T3Listing, PlacesPhotonsByTheVendorsRuleInIntegers) {
  on_every_target([] {
    for_all(
        [](uint64_t seed, bool is_pico_harp, bool is_backward) { check_random_line(seed, is_pico_harp, is_backward); });
  });
}

}  // namespace
}  // namespace annflim::testing
