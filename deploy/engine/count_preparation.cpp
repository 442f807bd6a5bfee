#include "deploy/engine/count_preparation.h"

#include <algorithm>
#include <numeric>

namespace annflim {

CountPreparation::CountPreparation(const Instrument& instrument, bool is_modelled, double summed_pixels,
                                   std::span<const double> typical)
    : blank_(instrument.blank.counts), modelled_pixels_(is_modelled ? summed_pixels : 0) {
  const IndexRange window = instrument.window;
  for (size_t bin = window.begin; !is_modelled && bin < window.end; ++bin) {
    if (!instrument.is_excluded(bin)) continue;
    IndexRange gap{bin, bin};
    while (gap.begin > window.begin && instrument.is_excluded(gap.begin - 1)) --gap.begin;
    while (gap.end < window.end && instrument.is_excluded(gap.end)) ++gap.end;
    IndexRange before{gap.begin, gap.begin};
    IndexRange after{gap.end, gap.end};
    const size_t reach = gap.size() / 2 + 2;
    while (before.size() < reach && before.begin > window.begin && !instrument.is_excluded(before.begin - 1))
      --before.begin;
    while (after.size() < reach && after.end < window.end && !instrument.is_excluded(after.end)) ++after.end;

    const auto typical_in = [&](IndexRange range) {
      const auto counts = typical.subspan(range.begin - window.begin, range.size());
      return std::reduce(counts.begin(), counts.end());
    };
    // Each side counts by its nearness, unless it holds fewer photons than the bin, whose noise it would multiply.
    const double own = typical[bin - window.begin];
    const auto weight_of = [&](IndexRange side, size_t other_distance) {
      return static_cast<double>(2 * other_distance + reach) * std::min(typical_in(side) / std::max(own, 1e-30), 1.0);
    };
    const double of_before = weight_of(before, gap.end - 1 - bin);
    const double of_after = weight_of(after, bin - gap.begin);
    const auto factor = [&](IndexRange side, double weight) {
      return weight > 0 ? static_cast<float>(own / typical_in(side) * weight / (of_before + of_after)) : 0.0F;
    };
    gaps_.push_back({bin, before, after, factor(before, of_before), factor(after, of_after)});
  }
}

CountsView CountPreparation::apply(CountsView counts, const std::function<double(size_t)>& summed,
                                   Buffer& buffer) const {
  if (is_empty()) return counts;
  auto* const prepared = buffer.reserve<float>(counts.pixels * counts.bins);
  counts.visit([&](const auto* samples) { std::copy_n(samples, counts.pixels * counts.bins, prepared); });
  for (size_t pixel = 0; pixel < counts.pixels; ++pixel) {
    float* own = prepared + pixel * counts.bins;
    const auto sum_of = [&](IndexRange range) { return std::reduce(own + range.begin, own + range.end); };
    for (const Gap& gap : gaps_) own[gap.bin] = gap.of_before * sum_of(gap.before) + gap.of_after * sum_of(gap.after);
    const double lacking = modelled_pixels_ - summed(pixel);
    for (size_t bin = 0; bin < blank_.size(); ++bin) own[bin] += static_cast<float>(lacking * blank_[bin]);
  }
  return {prepared, SampleType::kFloat, counts.pixels, counts.bins};
}

}  // namespace annflim
