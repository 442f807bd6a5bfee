#include "synth/simulator.h"

#include <cmath>

namespace annflim {

std::vector<Output> truth_outputs(const Ranges& ranges) {
  std::vector<Output> outputs;
  for (const Quantity quantity : ranges.estimates()) outputs.push_back({quantity});
  return outputs;
}

Simulator::Simulator(const Instrument& instrument, const Ranges& ranges, uint64_t seed)
    : instrument_(instrument), outputs_(truth_outputs(ranges)), model_(instrument), seed_(seed) {}

Histograms Simulator::draw(IndexRange points, size_t repeats, const std::function<Specimen(size_t)>& specimen) const {
  const size_t bins = instrument_.axis.bins;
  Histograms drawn{std::vector<float>(points.size() * repeats * bins), bins,
                   Maps(outputs_, 1, points.size() * repeats)};
  const MapsView& truth = drawn.truth.view();
  std::vector<double> fractions(model_.bins());
  for (size_t index = 0; index < points.size(); ++index) {
    const size_t first = index * repeats;
    const auto [decay, photons] = specimen(points.begin + index);
    const double amplitude = photons * model_.shape(decay, fractions);
    Random random(seed_, points.begin + index);
    for (size_t bin = 0; bin < fractions.size(); ++bin) {
      random.poisson(photons * fractions[bin], repeats, &drawn.counts[first * bins + instrument_.window.begin + bin],
                     bins);
    }
    for (const Output& output : outputs_) {
      const double value = output.quantity == Quantity::kAmplitude ? amplitude : decay.value(output.quantity);
      std::fill_n(truth.value[output.quantity] + first, repeats, static_cast<float>(value));
    }
    std::fill_n(truth.value[Quantity::kPhotons] + first, repeats, static_cast<float>(photons));
    std::fill_n(truth.status + first, repeats, 0);
  }
  return drawn;
}

HammersleySet::HammersleySet(const Ranges& ranges, Interval photons, size_t points, uint64_t seed)
    : ranges_(ranges), photons_(photons), points_(points) {
  Random random(seed, ~uint64_t{0});
  for (double& offset : offsets_) offset = random.uniform();
}

Specimen HammersleySet::operator()(size_t point) const {
  std::array<double, Ranges::kDimensions> unit{};
  for (size_t dimension = 0; dimension < unit.size(); ++dimension) {
    unit[dimension] = std::fmod(radical_inverse(point, dimension) + offsets_[dimension], 1.0);
  }
  const double brightness = (static_cast<double>(point) + 0.5) / static_cast<double>(points_);
  return {ranges_.at(unit), photons_.low * std::pow(photons_.high / photons_.low, brightness)};
}

}  // namespace annflim
