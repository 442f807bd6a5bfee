// Runs every kernel against the same maths in double precision, on shapes that fill no tile evenly.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "deploy/cuda/binning.h"
#include "tests/gpu/binning_cases.h"
#include "tests/gpu/cases.h"

namespace annflim::gpu_check {
namespace {

struct Checker {
  const Bench& bench;
  CountsView counts;
  int failures = 0;

  void report(const std::string& name, bool passes, size_t misses, size_t total, const char* things) {
    std::printf("%s %-44s %zu of %zu %s differ\n", passes ? "ok    " : "FAILED", name.c_str(), misses, total, things);
    failures += passes ? 0 : 1;
  }

  void check(const std::string& name, const cuda::Task& task, bool may_fuse = true,
             const SharedLifetimes* shared = nullptr) {
    check_sent(name, task, task, {.counts = counts, .shared = shared}, may_fuse);
  }

  /// The card gets `sent` in place of `counts`. Arithmetic must agree to rounding. An iteration may stop elsewhere
  /// within its tolerance, and in a few pixels go to another optimum.
  void check_sent(const std::string& name, const cuda::Task& task, const cuda::Task& sent_task, cuda::Batch sent,
                  bool may_fuse = true) {
    const std::vector<Output> outputs = checked_outputs(task.network.has_value());
    const Maps expected(outputs, 1, counts.pixels);
    const Maps found(outputs, 1, counts.pixels);
    bench.solve(task, {.counts = counts, .maps = expected.view(), .shared = sent.shared});
    sent.maps = found.view();
    cuda::Engine(sent_task, {counts.pixels / 4, may_fuse}).run(sent);

    const double most_sigmas = task.fit ? 0.1 : 0.002;
    size_t misses = 0;
    size_t solved = 0;
    for (size_t pixel = 0; pixel < counts.pixels; ++pixel) {
      bool agrees = found.value(Quantity::kPhotons)[pixel] == expected.value(Quantity::kPhotons)[pixel];
      const bool is_solved = (expected.status()[pixel] & status::kNoEstimate) == 0;
      for (const auto& [quantity, has_sigma] : outputs) {
        const double room = most_sigmas * expected.sigma(quantity)[pixel];
        agrees &= is_solved
                      ? std::abs(found.value(quantity)[pixel] - expected.value(quantity)[pixel]) <= room &&
                            std::abs(found.sigma(quantity)[pixel] - expected.sigma(quantity)[pixel]) <= 2 * room
                      : std::isnan(found.value(quantity)[pixel]) && found.status()[pixel] == expected.status()[pixel];
      }
      misses += agrees ? 0 : 1;
      solved += is_solved ? 1 : 0;
    }
    const bool passes = misses <= (task.fit ? counts.pixels / 50 : 0) && 10 * solved > 9 * counts.pixels;
    report(name, passes, misses, counts.pixels, "pixels");
  }

  void check_values(const std::string& name, const std::vector<float>& found, const std::vector<double>& expected) {
    size_t misses = 0;
    for (size_t index = 0; index < found.size(); ++index)
      misses += std::abs(found[index] - expected[index]) <= 1e-4 * (1 + std::abs(expected[index])) ? 0 : 1;
    report(name, misses == 0, misses, found.size(), "values");
  }

  void check_networks(const std::string& type) {
    using enum InputTransform;
    using enum Activation;
    check("fused, 32 wide, " + type, bench.network(kProjection, {32, 19}, kRelu));
    check("fused, 64 wide, " + type, bench.network(kProjection, {7, 50, 33}, kTanh));
    check("tiled, projection, " + type, bench.network(kProjection, {70, 19}, kRelu), false);
    check("tiled, logarithms in groups, " + type, bench.network(kLog10, {35}, kSigmoid, 3));
  }

