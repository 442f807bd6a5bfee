#include <cmath>
#include <numeric>
#include <thread>

#include "deploy/capi/annflim.h"
#include "deploy/io/results/result_file.h"
#include "tests/support/harness.h"
#include "tests/support/photons.h"
#include "tests/support/sample_files.h"

namespace annflim::testing {
namespace {

const std::string kModel = ANNFLIM_SOURCE_DIR "/models/nadh-80mhz.safetensors";

class CInterface : public ::testing::Test {
 protected:
  CInterface() {
    annflim_model* model = nullptr;
    EXPECT_EQ(annflim_model_load(kModel.c_str(), &model), ANNFLIM_OK);
    EXPECT_EQ(annflim_fitter_create(model, R"({"bin": 1})", &fitter), ANNFLIM_OK);
    annflim_model_free(model);
  }
  ~CInterface() override { annflim_fitter_free(fitter); }

  annflim_code fit(const char* names, std::vector<float>& maps) const {
    return annflim_fit(fitter, &shape, counts.data(), names, maps.data(), nullptr, 6);
  }

  annflim_fitter* fitter = nullptr;
  annflim_shape shape{.size = sizeof(annflim_shape), .type = ANNFLIM_FLOAT32, .height = 2, .width = 3, .bins = 256};
  std::vector<float> counts =
      Microscope{.irf_sigma_ns = 0.085, .irf_tail_ns = 0}.draw_many(two_lifetimes(0.7, 0.4, 2.5), 500, 6);
};

TEST_F(CInterface, GivesTheCommandsNumbersOnManyThreadsAtOnce) {
  const Folder folder;
  folder.write_counts("a.npy", {.height = 2, .width = 3, .bins = 256, .type = SampleType::kFloat}, counts);
  ASSERT_EQ(run(folder, fmt::format(R"(fit a.npy --model "{}" --bin 1 -o a.h5)", kModel)).status, 0);
  const Maps result = ResultReader(folder / "a.h5").read();
  std::vector<float> expected(result.sigma(Quantity::kTau2).begin(), result.sigma(Quantity::kTau2).end());
  std::ranges::copy(result.value(Quantity::kTauMean), std::back_inserter(expected));

  std::array<std::jthread, 4> threads;
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int round = 0; round < 10; ++round) {
        std::vector<float> maps(12);
        EXPECT_EQ(fit("tau2_sigma, Tau_Mean", maps), ANNFLIM_OK);
        EXPECT_EQ(maps, expected);
      }
    });
  }
}

TEST_F(CInterface, ReportsTheIdOfEachDiagnostic) {
  annflim_fitter_free(fitter);
  ASSERT_EQ(
      annflim_fitter_create(
          nullptr,
          R"({"irf": "gaussian:1.5:0.2", "method": "mle", "bin-width": 0.048828125, "period": 12.5, "tau2": "1:2"})",
          &fitter),
      ANNFLIM_OK);
  std::vector<float> maps(6);
  ASSERT_EQ(fit("tau_mean", maps), ANNFLIM_OK);
  std::string report(1U << 16U, 0);
  ASSERT_EQ(annflim_fitter_report(fitter, report.data(), report.size(), nullptr), ANNFLIM_OK);
  EXPECT_THAT(report, HasSubstr(R"("id":"pooled_fit_at_bound")"));
}

TEST_F(CInterface, TurnsEachFaultIntoACodeAndAMessage) {
  const auto expect_fault = [](annflim_code code, annflim_code wanted, const char* words) {
    EXPECT_EQ(code, wanted) << words;
    EXPECT_THAT(annflim_last_error(), HasSubstr(words));
  };
  annflim_model* model = nullptr;
  annflim_fitter* other = nullptr;
  std::vector<float> maps(12, -1);
  expect_fault(annflim_model_load("absent.safetensors", &model), ANNFLIM_BAD_DATA, "absent.safetensors does not exist");
  expect_fault(annflim_model_load(nullptr, &model), ANNFLIM_BAD_CALL, "path is NULL");
  expect_fault(annflim_fitter_create(nullptr, "{", &other), ANNFLIM_BAD_CALL, "not JSON");
  expect_fault(annflim_fitter_create(nullptr, R"({"method": "mle", "bin": -1})", &other), ANNFLIM_BAD_CALL,
               "--bin is \"-1\"");
  expect_fault(annflim_fitter_report(fitter, nullptr, 0, nullptr), ANNFLIM_BAD_CALL, "no fit");
  expect_fault(fit("tau_mean,tau9", maps), ANNFLIM_BAD_CALL, "no map \"tau9\"");
  expect_fault(annflim_fit(fitter, &shape, counts.data(), "tau1", maps.data(), nullptr, 5), ANNFLIM_BAD_CALL,
               "room for 5");
  counts[7] = std::nanf("");
  expect_fault(fit("tau1", maps), ANNFLIM_BAD_DATA, "holds the value nan");
  counts[7] = 0;
  shape.bins = 128;
  expect_fault(fit("tau1", maps), ANNFLIM_BAD_DATA, "128 bins");
  shape.size = 0;
  expect_fault(fit("tau1", maps), ANNFLIM_BAD_CALL, "sizeof");
  EXPECT_THAT(maps, ::testing::Each(-1));
}

