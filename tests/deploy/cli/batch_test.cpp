#include <map>

#include "deploy/core/text.h"
#include "deploy/io/results/result_file.h"
#include "deploy/io/text/text_table.h"
#include "deploy/io/tiff/tiff_file.h"
#include "tests/support/harness.h"
#include "tests/support/photons.h"

namespace annflim::testing {
namespace {

using Row = std::map<std::string, std::string>;

std::vector<Row> read_csv(const std::string& path) {
  const std::string text = read_bytes(path);
  const std::vector<std::string_view> lines = split_lines(text);
  std::vector<Row> rows(lines.size() - 1);
  const std::vector<std::string> headings = split_cells(lines[0], ',');
  for (size_t row = 0; row < rows.size(); ++row) {
    const std::vector<std::string> cells = split_cells(lines[row + 1], ',');
    for (size_t column = 0; column < headings.size(); ++column) rows[row][headings[column]] = cells.at(column);
  }
  return rows;
}

class Batch : public ::testing::Test {
 protected:
  Batch() {
    std::filesystem::create_directory(folder / "data");
    folder.write_irf("irf.txt", Microscope().instrument());
    write("data/a.npy", 1, 2);
    write("data/c.npy", 3, 3);
    TiffFile file = TiffFile::to_write(folder / "data/cells.tif", "cells.tif", 0);
    file.append_page(std::array<uint16_t, 6>{5, 5, 0, 9, 9, 9}.data(), SampleType::kUint16, 2, 3, "");
    file.finish();
  }

