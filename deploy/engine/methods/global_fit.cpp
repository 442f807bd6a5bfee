#include "deploy/engine/methods/global_fit.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "deploy/core/status.h"
#include "deploy/fit/fit_plan.h"
#include "deploy/fit/optimisers.h"
#include "deploy/fit/pixel_fitter.h"
#include "deploy/io/cube.h"

namespace annflim {
namespace {

constexpr size_t kTilePixels = 256;
constexpr int kMostPasses = 30;

/// The search for one group's lifetimes.
struct Group {
  LevenbergMarquardt search;
  LifetimeProfile<double> at_trial;
  double pixels = 0;
  bool is_done = false;

  void advance() {
    const size_t size = search.trial.size();
    Quadratic profile{at_trial.cost,
                      {at_trial.negative_gradient.begin(), at_trial.negative_gradient.begin() + size},
                      std::vector<double>(size * size)};
    for (size_t row = 0, item = 0; row < size; ++row) {
      for (size_t k = 0; k <= row; ++k)
        profile.curvature[row * size + k] = profile.curvature[k * size + row] = at_trial.curvature[item++];
    }
    at_trial = {};
    // Each pixel's own fit stops short by a little, which is the noise of the summed cost.
    is_done = !(search.advance(std::move(profile)) > 0.01 + 1e-4 * std::sqrt(pixels));
  }
};

class GlobalFit {
 public:
  GlobalFit(const DecayFitter& fitter, std::span<const uint32_t> labels, const MapsView& maps, ThreadPool& pool,
            const SharedPass& elsewhere)
      : fitter_(fitter),
        elsewhere_(elsewhere),
        outputs_(fitter.outputs()),
        labels_(labels),
        maps_(maps),
        pool_(pool),
        memory_(pool.threads()),
        groups_(std::ranges::max(labels)) {}

  /// From the fit of each group's pooled decay.
  void start(const BandWalk& walk) {
    std::vector<float> pooled;
    size_t bins = 0;
    walk([&](size_t first, CountsView counts) {
      bins = counts.bins;
      require_memory(4.0 * static_cast<double>(groups_.size() * bins), "a global fit of so many groups");
      pooled.resize(groups_.size() * bins);
      counts.visit([&](const auto* samples) {
        for (size_t pixel = 0; pixel < counts.pixels; ++pixel) {
          const uint32_t label = labels_[first + pixel];
          if (label == 0) continue;
          ++groups_[label - 1].pixels;
          for (size_t bin = 0; bin < bins; ++bin) pooled[(label - 1) * bins + bin] += samples[pixel * bins + bin];
        }
      });
    });
    const Maps fits = fit_all(fitter_, fitter_.plan().window, CountsView::of(pooled, bins), pool_);
    const FitTables<double>& tables = fitter_.plan().double_tables;
    for (size_t index = 0; index < groups_.size(); ++index) {
      for (size_t k = 0; k < components(); ++k) {
        // Apart, in case the pooled fit has merged them.
        const double log_tau = std::log(fits.value(kLifetimes[k])[index]) + 0.02 * static_cast<double>(k);
        LevenbergMarquardt& search = groups_[index].search;
        const Interval bounds = search.bounds.emplace_back(Interval{tables.low[k], tables.high[k]});
        search.trial.push_back(std::isfinite(log_tau) ? bounds.clamp(log_tau) : bounds.high);
      }
    }
  }

  void iterate(const BandWalk& walk, double overlap) {
    for (int pass = 0; pass < kMostPasses && !std::ranges::all_of(groups_, &Group::is_done); ++pass) {
      walk([&](size_t first, CountsView counts) { run_band(first, counts, false); });
      for (Group& group : groups_) {
        if (!group.is_done) group.advance();
      }
    }
    for (Group& group : groups_) {
      for (double& information : group.search.at_best.curvature) information /= std::min(overlap, group.pixels);
    }
  }

  void take(const JointLifetimes& known) {
    Group group{.is_done = true};
    for (const double tau_ns : known.tau_ns) group.search.best.push_back(std::log(tau_ns));
    group.search.at_best.curvature = known.information;
    std::ranges::fill(groups_, group);
  }

  void fill_maps(const BandWalk& walk) {
    for (Group& group : groups_) group.search.trial = group.search.best;
    walk([&](size_t first, CountsView counts) { run_band(first, counts, true); });
  }

 private:
  size_t components() const { return static_cast<size_t>(fitter_.plan().options.bounds.components); }
  Group& group_of(size_t pixel) { return groups_[labels_[pixel] - 1]; }

