// The per-pixel half of a global fit: with the lifetimes given, each pixel's fractions are fitted and then eliminated
// from its normal equations (a Schur complement), so that the cost is linear in the pixels.

/// The extras are always in the layout, and merely fixed where they are not wanted.
template <int Components, class Counts>
ANNFLIM_MATHS void fit_with_given_lifetimes(FitTables<Real> tables, const SharedLifetimes& shared, const Counts counts,
                                            const LaneMaps& maps) {
  using L = Layout<Components, true, false>;
  constexpr int kPairs = Components * (Components + 1) / 2;
  tables.holds_lifetimes = true;
  const Lane photons = maps.read(Quantity::kPhotons);
  Lane best[L::kSize];
  for (int k = 0; k < L::kSize; ++k) {
    best[k] = k < L::kSplit ? maps.read(shared.log_tau[k])
                            : clamp(k < L::kBackground ? Real(0.5) : Real(0.03), tables.low[L::slot_of(k)],
                                    tables.high[L::slot_of(k)]);
  }
  best[L::kScale] = 1;
  BoundedSearch<L> search{};
  search.restart(Mask(true), best);
  NormalEquations<L::kSize> at_best{};
  Mask converged(false);
  // A lane's result is kept as it is when it finishes, however long its neighbours go on.
  for (Mask busy(true); any(busy);) {
    const Mask finished =
        search.advance(tables, cost_equations(tables, Mixture<L>(tables, search.trial), counts, photons));
    for (int k = 0; k < L::kSize; ++k) best[k] = choose(busy, search.best[k], best[k]);
    at_best.take_where(busy, search.at_best);
    converged = converged || (busy && search.converged);
    busy = busy && !finished;
  }
  const Mask solved = at_best.cost < Real(1e30);
  eliminate_fractions<L>(tables, best, at_best);

  if (shared.writes_maps()) {
    Symmetric<Components> of_others;
    for (int k = 0; k < kPairs; ++k)
      of_others.items[k] = maps.read(shared.group_curvature[k]) - at_best.curvature.items[k];
    return maps.write_fit<L>(tables, best, counts, solved, converged, &of_others);
  }
  maps.write(shared.profile.cost, choose(solved, at_best.cost, 0));
  for (int k = 0; k < Components; ++k)
    maps.write(shared.profile.negative_gradient[k], choose(solved, at_best.negative_gradient[k], 0));
  for (int k = 0; k < kPairs; ++k)
    maps.write(shared.profile.curvature[k], choose(solved, at_best.curvature.items[k], 0));
}
