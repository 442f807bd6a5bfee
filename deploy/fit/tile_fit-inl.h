// Fits a tile of pixels on the CPU, kLanes at a time. Included inside a back end's namespace, after the maths.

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
    }
    search(tile_.pixels);
  }

  void fit_from_table() {
    const StartTables starts = plan_.starts.tables();
    auto* candidates = scratch_.take<Candidates>(FitPlan::kTilePixels / kLanes);
    for (size_t first = 0; first < tile_.pixels; first += kLanes) {
      gather_block(first);
      candidates[first / kLanes] = Candidates::of(starts, LaneCounts{counts_});
    }
    size_t queued = tile_.pixels;
    for (int round = 0; round < L::kComponents && queued > 0; ++round) {
      for (size_t first = 0; first < tile_.pixels; first += kLanes) {
        Lane parameters[kSize];
        candidates[first / kLanes].template take_next<L>(tables_, starts, parameters);
        for (int k = 0; k < kSize; ++k) store(parameters[k], start_[k] + first);
      }
      search(queued);
      queued = queue_doubtful();
    }
  }

  void write_maps() {
    for (size_t first = 0; first < tile_.pixels; first += kLanes) write_block(first);
  }

 private:
  static constexpr uint32_t kIdle = ~0U;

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

  template <class Sample>
  void put_in_lane(const Sample* histograms, size_t pixel, size_t lane) {
    const Sample* window = histograms + pixel * tile_.bins + plan_.window.begin;
    for (size_t bin = 0; bin < plan_.window.size(); ++bin) counts_[bin * kLanes + lane] = window[bin];
  }

  /// What the lanes are working on, as arrays, so that one lane can change.
  struct LaneState {
    uint32_t pixel[kLanes];
    Real parameters[kSize][kLanes];
    Real photons[kLanes], finished[kLanes], cost[kLanes], converged[kLanes];
  };

  void assign(uint32_t pixel, size_t lane, LaneState& lanes) {
    if (tile_.type == SampleType::kUint16) {
      put_in_lane(static_cast<const uint16_t*>(tile_.data), pixel, lane);
    } else {
      put_in_lane(static_cast<const float*>(tile_.data), pixel, lane);
    }
    lanes.pixel[lane] = pixel;
    lanes.photons[lane] = maps_.value[Quantity::kPhotons][pixel];
    for (int k = 0; k < kSize; ++k) lanes.parameters[k][lane] = start_[k][pixel];
  }

  void keep_if_better(size_t lane, const LaneState& lanes) {
    const uint32_t pixel = lanes.pixel[lane];
    if (!is_better_optimum(tables_, lanes.cost[lane], cost_[pixel], converged_[pixel] > 0)) return;
    cost_[pixel] = lanes.cost[lane];
    converged_[pixel] = lanes.converged[lane];
    for (int k = 0; k < kSize; ++k) solution_[k][pixel] = lanes.parameters[k][lane];
  }

  /// Runs the first `queued` pixels of the queue from their starts. A lane that finishes takes the next pixel at
  /// once, so that one slow pixel does not hold up the others.
  void search(size_t queued) {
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
    BoundedSearch<L> state{};
    Mask fresh(true);
    for (size_t busy = next; busy > 0;) {
      Lane start[kSize];
      for (int k = 0; k < kSize; ++k) start[k] = load(lanes.parameters[k]);
      state.restart(fresh, start);
      const Mixture<L> mixture(tables_, state.trial);
      const auto equations = cost_equations(tables_, mixture, LaneCounts{counts_}, load(lanes.photons));
      fresh = state.advance(tables_, equations);
      if (!any(fresh)) continue;

      for (int k = 0; k < kSize; ++k) store(state.best[k], lanes.parameters[k]);
      store(choose(fresh, 1, 0), lanes.finished);
      store(choose(state.converged, 1, 0), lanes.converged);
      store(state.at_best.cost, lanes.cost);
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

  /// Returns how many it has queued.
  size_t queue_doubtful() {
    size_t queued = 0;
    for (size_t first = 0; first < tile_.pixels; first += kLanes) {
      Lane parameters[kSize];
      for (int k = 0; k < kSize; ++k) parameters[k] = load(solution_[k] + first);
      const Mask doubtful = is_doubtful<L>(tables_, parameters, load(converged_ + first) > 0);
      Real flags[kLanes];
      store(choose(doubtful, 1, 0), flags);
      for (size_t lane = 0; lane < std::min(kLanes, left_from(first)); ++lane) {
        if (flags[lane] > 0) queue_[queued++] = static_cast<uint32_t>(first + lane);
      }
    }
    return queued;
  }

  void write_block(size_t first) {
    gather_block(first);
    Lane parameters[kSize];
    for (int k = 0; k < kSize; ++k) parameters[k] = load(solution_[k] + first);
    const LaneMaps place{maps_, first, left_from(first)};
    place.write_cost(load(cost_ + first));
    place.write_fit<L>(tables_, parameters, LaneCounts{counts_}, load(cost_ + first) < kUnsolved,
                       load(converged_ + first) > 0);
  }

  const FitPlan& plan_;
  const FitTables<Real>& tables_;
  CountsView tile_;
  const MapsView& maps_;
  Scratch scratch_;
  Real* counts_;
  uint32_t* queue_;
  Real* start_[kSize] = {};
  Real* solution_[kSize] = {};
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
