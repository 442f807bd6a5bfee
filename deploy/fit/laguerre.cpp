#include "deploy/fit/laguerre.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "deploy/core/dense_algebra.h"
#include "deploy/core/error.h"
#include "deploy/core/status.h"
#include "deploy/fit/non_negative.h"

namespace annflim {
namespace {

constexpr size_t kFunctions = LaguerreFitter::kFunctions;
constexpr size_t kUnknowns = LaguerreFitter::kUnknowns;
using Vector = std::array<double, kUnknowns>;

void add(Vector& sum, double factor, const Vector& vector) {
  for (size_t k = 0; k < kUnknowns; ++k) sum[k] += factor * vector[k];
}

/// The functions at whole numbers of bins, until all have died away. The scale is 0.9 for a window of 256 bins, and
/// covers the same share of any other.
std::vector<Vector> laguerre_basis(size_t window_bins) {
  const double scale = std::pow(0.9, 256 / static_cast<double>(window_bins));
  const double root = std::sqrt(scale);
  std::vector<Vector> basis(4 * window_bins);
  Vector before{};
  for (size_t k = 0; k < basis.size(); before = basis[k++]) {
    basis[k][0] = std::sqrt(std::pow(scale, k) * (1 - scale));
    for (size_t order = 1; order < kFunctions; ++order)
      basis[k][order] = root * (before[order] + basis[k][order - 1]) - before[order - 1];
  }
  return basis;
}

/// The integral of the functions from time zero, taken as straight between their samples.
class BasisIntegral {
 public:
  explicit BasisIntegral(const std::vector<Vector>& basis) : basis_(basis), sums_(1) {
    for (size_t k = 0; k + 1 < basis.size(); ++k) {
      sums_.push_back(sums_.back());
      add(sums_.back(), 0.5, basis[k]);
      add(sums_.back(), 0.5, basis[k + 1]);
    }
  }

  double end() const { return static_cast<double>(basis_.size() - 1); }

  void add_up_to(double bins, double factor, Vector& sum) const {
    bins = std::clamp(bins, 0.0, end() - 1e-9);
    const auto whole = static_cast<size_t>(bins);
    const double part = bins - static_cast<double>(whole);
    add(sum, factor, sums_[whole]);
    add(sum, factor * part * (1 - part / 2), basis_[whole]);
    add(sum, factor * part * part / 2, basis_[whole + 1]);
  }

