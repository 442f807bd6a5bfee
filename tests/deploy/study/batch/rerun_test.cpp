#include "deploy/io/name_lock.h"
#include "deploy/study/file_fit.h"
#include "tests/support/plate.h"

namespace annflim::testing {
namespace {

namespace fs = std::filesystem;

class Rerun : public Plate {
 protected:
  Rerun() {
    write_sdt("in/well2.sdt", {{1}});
    write_sdt("in/well10.sdt", {{2}});
    fit(batch);
  }

  const std::string batch = fmt::format("in {} -o out", kOneLifetime);
};

TEST_F(Rerun, ASourceThatWasReplacedByAnOlderFileIsFittedAgain) {
  const auto written = fs::last_write_time(folder / "in/well2.sdt");
  const auto other_written = fs::last_write_time(folder / "out/well10.h5");
  write_sdt("in/well2.sdt", {{3}});
  fs::last_write_time(folder / "in/well2.sdt", written - std::chrono::hours(24));
  EXPECT_THAT(fit(batch + " --verbose").err, HasSubstr("well2.sdt has changed"));
  EXPECT_THAT(column("pooled_tau_mean"), are_near({3, 2}));
  EXPECT_EQ(fs::last_write_time(folder / "out/well10.h5"), other_written);
}

TEST_F(Rerun, AnotherIrfUnderTheSameNameCalibratesAllAnew) {
  folder.write_irf("irf.txt", Microscope{.irf_centre_ns = 1.3}.instrument());
  fit(batch);
  EXPECT_THAT(column("shift_ns"), are_near({0.2, 0.2}, 0.05));
}

TEST_F(Rerun, OneThatIsRefusedOrFailsLeavesTheTableAsItWas) {
  const std::string before = read_bytes(folder / "out/summary.csv");
  for (const char* more : {" --bin 1", " --irf typo.txt --force", " --bin x"}) {
    EXPECT_NE(run(folder, "fit " + batch + more).status, 0) << more;
    EXPECT_EQ(read_bytes(folder / "out/summary.csv"), before) << more;
  }
}

TEST_F(Rerun, OneMoreFileKeepsTheEarlierRowsInNaturalOrder) {
  write_sdt("well3.sdt", {{3}});
  fit(fmt::format("well3.sdt {} -o out", kOneLifetime));
  EXPECT_THAT(column("pooled_tau_mean"), are_near({1, 3, 2}));
  // A row says so when its file is no longer what was fitted, and goes with its result.
  write_sdt("in/well2.sdt", {{4}});
  fs::remove(folder / "out/well10.h5");
  fit(fmt::format("well3.sdt {} -o out", kOneLifetime));
  ASSERT_EQ(table().size(), 2);
  EXPECT_THAT(table()[0]["warnings"], HasSubstr("has changed since this fit"));
}

TEST_F(Rerun, ABrokenSourceLeavesNoOldNumbersInTheTable) {
  folder.write("in/well2.sdt", "broken");
  EXPECT_EQ(run(folder, "fit " + batch).status, 1);
  EXPECT_EQ(table()[0]["pooled_tau_mean"], "");
  EXPECT_THAT(table()[0]["error"], HasSubstr("truncated"));
}

TEST_F(Rerun, NoInputIsOverwrittenEvenWithForce) {
  folder.write_counts("irf.h5", {.bins = 256}, Microscope().draw_many(DecayParameters::single(1e-3), 1e5, 1));
  folder.write_labels("a.ome.tif", kSide, kSide, std::vector<uint16_t>(kPixels, 1));
  folder.write("out/sheet.csv", "file,irf\n../in/well2.sdt,well10.h5\n../in/well10.sdt,../irf.txt\n");
  folder.write("lab.json", "{}");
  for (const char* call :
       {"fit in/well2.sdt --irf irf.h5 -o irf.h5", "fit in/well2.sdt --irf irf.h5 -o in/../irf.h5",
        "fit in/well2.sdt --donor irf.h5 -o irf.h5", "fit in/well2.sdt --mask a.ome.tif --tiff -o a.h5",
        "fit in --calibration out/well2.h5 -o out", "fit out/sheet.csv -o out",
        "calibrate in --config lab.json -o lab.json", "convert irf.h5 -o irf.h5",
        "watch in --irf irf.h5 --idle 0.1 -o irf.h5"}) {
    EXPECT_THAT(run(folder, std::string(call) + " --force").err, HasSubstr("is an input")) << call;
  }
}

TEST_F(Rerun, TwoRunsCannotMixTheirOutputs) {
  Options options;
  options.set("tail", "true");
  Resources resources(1);
  Log log;
  // Another run takes the name while this one is at work.
  const Progress other_run = [&](double /*share*/) { run(folder, "fit in/well10.sdt -o a.h5"); };
  EXPECT_THAT(error_of([&] {
                fit_file({folder / "in/well2.sdt", folder / "a.h5", options}, false, resources, log, other_run);
              }),
              HasSubstr("exists"));
  fit("in/well10.sdt -o b.h5");
  EXPECT_EQ(attributes_of("a.h5").text("input"), "in/well10.sdt");
  EXPECT_EQ(read_bytes(folder / "a.png"), read_bytes(folder / "b.png"));

  const NameLock still_writing(folder / "a.h5");
  EXPECT_THAT(run(folder, "fit in/well2.sdt -o a.h5 --force").err, HasSubstr("another run of annflim is writing"));
  EXPECT_EQ(read_bytes(folder / "a.png"), read_bytes(folder / "b.png"));
}

TEST_F(Rerun, AFileThatChangesWhileItIsFittedIsNamed) {
  Resources resources(1);
  Log log;
  const Progress change = [&](double /*share*/) { write_sdt("in/well2.sdt", {{3}}); };
  const FileSummary summary = fit_file({folder / "in/well2.sdt", folder / "a.h5"}, false, resources, log, change);
  EXPECT_THAT(summary.diagnostics, ::testing::Contains(::testing::Field(&Diagnostic::id, "file_changed")));
}

}  // namespace
}  // namespace annflim::testing
