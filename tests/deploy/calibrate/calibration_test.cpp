#include "deploy/calibrate/lifetime_spectrum.h"
#include "deploy/calibrate/tac_range.h"
#include "deploy/calibrate/typical_decay.h"
#include "tests/support/harness.h"
#include "tests/support/photons.h"

namespace annflim::testing {
namespace {

TEST(TacRange, LeaveOutDeadBinsRaggedEdgesAndSpikes) {
  std::vector<double> decay = as_doubles(Microscope().draw_many(two_lifetimes(0.7, 0.4, 2.5, 0.1), 1e6, 1));
  std::fill_n(decay.begin(), 8, 0);
  std::fill(decay.begin() + 244, decay.end(), 0);
  decay[8] *= 0.3;
  decay[242] *= 1.8;
  decay[243] = 3;
  EXPECT_EQ(find_tac_range(decay), (IndexRange{9, 242}));
}

TEST(TacRange, KeepAllOfACleanDecayAndItsRise) {
  EXPECT_EQ(find_tac_range(as_doubles(Microscope().draw_many(two_lifetimes(0.7, 0.4, 2.5, 0.1), 1e6, 1))),
            (IndexRange{0, 256}));
  const std::vector<double> dark = as_doubles(Microscope{.period_ns = 0}.draw_many(DecayParameters::single(2), 1e6, 1));
  const IndexRange live = find_tac_range(dark);
  EXPECT_EQ(dark[live.begin - 1], 0);
  EXPECT_EQ(live.end, 256);
}

TEST(Shift, IsFoundInAnImageOfMixedLifetimes) {
  for (const double delay_ns : {-0.31, 0.0, 0.02, 2.0}) {
    const Microscope microscope{.delay_ns = delay_ns};
    std::vector<double> decay(microscope.bins);
    for (size_t index = 0; index < 100; ++index) {
      std::ranges::transform(decay, microscope.draw_many(nadh_ranges().spread(index), 2e4, 1, index), decay.begin(),
                             std::plus());
    }
    EXPECT_NEAR(fit_first_shift(Microscope().instrument(), decay, {}).shift_ns, delay_ns, 0.002);
  }
}

TEST(Shift, IsFoundOnFineBinsWhereverTheWindowBegins) {
  const Microscope microscope{.bins = 3125, .bin_width_ns = 0.004, .delay_ns = 0.023};
  const std::vector<double> decay = as_doubles(microscope.draw_many(two_lifetimes(0.7, 0.4, 2.5), 2e6, 1));
  Instrument instrument = Microscope{.bins = 3125, .bin_width_ns = 0.004}.instrument();
  for (const size_t first : {0, 37, 251}) {
    instrument.window = {first, 3001};
    EXPECT_NEAR(fit_first_shift(instrument, decay, {}).shift_ns, 0.023, 0.002);
  }
}

TEST(LikelyRanges, HoldTheSampleAndHalfAgainAsMuch) {
  const Ranges ranges = ranges_around(std::array{two_lifetimes(0.8, 0.33, 2.5, 0.13)});
  EXPECT_TRUE(ranges.tau_ns[0].contains(0.33 / 1.5) && ranges.tau_ns[0].contains(0.33 * 1.5));
  EXPECT_TRUE(ranges.tau_ns[1].contains(2.5 / 1.5) && ranges.tau_ns[1].contains(2.5 * 1.5));
  EXPECT_TRUE(ranges.background.contains(0) && ranges.background.contains(0.26));
}

}  // namespace
}  // namespace annflim::testing
