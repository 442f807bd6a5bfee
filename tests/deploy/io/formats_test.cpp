#include <map>
#include <numeric>
#include <random>

#include "deploy/io/data_file.h"
#include "deploy/io/photons/t3_scanner.h"
#include "tests/support/harness.h"
#include "tests/support/property.h"
#include "tests/support/sample_files.h"

namespace annflim::testing {
namespace {

TEST(Formats, ALitCornerKeepsItsPlaceThroughEveryFormatInAndOut) {
  const Folder folder;
  for (const auto& [name, bytes] : corner_files(folder)) {
    EXPECT_NEAR(load(folder.write(name, bytes)).info.bin_width_ns.value_or(0), 3.125, 1e-5) << name;
    for (const std::string output : {"out.npy", "out.h5", "out.ome.tif"}) {
      ASSERT_EQ(run(folder, fmt::format("convert {} -o {} --force", name, output)).status, 0) << name;
      const Loaded loaded = load(folder / output);
      EXPECT_EQ(loaded.counts, kCorner) << name << " to " << output;
      EXPECT_EQ(loaded.info.width, 3) << name << " to " << output;
    }
  }
}

TEST(Formats, CountsPastTheMemoryLimitComeInBandsAndAreTheSame) {
  const Folder folder;
  for (const auto& [name, bytes] : corner_files(folder)) {
    const auto file = open_data_file(folder.write(name, bytes), {.memory_bytes = 1});
    Log log;
    const auto cube = file->open({}, log);
    Buffer buffer;
    // Backward too, as binning reads.
    for (const size_t row : {0, 1, 0}) {
      cube->rows({row, row + 1}, buffer).visit([&](const auto* counts) {
        EXPECT_TRUE(std::equal(counts, counts + 12, kCorner.data() + 12 * row)) << name << ", row " << row;
      });
    }
  }
  EXPECT_EQ(run(folder, "convert a.ptu --memory 500MB -o a.npy").status, 0);
  EXPECT_THAT(run(folder, "convert a.ptu --memory 500 -o b.npy").err, HasSubstr("such as 500M"));
}

TEST(Formats, APhotonOnAPixelsEdgeGoesWhereWholeNumbersPutIt) {
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    const ScanSetup setup{.width = 1 + random() % 700, .line_start = 1, .line_stop = 2};
    ScanLine line{.stop_tick = 1 + random() % 1023};
    for (uint32_t tick = 0; tick < line.stop_tick; ++tick) line.records.push_back(tick);
    uint64_t tick = 0;
    line.for_each_photon(setup,
                         [&](size_t x, uint32_t, uint32_t) { EXPECT_EQ(x, tick++ * setup.width / line.stop_tick); });
    EXPECT_EQ(tick, line.stop_tick);
  }
}

TEST(Formats, AFileCutAtAnyByteIsRefusedOrGivesNoFalsePhoton) {
  const Folder folder;
  for (const auto& [name, bytes] : corner_files(folder)) {
    for (size_t size = 0; size < bytes.size(); size += bytes.size() > 2000 ? 7 : 1) {
      Loaded loaded;
      if (error_of([&] { loaded = load(folder.write(name, bytes.substr(0, size))); }) != "no error") continue;
      // A stream of records has no end of its own, and a header's last lines can be missing.
      EXPECT_EQ(loaded.counts.size(), 24) << name << " cut at " << size;
      if (name != "planes.ics") {
        EXPECT_EQ(loaded.counts, kCorner) << name << " cut at " << size;
      }
    }
  }
}

TEST(Formats, WhatIsWrittenIsReadBack) {
  const Folder folder;
  for_all([&] {
    const auto size = [](size_t least) { return *rc::gen::inRange<size_t>(least, 7); };
    const CubeInfo info{.height = size(1),
                        .width = size(1),
                        .bins = size(2),
                        .type = *rc::gen::element(SampleType::kUint16, SampleType::kUint32, SampleType::kFloat)};
    const auto whole =
        *rc::gen::container<std::vector<uint16_t>>(info.pixels() * info.bins, rc::gen::arbitrary<uint16_t>());
    std::vector<float> counts(whole.begin(), whole.end());
    for (float& count : counts)
      count *= info.type == SampleType::kUint16 ? 1 : info.type == SampleType::kUint32 ? 256 : 0.25F;
    for (const char* name : {"a.npy", "a.h5", "a.ome.tif"}) {
      const Loaded loaded = load(folder.write_counts(name, info, counts));
      RC_ASSERT(loaded.counts == std::vector<double>(counts.begin(), counts.end()));
      RC_ASSERT(loaded.info.height == info.height);
    }
  });
}

std::vector<double> ramp_from(double first) {
  std::vector<double> counts(24);
  std::iota(counts.begin(), counts.end(), first);
  return counts;
}

TEST(Ptu, ReadsFramesBothDirectionsLinesAndPoints) {
  const Folder folder;
  const std::vector<uint32_t> records = scan({ramp_from(0), ramp_from(10), ramp_from(20)}, T3Layout::kGeneric, true);
  const auto converted = [&](const Tags& tags, const std::string& flags) {
    folder.write("a.ptu", ptu(records, tags));
    EXPECT_EQ(run(folder, "convert a.ptu -o a.npy --force " + flags).status, 0);
    return load(folder / "a.npy").counts;
  };
  const Tags both_ways{{"ImgHdr_BiDirect", 1}};
  EXPECT_EQ(converted(both_ways, "--frames 1:2"), ramp_from(10));
  EXPECT_EQ(converted({{"ImgHdr_BiDirect", 1}, {"ImgHdr_Frame", 0}}, "--frames 2"), ramp_from(20));
  EXPECT_EQ(converted(both_ways, "")[23], 23 + 33 + 43);
  EXPECT_EQ(converted(both_ways, "--frames 0:1 --rebin 2")[11], 22 + 23);
  EXPECT_EQ(converted({{"Measurement_SubMode", 2}}, "--frames 2:3")[11], 21);
  EXPECT_EQ(converted({{"Measurement_SubMode", 1}}, ""), (std::vector<double>{360, 378 + 6, 396, 414}));
}

TEST(Ptu, PlacesPhotonsOfASinusoidalScan) {
  const ScanLine line{.start_tick = 0, .stop_tick = 1000, .records = {250}};
  std::vector<size_t> places;
  line.for_each_photon({.width = 1000, .line_start = 1, .sine_share = 1},
                       [&](size_t x, uint32_t, uint32_t) { places.push_back(x); });
  // A quarter of the time into a full swing, the mirror has gone (1 - sin 45 degrees) / 2 of its way.
  EXPECT_EQ(places, std::vector<size_t>{146});
}

TEST(Ptu, CountsPastSixteenBitsAndNamesWhatItRefuses) {
  const Folder folder;
  std::vector<double> bright = kCorner;
  bright[9] = 70'000;
  EXPECT_EQ(load(folder.write("a.ptu", ptu(scan({bright}, T3Layout::kGeneric)))).counts, bright);
  const auto error_with = [&](const Tags& tags) {
    return error_of([&] { load(folder.write("a.ptu", ptu({0}, tags))); });
  };
  EXPECT_THAT(error_with({{"TTResultFormat_TTTRRecType", 0x00010207}}), HasSubstr("T2 mode"));
  EXPECT_THAT(error_with({{"TTResultFormat_TTTRRecType", 0x00010399}}), HasSubstr("10399"));
  EXPECT_THAT(error_with({{"ImgHdr_PixX", 1 << 20}, {"ImgHdr_PixY", 1 << 20}}), HasSubstr("limit"));
  EXPECT_THAT(error_with({}), HasSubstr("line markers"));
}

TEST(Phu, GivesEachCurveItsOwnBinWidth) {
  const Folder folder;
  const Loaded loaded = load(folder.write("a.phu", phu(ramp_from(3))));
  EXPECT_EQ(loaded.counts, ramp_from(3));
  EXPECT_NEAR(loaded.info.bin_width_ns.value_or(0), 0.016, 1e-9);
}

TEST(RealData, AnIcsFileHasItsKnownPhotonsAndBrightestPixel) {
  if (real_data("").empty()) GTEST_SKIP() << "ANNFLIM_TEST_DATA is not set";
  const Loaded loaded = load(real_data("csarseven.ics"));
  std::vector<double> pixels(loaded.info.pixels());
  for (size_t index = 0; index < loaded.counts.size(); ++index) pixels[index / 256] += loaded.counts[index];
  EXPECT_EQ(std::reduce(pixels.begin(), pixels.end()), 5'726'273);
  EXPECT_EQ(std::ranges::max_element(pixels) - pixels.begin(), 116 * 128 + 64);
  EXPECT_NEAR(loaded.info.bin_width_ns.value_or(0), 0.03906, 1e-5);
}

}  // namespace
}  // namespace annflim::testing
