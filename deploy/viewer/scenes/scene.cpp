#include "deploy/viewer/scenes/scene.h"

#include "deploy/core/error.h"
#include "deploy/core/statistics.h"
#include "deploy/core/text.h"
#include "deploy/report/result_plots.h"

namespace annflim {

SceneCounts::SceneCounts(std::shared_ptr<Cube> counts, const Analysis& analysis, const Result& fit,
                         std::optional<IndexRange> frames)
    : cube(std::move(counts)),
      instrument(analysis.plan().instrument),
      blank(frames ? analysis.plan_of(frames->size()).blank : analysis.plan().blank),
      bounds(analysis.plan().bounds),
      pooled(analysis.plan().pooled.for_parts_of(fit.pooled, fit.evidence)),
      method(analysis.plan().method->name),
      request(analysis.request()),
      labels(frames ? analysis.source().labels(0, *frames) : analysis.source().labels()),
      decay(fit.decay) {}

std::optional<size_t> image_in(const Changes& changes, size_t images) {
  if (!changes.contains("image")) return std::nullopt;
  const double image = parse_number(changes.at("image")).value_or(-1);
  if (image < 0 || image >= static_cast<double>(images)) bad_call("there is no image {:?}", changes.at("image"));
  return static_cast<size_t>(image);
}

double mean_in(const Maps& maps, Quantity quantity, std::optional<Region> region) {
  if (!maps.has(quantity)) return kNoValue;
  if (!region) return Moments(maps.value(quantity)).mean();
  Moments moments;
  for (size_t y = region->y.begin; y < std::min(region->y.end, maps.height()); ++y) {
    for (size_t x = region->x.begin; x < std::min(region->x.end, maps.width()); ++x)
      moments.add(maps.value(quantity)[y * maps.width() + x]);
  }
  return moments.mean();
}

struct SceneCounts::Binning {
  explicit Binning(const SceneCounts& counts)
      : image(BinningInputs::of(*counts.cube, counts.labels, counts.instrument.window, nullptr, pool),
              counts.request.pixels, binner, pool) {}

  ThreadPool pool{1};
  Binner binner;
  AdaptiveImage image;
};

std::pair<std::vector<double>, double> SceneCounts::binned(size_t pixel) const {
  if (!binning_) binning_ = std::make_shared<Binning>(*this);
  const size_t width = cube->info().width;
  std::pair<std::vector<double>, double> found;
  const double most_summed = blank.is_empty() ? 0 : static_cast<double>(limit::kPixels);
  binning_->image.walk_histograms({pixel / width, pixel / width + 1}, width, most_summed, [&](const BinnedBand& band) {
    const auto* counts = static_cast<const float*>(band.counts.slice(pixel % width, 1).data);
    found = {{counts, counts + band.counts.bins}, band.summed.empty() ? 1 : band.summed[pixel % width]};
  });
  return found;
}

void Scene::take_phasors(const Analysis& of) {
  const ImagePhasors& phasors = of.picture_subject().phasors;
  marks = phasor_marks(of.plan(), phasors);
  // Those of an analysis are of all its frames.
  phasor = phasors.maps && !(channels && channels->frames) ? phasors.maps : maps->has(Quantity::kG) ? maps : nullptr;
  omega_per_ns = of.plan().estimator->phasor_omega_per_ns.value_or(phasors.omega_per_ns);
}

void add_phasor(Scene& scene, ThreadPool& pool) try {
  if (scene.phasor || !scene.counts || !scene.why_no_phasor.empty()) return;
  if (scene.analysis && !scene.channels->frames) {
    scene.analysis->phasors();
    return scene.take_phasors(*scene.analysis);
  }
  const SceneCounts& counts = *scene.counts;
  const auto pixels = static_cast<double>(count_kept(*scene.maps));
  const TypicalDecay typical = fit_typical_decay(counts.instrument, counts.decay, counts.blank.times(pixels), {0, 1});
  const Plan plan = plan_phasor(counts.request, {.instrument = counts.instrument, .blank = counts.blank}, typical);
  scene.omega_per_ns = plan.estimator->phasor_omega_per_ns.value_or(0);
  scene.phasor = std::make_shared<Maps>(fit_image(*counts.cube, plan, counts.labels, pool).maps);
} catch (const Error& fault) {
  scene.why_no_phasor = fault.what();
}

}  // namespace annflim
