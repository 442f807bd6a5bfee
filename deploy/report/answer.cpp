#include "deploy/report/answer.h"

#include <fmt/ranges.h>

#include <cmath>
#include <set>

#include "deploy/core/text.h"
#include "deploy/diagnostics/catalogue.h"
#include "deploy/diagnostics/thresholds.h"

namespace annflim {
namespace {

using enum Quantity;

/// To the digits that two of the sigma reach.
std::string with_uncertainty(double value, double sigma) {
  if (!(sigma > 0)) return fmt::format("{:.4g}", value);
  const int decimals = std::clamp(1 - static_cast<int>(std::floor(std::log10(sigma))), 0, 6);
  return fmt::format("{:.{}f} +- {:.{}f}", value, decimals, sigma, decimals);
}

/// The pooled fit's, or else the pixels' mean.
std::string value_in_words(const Summary::Row& row) {
  const QuantityInfo& about = describe(row.quantity);
  return fmt::format("{} = {}{}", about.name,
                     std::isfinite(row.pooled) ? with_uncertainty(row.pooled, row.pooled_total_sigma)
                                               : fmt::format("{:.3g}", row.mean),
                     about.units == "1" ? "" : fmt::format(" {}", about.units));
}

bool is_mean_poorly_known(const Summary& summary) {
  const Summary::Row* mean = summary.find(kTauMean);
  const Summary::Row* other = summary.find(kTauIntensity);
  return mean != nullptr && other != nullptr && summary.budget.irf_shape > threshold::kPoorlyKnown * mean->pooled &&
         other->pooled_total_sigma / other->pooled < mean->pooled_total_sigma / mean->pooled;
}

std::string answer_line(const Summary& summary) {
  std::vector<Quantity> shown{kTauMean};
  if (summary.supported_components > 1)
    shown.insert(is_mean_poorly_known(summary) ? shown.begin() : shown.end(), kTauIntensity);
  shown.insert(shown.end(), {kFretEfficiency, kAnisotropy, kR0, kRotationTime, kG, kS, kShare1, kShare2, kShare3});
  shown.insert(shown.end(), kPatterns.begin(), kPatterns.end());
  std::vector<std::string> values;
  for (const Quantity quantity : shown) {
    if (const Summary::Row* row = summary.find(quantity); row != nullptr && summary.pooled_pixels > 0)
      values.push_back(value_in_words(*row));
  }
  if (values.empty() && summary.pooled_pixels > 0 && !summary.rows.empty())
    values.push_back(value_in_words(summary.rows[0]));
  return fmt::format("{}{}: {}\n", summary.input,
                     summary.channel_name.empty() ? "" : ", channel " + summary.channel_name,
                     values.empty() ? "no pixel is fitted" : fmt::to_string(fmt::join(values, ", ")));
}

std::string components_line(const Summary& summary) {
  const Summary::Row* first = summary.find(kTau1);
  const Summary::Row* second = summary.find(kTau2);
  const Summary::Row* fraction = summary.find(kFraction1);
  if (summary.supported_components != 2 || first == nullptr || second == nullptr || fraction == nullptr ||
      summary.find(kTau3) != nullptr)
    return "";
  return fmt::format("  Its components are {:.3g} ns ({:.0f}% of the amplitude) and {:.3g} ns.\n", first->pooled,
                     100 * fraction->pooled, second->pooled);
}

std::string map_line(const Summary& summary) {
  if (summary.pixels <= 1 || summary.pooled_pixels == 0 || summary.rows.empty()) return "";
  const Summary::Row& row = summary.rows[0];
  const auto count = [](size_t pixels) { return with_commas(static_cast<double>(pixels)); };
  return fmt::format("  {} of {} pixels are pooled. Their own {} averages {:.3g} (SD {:.2g}), by {}.\n",
                     count(summary.pooled_pixels), count(summary.pixels), name_of(row.quantity), row.mean,
                     row.deviation, summary.title);
}

}  // namespace

std::string answer_lines(const FileSummary& summary) {
  std::string text;
  for (const Summary& channel : summary.channels) text += answer_line(channel);
  for (const DerivedSummary& map : summary.derived) {
    text += fmt::format("{}: {} = {}\n", summary.input, map.name,
                        std::isfinite(map.pooled.value) ? with_uncertainty(map.pooled.value, map.pooled.total_sigma)
                                                        : fmt::format("{:.3g}", map.mean));
  }
  return text;
}

std::string assumptions_in_words(const Diagnostics& diagnostics) {
  std::string text;
  std::set<std::string> told;
  for (const Diagnostic& found : diagnostics) {
    if (is_assumption(found) && told.insert(found.id == "irf_in_folder" ? found.text : found.id).second)
      text += fmt::format("note: {}\n", found.text);
  }
  return text;
}

std::string short_answer(const FileSummary& summary) {
  std::string text = answer_lines(summary);
  if (summary.channels.size() == 1) text += components_line(summary.channels[0]) + map_line(summary.channels[0]);
  if (std::ranges::any_of(summary.channels, is_mean_poorly_known))
    text += "  The IRF's shape leaves tau_mean poorly known. A well measured IRF would settle it (--irf).\n";
  return text + assumptions_in_words(summary.diagnostics) + fmt::format("Wrote {}\n", fmt::join(summary.files, ", "));
}

}  // namespace annflim
