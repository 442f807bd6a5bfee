// Reruns the published ANN-FLIM experiments, and prints the tables of docs/published.md. Run from the checkout's root.
#include <cmath>

#include "deploy/calibrate/tac_range.h"
#include "deploy/cli/program.h"
#include "deploy/core/machine_limits.h"
#include "deploy/core/statistics.h"
#include "deploy/core/text.h"
#include "deploy/engine/image_fit.h"
#include "deploy/engine/methods/registry.h"
#include "deploy/network/model_file.h"
#include "deploy/network/network_estimator.h"
#include "deploy/spatial/band_reader.h"
#include "synth/phantom.h"
#include "train/validation/limits.h"

namespace annflim {
namespace {

using enum Quantity;

struct BarRun {
  std::string flags;  ///< As name=value pairs.
  const char* published;
};

Request request_from(const std::string& flags, int components) {
  Options options;
  options.set("components", std::to_string(components));
  options.set("background", "0");
  for (const std::string_view flag : split(flags, ' '))
    options.set(split(flag, '=')[0], std::string(split(flag, '=')[1]));
  return read_request(options);
}

/// The mean of sigma over tau in the four bars, and the bias of largest size.
void print_bars(const Ranges& truth, std::span<const BarRun> runs, ThreadPool& pool) {
  constexpr size_t kSide = 512;
  const Instrument instrument{.axis = {256, 0.1}, .window = {0, 256}};
  const Phantom phantom = make_phantom("bars", {instrument, truth, {2000, 2000}}, kSide, 1, pool);
  const std::vector<double> decay = pooled_decay(*phantom.cube, pool);
  for (const BarRun& run : runs) {
    const Request request = request_from(run.flags, truth.components);
    const Ranges bounds = request.ranges.over(widest_bounds(instrument, truth.components));
    const TypicalDecay typical = fit_typical_decay(instrument, decay, {}, bounds.background);
    Log quiet;
    const Plan plan =
        make_plan({request, method_of(request), instrument, {}, nullptr, truth.components, &typical}, quiet);
    const Maps maps = fit_image(*phantom.cube, plan, {}, pool).maps;
    std::array<Moments, 4> ratios;
    for (size_t pixel = 0; pixel < maps.pixels(); ++pixel) {
      ratios[pixel % kSide * 4 / kSide].add(maps.value(kTauMean)[pixel] / phantom.truth.value(kTauMean)[pixel]);
    }
    Moments precision;
    Moments bound;
    double bias = 0;
    for (size_t bar = 0; bar < ratios.size(); ++bar) {
      const DecayParameters parameters = parameters_at(phantom.truth.view(), bar * kSide / 4, truth.components);
      precision.add(ratios[bar].deviation());
      bound.add(cramer_rao_bound(DecayModel(instrument), bounds, {parameters, 2000})[kTauMean] /
                parameters.tau_mean_ns());
      if (std::abs(ratios[bar].mean() - 1) > std::abs(bias)) bias = ratios[bar].mean() - 1;
    }
    std::string flags;
    for (const std::string_view flag : split(run.flags, ' '))
      flags += fmt::format(" --{} {}", split(flag, '=')[0], split(flag, '=')[1]);
    fmt::print("| `{}` | {} | {:.4f} | {} | {:+.1f}% |\n", trim(flags), run.published, precision.mean(),
               plan.method->needs == Method::Needs::kAllPixels ? "" : fmt::format("{:.4f}", bound.mean()), 100 * bias);
  }
}

void bar_phantoms(ThreadPool& pool) {
  fmt::print("| Flags | Published sigma/tau | Ours | Cramér-Rao bound | Largest bias |\n|---|---|---|---|---|\n");
  print_bars({.components = 1, .tau_ns = {{{2, 4}}}},
             std::to_array<BarRun>({{"method=iem", "0.15"},
                                    {"method=cmm", "0.026"},
                                    {"method=lsm weights=data", "0.03"},
                                    {"method=lsm weights=none", ""}}),
             pool);
  print_bars({.components = 2, .tau_ns = {{{1, 1}, {3, 3}}}},
             std::to_array<BarRun>({{"method=phasor tau2=3", "0.048"},
                                    {"method=phasor tau2=3 harmonic=4", ""},
                                    {"method=bcmm tau2=3", "0.046"},
                                    {"method=bcmm tau1=0.85:1.2 tau2=3", ""},
                                    {"method=bcmm", ""},
                                    {"method=mle tau2=3", ""},
                                    {"method=global", "0.013"},
                                    {"method=mle tau1=1 tau2=3", ""}}),
             pool);
}

/// A classic network, and the least-squares fit that it was published beside.
struct Pair {
  Model model;
  NetworkEstimator network{model};
  DecayFitter squares{model.instrument, {model.ranges, Cost::kSquaresWeightedByCount}};

