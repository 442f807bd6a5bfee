// Fits a tile of pixels on the CPU, kLanes at a time. Included inside a back end's namespace, after the maths.

#include "deploy/fit/merged_bins-inl.h"

template <class L>
class TileFitter {
 public:
  static constexpr int kSize = L::kSize;

  explicit TileFitter(const TileFit& job)
      : plan_(job.plan), tables_(job.plan.float_tables), tile_(job.tile), maps_(job.maps), scratch_(job.scratch) {
    counts_ = scratch_.take<Real>(kLanes * plan_.window.size());
    for (int k = 0; k < kSize; ++k) {
      start_[k] = column();
      solution_[k] = column();
    }
    merged_ = scratch_.take<Real>(plan_.merged.stride * FitPlan::kTilePixels);
    for (Real*& item : curvature_) item = column();
    cost_ = column();
    converged_ = column();
    queue_ = scratch_.take<uint32_t>(FitPlan::kTilePixels);
    for (size_t pixel = 0; pixel < tile_.pixels; ++pixel) {
      queue_[pixel] = static_cast<uint32_t>(pixel);
      cost_[pixel] = kUnsolved;
      converged_[pixel] = 0;
      for (int k = 0; k < kSize; ++k) solution_[k][pixel] = tables_.high[L::slot_of(k)];
    }
  }

  void fit_from(const MapsView& start) {
    for (size_t first = 0; first < tile_.pixels; first += kLanes) {
      Lane parameters[kSize];
      start_from_maps<L>(tables_, {start, first, left_from(first)}, parameters);
      for (int k = 0; k < kSize; ++k) store(parameters[k], start_[k] + first);
      if (!merges_) continue;
      gather_block(first);
      merge_block(first);
    }
    if (merges_) search(tile_.pixels);
    search(converge_on_merged_bins());
  }

  void fit_from_table() {
    const StartTables starts = plan_.starts->tables();
    auto* candidates = scratch_.take<Candidates>(FitPlan::kTilePixels / kLanes);
    for (size_t first = 0; first < tile_.pixels; first += kLanes) {
      gather_block(first);
      candidates[first / kLanes] = Candidates::of(starts, LaneCounts{counts_});
      if (merges_) merge_block(first);
    }
    if (merges_) search_on_merged_bins(candidates);
    size_t queued = tile_.pixels;
    for (int round = 0; round < L::kComponents && queued > 0; ++round) {
      for (size_t first = 0; first < tile_.pixels; first += kLanes) take_start(candidates[first / kLanes], first);
      search(round == 0 ? converge_on_merged_bins() : queued);
      queued = queue_doubtful();
    }
  }

  void write_maps() {
    if (plan_.merged.groups() == 0) {
      for (size_t first = 0; first < tile_.pixels; first += kLanes) write_block(first);
    }
    for (size_t first = 0; first < unconverged_.size(); first += kLanes)
      write_scattered(unconverged_.subspan(first, std::min(kLanes, unconverged_.size() - first)));
  }

 private:
  static constexpr uint32_t kIdle = ~0U;
  static constexpr int kProducts = kSize * (kSize + 1) / 2;
  /// In place of the cost of a pixel whose maps are written.
  static constexpr Real kConverged = -kUnsolved;
  static constexpr Real kSameOptimum = 0.05;
  static constexpr bool kMayMerge = !L::kHasScale;

  /// One value for each pixel, with zeros in the lanes past the last.
  Real* column() {
    Real* values = scratch_.take<Real>(FitPlan::kTilePixels);
    store(0, values + (tile_.pixels - 1) / kLanes * kLanes);
    return values;
  }

  size_t left_from(size_t first) const { return tile_.pixels - first; }

  void gather_block(size_t first) {
    gather_lanes(tile_.slice(first, left_from(first)), plan_.window.begin, plan_.window.size(), counts_);
  }

  void take_start(Candidates& candidates, size_t first) {
    Lane parameters[kSize];
    candidates.take_next<L>(tables_, plan_.starts->tables(), parameters);
    for (int k = 0; k < kSize; ++k) store(parameters[k], start_[k] + first);
  }

  /// A doubtful optimum counts as converged only if the next start leads there too.
  void search_on_merged_bins(const Candidates* candidates) {
    for (int round = 0; round < std::min(L::kComponents, 2); ++round) {
      for (size_t first = 0; first < tile_.pixels; first += kLanes) {
        Candidates own = candidates[first / kLanes];
        for (int taken = 0; taken <= round; ++taken) take_start(own, first);
      }
      search(round == 0 ? tile_.pixels : queue_doubtful());
    }
  }

  void merge_block(size_t first) { merge_counts(plan_.merged, counts_, merged_ + first * plan_.merged.stride); }

  void put_in_lane(size_t pixel, size_t lane) {
    tile_.slice(pixel, 1).visit([&](const auto* own) {
      for (size_t bin = 0; bin < plan_.window.size(); ++bin)
        counts_[bin * kLanes + lane] = own[plan_.window.begin + bin];
    });
  }

