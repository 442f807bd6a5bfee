#include "deploy/decay/decay_model.h"

#include <numeric>

#include "deploy/decay/irf_floor.h"
#include "tests/support/harness.h"
#include "tests/support/photons.h"

namespace annflim::testing {
namespace {

struct Case {
  const char* name;
  Microscope microscope;
  DecayParameters decay;
  size_t finer_irf = 1;
};

const std::vector<Case> kCases{
    {"TwoLifetimesAndBackground", {}, two_lifetimes(0.7, 0.4, 2.5, 0.05)},
    {"ShorterThanABin",
     {.bins = 165, .bin_width_ns = 0.032, .period_ns = 0, .irf_sigma_ns = 0.163, .irf_tail_ns = 0},
     DecayParameters::single(0.024)},
    {"FarShorterThanABinWithAFineIrf",
     {.bins = 64, .bin_width_ns = 0.2, .period_ns = 0},
     two_lifetimes(0.95, 0.03, 1),
     16},
    {"LongerThanThePeriod", {}, DecayParameters::single(15)},
    {"ShiftedByAPartOfABin", {.delay_ns = -0.071}, two_lifetimes(0.5, 0.2, 1)},
    {"PulseThatWrapsAround", {.delay_ns = 10.95}, DecayParameters::single(1)},
    {"SeveralPeriodsInTheRecording", {.period_ns = 4.7}, DecayParameters::single(2)},
    {"PeriodLongerThanTheRecording", {.period_ns = 25.3}, DecayParameters::single(9)},
    {"ThreeLifetimesAndScatter", {}, {3, {0.2, 1, 4}, {0.5, 0.3, 0.2}, 0.02, 0.05}},
    {"Tail", {.bins = 64, .bin_width_ns = 0.333, .period_ns = 0, .irf_sigma_ns = 0}, two_lifetimes(0.8, 0.1, 3)},
    {"TailWithEarlierPulses", {.irf_sigma_ns = 0}, two_lifetimes(0.8, 0.5, 9)},
};

class AgainstPhotons : public ::testing::TestWithParam<Case> {};

TEST_P(AgainstPhotons, TheHistogramAgreesWithinPoissonNoise) {
  constexpr size_t kPhotons = 3'000'000;
  const Case& given = GetParam();
  std::mt19937_64 random(1);
  const std::vector<float> counts = given.microscope.draw(given.decay, kPhotons, random);
  const std::vector<double> fractions = DecayModel(given.microscope.instrument(given.finer_irf)).shape(given.decay);
  EXPECT_NEAR(std::reduce(fractions.begin(), fractions.end()), 1, 1e-6);
  double chi_square = 0;
  double bins = 0;
  for (size_t bin = 0; bin < fractions.size(); ++bin) {
    const double expected = kPhotons * fractions[bin];
    if (expected < 10 && counts[bin] < 30) continue;
    chi_square += std::pow(counts[bin] - expected, 2) / expected;
    ++bins;
  }
  EXPECT_LT(chi_square, bins + 4 * std::sqrt(2 * bins));
}

INSTANTIATE_TEST_SUITE_P(DecayModel, AgainstPhotons, ::testing::ValuesIn(kCases),
                         [](const auto& item) { return item.param.name; });

TEST(DecayModel, AWindowIsTheSameCurveRescaled) {
  Instrument instrument = Microscope().instrument();
  const DecayParameters decay = two_lifetimes(0.6, 0.3, 5);
  const std::vector<double> whole = DecayModel(instrument).shape(decay);
  instrument.window = {32, 200};  // starts inside the pulse
  const std::vector<double> part = DecayModel(instrument).shape(decay);
  const double fraction = std::reduce(whole.begin() + 32, whole.begin() + 200);
  for (size_t bin = 0; bin < part.size(); ++bin) EXPECT_NEAR(part[bin] * fraction / whole[32 + bin], 1, 1e-6);
}

TEST(DecayModel, TheAmplitudeIsInCountsPerBinAtTimeZero) {
  const Microscope tail{.bins = 1000, .bin_width_ns = 0.1, .period_ns = 0, .irf_sigma_ns = 0};
  std::vector<double> fractions(tail.bins);
  // K exp(-t / tau) a bin holds K tau / width photons.
  EXPECT_NEAR(DecayModel(tail.instrument()).shape(DecayParameters::single(2), fractions), 0.1 / 2, 1e-9);
}

double total(const Irf& irf) { return std::reduce(irf.counts.begin(), irf.counts.end()); }

TEST(IrfFloor, IsRemovedWithItsNoiseAndLeavesAnEcho) {
  const Irf clean = Microscope().instrument().irf.value_or(Irf());
  Irf recorded = clean;
  std::mt19937_64 random(1);
  for (size_t bin = 0; bin < 256; ++bin) {
    const double mean = clean.counts[bin] / 100 + (bin >= 100 ? clean.counts[bin - 100] / 2000 : 0) + 25;
    recorded.counts[bin] = bin < 10 || bin > 240 ? 0 : std::poisson_distribution<int>(mean)(random);
  }
  const IrfFloor floor = find_floor(recorded);
  EXPECT_NEAR(floor.level, 25, 1);
  const Irf irf = without_floor(recorded, floor);
  EXPECT_NEAR(total(irf), 10'500, 300);
  EXPECT_NEAR(total(main_pulse(irf)), 10'000, 300);
  EXPECT_NEAR(main_pulse(irf).centre_ns(), 1.56, 0.005);
}

TEST(IrfFloor, IsNotInventedUnderACleanPulse) {
  for (const double tail_ns : {0.0, 0.06, 2.0}) {
    for (const double cut : {0.0, 1e-3}) {
      Irf irf = Microscope{.irf_sigma_ns = 0.2, .irf_tail_ns = tail_ns}.instrument().irf.value_or(Irf());
      const double peak = std::ranges::max(irf.counts);
      for (double& count : irf.counts) count = count < cut * peak ? 0 : std::round(count * 1e3) / 1e3;
      EXPECT_NEAR(total(without_floor(irf, find_floor(irf))) / total(irf), 1, 1e-4) << tail_ns << " " << cut;
    }
  }
}

TEST(Irf, OnlyOnePulseIsKeptOfALongRecording) {
  Irf irf{0, 0.1, std::vector<double>(250)};
  irf.counts[20] = 100;
  irf.counts[145] = 99;
  EXPECT_EQ(total(one_pulse(irf, 12.5)), 100);
}

}  // namespace
}  // namespace annflim::testing