  void check_fits() {
    for (const int components : {1, 2, 3}) {
      for (const int kind : {0, 1, 2, 3}) {
        const FitShape shape{components, kind % 2 == 1, kind >= 2};
        check(std::string(shape.least_squares ? "least squares, " : "likelihood, ") + std::to_string(components) +
                  " components" + (shape.has_extras ? ", scatter" : ""),
              bench.fit(shape));
      }
    }
    cuda::Task refined = bench.network(InputTransform::kProjection, {32}, Activation::kRelu);
    refined.fit = bench.fit({2}).fit;
    check("refined network", refined);

    const std::vector<float> fast(counts.pixels, std::log(0.45F));
    const std::vector<float> slow(counts.pixels, std::log(2.5F));
    const std::vector<float> much(counts.pixels, 1e5);
    const std::vector<float> none(counts.pixels);
    const SharedLifetimes shared{{fast.data(), slow.data()}, {much.data(), none.data(), much.data()}};
    check("shared lifetimes", bench.fit({2}), true, &shared);
    check("ratio of sums", bench.closed_form(ClosedFormKind::kCmm));
    check("phasor", bench.closed_form(ClosedFormKind::kPhasor));
    check("moments", bench.closed_form(ClosedFormKind::kBcmm));
  }

  void check_sums(const std::vector<uint16_t>& integers, size_t window_bins) {
    for (const cuda::Task& task : {bench.network(InputTransform::kProjection, {32, 19}, Activation::kRelu),
                                   bench.closed_form(ClosedFormKind::kPhasor)}) {
      const std::vector<float> weights =
          task.network ? task.network->input.projection : task.closed_form.value_or(cuda::ClosedFormTask{}).weights;
      const std::vector<float> sums = bench.sums_of(weights, integers);
      check_sent(task.network ? "network, from sums" : "phasor, from sums", task,
                 cuda::on_sums(task, weights.size() / window_bins), {.counts = CountsView::of(sums, 16)});
    }
  }

  void check_binning(size_t pixels) {
    constexpr size_t kWidth = 7 * guide::kCellPx;
    const GuideCase guide((pixels / kWidth / guide::kCellPx + 1) * guide::kCellPx, kWidth);
    cuda::Binning card(guide.parameters());
    std::vector<float> outputs(guide.height * kWidth * guide::kOutputs);
    card.run_guide(guide.inputs.data(), guide.height, kWidth, outputs.data());
    check_values("guide", outputs, guide.solve());

    const NeighbourCase image(pixels / 19, 19);
    card.sum_neighbours(image.job.of_rows({0, 15}));
    card.sum_neighbours(image.job.of_rows({15, image.job.height}));
    check_values("weighted sums of neighbours", image.binned_values, image.solve());
  }
};

int run(size_t pixels) {
  const std::optional<std::string> name = cuda::find_gpu();
  if (!name) throw cuda::Fault("this PC has no NVIDIA card with a driver");
  std::printf("On the %s\n", name->c_str());
  const IndexRange window{5, 98};
  const Bench bench(101, window);
  const std::vector<uint16_t> integers = bench.draw(pixels);
  const std::vector<float> floats(integers.begin(), integers.end());
  Checker checker{bench, CountsView::of(floats, bench.bins())};
  checker.check_networks("float");
  checker.counts = CountsView::of(integers, bench.bins());
  checker.check_networks("uint16");
  checker.check_fits();
  checker.check_sums(integers, window.size());
  const PhotonCase photons(integers, bench.bins(), pixels / 23, 23);
  checker.counts = CountsView::of(photons.binned_counts, bench.bins());
  CountsView absent = checker.counts;
  absent.data = nullptr;
  checker.check_sent("likelihood, from photons in 3 x 3", bench.fit({1}), bench.fit({1}),
                     {.counts = absent, .photons = &photons.batch});
  checker.check_binning(pixels);
  return checker.failures == 0 ? 0 : 1;
}

}  // namespace
}  // namespace annflim::gpu_check

int main(int argc, char** argv) {
  try {
    return annflim::gpu_check::run(argc > 1 ? std::strtoul(argv[1], nullptr, 10) : 20'011);
  } catch (const std::exception& fault) {
    std::fprintf(stderr, "error: %s\n", fault.what());
    return 1;
  }
}
