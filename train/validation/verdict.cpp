#include "train/validation/verdict.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/diagnostics/thresholds.h"

namespace annflim {
namespace {

constexpr size_t kNetwork = Study::kNetwork;
/// With this relative error, two sigmas reach from nothing to twice the lifetime.
constexpr double kUselessError = 0.5;

const Score& score(const Trial& trial, size_t method, Quantity quantity = Quantity::kTauMean) {
  return trial.outcomes[method].scores[quantity];
}

/// The ends of a figure over trials; NaN if it never applies.
template <class Figure>
Interval ends_of(const std::vector<Trial>& trials, Figure figure) {
  Interval ends{kNoValue, kNoValue};
  for (const Trial& trial : trials) ends = {std::fmin(ends.low, figure(trial)), std::fmax(ends.high, figure(trial))};
  return ends;
}

std::string ratios_to(const Study& study, size_t method) {
  const Interval ratio = ends_of(
      study.levels.trials, [&](const Trial& trial) { return score(trial, kNetwork).rmse / score(trial, method).rmse; });
  return fmt::format("{:.2f} to {:.2f} times that of {}", ratio.low, ratio.high,
                     study.methods[method] == "solved" ? "the solved network" : study.methods[method]);
}

/// Where a fitter's RMSE is clearly below the network's.
std::string where_worse(const Study& study) {
  std::vector<std::string> places;
  for (const Quantity quantity : study.quantities) {
    std::vector<double> levels;
    double worst = 1;
    size_t winner = 0;
    for (const Trial& trial : study.levels.trials) {
      bool is_worse = false;
      for (size_t method = Study::kMle; method < study.methods.size(); ++method) {
        const double ratio = score(trial, kNetwork, quantity).rmse / score(trial, method, quantity).rmse;
        is_worse |= ratio > 1.1;
        winner = ratio > worst ? method : winner;
        worst = std::fmax(worst, ratio);
      }
      if (is_worse) levels.push_back(trial.at);
    }
    if (!levels.empty())
      places.push_back(fmt::format("{} at {} photons (by up to {:.0f}%, against {})", name_of(quantity),
                                   fmt::join(levels, ", "), 100 * (worst - 1), study.methods[winner]));
  }
  if (places.empty())
    return "No fitter has an RMSE more than 10% below the network's, for any lifetime or fraction at any brightness "
           "tested.";
  return fmt::format("The network has a larger RMSE than a fitter for {}.", fmt::join(places, "; "));
}

std::string what_shows(const Model& model, const Study& study) {
  std::vector<std::string> parts;
  for (const Quantity quantity : study.quantities) {
    const std::optional<double> needed = model.photons_needed(quantity);
    if (!needed) continue;
    parts.push_back(std::isfinite(*needed) ? fmt::format("in {} from {:.0f} photons", name_of(quantity), *needed)
                                           : fmt::format("in {} at no brightness tested", name_of(quantity)));
  }
  return fmt::format(
      "At least 80% of a true difference shows {}. With fewer photons, differences between conditions look smaller "
      "than they are.",
      fmt::join(parts, ", "));
}

/// The first trial of the sweep over brightness with enough photons, or the last.
const Trial& trial_at(const Study& study, double photons) {
  const std::vector<Trial>& trials = std::ranges::find(study.sweeps, Quantity::kPhotons, &Sweep::varied)->trials;
  return *std::ranges::find_if(trials.begin(), trials.end() - 1,
                               [&](const Trial& trial) { return trial.at >= photons - 1; });
}

double relative_error(const Trial& trial) { return score(trial, kNetwork).rmse / trial.specimen.decay.tau_mean_ns(); }

struct WorstBias {
  double size = 0;
  std::string where;
};

WorstBias worst_bias(const Study& study, double least_photons = 0) {
  WorstBias worst;
  for (const Sweep& sweep : study.sweeps) {
    for (const Trial& trial : sweep.trials) {
      const double bias = relative_bias(trial, kNetwork, Quantity::kTauMean);
      if (std::abs(bias) <= worst.size || trial.specimen.photons < least_photons - 1) continue;
      worst = {std::abs(bias),
               fmt::format("{:+.0f}%, at {} = {:.3g}, where mle's is {:+.0f}%", 100 * bias, name_of(sweep.varied),
                           trial.at, 100 * relative_bias(trial, Study::kMle, Quantity::kTauMean))};
    }
  }
  return worst;
}

void add_drift_finding(const Study& study, Verdict& verdict) {
  if (study.drift.empty()) return;
  const Trial& still = study.drift[study.drift.size() / 2];
  const auto change = [&](size_t method) {
    return 100 * ends_of(study.drift, [&](const Trial& trial) {
                   return std::abs(score(trial, method).mean / score(still, kNetwork).mean - 1);
                 }).high;
  };
  verdict.findings.push_back(
      fmt::format("If the IRF drifts by up to two bins, tau_mean would move by up to {:.0f}%. annflim fit measures "
                  "drift and corrects it, which leaves {:.1f}%.",
                  change(0), change(1)));
}

void add_real_findings(const RealImage& real, Verdict& verdict, std::vector<std::string>& doubts) {
  const RealImage::Thinned& whole = real.thinned.front();
  const RealImage::Thinned& dim = real.thinned.back();
  // Against the pooled fit, which moves too by which photons chance has kept.
  const double pooled_ratio = dim.pooled_ns / whole.pooled_ns;
  const double moved = dim.network_ns / whole.network_ns / pooled_ratio - 1;
  verdict.findings.push_back(
      fmt::format("On {}, the mean tau_mean of the sample's pixels is {:.3f} ns by the network and {:.3f} ns by mle; "
                  "the pooled fit "
                  "gives {:.3f} ns. With a quarter of the photons, "
                  "the network's moves by {:+.1f}% and mle's by {:+.1f}% against the pooled fit.",
                  real.name, whole.network_ns, whole.mle_ns, real.network.pooled.value(Quantity::kTauMean), 100 * moved,
                  100 * (dim.mle_ns / whole.mle_ns / pooled_ratio - 1)));
  const BinningTrial::Row& square = real.binning.best_square();
  verdict.findings.push_back(
      real.binning.is_telling()
          ? fmt::format("A map of half of its photons predicts {:.2f}% of the variance of the others' delays with "
                        "--bin auto, and {:.2f}% with the best square, --bin {}.",
                        100 * real.binning.adaptive.explained, 100 * square.explained, square.bin)
          : "However they are binned, half of its photons do not predict the others, so its map shows only noise.");
  for (const std::string& warning : real.warnings)
    verdict.findings.push_back(fmt::format("On that image, {}.", warning));
  if (!real.warnings.empty())
    doubts.push_back(
        fmt::format("annflim fit gives {} on {}", real.warnings.size() == 1 ? "a warning" : "warnings", real.name));
  const double of_pooled = whole.network_ns / real.network.pooled.value(Quantity::kTauMean) - 1;
  if (of_pooled < -threshold::kSuspectedError || whole.network_ns > real.network.pooled.decay.tau_intensity_ns())
    doubts.push_back(fmt::format("its mean on the real image is {:+.0f}% from the pooled fit", 100 * of_pooled));
  if (real.relative_sigma > kUselessError) {
    doubts.push_back(fmt::format("a typical pixel of the sample is uncertain by {:.0f}%, so its map is mostly noise{}",
                                 100 * real.relative_sigma, real.binning_used == "auto" ? "" : " (--bin auto)"));
  }
  if (std::abs(real.disagreement()) > 0.07)
    doubts.emplace_back("it disagrees with maximum likelihood on the real image");
  if (std::abs(moved) > 0.05) doubts.emplace_back("its mean on the real image depends on the brightness");
}

}  // namespace

double relative_bias(const Trial& trial, size_t method, Quantity quantity) {
  return score(trial, method, quantity).bias / trial.specimen.decay.value(quantity);
}

std::vector<Requirement> read_requirements(const Options& options) {
  std::vector<Requirement> requirements{{"max-bias", "Largest relative bias in the sweeps"},
                                        {"max-rmse-ratio", "Largest RMSE over the Bayes floor"},
                                        {"min-recovered", "Least fraction of a true difference recovered"},
                                        {"min-coverage", "Least fraction of truths within two sigmas"},
                                        {"max-disagreement", "Relative difference from mle on the real image"}};
  for (Requirement& requirement : requirements)
    requirement.limit = options.number(requirement.flag, {0, requirement.flag == "max-rmse-ratio" ? 100.0 : 1.0});
  if (requirements.back().limit && !options.has("data"))
    bad_call("--max-disagreement needs a real image: give --data FILE");
  return requirements;
}

bool Verdict::passes() const { return std::ranges::all_of(requirements, &Requirement::holds); }

Verdict judge(const Model& model, const Study& study, const std::optional<RealImage>& real,
              std::vector<Requirement> requirements) {
  const std::vector<Trial>& levels = study.levels.trials;
  const Interval over_floor = ends_of(levels, [](const Trial& trial) {
    return trial.limit ? score(trial, kNetwork).rmse / (*trial.limit)[Quantity::kTauMean] : kNoValue;
  });
  const Interval recovered = ends_of(levels, [](const Trial& trial) { return score(trial, kNetwork).recovered; });
  const Interval coverage =
      ends_of(levels, [](const Trial& trial) { return score(trial, kNetwork).within_two_sigmas; });
  const Interval over_mle =
      ends_of(levels, [](const Trial& trial) { return score(trial, kNetwork).rmse / score(trial, Study::kMle).rmse; });
  const WorstBias bias = worst_bias(study);
  const std::array<double, 5> values{bias.size, over_floor.high, recovered.low, coverage.low,
                                     real ? std::abs(real->disagreement()) : kNoValue};
  for (size_t index = 0; index < requirements.size(); ++index) requirements[index].value = values.at(index);

  Verdict verdict{.least_photons = model.photons_needed(Quantity::kTauMean).value_or(model.photons.low),
                  .requirements = std::move(requirements)};
  const Trial& dimmest = trial_at(study, verdict.least_photons);
  const Trial& brightest = trial_at(study, INFINITY);
  verdict.findings = {
      fmt::format("The RMSE of the network's tau_mean is {}, and {}.", ratios_to(study, Study::kMle),
                  ratios_to(study, Study::kMle + 1)),
      where_worse(study),
      what_shows(model, study),
      fmt::format("In the middle of the ranges, one pixel's tau_mean is uncertain by {:.0f}% at {:.0f} photons, and by "
                  "{:.1f}% at {:.0f}.",
                  100 * relative_error(dimmest), dimmest.at, 100 * relative_error(brightest), brightest.at),
      fmt::format("The largest bias of tau_mean in the sweeps is {}.", bias.where),
      std::isfinite(coverage.low)
          ? fmt::format("The true tau_mean lies within two of its sigmas {:.0f}% to {:.0f}% of the time; 95% is right.",
                        100 * coverage.low, 100 * coverage.high)
          : "It gives no sigmas; --refine does.",
      fmt::format("It does {} pixels a second on one thread: {:.0f} times mle, and {:.0f} times {}.",
                  with_commas(study.pixels_per_second[kNetwork]),
                  study.pixels_per_second[kNetwork] / study.pixels_per_second[Study::kMle],
                  study.pixels_per_second[kNetwork] / study.pixels_per_second[Study::kMle + 1],
                  study.methods[Study::kMle + 1])};
  verdict.findings.push_back(fmt::format("Its RMSE in tau_mean is {}, the network that fit solves without training.",
                                         ratios_to(study, Study::kSolved)));
  add_drift_finding(study, verdict);

  std::vector<std::string> doubts;
  if (!std::isfinite(verdict.least_photons))
    doubts.push_back(
        fmt::format("it shows at most {:.0f}% of a true difference in tau_mean, so brightness can pass for lifetime",
                    100 * recovered.high));
  if (!(over_mle.high <= 1.3))
    doubts.push_back(fmt::format("its tau_mean has up to {:.1f} times the error of maximum likelihood", over_mle.high));
  if (const double worst = worst_bias(study, verdict.least_photons).size; worst > threshold::kGrossError)
    doubts.push_back(fmt::format("its tau_mean is biased by up to {:.0f}% inside its ranges", 100 * worst));
  if (!(relative_error(brightest) < kUselessError &&
        std::abs(relative_bias(brightest, kNetwork, Quantity::kTauMean)) < threshold::kSuspectedError))
    doubts.emplace_back("even its brightest pixels are too noisy or too biased for a map");
  if (coverage.low < 0.9) doubts.emplace_back("its sigmas are too small");
  if (model.instrument.irf_is_estimated)
    doubts.emplace_back("its IRF was estimated, not measured, and no simulation can check that");
  if (real) add_real_findings(*real, verdict, doubts);
  for (const Requirement& requirement : verdict.requirements) {
    if (!requirement.holds())
      doubts.push_back(fmt::format("it fails --{} {} with {:.3g}", requirement.flag, requirement.limit.value_or(0),
                                   requirement.value));
  }
  verdict.is_good = doubts.empty();
  const std::string photons =
      fmt::format("{} to {} photons", with_commas(verdict.least_photons), with_commas(model.photons.high));
  if (verdict.is_good) {
    verdict.headline = fmt::format(
        "This network can stand in for maximum likelihood for the mean lifetime (tau_mean), in pixels of {}, counted "
        "after "
        "binning, and for decays inside its ranges. {}",
        photons,
        real ? "It also holds on the real image." : "That rests on simulation alone: add --data to test a real image.");
  } else {
    verdict.headline = fmt::format(
        "{}: {}.", verdict.passes() ? "Use this network with care" : "This network does not meet your limits",
        fmt::join(doubts, "; "));
    if (std::isfinite(verdict.least_photons)) verdict.headline += fmt::format(" It is for pixels of {}.", photons);
  }
  return verdict;
}

}  // namespace annflim
