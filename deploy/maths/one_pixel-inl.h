// A whole fit, for the back ends whose lane is one pixel. Included after all-inl.h.

/// Starts from `start` unless that is null, and else from as many families of `starts` as the solution calls for.
template <class L, class Counts>
ANNFLIM_MATHS void fit_one_pixel(const FitTables<Real>& tables, const StartTables& starts, const MapsView* start,
                                 bool tries_every_family, const Counts counts, const LaneMaps& maps) {
  Candidates candidates{};
  Lane first[L::kSize];
  if (start != nullptr) {
    start_from_maps<L>(tables, {*start, maps.first, 1}, first);
  } else {
    candidates = Candidates::of(starts, counts);
    candidates.take_next<L>(tables, starts, first);
  }
  int tries_left = start != nullptr ? 1 : tries_every_family ? StartTables::kFamilies : L::kComponents;
  const Lane photons = maps.read(Quantity::kPhotons);
  Lane solution[L::kSize];
  for (int k = 0; k < L::kSize; ++k) solution[k] = tables.high[L::slot_of(k)];
  Lane cost = kUnsolved;
  bool converged = false;

  BoundedSearch<L> search{};
  search.restart(true, first);
  // One loop for all tries, so that the threads of a warp walk through the bins together.
  while (tries_left > 0) {
    if (!search.advance(tables, cost_equations(tables, Mixture<L>(tables, search.trial), counts, photons))) continue;
    if (is_better_optimum(tables, search.at_best.cost, cost, converged)) {
      cost = search.at_best.cost;
      converged = search.converged;
      for (int k = 0; k < L::kSize; ++k) solution[k] = search.best[k];
    }
    tries_left = tries_every_family || is_doubtful<L>(tables, solution, converged) ? tries_left - 1 : 0;
    if (tries_left == 0) break;
    candidates.take_next<L>(tables, starts, first);
    search.restart(true, first);
  }
  maps.write_cost(cost);
  maps.write_fit<L>(tables, solution, counts, cost < kUnsolved, converged);
}
