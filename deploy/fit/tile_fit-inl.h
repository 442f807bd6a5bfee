// Fits a tile of pixels on the CPU, kLanes at a time. Included inside a back end's namespace, after the maths.

#include "deploy/fit/write_estimates-inl.h"

template <class L>
class TileFitter {
 public:
  static constexpr int kSize = L::kSize;

  explicit TileFitter(const TileFit& job)
      : plan_(job.plan), tables_(job.plan.tables<Real>()), tile_(job.tile), maps_(job.maps), scratch_(job.scratch) {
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
    for (size_t first = 0; first < tile_.pixels; first += kLanes) start_from_maps(start, first);
    search(tile_.pixels);
  }

  void fit_from_table() {
    for (size_t family = 0; family < StartTable::kFamilies; ++family) {
      score_[family] = column();
      candidate_[family] = column();
    }
    for (size_t first = 0; first < tile_.pixels; first += kLanes) score_candidates(first);
    const size_t rounds = plan_.options.exact ? StartTable::kFamilies : L::kComponents;
    size_t queued = tile_.pixels;
    for (size_t round = 0; round < rounds && queued > 0; ++round) {
      for (size_t index = 0; index < queued; ++index) start_from_next_family(queue_[index]);
      search(queued);
      if (!plan_.options.exact) queued = queue_doubtful();
    }
  }

  void write_maps() {
    for (size_t first = 0; first < tile_.pixels; first += kLanes) write_block(first);
  }

 private:
  static constexpr Real kUnsolved = 1e37;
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

  void score_candidates(size_t first) {
    const StartTable& table = plan_.starts;
    gather_block(first);
    Lane groups[StartTable::kGroups];
    for (size_t group = 0, bin = 0; group < StartTable::kGroups; ++group) {
      groups[group] = 0;
      for (; bin < table.group_ends[group]; ++bin) groups[group] += load(counts_ + bin * kLanes);
    }
    const size_t family_size = table.parameters.size() / StartTable::kFamilies;
    for (size_t family = 0; family < StartTable::kFamilies; ++family) {
      Lane best_score = -kUnsolved;
      Lane best = 0;
      for (size_t index = family * family_size; index < (family + 1) * family_size; ++index) {
        Lane sums[2] = {0, 0};
        for (size_t group = 0; group < StartTable::kGroups; group += 2) {
          sums[0] = mul_add(groups[group], table.log_shares[index][group], sums[0]);
          sums[1] = mul_add(groups[group + 1], table.log_shares[index][group + 1], sums[1]);
        }
        best = choose(sums[0] + sums[1] > best_score, static_cast<Real>(index), best);
        best_score = max(sums[0] + sums[1], best_score);
      }
      store(best_score, score_[family] + first);
      store(best, candidate_[family] + first);
    }
  }

  void start_from_next_family(size_t pixel) {
    size_t best = 0;
    for (size_t family = 1; family < StartTable::kFamilies; ++family) {
      if (score_[family][pixel] > score_[best][pixel]) best = family;
    }
    // The next try starts from the other half of tau1's range: optima differ by that, hardly ever by the split alone.
    score_[best][pixel] = -kUnsolved;
    score_[best ^ 1U][pixel] -= kUnsolved / 100;
    const auto& slots = plan_.starts.parameters[static_cast<size_t>(candidate_[best][pixel])];
    for (int k = 0; k < kSize; ++k) {
      const int at = L::slot_of(k);
      start_[k][pixel] = std::clamp<Real>(slots[at], tables_.low[at], tables_.high[at]);
    }
  }

  Lane read(const MapsView& maps, Quantity quantity, size_t first) const {
    const float* map = maps.value[quantity];
    const Lane value = map != nullptr ? load_first(map + first, left_from(first)) : Lane(0);
    return choose(is_finite(value), value, 0);
  }

  void start_from_maps(const MapsView& start, size_t first) {
    Lane parameters[kSize];
    Lane rest = 1;
    for (int k = 0; k < L::kComponents; ++k) {
      parameters[k] = log(max(read(start, kLifetimes[k], first), Real(1e-6)));
      if (k + 1 == L::kComponents) break;
      // A component that starts without photons could not move its lifetime.
      parameters[L::kSplit + k] = clamp(read(start, kFractions[k], first) / rest, Real(0.02), Real(0.98));
      rest *= 1 - parameters[L::kSplit + k];
    }
    parameters[L::kBackground] = max(read(start, Quantity::kBackground, first), Real(0.002));
    if constexpr (L::kHasScatter) parameters[L::kScatter] = read(start, Quantity::kScatter, first);
    if constexpr (L::kLeastSquares) parameters[L::kScale] = 1;
    for (int k = 0; k < kSize; ++k) {
      parameters[k] = clamp(parameters[k], tables_.low[L::slot_of(k)], tables_.high[L::slot_of(k)]);
    }

    FitTables<Real> by_amplitude = tables_;
    for (bool& flag : by_amplitude.split_by_amplitude) flag = true;
    const Mixture<L> mixture(by_amplitude, parameters);
    for (int k = 0; k + 1 < L::kComponents; ++k) {
      if (!tables_.split_by_amplitude[k]) parameters[L::kSplit + k] = mixture.photon_split[k].value;
    }
    for (int k = 0; k < kSize; ++k) store(parameters[k], start_[k] + first);
  }

