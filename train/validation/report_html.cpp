#include <fmt/chrono.h>

#include <algorithm>
#include <cmath>

#include "deploy/core/text.h"
#include "deploy/core/version.h"
#include "deploy/render/html_page.h"
#include "deploy/render/map_picture.h"
#include "deploy/report/description.h"
#include "deploy/report/result_plots.h"
#include "train/validation/report.h"

namespace annflim {
namespace {

constexpr Quantity kMean = Quantity::kTauMean;
using Figure = std::function<double(const Trial&, size_t method)>;
using TableCells = std::vector<std::vector<std::string>>;

std::string with_units(Quantity quantity) {
  return fmt::format("{}{}", name_of(quantity), describe(quantity).units == "ns" ? " (ns)" : "");
}
std::string percent(double fraction) { return std::isfinite(fraction) ? fmt::format("{:.1f}%", 100 * fraction) : "-"; }

Series series_of(std::string name, const std::vector<Trial>& trials, Stroke stroke,
                 const std::function<double(const Trial&)>& figure) {
  Series series{std::move(name), {}, stroke, true, stroke.dashed ? 0.0 : 2.2};
  for (const Trial& trial : trials) series.points.push_back({trial.at, figure(trial)});
  return series;
}

/// A line for each method, and a dashed one for what is best.
Plot plot_of(const Study& study, const Sweep& sweep, std::string title, Axis y, const Figure& figure,
             std::string best_name, const std::function<double(const Trial&)>& best) {
  Plot plot{std::move(title), {with_units(sweep.varied), sweep.varied == Quantity::kPhotons}, std::move(y)};
  plot.series.push_back(series_of(std::move(best_name), sweep.trials, {kInk, 1.2, true}, best));
  for (size_t method = 0; method < study.methods.size(); ++method) {
    const size_t colour = method < Study::kSolved ? method : method - 1;
    const Stroke stroke{kSeriesColours.at(colour), method == Study::kNetwork ? 2.8 : 1.5, method == Study::kSolved};
    plot.series.push_back(series_of(study.methods[method], sweep.trials, stroke,
                                    [&](const Trial& trial) { return figure(trial, method); }));
  }
  // They nearly always agree, and mle is the one to see.
  std::swap(plot.series[Study::kMle], plot.series[Study::kMle + 1]);
  return plot;
}

double limit_of(const Trial& trial, Quantity quantity) { return trial.limit ? (*trial.limit)[quantity] : kNoValue; }

Plot bias_plot(const Study& study, const Sweep& sweep, Quantity quantity, double reach) {
  return plot_of(
      study, sweep, fmt::format("Bias of {}", name_of(quantity)), {"% of the truth", false, Interval{-reach, reach}},
      [&](const Trial& trial, size_t method) { return 100 * relative_bias(trial, method, quantity); }, "",
      [](const Trial&) { return 0; });
}

void add_levels(const Study& study, HtmlPage& page) {
  std::vector<Plot> errors;
  std::vector<Plot> recovered;
  for (const Quantity quantity : std::span(study.quantities).subspan(1)) {
    errors.push_back(plot_of(
        study, study.levels, std::string(name_of(quantity)), {"RMSE of " + with_units(quantity), true},
        [&](const Trial& trial, size_t method) { return trial.outcomes[method].scores[quantity].rmse; }, "Bayes floor",
        [&](const Trial& trial) { return limit_of(trial, quantity); }));
    recovered.push_back(plot_of(
        study, study.levels, std::string(name_of(quantity)), {"fraction recovered", false, Interval{0, 1.2}},
        [&](const Trial& trial, size_t method) { return trial.outcomes[method].scores[quantity].recovered; }, "ideal",
        [](const Trial&) { return 1; }));
  }
  if (errors.empty()) return;
  page.fold("The single lifetimes and fractions");
  page.paragraph(
      fmt::format("{} decays spread over the ranges at each brightness. No method can have a smaller RMSE than the "
                  "Bayes floor, but reaching it means drawing dim "
                  "pixels toward the middle of the ranges. The floor is left out where pixels are too bright to "
                  "compute it. A line that is hidden lies under "
                  "another: refined and mle nearly always agree.",
                  Study::kHistogramsPerLevel));
  page.plots(errors);
  page.paragraph(
      "How much of a true difference shows is the slope of the estimates against the truth. At 0.6, two conditions "
      "that differ by 0.10 ns seem to differ by "
      "0.06 ns.");
  page.plots(recovered);
}

void add_sigmas(const Study& study, HtmlPage& page) {
  page.fold("Sigmas, failures and speed");
  page.paragraph(
      "How often the true tau_mean lies within one and within two sigmas; 68% and 95% are right. A failed fit has no "
      "estimate or did not converge, and enters no "
      "figure on this page. Speeds are of one thread of the computer that made this page, with the counts in its "
      "cache.");
  TableCells rows{{"Method"}};
  for (const Trial& trial : study.levels.trials) rows[0].push_back(fmt::format("{} photons", trial.at));
  rows[0].insert(rows[0].end(), {"Failed, at worst", "Pixels a second"});
  for (size_t method = 0; method < study.methods.size(); ++method) {
    std::vector<std::string>& row = rows.emplace_back(1, study.methods[method]);
    double failed = 0;
    for (const Trial& trial : study.levels.trials) {
      const Score& score = trial.outcomes[method].scores[kMean];
      row.push_back(std::isfinite(score.within_one_sigma)
                        ? fmt::format("{:.0f}% / {:.0f}%", 100 * score.within_one_sigma, 100 * score.within_two_sigmas)
                        : "no sigma");
      failed = std::max(failed, trial.outcomes[method].failed);
    }
    row.insert(row.end(), {percent(failed), with_commas(study.pixels_per_second[method])});
  }
  page.table(rows);
}

void add_sweeps(const Model& model, const Study& study, HtmlPage& page) {
  std::string centre;
  for (const Quantity quantity : model.ranges.parameters())
    centre += fmt::format("{} {:.3g}, ", name_of(quantity), study.centre.decay.value(quantity));
  page.fold("Bias and precision, one parameter at a time");
  page.paragraph(
      fmt::format("{} histograms at each point, around {}with {} photons. The F-value is sqrt(photons) times the "
                  "standard deviation over the true value; 1 is "
                  "the ideal for one lifetime. No unbiased method is below the Cramér-Rao bound: a line that is below "
                  "it owes that to the ranges, and pays with bias.",
                  Study::kRepeats, centre, study.centre.photons));
  const auto to_f = [](const Trial& trial) {
    return std::sqrt(trial.specimen.photons) / trial.specimen.decay.value(kMean);
  };
  std::vector<Plot> plots{plot_of(
      study, study.sweeps[0], "F-value of tau_mean", {"F", true},
      [&](const Trial& trial, size_t method) { return trial.outcomes[method].scores[kMean].deviation * to_f(trial); },
      "Cramér-Rao bound", [&](const Trial& trial) { return limit_of(trial, kMean) * to_f(trial); })};
  for (const Sweep& sweep : study.sweeps) plots.push_back(bias_plot(study, sweep, kMean, 50));
  page.plots(plots);
}

void add_outside(const Model& model, const Study& study, HtmlPage& page) {
  page.fold(study.drift.empty() ? "Outside the trained ranges" : "Outside the trained ranges, and when the IRF drifts");
  page.paragraph(
      "The trained range is shaded; the fitters are bounded by it too. Where an image lies outside it, annflim fit "
      "replaces the model.");
  std::vector<Plot> biases;
  for (const Sweep& sweep : study.outside) {
    Plot& plot = biases.emplace_back(bias_plot(study, sweep, kMean, 60));
    plot.x.is_log = true;
    plot.shaded_x = sweep.varied == Quantity::kPhotons ? model.photons : model.ranges.of(sweep.varied);
  }
  page.plots(biases);
  if (study.drift.empty()) return;

  page.paragraph(
      "The pulse comes earlier or later than in training. annflim fit measures that on each image and corrects it, "
      "unless --shift is given.");
  Plot plot{"Bias of tau_mean", {"drift (bins)"}, {"% of the truth"}};
  const std::array names{"network, not corrected", "network, as fit corrects it", "mle, not corrected"};
  const std::array<Stroke, 3> strokes{
      {{kSeriesColours[0], 1.5, true}, {kSeriesColours[0], 2.8}, {kSeriesColours[2], 1.5, true}}};
  for (size_t line = 0; line < names.size(); ++line) {
    plot.series.push_back(series_of(names[line], study.drift, strokes[line],
                                    [&](const Trial& trial) { return 100 * relative_bias(trial, line, kMean); }));
  }
  page.plots({&plot, 1});
}

void add_binning(const BinningTrial& trial, HtmlPage& page) {
  page.fold("Which binning suits this image");
  page.paragraph(
      "Half of the photons were mapped. The table tells how much of the variance of the other half's delays each map "
      "predicts. Most of that variance is those photons' own noise, which nothing can predict, so compare the rows.");
  const BinningTrial::Row& best = trial.best_square();
  TableCells rows{{"--bin", "Variance explained", "Over the best square's"}};
  const auto add = [&](const BinningTrial::Row& row) {
    rows.push_back({row.bin, fmt::format("{:.2f}%", 100 * row.explained),
                    trial.is_telling() ? fmt::format("{:.2f}", row.explained / best.explained) : "-"});
  };
  std::ranges::for_each(trial.squares, add);
  add(trial.adaptive);
  page.table(rows);
  const Interval range = display_range(trial.maps[0], kMean);
  page.pictures(std::array{NamedPicture{"--bin " + best.bin, draw_map(trial.maps[0], {.range = range})},
                           NamedPicture{"--bin auto", draw_map(trial.maps[1], {.range = range})}});
}

void add_real(const RealImage& real, HtmlPage& page) {
  page.fold("The real image");
  const Maps& network = real.network.maps;
  const Interval range = display_range(real.mle.maps, kMean);
  page.pictures(std::array{NamedPicture{"The network", draw_map(network, {.range = range})},
                           NamedPicture{"Maximum likelihood", draw_map(real.mle.maps, {.range = range})}});
  page.paragraph(fmt::format(
      "Over the sample's {} pixels, the two maps of tau_mean have a correlation of {:.2f}, and differ by less than "
      "mle's sigma in {} of them. The pooled decay shows "
      "whether the instrument is described well: a pattern around the rise points to the IRF or its shift.",
      with_commas(static_cast<double>(real.sample.size())), real.correlation, percent(real.fraction_within_sigma)));
  const auto [decay, residuals] = decay_plots(real.instrument, real.network.decay, real.network.pooled.expected);
  page.plots(std::array{decay, residuals});
  page.paragraph(
      "The same pixels with photons removed at random. The lifetime has not changed, so neither should the means, "
      "beyond the chance that the pooled fit shows.");
  TableCells rows{{"Photons kept", "In a pixel", "Network's mean (ns)", "mle's mean (ns)", "Pooled fit (ns)"}};
  for (const RealImage::Thinned& row : real.thinned) {
    rows.push_back({fmt::format("{:.0f}%", 100 * row.fraction), with_commas(row.photons),
                    fmt::format("{:.3f}", row.network_ns), fmt::format("{:.3f}", row.mle_ns),
                    fmt::format("{:.3f}", row.pooled_ns)});
  }
  page.table(rows);
  add_binning(real.binning, page);
}

/// For a reader who does not know the methods' short names.
std::string method_in_words(const std::string& method) {
  const std::map<std::string, std::string> words{{"network", "This network"},
                                                 {"solved", "The network that needs no training"},
                                                 {"mle", "Maximum likelihood (mle)"},
                                                 {"lsir", "Least squares with the IRF (lsir)"},
                                                 {"lsm", "Least squares on the tail (lsm)"}};
  return words.contains(method) ? words.at(method) : "";
}

std::string subject_in_words(const Model& model, const std::optional<RealImage>& real) {
  const Instrument& instrument = model.instrument;
  const std::string irf = !instrument.irf ? "none, as in a tail fit"
                                          : fmt::format("{}, {:.2f} ns wide",
                                                        instrument.irf_is_estimated ? "estimated from the data"
                                                        : model.irf_name.empty()    ? "as stored in the model"
                                                                                    : model.irf_name,
                                                        instrument.irf->fwhm_ns());
  return fmt::format(
      "IRF: {}. Data: simulated{}. Validated on {:%Y-%m-%d} (UTC) by {}.", irf,
      real ? fmt::format(", and {} with --bin {}", to_utf8(utf8_path(real->name).filename()), real->binning_used)
           : " only",
      std::chrono::system_clock::now(), program_version());
}

TableCells table_of_methods(const Study& study, const std::optional<RealImage>& real) {
  TableCells rows{{"One pixel's error in the mean lifetime (ns), at"}};
  for (const Trial& trial : study.levels.trials) rows[0].push_back(with_commas(trial.at) + " photons");
  if (real) rows[0].emplace_back("Real image: mean ± SD");
  for (size_t method = 0; method < study.methods.size(); ++method) {
    if (method_in_words(study.methods[method]).empty()) continue;
    std::vector<std::string>& row = rows.emplace_back(1, method_in_words(study.methods[method]));
    for (const Trial& trial : study.levels.trials)
      row.push_back(fmt::format("{:.3f}", trial.outcomes[method].scores[kMean].rmse));
    if (!real) continue;
    const auto own = std::ranges::find(real->methods, study.methods[method], &RealImage::Mapped::method);
    row.push_back(own != real->methods.end() ? fmt::format("{:.3f} ± {:.3f}", own->mean_ns, own->deviation_ns) : "-");
  }
  return rows;
}

Plot agreement_plot(const RealImage& real) {
  const Interval range = display_range(real.mle.maps, kMean);
  Plot plot{"Do they agree on the real image?",
            {"maximum likelihood (ns)", false, range},
            {"this network (ns)", false, range},
            {{"", {{range.low, range.low}, {range.high, range.high}}, {kInk, 1.2, true}},
             {"", {}, {{90, 90, 90, 150}}, false, 1.1}}};
  for (size_t index = 0; index < real.sample.size(); index += (real.sample.size() / 1500) | 1U)
    plot.series[1].points.push_back(
        {real.mle.maps.value(kMean)[real.sample[index]], real.network.maps.value(kMean)[real.sample[index]]});
  return plot;
}

std::array<Plot, 3> leading_plots(const Study& study, const std::optional<RealImage>& real) {
  std::array plots{
      plot_of(
          study, study.levels, "How large is one pixel's error?", {"error (RMSE, ns)", true},
          [](const Trial& trial, size_t method) { return trial.outcomes[method].scores[kMean].rmse; },
          "the best possible", [](const Trial& trial) { return limit_of(trial, kMean); }),
      plot_of(
          study, study.levels, "How much of a true difference shows?", {"%", false, Interval{0, 120}},
          [](const Trial& trial, size_t method) { return 100 * trial.outcomes[method].scores[kMean].recovered; },
          "the best possible", [](const Trial&) { return 100; }),
      bias_plot(study, study.sweeps[0], kMean, 30)};
  plots[2].title = "Does brightness move the mean?";
  for (Plot& plot : plots) {
    plot.x.label = "photons in a pixel";
    std::erase_if(plot.series,
                  [](const Series& series) { return series.name == "refined" || series.name == "laguerre"; });
    for (Series& series : plot.series) {
      if (series.name == "solved") series.name = "without training";
    }
  }
  if (real) plots[2] = agreement_plot(*real);
  return plots;
}

}  // namespace

std::string report_html(const Model& model, const Validation& validation) {
  const Study& study = validation.study;
  const Verdict& verdict = validation.verdict;
  HtmlPage page("Validation of " + to_utf8(utf8_path(model.name).filename()));
  page.paragraph(subject_in_words(model, validation.real));
  page.banner(verdict.headline, verdict.is_good);
  page.table(table_of_methods(study, validation.real));
  page.plots(leading_plots(study, validation.real));

  page.fold("All findings, and your limits");
  page.bullets(verdict.findings);
  TableCells requirements{{"The network's tau_mean", "Found", "Flag", "Your limit"}};
  for (const Requirement& requirement : verdict.requirements) {
    requirements.push_back(
        {requirement.meaning, std::isfinite(requirement.value) ? fmt::format("{:.3f}", requirement.value) : "-",
         "--" + requirement.flag,
         requirement.limit ? fmt::format("{}: {}", *requirement.limit, requirement.holds() ? "met" : "NOT MET")
                           : "none"});
  }
  page.table(requirements);
  page.paragraph(
      "Every method sees the same fresh histograms, simulated for the model's own instrument, and the fitters are "
      "bounded by the model's ranges. mle is Poisson "
      "maximum likelihood, and refined is the same started from the network. lsir is least squares with the IRF, and "
      "lsm on the tail alone; both weight by the "
      "expected decay. laguerre deconvolves first. A tail model has no IRF for lsir and laguerre.");
  if (validation.real) add_real(*validation.real, page);
  add_levels(study, page);
  add_sigmas(study, page);
  add_sweeps(model, study, page);
  add_outside(model, study, page);
  page.fold("The model");
  page.preformatted(describe_model(model).text + model.hash);
  return page.html();
}

}  // namespace annflim