TEST_F(CInterface, KeepsNoCalibrationOfADimImage) {
  std::vector<float> maps(6);
  ASSERT_EQ(fit("tau_mean", maps), ANNFLIM_OK);
  counts = Microscope{.irf_sigma_ns = 0.085, .irf_tail_ns = 0, .delay_ns = 0.06}.draw_many(two_lifetimes(0.7, 0.4, 2.5),
                                                                                           5000, 6);
  annflim_fitter* fresh = nullptr;
  std::vector<float> expected(6);
  ASSERT_EQ(annflim_fitter_create(nullptr, fmt::format(R"({{"bin": 1, "model": "{}"}})", kModel).c_str(), &fresh),
            ANNFLIM_OK);
  ASSERT_EQ(annflim_fit(fresh, &shape, counts.data(), "tau_mean", expected.data(), nullptr, 6), ANNFLIM_OK);
  annflim_fitter_free(fresh);
  ASSERT_EQ(fit("tau_mean", maps), ANNFLIM_OK);
  EXPECT_EQ(maps, expected);
}

TEST_F(CInterface, BinsEachImageAdaptively) {
  annflim_fitter_free(fitter);
  ASSERT_EQ(annflim_fitter_create(nullptr, fmt::format(R"({{"bin": "auto", "model": "{}"}})", kModel).c_str(), &fitter),
            ANNFLIM_OK);
  for (const double photons : {5000, 50}) {
    counts = Microscope{.irf_sigma_ns = 0.085, .irf_tail_ns = 0}.draw_many(two_lifetimes(0.7, 0.4, 2.5), photons, 6);
    std::vector<float> maps(12);
    ASSERT_EQ(fit("raw_photons,photons", maps), ANNFLIM_OK);
    EXPECT_EQ(maps[0], std::reduce(counts.begin(), counts.begin() + 256));
    EXPECT_GT(maps[6], maps[0]);
    EXPECT_LE(maps[6], std::reduce(counts.begin(), counts.end()));
  }
}

TEST_F(CInterface, ReportsDiagnostics) {
  counts = Microscope().draw_many(DecayParameters::single(9), 2000, 6);
  std::vector<float> maps(6);
  ASSERT_EQ(fit("tau_mean", maps), ANNFLIM_OK);
  size_t needed = 0;
  ASSERT_EQ(annflim_fitter_report(fitter, nullptr, 0, &needed), ANNFLIM_OK);
  std::string text(needed, 'x');
  EXPECT_EQ(annflim_fitter_report(fitter, text.data(), needed - 1, nullptr), ANNFLIM_BAD_CALL);
  ASSERT_EQ(annflim_fitter_report(fitter, text.data(), needed, nullptr), ANNFLIM_OK);
  EXPECT_THAT(text, HasSubstr(R"("id":"model_replaced")"));
  EXPECT_EQ(text.back(), '\0');
}

TEST(CStream, TurnsRecordsIntoRollingSums) {
  annflim_fitter* fitter = nullptr;
  ASSERT_EQ(annflim_fitter_create(nullptr, R"({"method": "mle", "tail": true, "components": 1, "window": "0:12.5"})",
                                  &fitter),
            ANNFLIM_OK);
  annflim_scan setup{.size = sizeof(annflim_scan),
                     .record_type = 0x00010303,
                     .height = 2,
                     .width = 3,
                     .line_start = 1,
                     .line_stop = 1,
                     .frame = 3,
                     .summed_frames = 2,
                     .bin_width_ns = 3.125,
                     .period_ns = 12.5};
  annflim_stream* stream = nullptr;
  EXPECT_EQ(annflim_stream_create(fitter, &setup, &stream), ANNFLIM_BAD_CALL);
  setup.line_stop = 2;
  ASSERT_EQ(annflim_stream_create(fitter, &setup, &stream), ANNFLIM_OK);
  annflim_fitter_free(fitter);

  // The counts halve in each bin.
  std::vector<double> frame(24);
  std::ranges::copy(std::array{80, 40, 20, 10}, frame.begin() + 8);
  std::vector<float> photons;
  for (const uint32_t record : scan({frame, frame, frame}, T3Layout::kPicoHarp)) {
    ASSERT_EQ(annflim_stream_push(stream, &record, 1), ANNFLIM_OK);
    std::array<float, 12> maps{};
    const annflim_code code = annflim_stream_take(stream, "photons,tau_mean", maps.data(), nullptr, 6);
    if (code == ANNFLIM_NO_FRAME) continue;
    ASSERT_EQ(code, ANNFLIM_OK) << annflim_last_error();
    photons.push_back(maps[2]);
    EXPECT_NEAR(maps[6 + 2], 3.125 / std::log(2), 0.1);
  }
  EXPECT_THAT(photons, ::testing::ElementsAre(150, 300, 300));
  annflim_stream_free(stream);
}

}  // namespace
}  // namespace annflim::testing
