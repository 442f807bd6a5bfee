#include "deploy/report/summary.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "deploy/calibrate/typical_decay.h"
#include "deploy/core/json.h"
#include "deploy/core/statistics.h"
#include "deploy/core/text.h"
#include "deploy/engine/pooled/pooled_values.h"

namespace annflim {
namespace {

/// Pixels. They give a median to about 1%, and a live image has no time for more.
constexpr size_t kEnoughForMedian = 4000;

std::string figure(double value, int digits = 4) {
  return std::isfinite(value) ? fmt::format("{:#.{}g}", value, digits) : "-";
}

/// Its name, its pooled fit, and so many of the other cells.
std::string table_line(std::string_view name, std::string_view pooled, const std::array<std::string, 5>& cells,
                       size_t shown) {
  std::string text = fmt::format("  {:<21} {:<21} ", name, pooled);
  for (size_t index = 0; index < shown; ++index) text += fmt::format("{:<13}", cells[index]);
  return text.substr(0, text.find_last_not_of(' ') + 1) + "\n";
}

std::string with_sigma(double value, double sigma) {
  return std::isfinite(value) ? figure(value) + " +- " + figure(sigma, 2) : "-";
}

std::string table_of(const Summary& summary) {
  const bool has_truth =
      std::ranges::any_of(summary.rows, [](const Summary::Row& row) { return std::isfinite(row.rmse); });
  const bool is_image = summary.pixels > 1;
  const size_t shown = has_truth ? 5 : is_image ? 3 : 1;
  std::string text = table_line(
      "", "pooled fit", {is_image ? "pixels' mean" : "this method", "their SD", "median sigma", "bias", "RMSE"}, shown);
  for (const Summary::Row& row : summary.rows) {
    const QuantityInfo& about = describe(row.quantity);
    text += table_line(about.units == "1" ? std::string(about.name) : fmt::format("{} ({})", about.name, about.units),
                       with_sigma(row.pooled, row.pooled_total_sigma),
                       {figure(row.mean), figure(row.deviation, 3), figure(row.median_sigma, 3), figure(row.bias, 2),
                        figure(row.rmse, 3)},
                       shown);
  }
  return text;
}

std::string table_of(std::span<const DerivedSummary> derived) {
  if (derived.empty()) return "";
  std::string text = "Derived\n" + table_line("", "pooled fit", {"pixels' mean", "their SD", "median sigma"}, 3);
  for (const DerivedSummary& map : derived)
    text += table_line(map.name, with_sigma(map.pooled.value, map.pooled.total_sigma),
                       {figure(map.mean), figure(map.deviation, 3), figure(map.median_sigma, 3)}, 3);
  return text;
}

std::string components_in_words(const Summary& summary) {
  if (summary.evidence.empty()) return "";
  const ComponentTrial& last = summary.evidence.back();
  if (!summary.shows_evidence) {
    if (last.support == LrtOutcome::kSupported && !last.has_scatter) return "";
    if (last.support == LrtOutcome::kSupported)
      return "A weak component that is shorter than the IRF is taken as scattered light (--components).\n";
    const auto reason = last.has_scatter && summary.evidence.size() > 2 ? LrtOutcome::kScatter : last.support;
    return fmt::format("The data support {} component{}: another is {}{}.\n", summary.supported_components,
                       summary.supported_components == 1 ? "" : "s", in_words(reason),
                       summary.drops_unsupported ? ", and is dropped (--components)" : "");
  }
  std::string text = fmt::format("  {:<14}{:<12}{:<18}{:<16}{:<15}{}\n", "components", "shift (ns)", "reduced deviance",
                                 "deviance gained", "tau_mean (ns)", "the last one is");
  for (const ComponentTrial& trial : summary.evidence) {
    text +=
        fmt::format("  {:<14}{:<12.4f}{:<18}{:<16}{:<15}{}\n",
                    fmt::format("{}{}", trial.components, trial.has_scatter ? " + scatter" : ""), trial.shift_ns,
                    figure(trial.reduced_deviance, 3), trial.components > 1 ? with_commas(trial.lrt_statistic) : "-",
                    figure(trial.tau_mean_ns), in_words(trial.support));
  }
  return text;
}

void add_diagnostics(Diagnostics diagnostics, Json& json) {
  json["warnings"] = texts_of(diagnostics, Diagnostic::Level::kWarning);
  std::erase_if(diagnostics, [](const Diagnostic& found) { return found.id.empty(); });
  json["diagnostics"] = diagnostics;
}

std::string budget_in_words(const ErrorBudget& budget) {
  std::vector<std::string> parts;
  for (const ErrorBudget::Part& part : budget.parts()) {
    if (part.sigma > 0) parts.push_back(fmt::format("{} {}", part.meaning, figure(part.sigma, 2)));
  }
  if (parts.size() < 2) return parts.empty() ? "" : "The pooled sigmas are of photon noise alone.\n";
  return fmt::format("The pooled sigma of tau_mean is mostly from {} (in ns: {}).\n", budget.largest().meaning,
                     fmt::join(parts, ", "));
}

}  // namespace

const Summary::Row* Summary::find(Quantity quantity) const {
  const auto row = std::ranges::find(rows, quantity, &Row::quantity);
  return row != rows.end() ? &*row : nullptr;
}

Summary summarise(const Plan& plan, const Result& fit) {
  const Maps& maps = fit.maps;
  const MapTotals totals = fit.totals();
  Summary summary{.title = plan.title,
                  .planes = fit.stack ? fit.stack->planes : 1,
                  .pixels = totals.pixels,
                  .pooled_pixels = fit.pooled_pixels,
                  .pooled_photons = fit.pooled.photons(),
                  .shift_ns = plan.instrument.shift_ns};
  if (fit.pooled.succeeded()) {
    summary.reduced_deviance = reduced_deviance(plan.instrument.response(), in_window(fit.decay, plan.instrument),
                                                fit.pooled.expected, free_parameters(fit.pooled.bounds));
    summary.budget = fit.budget[Quantity::kTauMean];
    summary.supported_components = fit.supported_components;
    summary.shows_evidence = !plan.evidence.empty();
    summary.evidence = summary.shows_evidence ? plan.evidence : fit.evidence;
    summary.drops_unsupported = plan.pooled.rules.drops_unsupported;
  }
  summary.flagged = totals.flagged;
  summary.are_lifetimes_apparent = plan.estimator->phasor_omega_per_ns.has_value();
  for (size_t index = 0; index < kQuantityCount; ++index) {
    const auto quantity = static_cast<Quantity>(index);
    if (!maps.has(quantity) || is_count(quantity) || quantity == Quantity::kAmplitude ||
        quantity == Quantity::kGsCorrelation)
      continue;
    // A method's one lifetime is not the first of several.
    if (quantity == Quantity::kTau1 && !maps.has(Quantity::kTau2) && maps.has(Quantity::kTauMean) && !plan.model)
      continue;
    const bool is_pooled = fit.pooled.maps.has(quantity);
    const Moments& moments = totals.moments[quantity];
    summary.rows.push_back({quantity, is_pooled ? fit.pooled.value(quantity) : kNoValue,
                            is_pooled ? fit.pooled.sigma(quantity) : kNoValue, moments.mean(), moments.deviation(),
                            quantile(maps.sigma(quantity), 0.5, kEnoughForMedian)});
    if (is_pooled) summary.rows.back().pooled_total_sigma = fit.budget[quantity].total();
  }

  // Those that follow from the pooled decay, but are no part of its fit.
  const PooledValues pooled = pooled_values(plan, fit, {});
  for (Summary::Row& row : summary.rows) {
    const ValueAndSigma& own = pooled.values[row.quantity];
    if (std::isfinite(own.value))
      std::tie(row.pooled, row.pooled_sigma, row.pooled_total_sigma) =
          std::tuple(own.value, own.sigma, own.total_sigma);
  }

  std::vector<float> photons;
  const size_t step =
      (std::min(fit.pooled_pixels, fit.pooled_pixels * maps.pixels() / totals.pixels) / kEnoughForMedian) | 1U;
  for (size_t pixel = 0; pixel < maps.pixels(); pixel += plan.pixels.pool ? 1 : step) {
    if ((maps.status()[pixel] & status::kNoEstimate) == 0) photons.push_back(maps.value(Quantity::kPhotons)[pixel]);
  }
  summary.median_photons = quantile(photons, 0.5);
  summary.sample_photons = photon_weighted_median(photons);
  return summary;
}

void add_errors(const Maps& maps, const Maps& truth, Summary& summary) {
  for (Summary::Row& row : summary.rows) {
    if (!truth.has(row.quantity)) continue;
    Moments errors;
    for (size_t pixel = 0; pixel < maps.pixels(); ++pixel)
      errors.add(maps.value(row.quantity)[pixel] - truth.value(row.quantity)[pixel]);
    row.bias = errors.mean();
    row.rmse = errors.rms();
  }
}

std::string to_text(const Summary& summary) {
  std::string text = fmt::format("{}{}{}, by {}\n", summary.input,
                                 summary.channel_name.empty() ? "" : ", channel " + summary.channel_name,
                                 summary.planes > 1 ? fmt::format(", {} planes", summary.planes) : "", summary.title);
  text += fmt::format("Pooled maximum-likelihood fit of {} pixel{} with {} photons: reduced deviance {}\n",
                      with_commas(static_cast<double>(summary.pooled_pixels)), summary.pooled_pixels == 1 ? "" : "s",
                      with_commas(summary.pooled_photons), figure(summary.reduced_deviance, 3));
  text += table_of(summary) + budget_in_words(summary.budget) + components_in_words(summary);
  if (summary.are_lifetimes_apparent)
    text += "A phasor's lifetimes are apparent ones: only for a single exponential do they agree with a fit's.\n";
  std::vector<std::string> flags;
  for (size_t bit = 0; bit < status::kBits.size(); ++bit) {
    if (summary.flagged[bit] > 0)
      flags.push_back(
          fmt::format("{} {}", with_commas(static_cast<double>(summary.flagged[bit])), status::kBits[bit].meaning));
  }
  if (summary.pixels > 1 && summary.pooled_pixels > 0)
    text += fmt::format("A fitted pixel {} {} photons (median).\n",
                        summary.find(Quantity::kEffectiveRadius) != nullptr ? "is worth" : "has",
                        with_commas(summary.median_photons));
  if (!flags.empty()) {
    text += fmt::format("Of {} pixel{}: {}.\n", with_commas(static_cast<double>(summary.pixels)),
                        summary.pixels == 1 ? "" : "s", fmt::join(flags, "; "));
  }
  if (!summary.files.empty()) text += fmt::format("Wrote {}\n", fmt::join(summary.files, ", "));
  return text;
}

std::string pixels_in_words(const Summary& summary) {
  if (summary.pooled_pixels == 0) return "No pixel is fitted";
  return fmt::format("{} pixels fitted, with {} photons (median)",
                     with_commas(static_cast<double>(summary.pooled_pixels)), with_commas(summary.median_photons));
}

std::string to_json(const Summary& summary) {
  Json json{{"input", summary.input},
            {"method", summary.title},
            {"channel", summary.channel},
            {"detector", summary.detector},
            {"planes", summary.planes},
            {"shift_ns", summary.shift_ns},
            {"drift_ns", summary.drift_ns},
            {"pooled",
             {{"pixels", summary.pooled_pixels},
              {"photons", summary.pooled_photons},
              {"reduced_deviance", summary.reduced_deviance}}},
            {"pixels", {{"count", summary.pixels}, {"median_photons", summary.median_photons}}}};
  for (const Summary::Row& row : summary.rows) {
    const std::string name(name_of(row.quantity));
    json["pooled"][name] = row.pooled;
    json["pooled"][name + "_sigma"] = row.pooled_sigma;
    json["pooled"][name + "_total_sigma"] = row.pooled_total_sigma;
    json["pixels"][name] = {{"mean", row.mean}, {"sd", row.deviation}, {"median_sigma", row.median_sigma}};
    if (std::isfinite(row.rmse)) json["pixels"][name].update({{"bias", row.bias}, {"rmse", row.rmse}});
  }
  for (size_t bit = 0; bit < status::kBits.size(); ++bit)
    json["status"][status::kBits[bit].name] = summary.flagged[bit];
  json["pooled"]["supported_components"] = summary.supported_components;
  for (const ErrorBudget::Part& part : summary.budget.parts()) json["error_budget"][part.name] = part.sigma;
  json["error_budget"]["largest"] = summary.budget.largest().name;
  json["evidence"] = Json::array();
  for (const ComponentTrial& trial : summary.evidence) {
    json["evidence"].push_back({{"components", trial.components},
                                {"scatter", trial.has_scatter},
                                {"shift_ns", trial.shift_ns},
                                {"reduced_deviance", trial.reduced_deviance},
                                {"deviance_gained", trial.lrt_statistic},
                                {"tau_mean", trial.tau_mean_ns},
                                {"verdict", in_words(trial.support)}});
  }
  json["apparent_lifetimes"] = summary.are_lifetimes_apparent;
  add_diagnostics(summary.diagnostics, json);
  json["files"] = summary.files;
  return to_text(json);
}

std::string to_text(const FileSummary& summary) {
  std::string text;
  for (const Summary& channel : summary.channels) text += to_text(channel);
  return text + table_of(summary.derived) +
         (summary.files.empty() ? "" : fmt::format("Wrote {}\n", fmt::join(summary.files, ", ")));
}

std::string to_json(const FileSummary& summary) {
  Json json{{"input", summary.input}};
  for (const Summary& channel : summary.channels) {
    Json own = parse_json(to_json(channel));
    own.erase("files");
    (channel.channel_name.empty() ? json : json["channels"][channel.channel_name]) = own;
  }
  for (const DerivedSummary& map : summary.derived) {
    Json& own = json["derived"];
    own["expressions"][map.name] = map.expression;
    own["pooled"][map.name] = map.pooled.value;
    own["pooled"][map.name + "_sigma"] = map.pooled.sigma;
    own["pooled"][map.name + "_total_sigma"] = map.pooled.total_sigma;
    own["pixels"][map.name] = {{"mean", map.mean}, {"sd", map.deviation}, {"median_sigma", map.median_sigma}};
  }
  add_diagnostics(summary.diagnostics, json);
  json["files"] = summary.files;
  return to_text(json);
}

}  // namespace annflim