  /// What the lanes are working on, as arrays, so that one lane can change.
  struct LaneState {
    uint32_t pixel[kLanes];
    const Real* groups[kLanes];
    Real parameters[kSize][kLanes];
    Real curvature[kProducts][kLanes];
    Real photons[kLanes], finished[kLanes], cost[kLanes], converged[kLanes];
  };

  NormalEquations<kSize> equations_at(const Lane (&parameters)[kSize], const LaneState& lanes) const {
    if constexpr (kMayMerge) {
      if (merges_) return MergedEquations<L>(plan_.merged, parameters, load(lanes.photons)).of(lanes.groups);
    }
    return cost_equations(tables_, Mixture<L>(tables_, parameters), LaneCounts{counts_}, load(lanes.photons));
  }

  void assign(uint32_t pixel, size_t lane, LaneState& lanes) {
    if (!merges_) put_in_lane(pixel, lane);
    lanes.groups[lane] = merged_ + pixel * plan_.merged.stride;
    lanes.pixel[lane] = pixel;
    lanes.photons[lane] = maps_.value[Quantity::kPhotons][pixel];
    for (int k = 0; k < kSize; ++k) lanes.parameters[k][lane] = start_[k][pixel];
  }

  void keep_if_better(size_t lane, const LaneState& lanes) {
    const uint32_t pixel = lanes.pixel[lane];
    if (merges_ && cost_[pixel] < kUnsolved) {
      for (int k = 0; k < L::kBackground; ++k)
        converged_[pixel] *= std::abs(lanes.parameters[k][lane] - solution_[k][pixel]) < kSameOptimum ? 1 : 0;
      return;
    }
    if (!is_better_optimum(tables_, lanes.cost[lane], cost_[pixel], converged_[pixel] > 0)) return;
    cost_[pixel] = lanes.cost[lane];
    converged_[pixel] = lanes.converged[lane];
    for (int k = 0; k < kSize; ++k) solution_[k][pixel] = lanes.parameters[k][lane];
    for (int k = 0; merges_ && k < kProducts; ++k) curvature_[k][pixel] = lanes.curvature[k][lane];
  }

  /// Runs the first `queued` pixels of the queue from their starts. A lane that finishes takes the next pixel at
  /// once, so that one slow pixel does not hold up the others.
  void search(size_t queued) {
    if (queued == 0) return;
    LaneState lanes;
    size_t next = 0;
    for (size_t lane = 0; lane < kLanes; ++lane) {
      assign(queue_[std::min(lane, queued - 1)], lane, lanes);
      if (lane < queued) {
        ++next;
      } else {
        lanes.pixel[lane] = kIdle;
      }
    }
    // A step on all bins follows, so a search on merged ones can end early, at the step that it would try next.
    FitTables<Real> tables = tables_;
    constexpr Real kMergedTolerance = 0.05;
    if (merges_) tables.tolerance = kMergedTolerance;
    BoundedSearch<L> state{};
    Mask fresh(true);
    for (size_t busy = next; busy > 0;) {
      Lane start[kSize];
      for (int k = 0; k < kSize; ++k) start[k] = load(lanes.parameters[k]);
      state.restart(fresh, start);
      fresh = state.advance(tables, equations_at(state.trial, lanes));
      if (!any(fresh)) continue;

      for (int k = 0; k < kSize; ++k)
        store(choose(Mask(merges_) && state.converged, state.trial[k], state.best[k]), lanes.parameters[k]);
      store(choose(fresh, 1, 0), lanes.finished);
      store(choose(state.converged, 1, 0), lanes.converged);
      store(state.at_best.cost, lanes.cost);
      for (int k = 0; merges_ && k < kProducts; ++k) store(state.at_best.curvature.items[k], lanes.curvature[k]);
      for (size_t lane = 0; lane < kLanes; ++lane) {
        if (lanes.finished[lane] == 0 || lanes.pixel[lane] == kIdle) continue;
        keep_if_better(lane, lanes);
        if (next < queued) {
          assign(queue_[next++], lane, lanes);
        } else {
          lanes.pixel[lane] = kIdle;
          --busy;
        }
      }
    }
  }

  void enqueue(Mask lanes, size_t first, size_t& queued) {
    Real flags[kLanes];
    store(choose(lanes, 1, 0), flags);
    for (size_t lane = 0; lane < std::min(kLanes, left_from(first)); ++lane) {
      if (flags[lane] > 0) queue_[queued++] = static_cast<uint32_t>(first + lane);
    }
  }

  /// Returns how many it has queued.
  size_t queue_doubtful() {
    size_t queued = 0;
    for (size_t first = 0; first < tile_.pixels; first += kLanes) {
      Lane parameters[kSize];
      for (int k = 0; k < kSize; ++k) parameters[k] = load(solution_[k] + first);
      const Mask doubtful = is_doubtful<L>(tables_, parameters, load(converged_ + first) > 0);
      enqueue(doubtful && load(cost_ + first) > kConverged, first, queued);
    }
    return queued;
  }

