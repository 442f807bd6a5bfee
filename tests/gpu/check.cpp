// Runs every kernel against the same maths in double precision, on shapes that fill no tile evenly.

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "tests/gpu/cases.h"

namespace annflim::gpu_check {
namespace {

struct Checker {
  const Bench& bench;
  CountsView counts;
  int failures = 0;

  /// Arithmetic must agree to rounding. An iteration may stop elsewhere within its tolerance, and in a few pixels go to
  /// another optimum.
  void check(const std::string& name, const cuda::Task& task, bool may_fuse = true,
             const SharedLifetimes* shared = nullptr) {
    const std::vector<Output> outputs = checked_outputs(task.network.has_value());
    const Maps expected(outputs, 1, counts.pixels);
    const Maps found(outputs, 1, counts.pixels);
    bench.solve(task, {.counts = counts, .maps = expected.view(), .shared = shared});
    cuda::Engine(task, {counts.pixels / 4, may_fuse}).run({.counts = counts, .maps = found.view(), .shared = shared});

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
    std::printf("%s %-44s %zu of %zu pixels differ\n", passes ? "ok    " : "FAILED", name.c_str(), misses,
                counts.pixels);
    failures += passes ? 0 : 1;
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
};

int run(size_t pixels) {
  const std::optional<std::string> name = cuda::find_gpu();
  if (!name) throw cuda::Fault("this PC has no NVIDIA card with a driver");
  std::printf("On the %s\n", name->c_str());
  const Bench bench(101, {5, 98});
  const std::vector<uint16_t> integers = bench.draw(pixels);
  const std::vector<float> floats(integers.begin(), integers.end());
  Checker checker{bench, CountsView::of(floats, bench.bins())};
  checker.check_networks("float");
  checker.counts = CountsView::of(integers, bench.bins());
  checker.check_networks("uint16");
  checker.check_fits();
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