  /// Two rows of three pixels, with a lifetime for each row.
  void write(const std::string& name, double top_ns, double bottom_ns) const {
    std::vector<float> counts = Microscope().draw_many(DecayParameters::single(top_ns), 20'000, 3);
    std::ranges::copy(Microscope().draw_many(DecayParameters::single(bottom_ns), 20'000, 3),
                      std::back_inserter(counts));
    folder.write_counts(name, {.height = 2, .width = 3, .bins = 256}, counts);
  }

  Outcome fit(const std::string& more) const {
    return run(folder, "fit --irf irf.txt --bin-width 0.048828125 --period 12.5 --components 1 --method mle " + more);
  }

  Folder folder;
};

TEST_F(Batch, GoesOnPastABadFileAndSkipsWhatIsDone) {
  folder.write("data/b.npy", "broken");
  EXPECT_EQ(fit("data -o out").status, 1);
  std::vector<Row> rows = read_csv(folder / "out/summary.csv");
  ASSERT_EQ(rows.size(), 3);
  EXPECT_THAT(rows[1]["error"], HasSubstr("truncated"));
  EXPECT_NEAR(std::stod(rows[2]["pooled_tau_mean"]), 3, 0.05);

  write("data/b.npy", 2, 2);
  const auto written = std::filesystem::last_write_time(folder / "out/c.h5");
  EXPECT_EQ(fit("data -o out").status, 0);
  EXPECT_EQ(std::filesystem::last_write_time(folder / "out/c.h5"), written);
  EXPECT_EQ(read_csv(folder / "out/summary.csv")[2], rows[2]);
  EXPECT_THAT(fit("data -o out --bin 1").err, HasSubstr("other settings"));
}

TEST_F(Batch, ACellOfASampleSheetMayHoldALineBreak) {
  folder.write("data/sheet.csv", "file,condition\na.npy,\"washed\ntwice\"\nc.npy,plain\n");
  ASSERT_EQ(fit("data/sheet.csv -o out").status, 0);
  EXPECT_EQ(read_csv(folder / "out/summary.csv").at(0)["condition"], "washed twice");
  folder.write("data/open.csv", "file,condition\na.npy,\"washed\nc.npy,plain\n");
  EXPECT_THAT(fit("data/open.csv -o other").err, HasSubstr("line 2: a quote is never closed"));
}

TEST_F(Batch, ASampleSheetGivesConditionsAndRegions) {
  folder.write("data/sheet.csv",
               "\xEF\xBB\xBFPlate 3;;;\r\n\r\nCondition;FILE ;Regions;Remark\r\n=1+1;a.npy;cells.tif;x\r\n;;;\r\n\"10 "
               "µM; \"\"washed\"\"\";c.npy\r\n");
  ASSERT_EQ(fit("data/sheet.csv -o out --bin 1").status, 0);
  std::vector<Row> files = read_csv(folder / "out/summary.csv");
  EXPECT_EQ(files.at(0)["condition"], "'=1+1");
  EXPECT_EQ(files.at(1)["condition"], "10 µM; \"washed\"");
  std::vector<Row> regions = read_csv(folder / "out/a.regions.csv");
  ASSERT_EQ(regions.size(), 2);
  EXPECT_EQ(regions[0]["region"], "5");
  EXPECT_EQ(regions[0]["pixels"], "2");
  // Unbinned, or the rows would have mixed.
  EXPECT_NEAR(std::stod(regions[0]["pooled_tau_mean"]), 1, 0.03);
  EXPECT_NEAR(std::stod(regions[1]["pooled_tau_mean"]), 2, 0.05);
}

TEST_F(Batch, WritesMapsForFijiAndThePicturesAskedFor) {
  ASSERT_EQ(fit("data/a.npy -o r.h5 --method phasor --tiff --pictures tau_mean=0:3,g,photons,histogram,phasor,decay "
                "--colours meadow")
                .status,
            0);
  for (const std::string name : {"g", "photons", "histogram", "phasor", "decay"})
    EXPECT_TRUE(read_bytes(folder / ("r." + name + ".png")).starts_with("\x89PNG"));
  TiffFile file = TiffFile::to_read(folder / "r.ome.tif");
  const TiffPage page = file.go_to(0);
  EXPECT_THAT(page.description, HasSubstr(R"(ID="Channel:0:0" Name="tau_mean")"));
  EXPECT_EQ(file.read_values(page)[4], ResultReader(folder / "r.h5").read().value(Quantity::kTauMean)[4]);
  EXPECT_THAT(fit("data/a.npy -o s.h5 --pictures tau3").err, HasSubstr("does not make"));
}

TEST(Trust, TheDevianceMapAveragesOneAlsoOnSparseBins) {
  const Folder folder;
  folder.write_irf("irf.txt", Microscope().instrument());
  const auto mean_deviance = [&](const DecayParameters& decay, double photons) {
    folder.write_counts("a.h5", {.width = 1000, .bins = 256, .bin_width_ns = 12.5 / 256, .period_ns = 12.5},
                        Microscope().draw_many(decay, photons, 1000));
    return number_in(run(folder,
                         "fit a.h5 --irf irf.txt --shift 0 --method mle --components 1 --min-photons 1 --deviance "
                         "--json --force -o r.h5"),
                     "/pixels/deviance/mean");
  };
  for (const double photons : {25.6, 500.0, 10'000.0})
    EXPECT_NEAR(mean_deviance(two_lifetimes(1, 2, 3, 0.05), photons), 1, 0.03) << photons;
  EXPECT_GT(mean_deviance(two_lifetimes(0.8, 0.3, 3), 10'000), 2);
}

TEST(Trust, PileUpIsWarnedOfAndCorrected) {
  // Pulse by pulse, with a detector that is dead for 30 ns after each photon that it counts.
  constexpr int kPulses = 2'000'000;
  std::mt19937_64 random(1);
  std::exponential_distribution<double> delay(1 / 2.0);
  std::poisson_distribution<int> photons(0.3);
  std::vector<double> times;
  for (int pulse = 0; pulse < kPulses; ++pulse) {
    for (int photon = photons(random); photon > 0; --photon) times.push_back(12.5 * pulse + delay(random));
  }
  std::ranges::sort(times);
  std::vector<float> counts(125);
  double live_from = 0;
  for (const double time : times) {
    if (time < live_from) continue;
    ++counts[static_cast<size_t>(std::fmod(time, 12.5) * 10)];
    live_from = time + 30;
  }
  const Folder folder;
  folder.write_counts("a.h5", {.bins = 125, .bin_width_ns = 0.1, .period_ns = 12.5, .pulses_per_pixel = kPulses},
                      counts);
  const std::string command =
      "fit a.h5 --tail --window 0:12.5 --method mle --components 1 --background 0 --json --force -o r.h5";
  const Outcome piled = run(folder, command);
  EXPECT_LT(number_in(piled, "/pooled/tau_mean"), 1.93);
  EXPECT_THAT(piled.err, HasSubstr("--dead-time"));
  EXPECT_NEAR(number_in(run(folder, command + " --dead-time 30"), "/pooled/tau_mean"), 2, 0.015);
}

TEST(Trust, AThresholdThatLeavesOnlySpecksIsWarnedOf) {
  const Folder folder;
  const Microscope microscope;
  folder.write_irf("irf.txt", microscope.instrument());
  // 900 pixels of 10 photons, and 100 brighter ones: at 30 photons, those have a quarter of the light.
  const auto warnings = [&](size_t bright_photons, const std::string& more) {
    std::vector<float> counts = microscope.draw_many(DecayParameters::single(1), 10, 900);
    std::ranges::copy(microscope.draw_many(DecayParameters::single(1), bright_photons, 100),
                      std::back_inserter(counts));
    folder.write_counts(
        "a.h5", {.height = 10, .width = 100, .bins = 256, .bin_width_ns = 12.5 / 256, .period_ns = 12.5}, counts);
    const Outcome outcome = run(folder, "fit a.h5 --irf irf.txt --method mle --window 0:12.5 -o r.h5 --force " + more);
    EXPECT_EQ(outcome.status, 0);
    return outcome.err;
  };
  EXPECT_THAT(warnings(30, ""), ::testing::AnyOf(HasSubstr("74% of the photons"), HasSubstr("75% of the photons")));
  EXPECT_THAT(warnings(30, "--bin 2"), Not(HasSubstr("specks")));
  EXPECT_THAT(warnings(30, "--min-photons 25"), Not(HasSubstr("specks")));
  EXPECT_THAT(warnings(80, ""), Not(HasSubstr("specks")));
}

TEST(Trust, ScatteredLightIsWarnedOfUnlessItIsFitted) {
  const Folder folder;
  folder.write_irf("irf.txt", Microscope().instrument());
  DecayParameters decay = two_lifetimes(0.7, 0.5, 2.5, 0.02);
  decay.scatter = 0.04;
  folder.write_counts("a.h5", {.bins = 256, .type = SampleType::kFloat, .bin_width_ns = 12.5 / 256, .period_ns = 12.5},
                      Microscope().draw_many(decay, 3e6, 1));
  const std::string command = "fit a.h5 --irf irf.txt --method mle --json --force -o r.h5";
  EXPECT_THAT(run(folder, command).err, HasSubstr("--scatter"));
  const Outcome fitted = run(folder, command + " --scatter 0:0.2");
  EXPECT_THAT(fitted.err, Not(HasSubstr("warning")));
  EXPECT_NEAR(number_in(fitted, "/pooled/tau_mean") / 1.1, 1, 0.04);
}

}  // namespace
}  // namespace annflim::testing
