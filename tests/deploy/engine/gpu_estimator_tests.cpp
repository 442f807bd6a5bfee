// Whole fits on the emulated GPU, beside the CPU's. Built by tests/gpu/emulation.

#include <cuda_runtime.h>
#include <fmt/ranges.h>

#include <cmath>
#include <filesystem>
#include <fstream>

#include "deploy/core/random.h"
#include "deploy/core/text.h"
#include "deploy/fit/closed_form.h"
#include "deploy/io/results/result_file.h"
#include "deploy/io/tiff/tiff_file.h"
#include "deploy/study/file_fit.h"
#include "tests/support/harness.h"
#include "tests/support/photons.h"

namespace annflim::testing {
namespace {

using emulation::card;

class Gpu : public ::testing::Test {
 protected:
  static constexpr size_t kHeight = 11;
  static constexpr size_t kWidth = 13;

  Gpu() {
    card = {};
    write_cells(1500);
    std::vector<uint16_t> mask(kHeight * kWidth, 1);
    mask[130] = 0;
    TiffFile file = TiffFile::to_write(folder / "mask.tif", "mask.tif", 0);
    file.append_page(mask.data(), SampleType::kUint16, kHeight, kWidth, "");
    file.finish();
  }

  void write_cells(double photons) const {
    // The instrument of the example models, a little late.
    const Microscope microscope{.irf_sigma_ns = 0.085, .irf_tail_ns = 1e-3, .delay_ns = 0.03};
    std::vector<float> counts = microscope.draw_many(two_lifetimes(0.7, 0.4, 2.5, 0.03), photons, kHeight * kWidth);
    std::fill_n(counts.begin() + 256, 256, 0);
    std::filesystem::remove(folder / "cells.h5");
    folder.write_counts(
        "cells.h5", {.height = kHeight, .width = kWidth, .bins = 256, .bin_width_ns = 12.5 / 256, .period_ns = 12.5},
        counts);
  }

  /// `flags` is like "method=mle components=1".
  Options options_of(const std::string& flags, const std::string& device) const {
    Options options;
    for (const std::string_view flag : split(flags, ' '))
      options.set(split(flag, '=')[0], std::string(split(flag, '=')[1]));
    if (options.has("method")) options.set("irf", "gaussian:1.5:0.2");
    options.set("shift", "0.03");
    options.set("mask", folder / "mask.tif");
    options.set("device", device);
    return options;
  }

  /// Under `auto`, as the first of so many images that a card pays.
  Maps fit_first_of_many(const std::string& flags) {
    const Request request = read_request(options_of(flags, "auto"));
    Log log;
    Resources resources(2);
    Analysis analysis(request, resources, Input::open(folder / "cells.h5", request.data), log, {.later_inputs = 1e7});
    Result result = analysis.fit();
    analysis.plan().estimator->report_device(log);
    notes = fmt::to_string(fmt::join(log.notes(), "\n"));
    return std::move(result.maps);
  }

  Maps fit(const std::string& flags, const std::string& device) {
    Log log;
    Resources resources(2);
    fit_file({folder / "cells.h5", folder / "out.h5", options_of(flags, device)}, true, resources, log);
    notes = fmt::to_string(fmt::join(log.notes(), "\n"));
    return ResultReader(folder / "out.h5").read();
  }

  void expect_agreement(const std::string& flags, double most_sigmas, size_t most_misses = 0,
                        bool has_empty_pixel = true) {
    SCOPED_TRACE(flags);
    const Maps expected = fit(flags, "cpu");
    const size_t launches = card.launches;
    const Maps found = fit(flags, "cuda");
    EXPECT_GT(card.launches, launches);
    EXPECT_EQ(ResultReader(folder / "out.h5").attributes().text("device"), "emulated GPU") << notes;
    EXPECT_EQ(found.status()[1] == status::kTooDim, has_empty_pixel);
    EXPECT_EQ(found.status()[130], status::kMasked);
    EXPECT_THAT(found.value(Quantity::kPhotons), ::testing::ElementsAreArray(expected.value(Quantity::kPhotons)));
    for (const auto& [quantity, has_sigma] : expected.outputs()) {
      size_t misses = 0;
      for (size_t pixel = 0; pixel < found.pixels(); ++pixel) {
        const float wanted = expected.value(quantity)[pixel];
        const float value = found.value(quantity)[pixel];
        const double room =
            1e-4 * std::abs(wanted) + (has_sigma ? most_sigmas * expected.sigma(quantity)[pixel] : 1e-3);
        misses += std::abs(value - wanted) <= room || (std::isnan(wanted) && std::isnan(value)) ? 0 : 1;
      }
      EXPECT_LE(misses, most_misses) << name_of(quantity);
    }
  }