  std::array<Maps, 2> fit(const Histograms& histograms, ThreadPool& pool) const {
    return {fit_all(network, model.instrument.window, histograms.view(), pool),
            fit_all(squares, model.instrument.window, histograms.view(), pool)};
  }
  Histograms over_ranges(double photons, size_t count) const {
    return Simulator(model.instrument, model.ranges, 101)
        .draw({0, count}, 1, HammersleySet(model.ranges, {photons, photons}, count, 101));
  }
};

Moments errors_of(const Maps& maps, const Maps& truth, Quantity quantity) {
  Moments errors;
  for (size_t index = 0; index < maps.pixels(); ++index)
    errors.add(maps.value(quantity)[index] - truth.value(quantity)[index]);
  return errors;
}

void print_rmse(const Pair& pair, std::string_view name, std::array<double, 3> levels, ThreadPool& pool) {
  for (const double photons : levels) {
    const Histograms histograms = pair.over_ranges(photons, 10'000);
    const auto [network, squares] = pair.fit(histograms, pool);
    fmt::print("| {} | {} |", name, photons);
    for (const Quantity quantity : {kFraction1, kTau1, kTau2, kTauMean}) {
      fmt::print(" {:.4f} / {:.4f} |", errors_of(network, histograms.truth, quantity).rms(),
                 errors_of(squares, histograms.truth, quantity).rms());
    }
    fmt::print("\n");
  }
}

void print_f_values(const Pair& pair, ThreadPool& pool) {
  const std::array<std::pair<Quantity, std::array<double, 3>>, 3> sweeps{
      {{kFraction1, {0.2, 0.5, 0.9}}, {kTau1, {0.05, 0.1, 0.15}}, {kTau2, {0.5, 1, 1.5}}}};
  fmt::print("\n| Swept | 500 photons | 1500 photons | 2500 photons |\n|---|---|---|---|\n");
  uint64_t seed = 200;
  for (const auto& [quantity, values] : sweeps) {
    for (const double value : values) {
      fmt::print("| {} {} |", name_of(quantity), value);
      for (const double photons : {500, 1500, 2500}) {
        Specimen specimen{{2, {0.1, 1}, {0.5, 0.5}}, photons};
        specimen.decay.set(quantity, value);
        const Histograms histograms =
            Simulator(pair.model.instrument, pair.model.ranges, ++seed).draw({0, 1}, 1000, [&](size_t) {
              return specimen;
            });
        const char* between = "";
        for (const Maps& maps : pair.fit(histograms, pool)) {
          const Moments errors = errors_of(maps, histograms.truth, quantity);
          fmt::print("{} {:.1f} ({:+.0f}%)", std::exchange(between, " /"),
                     std::sqrt(photons) * errors.deviation() / value, 100 * errors.mean() / value);
        }
        fmt::print(" |");
      }
      fmt::print("\n");
    }
  }
}

void print_speed(const Pair& pair, std::string_view name, size_t side, double photons, std::string_view published) {
  const Histograms histograms = pair.over_ranges(photons, side * side);
  const std::vector<uint16_t> counts(histograms.counts.begin(), histograms.counts.end());
  ThreadPool one_thread(1);
  const auto seconds = [&](const Estimator& estimator) {
    return best_seconds(
        [&] { fit_all(estimator, pair.model.instrument.window, CountsView::of(counts, histograms.bins), one_thread); },
        1, processor_seconds);
  };
  const double network = seconds(pair.network);
  fmt::print("| {0}, {1} x {1} | {2} | {3:.3f} s, {4:.1f} times |\n", name, side, published, network,
             seconds(pair.squares) / network);
}

int published(const Call& /*call*/) {
  ThreadPool pool;
  bar_phantoms(pool);
  const Pair tail{load_model("models/classic-tail.safetensors")};
  const Pair irf{load_model("models/classic-irf.safetensors")};
  fmt::print(
      "\n| Network | Photons | fraction1 | tau1 (ns) | tau2 (ns) | tau_mean (ns) |\n|---|---|---|---|---|---|\n");
  print_rmse(tail, "Tail", {100, 300, 900}, pool);
  print_rmse(irf, "IRF", {500, 1500, 2500}, pool);
  print_f_values(irf, pool);
  fmt::print("\n| Network, image | Published | Ours, on one thread |\n|---|---|---|\n");
  print_speed(tail, "Tail", 256, 300, "0.86 s, 83 times `lsm`");
  print_speed(irf, "IRF", 400, 1500, "1.2 s, 683 times `lsir`");
  return 0;
}

}  // namespace
}  // namespace annflim

int main(int argc, char** argv) {
  return annflim::run_command(
      {"published", 0, "Rerun the published experiments", "", false, "scripts/run published", annflim::published}, argc,
      argv);
}