 private:
  const std::vector<Vector>& basis_;
  std::vector<Vector> sums_;
};

/// What the instrument records of each function: convolved in continuous time, and folded over the period.
std::vector<Vector> recorded_basis(const Instrument& instrument, const Irf& irf, const BasisIntegral& integral) {
  const double width_ns = instrument.axis.bin_width_ns;
  const double step_ns = std::max(width_ns / 6, irf.time_ns().span() / 1500);
  const double period = instrument.period_ns.value_or(1e12 * width_ns) / width_ns;
  const IrfCurve curve(irf);
  std::vector<Vector> edges(instrument.window.size() + 1);
  for (int piece = 0; piece * step_ns < irf.time_ns().span(); ++piece) {
    const double end_ns = irf.start_ns + (piece + 1) * step_ns;
    const auto moments = curve.moments({end_ns - step_ns, end_ns}, end_ns, 1);
    if (moments[0] < 1e-8) continue;
    const double start =
        (instrument.window_ns().low - (end_ns - moments[1] / moments[0] + instrument.shift_ns)) / width_ns;
    // Every pulse whose decay reaches the window.
    for (auto pulse = static_cast<int>(std::ceil((-start - static_cast<double>(edges.size())) / period));
         start + pulse * period < integral.end(); ++pulse) {
      for (size_t edge = 0; edge < edges.size(); ++edge)
        integral.add_up_to(start + pulse * period + static_cast<double>(edge), moments[0], edges[edge]);
    }
  }
  std::vector<Vector> recorded(edges.begin() + 1, edges.end());
  for (size_t bin = 0; bin < recorded.size(); ++bin) add(recorded[bin], -1, edges[bin]);
  return recorded;
}

Instrument decay_axis(const Instrument& instrument, size_t bins) {
  if (!instrument.irf) bad_call("laguerre deconvolves the IRF, so it needs --irf");
  if (instrument.window.size() < 2 * kUnknowns) bad_call("laguerre needs a window of {} bins or more", 2 * kUnknowns);
  return {.axis = {bins, instrument.axis.bin_width_ns}, .window = {0, bins}};
}

FitOptions without_background(Ranges bounds) {
  if (bounds.scatter.high > 0) bad_call("laguerre cannot take --scatter into account; use --method mle");
  bounds.background = {0, 0};
  return {bounds, Cost::kSquaresWeightedByCount};
}

}  // namespace

LaguerreFitter::LaguerreFitter(const Instrument& instrument, const Ranges& bounds, std::span<const double> typical)
    : window_(instrument.window),
      background_(bounds.background),
      // Later on, the deconvolved decay is more extrapolation than data.
      decay_bins_(window_.size() * 3 / 4),
      exponentials_(decay_axis(instrument, decay_bins_), without_background(bounds)) {
  const size_t bins = window_.size();
  const std::vector<Vector> basis = laguerre_basis(bins);
  const BasisIntegral integral(basis);
  std::vector<Vector> recorded = recorded_basis(instrument, instrument.irf.value_or(Irf()), integral);
  const double mean = std::reduce(typical.begin(), typical.end()) / static_cast<double>(bins);
  std::vector<double> weights = instrument.response().coverage();
  std::vector<double> gram(kUnknowns * kUnknowns);
  for (size_t bin = 0; bin < bins; ++bin) {
    recorded[bin][kFunctions] = background_.fixed() ? 0 : 1 / static_cast<double>(bins);
    weights[bin] /= typical[bin] / std::max(mean, 1e-30) + 0.05;
    for (size_t item = 0; item < gram.size(); ++item)
      gram[item] += weights[bin] * recorded[bin][item / kUnknowns] * recorded[bin][item % kUnknowns];
  }
  for (size_t k = 0; k < kUnknowns; ++k) gram[k * kUnknowns + k] += 1e-9 * gram[0];
  const std::vector<double> whitening = inverse_cholesky(gram, kUnknowns);
  const auto whitened = [&](const Vector& row) {
    Vector result{};
    for (size_t item = 0; item < whitening.size(); ++item)
      result[item / kUnknowns] += whitening[item] * row[item % kUnknowns];
    return result;
  };

  for (size_t bin = 0; bin < bins; ++bin) add(unconstrained_.emplace_back(), weights[bin], whitened(recorded[bin]));
  for (size_t bin = 0; bin < decay_bins_; ++bin) {
    Vector sum{};
    integral.add_up_to(static_cast<double>(bin) + 1, 1, sum);
    integral.add_up_to(static_cast<double>(bin), -1, sum);
    decay_.push_back(whitened(sum));
  }
  Vector flat{};
  flat[kFunctions] = 1;
  background_photons_ = whitened(flat);

  const auto constrain = [&](const Vector& row) { std::ranges::copy(whitened(row), std::back_inserter(constraints_)); };
  // The functions vary ever more slowly, so the later differences can be wider apart.
  for (size_t k = 0, step = 1; k + 3 * step < 3 * bins; k += step, step = 1 + k / 16) {
    Vector third{};
    for (size_t term = 0; term < 4; ++term) add(third, std::array{-1, 3, -3, 1}[term], basis[k + term * step]);
    constrain(third);
  }
  flat[kFunctions] = -1;
  if (!background_.fixed()) constrain(flat);
}

std::vector<Output> LaguerreFitter::outputs() const {
  std::vector<Output> outputs = exponentials_.outputs();
  for (Output& output : outputs) output.has_sigma = false;
  return outputs;
}

size_t LaguerreFitter::scratch_bytes() const {
  return exponentials_.scratch_bytes() + Scratch::bytes_for<float>(tile_pixels() * decay_bins_) +
         2 * Scratch::bytes_for<float>(tile_pixels()) + Scratch::bytes_for<double>(constraints_.size()) +
         non_negative_scratch_bytes(kUnknowns, constraints_.size() / kUnknowns);
}

void LaguerreFitter::fit(CountsView tile, const MapsView& maps, Scratch scratch) const {
  auto* decays = scratch.take<float>(tile.pixels * decay_bins_);
  auto* backgrounds = scratch.take<float>(tile.pixels);
  MapsView of_decays = maps;
  of_decays.value[Quantity::kPhotons] = scratch.take<float>(tile.pixels);
  const size_t constraints = constraints_.size() / kUnknowns;
  const std::span multipliers(scratch.take<double>(constraints), constraints);
  const auto dot = [](const Vector& a, const Vector& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
  };

  for (size_t pixel = 0; pixel < tile.pixels; ++pixel) {
    const double photons = maps.value[Quantity::kPhotons][pixel];
    const double known_background =
        background_.fixed() ? background_.low * photons / static_cast<double>(window_.size()) : 0;
    Vector solution{};
    tile.slice(pixel, 1).visit([&](const auto* counts) {
      for (size_t bin = 0; bin < window_.size(); ++bin)
        add(solution, counts[window_.begin + bin] - known_background, unconstrained_[bin]);
    });
    // The dual of the constrained fit, whose residual is that fit's solution.
    solve_non_negative(constraints_, solution, multipliers, 1e-7, scratch);
    float* decay = decays + pixel * decay_bins_;
    for (size_t bin = 0; bin < decay_bins_; ++bin)
      decay[bin] = static_cast<float>(std::max(dot(decay_[bin], solution), 0.0));
    of_decays.value[Quantity::kPhotons][pixel] = std::reduce(decay, decay + decay_bins_);
    backgrounds[pixel] = static_cast<float>(
        background_.fixed() ? background_.low : background_.clamp(dot(background_photons_, solution) / photons));
  }
  exponentials_.fit({decays, SampleType::kFloat, tile.pixels, decay_bins_}, of_decays, scratch);
  for (size_t pixel = 0; pixel < tile.pixels; ++pixel) {
    if (of_decays.value[Quantity::kPhotons][pixel] < 1e-3F) maps.clear(pixel, status::kFailed);
    if ((maps.status[pixel] & status::kFailed) == 0)
      maps.set(Quantity::kBackground, pixel, backgrounds[pixel], kNoValue);
  }
}

}  // namespace annflim
