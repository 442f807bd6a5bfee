#include "deploy/decay/decay_model.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <list>
#include <map>
#include <mutex>
#include <numeric>
#include <tuple>

#include "deploy/decay/double_maths.h"

namespace annflim {
namespace {

/// The IRF's moments by bin, counted from the window's start: negative bins are the lead-in.
using BinMoments = std::map<int, std::array<double, 3>>;

/// The train of pulses over the window and over exactly one period before it.
BinMoments pulse_train(const Instrument& instrument, const Irf& irf) {
  const IrfCurve curve(irf);
  const double width_ns = instrument.axis.bin_width_ns;
  const Interval window = instrument.window_ns();
  const Interval pulse{irf.time_ns().low + instrument.shift_ns, irf.time_ns().high + instrument.shift_ns};
  const double period_ns = instrument.period_ns.value_or(0);
  const double from_ns = period_ns > 0 ? window.low - period_ns : pulse.low;
  const int first = period_ns > 0 ? static_cast<int>(std::ceil((from_ns - pulse.high) / period_ns)) : 0;
  const int last = period_ns > 0 ? static_cast<int>(std::floor((window.high - pulse.low) / period_ns)) : 0;

  BinMoments bins;
  for (int repeat = first; repeat <= last; ++repeat) {
    const double delay_ns = repeat * period_ns;
    const double begin_ns = std::max(pulse.low + delay_ns, from_ns);
    const double end_ns = std::min(pulse.high + delay_ns, window.high);
    const double to_irf_ns = -delay_ns - instrument.shift_ns;
    for (auto bin = static_cast<int>(std::floor((begin_ns - window.low) / width_ns));
         window.low + bin * width_ns < end_ns && bin < static_cast<int>(instrument.window.size()); ++bin) {
      const double edge_ns = window.low + (bin + 1) * width_ns;
      const auto moments = curve.moments({std::max(edge_ns - width_ns, from_ns) + to_irf_ns, edge_ns + to_irf_ns},
                                         edge_ns + to_irf_ns, width_ns);
      // Lit bins cost more than dark ones, and this little light changes no fit.
      if (moments[0] < 1e-9) continue;
      std::array<double, 3>& sums = bins.try_emplace(bins.end(), bin)->second;
      for (size_t k = 0; k < moments.size(); ++k) sums[k] += moments[k];
    }
  }
  return bins;
}

/// The parabola with these moments; the matrix is the inverse of Hilbert's.
IrfBin<double> parabola(const std::array<double, 3>& m) {
  return {m[0], 9 * m[0] - 36 * m[1] + 30 * m[2], -36 * m[0] + 192 * m[1] - 180 * m[2],
          30 * m[0] - 180 * m[1] + 180 * m[2]};
}

/// Describes the bins from `begin` up to `end` as stretches.
void add_stretches(const BinMoments& lit, int begin, int end, std::vector<Stretch>& stretches) {
  int next = begin;
  for (auto item = lit.lower_bound(begin); item != lit.lower_bound(end); ++item) {
    if (item->first > next || next == begin) stretches.push_back({item->first - next, 0});
    ++stretches.back().bins_inside_irf;
    next = item->first + 1;
  }
  if (next < end) stretches.push_back({end - next, 0});
}

/// The same light on a fine, even grid: over one period, or else while any gate is open.
Instrument on_fine_grid(const Instrument& gated) {
  constexpr double kBinsInPulse = 5;
  const Interval open_ns = gated.window_ns();
  const std::optional<double> period_ns = gated.irf ? gated.period_ns : std::nullopt;
  const double span_ns = period_ns.value_or(open_ns.span());
  const double wanted = gated.irf && !gated.axis.has_phases() ? kBinsInPulse * span_ns / gated.pulse_width_ns() : 0;
  const auto bins = static_cast<size_t>(std::clamp(wanted, 512.0, 2048.0));
  return {.axis = {bins, span_ns / static_cast<double>(bins)},
          .window = {0, bins},
          .period_ns = period_ns,
          .irf = gated.irf,
          .shift_ns = gated.shift_ns - open_ns.low};
}

/// Returns their former sum.
double normalise_fractions(std::span<double> values) {
  const double sum = std::max(std::reduce(values.begin(), values.end()), 1e-30);
  for (double& value : values) value = std::max(value, 0.0) / sum;
  return sum;
}

}  // namespace

struct DecayModel::Gated {
  DecayModel on_grid;
  Response response;
};

DecayModel DecayModel::recent_or_new(const Instrument& instrument) {
  constexpr size_t kKept = 32;
  const auto key = std::tuple(instrument.shift_ns, instrument.axis.bin_width_ns, instrument.window,
                              instrument.period_ns, instrument.tail_lead_ns, instrument.tail_start_bin);
  struct Kept {
    decltype(key) timing;
    std::optional<Irf> irf;
    DecayModel model;
  };
  // Not one list for each thread, since MinGW frees a thread's variables before it runs their destructors.
  static std::list<std::shared_ptr<const Kept>> recent;
  static std::mutex mutex;
  std::unique_lock lock(mutex, std::try_to_lock);
  // A thread never waits, so a child of fork cannot either.
  if (!lock) return {instrument, OnEvenBins()};
  const auto known =
      std::ranges::find_if(recent, [&](const auto& own) { return own->timing == key && own->irf == instrument.irf; });
  std::shared_ptr<const Kept> kept = known != recent.end() ? *known : nullptr;
  if (kept) recent.splice(recent.begin(), recent, known);
  lock.unlock();
  if (kept) return kept->model;
  kept = std::make_shared<Kept>(Kept{key, instrument.irf, DecayModel(instrument, OnEvenBins())});
  if (lock.try_lock()) {
    recent.push_front(kept);
    if (recent.size() > kKept) recent.pop_back();
  }
  return kept->model;
}

DecayModel::DecayModel(const Instrument& instrument)
    : DecayModel(instrument.axis.gates ? recent_or_new(on_fine_grid(instrument)) : recent_or_new(instrument)) {
  if (!instrument.axis.gates) return;
  const double first_ns = instrument.window_ns().low;
  const Interval grid_ns{first_ns, first_ns + static_cast<double>(bins()) * bin_width_ns_};
  gated_ = std::make_shared<Gated>(
      Gated{*this, Response::of_gates(*instrument.axis.gates, instrument.window, bins(), grid_ns, period_bins_ > 0)});
  scatter_ = gated_->response(scatter_);
  flat_ = gated_->response(flat_);
  irf_in_window_ = normalise_fractions(scatter_);
  // Gates that open after the pulse see no scattered light.
  if (irf_in_window_ < 1e-9) std::ranges::fill(scatter_, 0.0);
  normalise_fractions(flat_);
  bin_width_ns_ = instrument.axis.bin_width_ns;
}

DecayModel::DecayModel(const Instrument& instrument, OnEvenBins /*tag*/)
    : scatter_(instrument.window.size()),
      flat_(scatter_.size(), 1 / static_cast<double>(scatter_.size())),
      bin_width_ns_(instrument.axis.bin_width_ns),
      period_bins_(instrument.period_ns.value_or(0) / bin_width_ns_),
      is_tail_(!instrument.irf && instrument.tail_lead_ns == 0 && instrument.tail_start_bin == 0) {
  // A quarter of a bin is an instant, and keeps the moments well scaled.
  const Irf instant{instrument.tail_start_ns() - instrument.tail_lead_ns - bin_width_ns_ / 8, bin_width_ns_ / 4, {1}};
  const BinMoments lit = is_tail_ ? BinMoments() : pulse_train(instrument, instrument.irf ? *instrument.irf : instant);
  if (!lit.empty()) add_stretches(lit, std::min(lit.begin()->first, 0), 0, stretches_);
  lead_in_stretches_ = static_cast<int>(stretches_.size());
  add_stretches(lit, 0, static_cast<int>(bins()), stretches_);

  for (const auto& [bin, moments] : lit) {
    const IrfBin<double>& piece = irf_.emplace_back(parabola(moments));
    float_irf_.push_back({static_cast<float>(piece.total), static_cast<float>(piece.c0), static_cast<float>(piece.c1),
                          static_cast<float>(piece.c2)});
    if (bin < 0) {
      ++lead_in_irf_bins_;
    } else {
      scatter_[bin] = piece.total;
      irf_in_window_ += piece.total;
    }
  }
  for (double& photon_fraction : scatter_) photon_fraction = irf_in_window_ > 0 ? photon_fraction / irf_in_window_ : 0;
}

template <class Visit>
double DecayModel::walk(double tau_ns, Visit visit) const {
  double_precision::Species species{};
  species.start(tables<double>(), std::log(tau_ns));
  const IrfBin<double>* irf = irf_.data() + lead_in_irf_bins_;
  size_t bin = 0;
  for (const Stretch stretch : std::span(stretches_).subspan(lead_in_stretches_)) {
    for (int k = 0; k < stretch.bins_outside_irf; ++k) visit(bin++, std::max(species.bin_outside_irf().photons, 0.0));
    for (int k = 0; k < stretch.bins_inside_irf; ++k)
      visit(bin++, std::max(species.bin_inside_irf(*irf++).photons, 0.0));
  }
  return bin_width_ns_ / (species.yield * tau_ns);
}

double DecayModel::species(double tau_ns, std::span<double> fractions) const {
  if (!gated_) return walk(tau_ns, [&](size_t bin, double photon_fraction) { fractions[bin] = photon_fraction; });
  const DecayModel& fine = gated_->on_grid;
  std::vector<double> on_grid(fine.bins());
  const double amplitude =
      fine.walk(tau_ns, [&](size_t bin, double photon_fraction) { on_grid[bin] = photon_fraction; });
  std::ranges::copy(gated_->response(on_grid), fractions.begin());
  return amplitude * bin_width_ns_ / fine.bin_width_ns_ / normalise_fractions(fractions.first(bins()));
}

double DecayModel::shape(const DecayParameters& decay, std::span<double> fractions) const {
  std::ranges::fill(fractions, 0.0);
  double photons = 0;  // for an amplitude of one count per bin
  std::vector<double> of_species(bins());
  for (int k = 0; k < decay.components; ++k) {
    const double own = decay.fraction[k] / species(decay.tau_ns[k], of_species);
    for (size_t bin = 0; bin < bins(); ++bin) fractions[bin] += own * of_species[bin];
    photons += own;
  }
  const double amplitude = (1 - decay.background - decay.scatter) / photons;
  for (size_t bin = 0; bin < bins(); ++bin)
    fractions[bin] = amplitude * fractions[bin] + decay.background * flat_[bin] + decay.scatter * scatter_[bin];
  return amplitude;
}

std::vector<double> DecayModel::shape(const DecayParameters& decay) const {
  std::vector<double> fractions(bins());
  shape(decay, fractions);
  return fractions;
}

}  // namespace annflim
