#include "deploy/calibrate/decay_shape.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "deploy/calibrate/tac_range.h"
#include "deploy/core/error.h"
#include "deploy/core/statistics.h"
#include "deploy/core/text.h"
#include "deploy/diagnostics/thresholds.h"

namespace annflim {
namespace {

double sum_of(std::span<const double> counts) { return std::reduce(counts.begin(), counts.end()); }

/// Of equal groups of bins, of which there are at least half as many as `most`.
std::vector<double> group_sums(std::span<const double> counts, size_t most) {
  const size_t length = (counts.size() + most - 1) / most;
  std::vector<double> sums;
  for (size_t first = 0; first + length <= counts.size(); first += length)
    sums.push_back(sum_of(counts.subspan(first, length)));
  return sums;
}

bool is_flat(std::span<const double> counts) {
  const std::vector<double> blocks = group_sums(counts, 16);
  const auto count = static_cast<double>(blocks.size());
  const double mean = sum_of(blocks) / count;
  // Uneven bins give flat light a ripple of a few percent.
  const double variance = mean + std::pow(threshold::kRippleOfFlat * mean, 2);
  double chi_square = 0;
  for (const double block : blocks) chi_square += std::pow(block - mean, 2) / variance;
  return chi_square < count + threshold::kSigmas * std::sqrt(2 * count);
}

/// How far a curve stays above a fifth of its height on either side of its peak, in groups of bins.
struct Flanks {
  double before = 0, after = 0, groups = 0;
  bool falls_to_floor = false;

  explicit Flanks(std::span<const double> counts) {
    const std::vector<double> sums = group_sums(counts, 128);
    const auto [floor, top] = std::ranges::minmax(sums);
    groups = static_cast<double>(sums.size());
    if (top - floor < 2 * threshold::kSigmas * std::sqrt(top)) return;
    const auto is_low = [level = floor + (top - floor) / 5](double sum) { return sum < level; };
    const auto peak = std::ranges::max_element(sums);
    const auto end = std::find_if(peak, sums.end(), is_low);
    falls_to_floor = end != sums.end();
    after = static_cast<double>(end - peak);
    before = static_cast<double>(std::find_if(std::make_reverse_iterator(peak), sums.rend(), is_low) -
                                 std::make_reverse_iterator(peak));
  }

