#include <cstring>

#include "deploy/cli/commands.h"
#include "deploy/cli/console.h"
#include "deploy/core/json.h"
#include "deploy/core/machine_limits.h"
#include "deploy/core/text.h"
#include "deploy/io/photon_cube.h"
#include "deploy/options/option_catalogue.h"
#include "deploy/spatial/band_reader.h"
#include "deploy/study/analysis.h"

namespace annflim {
namespace {

/// The binned counts, or as many of them as fill 1 GiB: far more than any cache holds.
CountsView load_counts(Cube& cube, size_t bin_radius, ThreadPool& pool, Buffer& memory) {
  const CubeInfo& info = cube.info();
  bool is_narrow = true;
  for_each_band(cube, bin_radius, pool,
                [&](const Band& band) { is_narrow &= band.binned.type == SampleType::kUint16; });
  CountsView all{nullptr, is_narrow ? SampleType::kUint16 : SampleType::kFloat, 0, info.bins};
  all.pixels = std::min(info.pixels(), (size_t{1} << 30U) / all.pixel_bytes());
  const auto fill = [&]<class Sample>(Sample* target) {
    all.data = target;
    for_each_band(cube, bin_radius, pool, [&](const Band& band) {
      if (band.first_pixel >= all.pixels) return;
      const size_t count = std::min(band.binned.pixels, all.pixels - band.first_pixel) * info.bins;
      band.binned.visit(
          [&](const auto* samples) { std::copy_n(samples, count, target + band.first_pixel * info.bins); });
    });
  };
  is_narrow ? fill(memory.reserve<uint16_t>(all.pixels * info.bins))
            : fill(memory.reserve<float>(all.pixels * info.bins));
  return all;
}

int bench(const Call& call) {
  if (call.options.is_on("avx2")) limit_simd_to_avx2();
  const Request request = read_request(call.options);
  Resources resources(request.threads);
  ThreadPool& pool = resources.threads();
  Console console;
  Analysis analysis(request, resources, Input::open(call.inputs[0], request.data, true), console.log(),
                    {.keeps_model = true});
  const Plan& plan = analysis.plan();
  const ImageEstimator& estimator = *plan.estimator;
  Buffer memory;
  const CountsView counts = load_counts(analysis.source().cube(), request.pixels.bin_radius, pool, memory);
  console.release();

  Maps maps(plan.outputs, 1, counts.pixels);
  ImageJob job = job_for(plan, analysis.source().labels(), pool);
  // Adaptive binning is most of the work, so it is timed too.
  const auto image = plan.pixels.bins_adaptively ? snapshot_of(analysis.source().cube()) : nullptr;
  const double seconds = best_seconds(
      [&] {
        image ? void(maps = fit_image(*image, plan, job.labels, pool).maps)
              : fit_counts(counts, plan, job, maps, plan.summed_pixels);
      },
      1.5);
  estimator.report_device(console.log());
  // Skipped pixels cost next to nothing, and would flatter the rate.
  const auto fitted = std::ranges::count_if(
      maps.status(), [](Status bits) { return (bits & (status::kMasked | status::kTooDim)) == 0; });
  const double rate = static_cast<double>(fitted) / seconds;
  const auto threads = static_cast<double>(pool.threads());
  const double peak = measure_fma_peak();
  const double read_rate = measure_read_rate(counts) / static_cast<double>(counts.pixel_bytes());

  Json json{{"pixels_per_second", rate},
            {"pixels", fitted},
            {"bins", counts.bins},
            {"seconds", seconds},
            {"method", plan.method->name},
            {"device", estimator.device()},
            {"threads", pool.threads()},
            {"simd", simd_target()},
            {"core_fma_peak_per_second", peak},
            {"core_read_pixels_per_second", read_rate}};
  const std::string where = estimator.is_on_gpu()
                                ? "the " + estimator.device()
                                : fmt::format("{} thread{} with {}", threads, threads == 1 ? "" : "s", simd_target());
  std::string text =
      fmt::format("{} pixels a second by {}: {} pixels of {} bins in {:.3g} s, on {}\n", with_commas(rate), plan.title,
                  with_commas(static_cast<double>(fitted)), counts.bins, seconds, where);
  text += fmt::format("One core merely reads {} such pixels a second, and peaks at {:.3g} G multiply-adds\n",
                      with_commas(read_rate), peak / 1e9);
  if (const auto multiply_adds = estimator.multiply_adds_per_pixel; multiply_adds && !estimator.is_on_gpu() && !image) {
    const double fraction = rate * static_cast<double>(*multiply_adds) / (peak * threads);
    json["multiply_adds_per_pixel"] = *multiply_adds;
    json["share_of_fma_peak"] = fraction;
    text += fmt::format("With {} multiply-adds a pixel, the network runs at {:.0f}% of that peak\n", *multiply_adds,
                        100 * fraction);
  }
  fmt::print("{}", call.options.is_on("json") ? to_text(json) + "\n" : text);
  return 0;
}

}  // namespace

const Command kBenchCommand{"bench", command::kBench, "Time a fit, from counts in memory to finished maps",
                            "DATA",  false,           "annflim bench cells.sdt --model scope.safetensors --threads 1",
                            bench};

}  // namespace annflim
