#include "deploy/decay/double_maths.h"
#include "deploy/fit/fit_plan.h"

namespace annflim {

void fit_in_double_precision(const TileFit& job) {
  const FitPlan& plan = job.plan;
  Scratch scratch = job.scratch;
  auto* counts = scratch.take<float>(plan.window.size());
  for (size_t pixel = 0; pixel < job.tile.pixels; ++pixel) {
    job.tile.slice(pixel, 1).visit(
        [&](const auto* histogram) { std::copy_n(histogram + plan.window.begin, plan.window.size(), counts); });
    double_precision::with_layout(plan.shape(), [&]<class L>(L) {
      double_precision::fit_one_pixel<L>(plan.double_tables, plan.starts ? plan.starts->tables() : StartTables(),
                                         job.start, !plan.options.is_quick, double_precision::LaneCounts{counts},
                                         {job.maps, pixel, 1});
    });
  }
}

}  // namespace annflim