  static std::string model(const std::string& name) {
    return "model=" ANNFLIM_SOURCE_DIR "/models/" + name + ".safetensors";
  }

  Folder folder;
  std::string notes;
};

TEST_F(Gpu, RunsNetworksAsTheCpuDoes) {
  expect_agreement(model("nadh-80mhz"), 0.01);
  expect_agreement(model("nadh-80mhz") + " outputs=tau1", 0.01);
  expect_agreement(model("nadh-80mhz") + " refine=true", 0.1, 2);
}

TEST_F(Gpu, RunsClosedFormsAsTheCpuDoes) {
  for (const char* method : {"iem", "cmm", "phasor", "phasor tau2=2.5", "bcmm"})
    expect_agreement(fmt::format("method={}", method), 0.02);
}

TEST_F(Gpu, FitsAsTheCpuDoes) {
  for (const char* method :
       {"mle", "mle components=1", "mle donor-tau=2.5 tau2=2.5", "lsm", "lsir", "global", "mle exclude=5:6"})
    expect_agreement(fmt::format("method={}", method), 0.1, 2);
}

TEST_F(Gpu, TakesAnImageLargerThanTheCardInTiles) {
  const Microscope microscope;
  const Instrument instrument = microscope.instrument();
  const ClosedForm estimator(instrument, {.bounds = {.components = 1, .tau_ns = {{{0.2, 6}}}}});
  const std::vector<float> counts = microscope.draw_many(DecayParameters::single(2), 300, 2100);
  card.bytes = counts.size() * sizeof(float) / 2;
  GpuEstimator device_copy(
      estimator.outputs(),
      {{.window = instrument.window,
        .closed_form = cuda::ClosedFormTask{estimator.kind(), estimator.tables(), estimator.weights()}}},
      "", Device::kCuda);
  const Maps found(estimator.outputs(), 1, 2100);
  ASSERT_TRUE(device_copy.fit(CountsView::of(counts, 256), {}, found.view(), nullptr));
  const Maps expected = fit_counts(estimator, instrument, counts);
  EXPECT_THAT(found.value(Quantity::kTauMean),
              ::testing::Pointwise(::testing::FloatNear(1e-4), expected.value(Quantity::kTauMean)));
}

TEST_F(Gpu, AFaultIsNamedAndUnderAutoTheCpuTakesOver) {
  const std::string flags = model("nadh-80mhz");
  const Maps expected = fit(flags, "cpu");
  fit(flags, "cuda");
  const size_t last_launch = card.launches - 1;
  for (const auto& [broken, cause] : std::vector<std::pair<emulation::Card, std::string>>{
           {{.driver_version = 12040}, "driver is for CUDA 12.4"},
           {{.capability = 61}, "compute capability 6.1"},
           {{.bytes = 50'000}, "ran out of memory"},
           {{.skips_kernels = true}, "fails its self-check"},
           {{.launches_until_fault = last_launch}, "launch failure"}}) {
    card = broken;
    EXPECT_THAT(error_of([&] { fit(flags, "cuda"); }), HasSubstr(cause));
    card = broken;
    EXPECT_TRUE(are_identical(fit_first_of_many(flags), expected)) << cause;
    EXPECT_THAT(notes, ::testing::AllOf(HasSubstr("the CPU takes over"), HasSubstr(cause)));
  }
  card = {.skips_kernels = true};
  EXPECT_THAT(error_of([&] { fit("method=cmm", "cuda"); }), HasSubstr("disagrees with the CPU"));
}

TEST_F(Gpu, AdaptiveBinningAgreesWithTheCpu) {
  for (const char* flags : {"method=cmm bin=auto", "method=mle components=1 bin=auto"}) {
    const Maps expected = fit(flags, "cpu");
    const size_t launches = card.launches;
    const Maps found = fit(flags, "cuda");
    EXPECT_GT(card.launches, launches + 2 * guide::kLayers.size());
    for (const Quantity quantity : {Quantity::kTauMean, Quantity::kPhotons, Quantity::kEffectiveRadius}) {
      for (size_t pixel = 0; pixel < found.pixels(); ++pixel) {
        const float wanted = expected.value(quantity)[pixel];
        EXPECT_THAT(found.value(quantity)[pixel],
                    ::testing::NanSensitiveFloatNear(wanted, std::isnan(wanted) ? 0 : 2e-3F * wanted))
            << name_of(quantity) << " " << pixel;
      }
    }
  }
}

TEST_F(Gpu, AutoStartsACardOnlyForWorkThatPaysForIt) {
  fit("method=mle", "auto");
  fit_first_of_many("method=cmm");
  EXPECT_EQ(card.launches, 0);
  fit_first_of_many("method=mle");
  EXPECT_THAT(notes, HasSubstr("computing on the emulated GPU"));
}

TEST_F(Gpu, TakesADimImageAsSumsOrPhotons) {
  write_cells(12);
  const auto bytes_sent = [&](const std::string& flags) {
    const size_t before = card.bytes_copied;
    expect_agreement(flags + " min-photons=1 bin=2", 0.02, 2, false);
    return card.bytes_copied - before;
  };
  std::vector<size_t> of_dim;
  const std::vector<std::string> cases{model("nadh-80mhz"), "method=cmm", "method=lsir components=1"};
  std::ranges::transform(cases, std::back_inserter(of_dim), bytes_sent);
  write_cells(40);
  for (size_t index = 0; index < cases.size(); ++index) EXPECT_LT(of_dim[index] + 50'000, bytes_sent(cases[index]));
}

TEST_F(Gpu, APcWithoutOneComputesWithoutAWord) {
  for (const emulation::Card absent : {emulation::Card{.is_present = false}, {.driver_version = 0}}) {
    card = absent;
    fit_first_of_many("method=mle");
    EXPECT_THAT(notes, Not(HasSubstr("--device")));
    EXPECT_THAT(error_of([&] { fit("method=cmm", "cuda"); }), HasSubstr("no NVIDIA card"));
  }
}

TEST_F(Gpu, FitsGatesAsTheCpuDoes) {
  constexpr std::array kStartsNs{0.0, 1.0, 1.5, 2.0, 3.0, 4.5, 6.0, 9.0};
  std::string table = "start,width\n";
  for (const double start_ns : kStartsNs) table += fmt::format("{},2\n", start_ns);
  std::vector<float> counts;
  Random random(1, 0);
  for (size_t pixel = 0; pixel < kHeight * kWidth; ++pixel) {
    std::array<float, kStartsNs.size()> own{};
    for (int photon = 0; photon < 1000 && pixel != 1; ++photon) {
      const double time_ns = std::fmod(1.53 + 0.085 * random.normal() - 2.5 * std::log(1 - random.uniform()), 12.5);
      for (size_t gate = 0; gate < own.size(); ++gate)
        own[gate] += time_ns >= kStartsNs[gate] && time_ns < kStartsNs[gate] + 2 ? 1 : 0;
    }
    counts.insert(counts.end(), own.begin(), own.end());
  }
  std::filesystem::remove(folder / "cells.h5");
  folder.write_counts("cells.h5", {.height = kHeight, .width = kWidth, .bins = kStartsNs.size(), .period_ns = 12.5},
                      counts);
  std::ofstream(folder / "gates.csv") << table;
  for (const char* method : {"mle", "lsir", "network", "phasor", "global"})
    expect_agreement(fmt::format("method={} components=1 gain=1 bin=0 gates={}", method, to_utf8(folder / "gates.csv")),
                     0.1);
}

struct Doubling {
  int times;
  float* value;
};

void double_value(Doubling job) { *job.value *= static_cast<float>(job.times); }

TEST(EmulatedCard, RefusesAPointerToTheHost) {
  card = {};
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);
  const cudaLaunchConfig_t config{1, 1, stream};
  std::vector<float> on_heap{21};
  float on_stack = 0;
  for (float* of_host : {on_heap.data(), &on_stack})
    EXPECT_EQ(cudaLaunchKernelEx(&config, double_value, Doubling{2, of_host}), cudaErrorIllegalAddress);

  void* on_card = nullptr;
  cudaMalloc(&on_card, sizeof(float));
  cudaMemcpy(on_card, on_heap.data(), sizeof(float), cudaMemcpyDefault);
  EXPECT_EQ(cudaLaunchKernelEx(&config, double_value, Doubling{2, static_cast<float*>(on_card)}), cudaSuccess);
  cudaStreamSynchronize(stream);
  cudaMemcpy(&on_stack, on_card, sizeof(float), cudaMemcpyDefault);
  EXPECT_EQ(on_stack, 42);
  cudaFree(on_card);
  cudaStreamDestroy(stream);
}

}  // namespace
}  // namespace annflim::testing