  void write_block(size_t first) {
    gather_block(first);
    Lane parameters[kSize];
    for (int k = 0; k < kSize; ++k) parameters[k] = load(solution_[k] + first);
    write_lanes({maps_, first, left_from(first)}, parameters, load(cost_ + first), load(converged_ + first));
  }

  void write_lanes(const LaneMaps& place, const Lane (&parameters)[kSize], Lane cost, Lane converged) const {
    place.write_cost(cost);
    place.write_fit<L>(tables_, parameters, LaneCounts{counts_}, cost < kUnsolved, converged > 0);
  }

  /// Writes the maps of the pixels that have a clear optimum on merged bins. Returns how many others it has queued.
  size_t converge_on_merged_bins() {
    if (!merges_) return tile_.pixels;
    merges_ = false;
    size_t queued = 0;
    if constexpr (kMayMerge) {
      for (size_t first = 0; first < tile_.pixels; first += kLanes) enqueue(!converge_block(first), first, queued);
    }
    unconverged_ = {scratch_.take<uint32_t>(FitPlan::kTilePixels), queued};
    std::copy_n(queue_, queued, unconverged_.begin());
    return queued;
  }

  /// Which of several optima a pixel ends at depends on its way, so such a one starts anew. The others go on from where
  /// they are.
  Mask converge_block(size_t first) {
    Lane parameters[kSize];
    for (int k = 0; k < kSize; ++k) parameters[k] = load(solution_[k] + first);
    const Mask is_clear = load(converged_ + first) > 0;
    store(kUnsolved, cost_ + first);
    if (!any(is_clear)) return is_clear;
    gather_block(first);
    Symmetric<kSize> curvature;
    for (int k = 0; k < kProducts; ++k) curvature.items[k] = choose(is_clear, load(curvature_[k] + first), 0);
    const Mask is_short =
        write_after_last_step<L>(tables_, parameters, LaneCounts{counts_}, curvature, {maps_, first, left_from(first)});
    for (int k = 0; k < kSize; ++k) store(choose(is_clear, parameters[k], load(start_[k] + first)), start_[k] + first);
    store(choose(is_clear && is_short, kConverged, kUnsolved), cost_ + first);
    return is_clear && is_short;
  }

  void write_scattered(std::span<const uint32_t> pixels) {
    const size_t count = pixels.size();
    const auto pixel_of = [&](size_t lane) { return pixels[std::min(lane, count - 1)]; };
    const auto gather = [&](const Real* column, Real* lanes) {
      for (size_t lane = 0; lane < kLanes; ++lane) lanes[lane] = column[pixel_of(lane)];
    };
    Real values[2][kQuantityCount][kLanes];
    Status status[kLanes];
    MapsView own{.status = status};
    for (size_t index = 0; index < kQuantityCount; ++index) {
      if (maps_.value.items[index] != nullptr)
        gather(maps_.value.items[index], own.value.items[index] = values[0][index]);
      if (maps_.sigma.items[index] != nullptr)
        gather(maps_.sigma.items[index], own.sigma.items[index] = values[1][index]);
    }
    Real columns[kSize + 2][kLanes];
    for (int k = 0; k < kSize; ++k) gather(solution_[k], columns[k]);
    gather(cost_, columns[kSize]);
    gather(converged_, columns[kSize + 1]);
    Lane parameters[kSize];
    for (int k = 0; k < kSize; ++k) parameters[k] = load(columns[k]);
    for (size_t lane = 0; lane < kLanes; ++lane) put_in_lane(pixel_of(lane), lane);
    write_lanes({own, 0, count}, parameters, load(columns[kSize]), load(columns[kSize + 1]));
    for (size_t lane = 0; lane < count; ++lane) maps_.copy_pixel(own, lane, pixel_of(lane));
  }

  const FitPlan& plan_;
  const FitTables<Real>& tables_;
  CountsView tile_;
  const MapsView& maps_;
  Scratch scratch_;
  bool merges_ = plan_.merged.groups() > 0;  ///< Only in the first search.
  Real* counts_;
  Real* merged_;  ///< (pixel, group)
  uint32_t* queue_;
  std::span<uint32_t> unconverged_;  ///< By the merged bins.
  Real* start_[kSize] = {};
  Real* solution_[kSize] = {};
  Real* curvature_[kProducts] = {};  ///< On the merged bins, where the search last was.
  Real* cost_;
  Real* converged_;
};

template <class L>
void fit_tile(const TileFit& job) {
  TileFitter<L> fitter(job);
  if (job.start != nullptr) {
    fitter.fit_from(*job.start);
  } else {
    fitter.fit_from_table();
  }
  fitter.write_maps();
}

template <bool LeastSquares>
void fit_tile_by_layout(const TileFit& job) {
  with_layout_of_cost<LeastSquares>(job.plan.shape(), [&]<class L>(L) { fit_tile<L>(job); });
}