  void run_band(size_t first, CountsView counts, bool is_last) {
    pixels_.clear();
    for (size_t pixel = first; pixel < first + counts.pixels; ++pixel) {
      if (labels_[pixel] != 0 && (is_last || !group_of(pixel).is_done)) pixels_.push_back(pixel);
    }
    profiles_.resize(pixels_.size());
    const bool is_done =
        elsewhere_ && !pixels_.empty() && run_tile({0, pixels_.size()}, first, counts, is_last, memory_[0], elsewhere_);
    pool_.parallel_for(is_done ? 0 : divide_up(pixels_.size(), kTilePixels), [&](size_t tile, size_t worker) {
      run_tile({tile * kTilePixels, std::min((tile + 1) * kTilePixels, pixels_.size())}, first, counts, is_last,
               memory_[worker], {});
    });
    // In order, so that threads do not change the sums.
    for (size_t index = 0; index < pixels_.size() && !is_last; ++index) {
      LifetimeProfile<double>& sum = group_of(pixels_[index]).at_trial;
      sum.cost += profiles_[index].cost;
      std::ranges::transform(sum.negative_gradient, profiles_[index].negative_gradient, sum.negative_gradient.begin(),
                             std::plus());
      std::ranges::transform(sum.curvature, profiles_[index].curvature, sum.curvature.begin(), std::plus());
    }
  }

  bool run_tile(IndexRange range, size_t first, CountsView band, bool is_last, Buffer& memory,
                const SharedPass& elsewhere) {
    const size_t count = range.size();
    constexpr size_t kColumns = 1 + 2 * kMaxComponents + kLifetimePairs;
    Scratch scratch(memory, fitter_.scratch_bytes() + MapsView::scratch_bytes(outputs_, count) +
                                Scratch::bytes_for<std::byte>(count * band.pixel_bytes()) +
                                kColumns * Scratch::bytes_for<float>(count));
    const auto column = [&] { return std::fill_n(scratch.take<float>(count), count, 0.0F) - count; };
    const MapsView packed = MapsView::in(scratch, outputs_, count);
    auto* counts = scratch.take<std::byte>(count * band.pixel_bytes());
    const std::array log_tau{column(), column(), column()};
    LifetimeProfile<float*> profile{column(), {column(), column(), column()}};
    std::ranges::generate(profile.curvature, column);
    for (size_t index = 0; index < count; ++index) {
      const size_t pixel = pixels_[range.begin + index];
      std::memcpy(counts + index * band.pixel_bytes(), band.slice(pixel - first, 1).data, band.pixel_bytes());
      packed.value[Quantity::kPhotons][index] = maps_.value[Quantity::kPhotons][pixel];
      const LevenbergMarquardt& search = group_of(pixel).search;
      for (size_t row = 0, item = 0; row < components(); ++row) {
        log_tau[row][index] = static_cast<float>(search.trial[row]);
        for (size_t k = 0; is_last && k <= row; ++k)
          profile.curvature[item++][index] = static_cast<float>(search.at_best.curvature[row * components() + k]);
      }
    }
    SharedLifetimes shared{{log_tau[0], log_tau[1], log_tau[2]}};
    if (is_last) {
      std::ranges::copy(profile.curvature, shared.group_curvature.begin());
    } else {
      shared.profile = profile;
    }
    const CountsView tile{counts, band.type, count, band.bins};
    if (!elsewhere) {
      fit_with_shared_lifetimes(fitter_.plan(), shared, tile, packed, scratch);
    } else if (!elsewhere(shared, tile, packed)) {
      return false;
    }

    for (size_t index = 0; index < count; ++index) {
      const size_t pixel = pixels_[range.begin + index];
      if (is_last) {
        maps_.copy_pixel(packed, index, pixel);
        if (!group_of(pixel).is_done) maps_.status[pixel] |= status::kNotConverged;
        continue;
      }
      LifetimeProfile<float>& own = profiles_[range.begin + index];
      own.cost = profile.cost[index];
      for (size_t k = 0; k < kMaxComponents; ++k) own.negative_gradient[k] = profile.negative_gradient[k][index];
      for (size_t k = 0; k < kLifetimePairs; ++k) own.curvature[k] = profile.curvature[k][index];
    }
    return true;
  }

  const DecayFitter& fitter_;
  const SharedPass& elsewhere_;
  std::vector<Output> outputs_;
  std::span<const uint32_t> labels_;
  const MapsView& maps_;
  ThreadPool& pool_;
  std::vector<Buffer> memory_;
  std::vector<Group> groups_;
  std::vector<size_t> pixels_;  // of the band, in groups that are still at work
  std::vector<LifetimeProfile<float>> profiles_;
};

}  // namespace

void fit_globally(const DecayFitter& fitter, const BandWalk& walk, std::span<const uint32_t> groups, double overlap,
                  const std::optional<JointLifetimes>& known, const MapsView& maps, ThreadPool& pool,
                  const SharedPass& elsewhere) {
  if (std::ranges::max(groups) == 0) return;
  GlobalFit fit(fitter, groups, maps, pool, elsewhere);
  if (known) {
    fit.take(*known);
  } else {
    fit.start(walk);
    fit.iterate(walk, overlap);
  }
  fit.fill_maps(walk);
}

}  // namespace annflim
