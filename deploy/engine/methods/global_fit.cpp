#include "deploy/engine/methods/global_fit.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <vector>

#include "deploy/core/status.h"
#include "deploy/fit/dense_algebra.h"
#include "deploy/fit/pixel_fitter.h"
#include "deploy/fit/shared_lifetimes.h"
#include "deploy/io/cube.h"

namespace annflim {
namespace {

constexpr size_t kTilePixels = 256;
constexpr int kMostPasses = 30;

/// The Levenberg-Marquardt state of one group's lifetimes.
struct Group {
  std::array<double, kMaxComponents> trial{};
  std::array<double, kMaxComponents> best{};
  LifetimeProfile<double> at_trial;
  LifetimeProfile<double> at_best{std::numeric_limits<double>::infinity()};
  double damping = 1e-4;
  double pixels = 0;
  bool is_done = false;

  void advance(const FitTables<double>& tables, size_t components) {
    const bool is_better = at_trial.cost < at_best.cost;
    if (is_better) {
      best = trial;
      at_best = at_trial;
    }
    at_trial = {};
    damping = is_better ? damping / 5 : std::max(10 * damping, 0.1);

    std::vector<double> matrix(components * components);
    std::vector<double> descent(at_best.descent.begin(), at_best.descent.begin() + static_cast<ptrdiff_t>(components));
    for (size_t row = 0, item = 0; row < components; ++row) {
      for (size_t k = 0; k <= row; ++k)
        matrix[row * components + k] = matrix[k * components + row] = at_best.curvature[item++];
      const bool is_pinned =
          (best[row] <= tables.low[row] && descent[row] <= 0) || (best[row] >= tables.high[row] && descent[row] >= 0);
      double& diagonal = matrix[row * components + row];
      diagonal = is_pinned ? 1e30 : std::max(diagonal, 0.0) * (1 + damping) + 1e-2;
    }
    const std::vector<double> step = solve_positive(matrix, descent);
    double predicted_reduction = 0;
    for (size_t k = 0; k < components; ++k) {
      predicted_reduction += step[k] * descent[k];
      trial[k] = std::clamp(best[k] + std::clamp(step[k], -0.5, 0.5), tables.low[k], tables.high[k]);
    }
    // Each pixel's own fit stops short by a little, which is the noise of the summed cost.
    is_done = !(predicted_reduction > 0.01 + 1e-4 * std::sqrt(pixels));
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
        groups_[index].trial[k] =
            std::isfinite(log_tau) ? std::clamp(log_tau, tables.low[k], tables.high[k]) : tables.high[k];
      }
    }
  }

  void iterate(const BandWalk& walk, double overlap) {
    for (int pass = 0; pass < kMostPasses && !std::ranges::all_of(groups_, &Group::is_done); ++pass) {
      walk([&](size_t first, CountsView counts) { run_band(first, counts, false); });
      for (Group& group : groups_) {
        if (!group.is_done) group.advance(fitter_.plan().double_tables, components());
      }
    }
    for (Group& group : groups_) {
      for (double& information : group.at_best.curvature) information /= std::min(overlap, group.pixels);
    }
  }

  void take(const JointLifetimes& known) {
    Group group{.is_done = true};
    for (size_t row = 0, item = 0; row < components(); ++row) {
      group.best[row] = std::log(known.tau_ns[row]);
      for (size_t k = 0; k <= row; ++k) group.at_best.curvature[item++] = known.information[row * components() + k];
    }
    std::ranges::fill(groups_, group);
  }

  void fill_maps(const BandWalk& walk) {
    for (Group& group : groups_) group.trial = group.best;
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
      std::ranges::transform(sum.descent, profiles_[index].descent, sum.descent.begin(), std::plus());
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
      for (size_t k = 0; k < kMaxComponents; ++k) log_tau[k][index] = static_cast<float>(group_of(pixel).trial[k]);
      for (size_t k = 0; k < kLifetimePairs; ++k)
        profile.curvature[k][index] = static_cast<float>(group_of(pixel).at_best.curvature[k]);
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
      for (size_t k = 0; k < kMaxComponents; ++k) own.descent[k] = profile.descent[k][index];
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
