// Times the three ways to run a network, the fitters and the guide, beside what the card and its link can do at best.

#include <cublas_v2.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <thread>

#include "deploy/cuda/binning.h"
#include "deploy/cuda/device_maths.h"
#include "deploy/cuda/device_task.h"
#include "tests/gpu/binning_cases.h"
#include "tests/gpu/cases.h"

namespace annflim::cuda {
namespace {

constexpr size_t kPixels = size_t{1} << 20U;
constexpr size_t kBins = 256;

void check_blas(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw Fault(std::string("cuBLAS failed: ") + cublasGetStatusString(status));
}

__global__ void finish_layer(const __grid_constant__ GemmJob job) {
  float& value = job.outputs[blockIdx.y * job.stride + own_pixel()];
  value = activate(job.layer.activation, value + job.layer.bias[blockIdx.y]);
}

/// cuBLAS is column-major, so it sees (pixel, unit) matrices and (outputs, inputs) weights.
void blas_gemm(cublasHandle_t blas, const GemmJob& job, const Stream& stream, bool has_bias) {
  const float one = 1;
  const float zero = 0;
  const DeviceLayer& layer = job.layer;
  const auto pixels = static_cast<int>(job.stride);
  check_blas(cublasSetStream(blas, stream.handle()));
  check_blas(cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_T, pixels, layer.outputs, layer.inputs, &one, job.inputs, pixels,
                         layer.weight, layer.outputs, &zero, job.outputs, pixels));
  if (has_bias) stream.launch(finish_layer, dim3(blocks_for(job.stride), layer.outputs), job);
}

double best_seconds(const std::function<void()>& work) {
  double best = 1e30;
  for (int round = 0; round < 10; ++round) {
    const auto start = std::chrono::steady_clock::now();
    work();
    best = std::min(best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}

/// Threads that stay, since starting them would take as long as a copy.
class Copiers {
 public:
  Copiers() {
    for (unsigned index = 1; index < std::min(std::thread::hardware_concurrency(), 12U); ++index) {
      threads_.emplace_back([this](const std::stop_token& stop) {
        for (size_t served = 0; !stop.stop_requested(); std::this_thread::yield()) {
          if (round_ == served) continue;
          ++served;
          work();
          ++finished_;
        }
      });
    }
  }

  void run(size_t count, const std::function<void(size_t)>& body) {
    body_ = &body;
    count_ = count;
    next_ = finished_ = 0;
    ++round_;
    work();
    while (finished_ < threads_.size()) std::this_thread::yield();
  }

 private:
  void work() {
    for (size_t index = next_++; index < count_; index = next_++) (*body_)(index);
  }

  const std::function<void(size_t)>* body_ = nullptr;
  size_t count_ = 0;
  std::atomic<size_t> round_ = 0, next_ = 0, finished_ = 0;
  std::vector<std::jthread> threads_;
};

void print_rate(const char* name, size_t pixels, double seconds) {
  std::printf("%-36s %9.1f million pixels a second\n", name, pixels / seconds / 1e6);
}

/// What `--device auto` has to win back. It must be the program's first use of the card.
void time_start(const gpu_check::Bench& bench) {
  const std::vector<uint16_t> counts = bench.draw(24);
  const Maps maps(gpu_check::checked_outputs(true), 1, 24);
  const Task task = bench.network(InputTransform::kProjection, {32, 32}, Activation::kRelu);
  const auto start = std::chrono::steady_clock::now();
  if (!find_gpu()) throw Fault("this PC has no NVIDIA card with a driver");
  Engine(task).run({CountsView::of(counts, kBins), maps.view()});
  std::printf("Start of the card: %.2f s\n",
              std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
}

/// From the host and back, as the program does it.
void time_dim_images(const gpu_check::Bench& bench, const std::vector<uint16_t>& counts, const Maps& maps,
                     const ForEach& for_each) {
  constexpr size_t kSide = 1024;
  const Task network = bench.network(InputTransform::kProjection, {32, 32}, Activation::kRelu);
  const std::vector<float> sums = bench.sums_of(network.network->input.projection, counts);
  Engine of_sums(on_sums(network, 15));
  print_rate("network, from the host's sums", kPixels,
             best_seconds([&] { of_sums.run({CountsView::of(sums, 16), maps.view()}, for_each); }));

  const gpu_check::PhotonCase photons(counts, kBins, 64, kSide);
  CountsView absent = CountsView::of(photons.binned_counts, kBins);
  absent.data = nullptr;
  Engine of_photons(bench.fit({2}));
  print_rate("mle, from the host's photons", absent.pixels, best_seconds([&] {
               of_photons.run({.counts = absent, .maps = maps.view(), .photons = &photons.batch}, for_each);
             }));

  const gpu_check::GuideCase image(kSide, kSide);
  Binning binning(image.parameters());
  std::vector<float> outputs(kPixels * guide::kOutputs);
  print_rate("guide, from the host", kPixels,
             best_seconds([&] { binning.run_guide(image.inputs.data(), kSide, kSide, outputs.data()); }));
  const gpu_check::NeighbourCase neighbours(kSide, kSide);
  print_rate("weighted sums, from the host", kPixels, best_seconds([&] { binning.sum_neighbours(neighbours.job); }));
}

int run() {
  const gpu_check::Bench bench(kBins, {0, kBins});
  time_start(bench);
  const std::vector<uint16_t> counts = bench.draw(kPixels);
  const size_t bytes = counts.size() * sizeof(uint16_t);
  const std::vector<Output> outputs = gpu_check::checked_outputs(true);
  const Maps maps(outputs, 1, kPixels);

  Memory on_card, device_copy, planes, workspace, pinned(Memory::Place::kPinned);
  Stream stream;
  copy_now(on_card.reserve(bytes), counts.data(), bytes);
  Tile tile{on_card.reserve(bytes), kBins * sizeof(uint16_t), SampleType::kUint16, kPixels, 0, kBins};
  const size_t plane_count = 2 * outputs.size() + 2;
  float* plane = planes.reserve<float>(plane_count * kPixels);
  for (size_t index = 0; index < outputs.size(); ++index) {
    tile.maps.value[outputs[index].quantity] = plane + 2 * index * kPixels;
    tile.maps.sigma[outputs[index].quantity] = plane + (2 * index + 1) * kPixels;
  }
  tile.maps.value[Quantity::kPhotons] = plane + (plane_count - 2) * kPixels;
  tile.maps.status = reinterpret_cast<Status*>(plane + (plane_count - 1) * kPixels);

  const auto copy_seconds = [&](void* target, const void* source) {
    return best_seconds([&] {
      stream.copy(target, source, bytes);
      stream.wait();
    });
  };
  const double memory_rate = 2.0 * bytes / copy_seconds(device_copy.reserve(bytes), tile.counts);
  const double link_rate = bytes / copy_seconds(device_copy.reserve(bytes), pinned.reserve(bytes));
  std::printf("%s: memory %.0f GB/s, from the host %.1f GB/s\n", find_gpu().value_or("").c_str(), memory_rate / 1e9,
              link_rate / 1e9);

  std::vector<float> first_means;
  const auto time = [&](const char* name, const Task& task, bool may_fuse = true, const Gemm& gemm = tiled_gemm) {
    const DeviceTask kernels(task, may_fuse, gemm);
    float* room = workspace.reserve<float>(kernels.workspace_rows() * kPixels);
    const double seconds = best_seconds([&] {
      kernels.run(tile, {}, nullptr, room, stream);
      stream.wait();
    });
    print_rate(name, kPixels, seconds);
    // A baseline that computed something else would be none.
    std::vector<float> means(4096);
    copy_now(means.data(), tile.maps.value[Quantity::kTauMean], means.size() * sizeof(float));
    if (first_means.empty()) first_means = means;
    const auto agree = [](float a, float b) { return std::abs(a - b) < 1e-3F || (std::isnan(a) && std::isnan(b)); };
    if (task.network && !task.fit && !std::equal(means.begin(), means.end(), first_means.begin(), agree))
      throw Fault(std::string(name) + " disagrees with the fused kernel");
    return seconds;
  };

  cublasHandle_t blas = nullptr;
  check_blas(cublasCreate(&blas));
  Task network = bench.network(InputTransform::kProjection, {32, 32}, Activation::kRelu);
  const double fused = time("network, fused", network);
  time("network, tiled GEMM", network, false);
  const double by_blas = time("network, cuBLAS", network, false, [&](const GemmJob& job, const Stream& own) {
    blas_gemm(blas, job, own, job.layer.inputs != kBins);
  });
  check_blas(cublasDestroy(blas));

  Copiers copiers;
  Engine engine(network);
  const ForEach for_each = [&](size_t count, const auto& body) { copiers.run(count, body); };
  const double from_host = best_seconds([&] { engine.run({CountsView::of(counts, kBins), maps.view()}, for_each); });
  print_rate("network, from the host's counts", kPixels, from_host);
  time_dim_images(bench, counts, maps, for_each);

  network.fit = bench.fit({2}).fit;
  time("network and --refine", network);
  time("mle", bench.fit({2}));
  time("lsir", bench.fit({2, false, true}));
  time("cmm", bench.closed_form(ClosedFormKind::kCmm));

  const double moved = bytes + (4.0 * (plane_count - 1) + 1) * kPixels;
  std::printf("Fused over cuBLAS: %.2f (target 2)\n", by_blas / fused);
  std::printf("Fused, share of the memory rate: %.2f (target 0.5)\n", moved / fused / memory_rate);
  std::printf("From the host, share of the transfer rate: %.2f (target 0.8)\n", bytes / from_host / link_rate);
  return 0;
}

}  // namespace
}  // namespace annflim::cuda

int main() {
  try {
    return annflim::cuda::run();
  } catch (const std::exception& fault) {
    std::fprintf(stderr, "error: %s\n", fault.what());
    return 1;
  }
}
