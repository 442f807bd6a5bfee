#include "deploy/report/checks/checks.h"

#include "deploy/core/error.h"
#include "deploy/engine/derived/phasor_readings.h"
#include "deploy/io/results/result_file.h"

namespace annflim {
namespace {

void add_errors_against(const std::filesystem::path& path, const Result& fit, Summary& summary) {
  if (fit.stack) bad_call("--truth is of one image; choose a plane with --plane");
  const Maps truth = ResultReader(path).read();
  if (truth.height() != fit.maps.height() || truth.width() != fit.maps.width()) {
    bad_data("--truth has {} x {} pixels, but the result has {} x {}", truth.height(), truth.width(), fit.maps.height(),
             fit.maps.width());
  }
  add_errors(fit.maps, truth, summary);
}

}  // namespace

void review(const Request& request, const CubeInfo& data, std::span<const double> whole_decay, const Plan& plan,
            const Result& fit, Summary& summary, Log& log) {
  if (request.truth) add_errors_against(*request.truth, fit, summary);
  check_threshold(fit.maps, request.pixels, log);
  check_photons(plan, summary, log);
  check_pile_up(data, request, fit, log);
  // A camera's noise is measured, and a polarised pair's sum is scaled.
  const bool is_scaled = request.data.camera.measured || plan.pair;
  check_counts(plan.instrument, request,
               is_scaled               ? std::span<const double>()
               : fit.pooled_pixels > 0 ? fit.decay
                                       : whole_decay,
               summary, log);
  check_readings(plan, fit, log);
  if (plan.pooled.patterns) {
    check_patterns(plan, fit, log);
  } else {
    check_period(plan, request, fit, log);
    if (!plan.instrument.axis.has_phases()) check_lack_of_fit(plan, fit, log);
    check_estimates(plan, fit, summary, log);
  }
  summary.diagnostics = log.all();
}

}  // namespace annflim