  template <class Sample>
  void put_in_lane(const Sample* histograms, size_t pixel, size_t lane) {
    const Sample* window = histograms + pixel * tile_.bins + plan_.window.begin;
    for (size_t bin = 0; bin < plan_.window.size(); ++bin) counts_[bin * kLanes + lane] = window[bin];
  }

  /// What the lanes are working on, as arrays, so that one lane can change.
  struct Seats {
    uint32_t pixel[kLanes];
    Real parameters[kSize][kLanes];
    Real photons[kLanes], finished[kLanes], cost[kLanes], converged[kLanes];
  };

  void seat(uint32_t pixel, size_t lane, Seats& seats) {
    if (tile_.type == SampleType::kUint16) {
      put_in_lane(static_cast<const uint16_t*>(tile_.data), pixel, lane);
    } else {
      put_in_lane(static_cast<const float*>(tile_.data), pixel, lane);
    }
    seats.pixel[lane] = pixel;
    seats.photons[lane] = maps_.value[Quantity::kPhotons][pixel];
    for (int k = 0; k < kSize; ++k) seats.parameters[k][lane] = start_[k][pixel];
  }

  void keep_if_better(size_t lane, const Seats& seats) {
    const uint32_t pixel = seats.pixel[lane];
    // An equal optimum from another start only differs by where the iteration stopped.
    const Real margin = converged_[pixel] > 0 ? tables_.tolerance : 0;
    if (!(seats.cost[lane] < cost_[pixel] - margin)) return;
    cost_[pixel] = seats.cost[lane];
    converged_[pixel] = seats.converged[lane];
    for (int k = 0; k < kSize; ++k) solution_[k][pixel] = seats.parameters[k][lane];
  }

  /// Runs the first `queued` pixels of the queue from their starts. A lane that finishes takes the next pixel at
  /// once, so that one slow pixel does not hold up the others.
  void search(size_t queued) {
    Seats seats;
    size_t next = 0;
    for (size_t lane = 0; lane < kLanes; ++lane) {
      seat(queue_[std::min(lane, queued - 1)], lane, seats);
      if (lane < queued) {
        ++next;
      } else {
        seats.pixel[lane] = kIdle;
      }
    }
    BoundedSearch<L> state{};
    Mask fresh(true);
    for (size_t busy = next; busy > 0;) {
      Lane start[kSize];
      for (int k = 0; k < kSize; ++k) start[k] = load(seats.parameters[k]);
      state.restart(fresh, start);
      const Mixture<L> mixture(tables_, state.trial);
      const auto equations = cost_equations(tables_, mixture, LaneCounts{counts_}, load(seats.photons));
      fresh = state.advance(tables_, equations);
      if (!any(fresh)) continue;

      for (int k = 0; k < kSize; ++k) store(state.best[k], seats.parameters[k]);
      store(choose(fresh, 1, 0), seats.finished);
      store(choose(state.converged, 1, 0), seats.converged);
      store(state.at_best.cost, seats.cost);
      for (size_t lane = 0; lane < kLanes; ++lane) {
        if (seats.finished[lane] == 0 || seats.pixel[lane] == kIdle) continue;
        keep_if_better(lane, seats);
        if (next < queued) {
          seat(queue_[next++], lane, seats);
        } else {
          seats.pixel[lane] = kIdle;
          --busy;
        }
      }
    }
  }

  /// Lesser optima have a lifetime on a bound, a component that is lost, or one so short that a single bin holds it and
  /// the cost is flat. Queues those pixels, and counts them.
  size_t queue_doubtful() {
    size_t queued = 0;
    for (size_t first = 0; first < tile_.pixels; first += kLanes) {
      Lane parameters[kSize];
      for (int k = 0; k < kSize; ++k) parameters[k] = load(solution_[k] + first);
      const Mask doubtful = is_unresolved<L>(parameters) || is_at_limit<L>(tables_, parameters) ||
                            load(converged_ + first) <= 0 ||
                            parameters[0] < std::log(tables_.decay.bin_width_ns * Real(1.5));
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
    const LaneWriter writer{maps_, first, left_from(first)};
    // Whole, for a caller that compares two fits. A result's reduced one is written over it later.
    writer.write(Quantity::kDeviance, {2 * load(cost_ + first), 0});
    writer.write_fit<L>(tables_, parameters, {counts_}, load(cost_ + first) < kUnsolved, load(converged_ + first) > 0);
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
  Real* score_[StartTable::kFamilies] = {};
  Real* candidate_[StartTable::kFamilies] = {};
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

template <bool Scatter, bool LeastSquares>
void fit_tile_by_components(const TileFit& job) {
  switch (job.plan.options.bounds.components) {
    case 1:
      return fit_tile<Layout<1, Scatter, LeastSquares>>(job);
    case 2:
      return fit_tile<Layout<2, Scatter, LeastSquares>>(job);
    default:
      return fit_tile<Layout<3, Scatter, LeastSquares>>(job);
  }
}

template <bool LeastSquares>
void fit_tile_by_layout(const TileFit& job) {
  if (job.plan.options.bounds.scatter.high > 0) {
    fit_tile_by_components<true, LeastSquares>(job);
  } else {
    fit_tile_by_components<false, LeastSquares>(job);
  }
}