  bool are_of_decay() const { return after > 2 * before + 1; }
  /// A late pulse is also cut off at its peak, but has risen quickly.
  bool are_reversed() const { return before > 2.5 * after + 2 && (falls_to_floor || before > groups / 8); }
};

/// Of pulses that are evenly spaced and alike, in bins. 0 if there are no two such.
double spacing_of_pulses(std::span<const double> counts) {
  std::vector<double> rises;
  for (const IndexRange pulse : find_pulses(counts)) {
    const std::span<const double> own = counts.subspan(pulse.begin, pulse.size());
    const size_t peak = find_peak(own);
    if (own[0] < own[peak] / 2 && peak + 1 < own.size())
      rises.push_back(static_cast<double>(pulse.begin) + find_rise(own));
  }
  if (rises.size() < 2) return 0;
  const double spacing = (rises.back() - rises[0]) / static_cast<double>(rises.size() - 1);
  const auto quarter = static_cast<size_t>(spacing / 4);
  for (size_t k = 1; k < rises.size(); ++k) {
    if (std::abs(rises[k] - rises[k - 1] - spacing) > 1 + spacing / 100) return 0;
    // Two lasers that take turns differ in brightness or in lifetime.
    for (const size_t lag : {size_t{0}, quarter}) {
      const auto part = [&](double rise) { return static_cast<size_t>(rise) + lag; };
      if (part(rises[k]) + quarter > counts.size()) continue;
      const double first = sum_of(counts.subspan(part(rises[0]), quarter));
      if (std::abs(sum_of(counts.subspan(part(rises[k]), quarter)) - first) >
          first / 10 + threshold::kSigmas * std::sqrt(2 * first))
        return 0;
    }
  }
  return spacing;
}

/// It starts within a decay, at the level at which it ends after a later pulse.
bool runs_over_its_end(std::span<const double> counts) {
  const std::vector<double> sums = group_sums(counts, 256);
  const size_t edge = std::max<size_t>(counts.size() / 128, 2);
  const double first = sum_of(counts.first(edge));
  const double last = sum_of(counts.last(edge));
  return find_pulses(counts).size() == 2 && 2 * find_peak(counts) > counts.size() && first > 0.6 * last &&
         first < 1.1 * last && sums[0] > 3 * std::ranges::min(sums);
}

}  // namespace

bool is_shaped_like_irf(std::span<const double> decay, std::string_view file_name) {
  const std::string name = lowercase(to_utf8(utf8_path(std::string(file_name)).filename()));
  constexpr auto kWords =
      std::to_array<std::string_view>({"irf", "prompt", "response", "scatter", "ludox", "urea", "shg"});
  const bool is_named_so =
      std::ranges::any_of(kWords, [&](std::string_view word) { return name.find(word) != std::string::npos; });
  const IndexRange range = find_tac_range(decay);
  if (range.size() < 3) return false;
  const std::span<const double> counts = decay.subspan(range.begin, range.size());
  const double floor = quantile({counts.begin(), counts.end()}, 0.25);
  const size_t peak = find_peak(counts);
  const double height = counts[peak] - floor;
  if (height < 50 || height < 10 * floor || peak == 0) return false;
  // In bins, from the peak down to a fifth of it.
  const auto reach = [&](ptrdiff_t side) {
    auto bin = static_cast<ptrdiff_t>(peak);
    while (bin + side >= 0 && bin + side < std::ssize(counts) && counts[bin] - floor > height / 5) bin += side;
    return static_cast<size_t>(std::abs(bin - static_cast<ptrdiff_t>(peak)));
  };
  const size_t rise = reach(-1);
  const size_t fall = reach(1);
  const auto light_in = [&](IndexRange bins) {
    return std::reduce(counts.data() + bins.begin, counts.data() + bins.end) - floor * static_cast<double>(bins.size());
  };
  const IndexRange pulse{peak - std::min(peak, 3 * rise), std::min(peak + 2 * fall + 1, counts.size())};
  // On coarse bins a short lifetime looks the same.
  return 2 * fall <= (is_named_so ? 8 : 3) * rise + 2 && 8 * (rise + fall) < decay.size() && decay.size() >= 64 &&
         light_in(pulse) > 0.8 * light_in({0, counts.size()});
}

void require_decay(std::span<const double> decay, const std::string& name,
                   const std::function<std::vector<double>()>& photons_by_row) {
  constexpr size_t kFewestForShape = 16;
  const IndexRange range = find_tac_range(decay);
  const std::span<const double> counts = decay.subspan(range.begin, range.size());
  if (counts.size() < kFewestForShape || sum_of(counts) < threshold::kPhotonsForShift) return;
  const Flanks flanks(counts);
  if (flanks.are_of_decay()) return;
  const bool is_level = is_flat(counts);
  // A short lifetime has even flanks too, but narrow ones.
  if (photons_by_row && (is_level || flanks.before + flanks.after == 0 ||
                         flanks.before + flanks.after > flanks.groups / 8 || find_pulses(counts).size() > 1)) {
    const std::vector<double> rows = photons_by_row();
    const size_t peak = rows.size() >= kFewestForShape ? find_peak(rows) : rows.size();
    // No sample's brightness falls so steadily from a sharp edge.
    const auto rises = [](double early, double late) {
      return late > early + threshold::kSigmas * std::sqrt(early + late + 1);
    };
    if (peak < rows.size() / 2 && Flanks(rows).are_of_decay() && Flanks(rows).falls_to_floor &&
        rows[peak + 3] < 0.95 * rows[peak] &&
        std::adjacent_find(rows.begin() + static_cast<ptrdiff_t>(peak), rows.end(), rises) == rows.end() &&
        !flanks.are_reversed())
      bad_data("{} has its decay along its first axis, but the bins are taken to be the last; give --axes HYX", name);
  }
  require_more_than_flat(counts, name);
  if (flanks.are_reversed() && flatness_of_top(decay) < threshold::kFlatnessOfAny)
    bad_data("{} rises slowly and falls at once, so its time axis is reversed; export it with time running forward",
             name);
}

void require_more_than_flat(std::span<const double> counts, const std::string& name) {
  if (counts.size() >= 8 && sum_of(counts) >= threshold::kPhotonsForShift && is_flat(counts))
    bad_data("{} shows no decay: its photons are spread evenly in time, as dark counts and room light are (--channel)",
             name);
}

double flatness_of_top(std::span<const double> counts) {
  const IndexRange range = find_tac_range(counts);
  if (range.size() < 6) return 0;
  const std::vector<double> sums = group_sums(counts, 128);
  // Ends that record nothing are no floor.
  const double floor = std::ranges::min(group_sums(counts.subspan(range.begin, range.size()), 128));
  const double top = std::ranges::max(sums);
  const auto above = [&](double part) {
    return static_cast<double>(std::ranges::count_if(
        sums, [&](double sum) { return sum > std::lerp(floor > top / 2 ? 0 : floor, top, part); }));
  };
  const bool is_wide = above(0.5) >= std::max(5.0, static_cast<double>(sums.size()) / 12) &&
                       above(0.2) < 0.9 * static_cast<double>(sums.size());
  return is_wide && top > 1000 ? above(0.8) / above(0.2) : 0;
}

std::optional<double> find_period_ns(std::span<const double> decay, const Recording& data) {
  const IndexRange range = find_tac_range(decay);
  const std::span<const double> counts = decay.subspan(range.begin, range.size());
  if (sum_of(counts) < threshold::kPhotonsForShift) return std::nullopt;
  const double spacing_ns = spacing_of_pulses(counts) * data.axis.bin_width_ns;
  if (spacing_ns == 0)
    return !data.period_ns && range.size() + 2 >= decay.size() && runs_over_its_end(counts)
               ? std::optional(data.axis.span_ns())
               : std::nullopt;
  // A sync that is divided comes with every so many pulses.
  const double whole_ns = data.period_ns.value_or(data.axis.span_ns());
  const double pulses = std::round(whole_ns / spacing_ns);
  if (pulses >= 2 && std::abs(whole_ns / pulses / spacing_ns - 1) < threshold::kSameTiming) return whole_ns / pulses;
  return !data.period_ns && whole_ns > 2 * spacing_ns ? std::optional(spacing_ns) : std::nullopt;
}

}  // namespace annflim
