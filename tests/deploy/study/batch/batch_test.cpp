#include "deploy/core/text.h"
#include "deploy/io/results/result_file.h"
#include "deploy/io/tiff/tiff_file.h"
#include "tests/support/harness.h"
#include "tests/support/photons.h"

namespace annflim::testing {
namespace {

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

}  // namespace
}  // namespace annflim::testing
