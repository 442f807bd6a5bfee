#include "tests/support/scope.h"

namespace annflim::testing {

std::vector<float> Scope::sum(std::vector<float> counts, const std::vector<float>& more) {
  std::ranges::transform(counts, more, counts.begin(), std::plus());
  return counts;
}

std::vector<float> Scope::draw(const DecayParameters& decay, double photons, const Microscope& microscope,
                               size_t pixels) {
  return microscope.draw_many(decay, photons, pixels, ++seed_);
}

std::vector<float> Scope::draw_across(const DecayParameters& decay, double photons, double reach_ns) {
  std::vector<float> counts;
  Microscope microscope = kUsual;
  for (size_t pixel = 0; pixel < kSide * kSide; ++pixel) {
    microscope.delay_ns = Interval{-reach_ns, reach_ns}.at(static_cast<double>(pixel % kSide) / (kSide - 1));
    std::ranges::copy(draw(decay, photons, microscope, 1), std::back_inserter(counts));
  }
  return counts;
}

void Scope::write(const std::string& name, const std::vector<float>& counts, const Microscope& microscope) const {
  const size_t side = counts.size() == microscope.bins ? 1 : kSide;
  CubeInfo info{side, side, microscope.bins, counts.size() / (side * side * microscope.bins)};
  if (std::ranges::any_of(counts, [](float count) { return count != std::floor(count); }))
    info.type = SampleType::kFloat;
  info.bin_width_ns = microscope.bin_width_ns;
  if (microscope.period_ns > 0) info.period_ns = microscope.period_ns;
  if (info.frames > 1) {
    folder.write_array(name, {info.frames, side, side, info.bins}, counts);
  } else {
    folder.write_counts(name, info, counts);
  }
}

Outcome Scope::fit(const std::string& data, const std::string& flags, const std::string& more) const {
  Outcome outcome = run(folder, fmt::format("fit {} {} {} --json --force -o r.h5", data, flags, more));
  EXPECT_EQ(outcome.status, 0) << flags << " " << more << "\n" << outcome.err;
  return outcome;
}

}  // namespace annflim::testing
