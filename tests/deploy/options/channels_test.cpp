#include "tests/support/plate.h"

namespace annflim::testing {
namespace {

using Channels = Plate;

TEST_F(Channels, AConfigGivesEachItsOwnIrfOrModel) {
  const Microscope slow{.irf_sigma_ns = 0.3};
  folder.write_irf("slow.txt", slow.instrument());
  const Microscope of_model{.irf_sigma_ns = 0.085, .irf_tail_ns = 1e-3};
  write_sdt_of("a.sdt",
               {of_model.draw_many(two_lifetimes(0.7, 0.4, 2.5, 0.02), 3000, kPixels), draw({0.6, 5000, slow})});
  folder.write(
      "lab.json",
      R"({"method": "mle", "irf": "irf.txt", "components": 1, "channels.fad.irf": "slow.txt", "channels.fad.channel": 1,
      "channels": {"nadh": {"channel": 0, "model": ")" ANNFLIM_SOURCE_DIR R"(/models/nadh-80mhz.safetensors"}}})");
  fit("a.sdt --config lab.json -o a.h5");
  EXPECT_NEAR(mean_in("a.h5", Quantity::kTauMean, "nadh"), 1.03, 0.05);
  EXPECT_NEAR(mean_in("a.h5", Quantity::kTauMean, "fad"), 0.6, 0.02);
  EXPECT_EQ(ResultReader(folder / "a.h5", "nadh").attributes().text("method"), "network");
  fit("a.sdt --config lab.json --channel fad -o b.h5");
  EXPECT_THAT(ResultReader(folder / "b.h5").channels(), ::testing::ElementsAre("fad"));
  EXPECT_THAT(run(folder, "convert a.sdt --config lab.json -o a.npy").err, HasSubstr("one channel at a time"));
}

TEST_F(Channels, ASheetGivesEachItsOwnFileAndTheTableItsOwnColumns) {
  for (const int well : {1, 2}) {
    write_sdt(fmt::format("blue{}.sdt", well), {{0.5 * well}});
    write_sdt(fmt::format("green{}.sdt", well), {{2.0 * well}});
  }
  folder.write("sheet.csv", "NADH.file,FAD.file,mouse.model\nblue1.sdt,green1.sdt,wt\nblue2.sdt,green2.sdt,ko\n");
  fit(fmt::format("sheet.csv {} -o out", kOneLifetime));
  EXPECT_THAT(column("NADH.pooled_tau_mean"), are_near({0.5, 1}));
  EXPECT_THAT(column("FAD.pooled_tau_mean"), are_near({2, 4}));
  EXPECT_EQ(table()[1]["mouse.model"], "ko");
}

TEST_F(Channels, ACalibrationOfSeveralBringsThemAll) {
  write_sdt("a.sdt", {{1}, {3}});
  ASSERT_EQ(run(folder, fmt::format("calibrate a.sdt {} --channel a=0,b=1 -o scope.json", kOneLifetime)).status, 0);
  fit("a.sdt --calibration scope.json -o a.h5");
  EXPECT_NEAR(mean_in("a.h5", Quantity::kTauMean, "a"), 1, 0.03);
  EXPECT_NEAR(mean_in("a.h5", Quantity::kTauMean, "b"), 3, 0.09);
}

TEST_F(Channels, BadNamesAreRefused) {
  write_sdt("a.sdt", {{1}, {3}});
  for (const auto& [flags, cause] :
       std::map<std::string, std::string>{{"--channel a=0,A=1", "each channel once"},
                                          {"--channel ../a=0", "letters, digits and _"},
                                          {"--channel nadh", "does not say which"},
                                          {"--channel tau1=0", "since a map is"},
                                          {"--channel a=2", "count from 0"},
                                          {"--channel 0 --detector 0", "does not go with"}}) {
    const Outcome outcome = run(folder, "fit a.sdt -o a.h5 " + flags);
    EXPECT_EQ(outcome.status, 2) << flags;
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  }
}

using SampleSheet = Plate;

TEST_F(SampleSheet, AColumnSetsItsRowAndOthersAreCarriedAsTheyWereTyped) {
  write_sdt("a.sdt", {{1, 4000}, {3}});
  write_sdt("b.sdt", {{1, 4000}, {3}});
  folder.write("sheet.csv",
               "File;Condition;Channel;Min_Photons;Dose (µM);Well;photons;Note\n"
               "a.sdt;-80;1;0,5;0,25;007;many;=A1\nb.sdt;+80;;;1,000;1e3;few;-x\n");
  const Outcome outcome = fit(fmt::format("sheet.csv {} --channel 0 --verbose -o out", kOneLifetime));
  EXPECT_THAT(outcome.err, HasSubstr("carried into the tables: Dose (µM), Well, photons, Note"));
  EXPECT_THAT(column("pooled_tau_mean"), are_near({3, 1}));
  EXPECT_EQ(attributes_of("out/a.h5").number("min_photons"), 0.5);
  const std::vector<std::string> headings{"condition", "Dose (µM)", "Well", "sheet_photons", "Note"};
  const auto cells = [&](size_t row) {
    std::vector<std::string> found(headings.size());
    std::ranges::transform(headings, found.begin(),
                           [&](const std::string& heading) { return table()[row].at(heading); });
    return found;
  };
  const auto expect_cells = [&] {
    EXPECT_THAT(cells(0), ::testing::ElementsAre("-80", "0.25", "007", "many", "'=A1"));
    EXPECT_THAT(cells(1), ::testing::ElementsAre("+80", "1,000", "1e3", "few", "'-x"));
  };
  expect_cells();
  // Without the sheet, the table keeps what that said.
  fit(fmt::format("b.sdt {} --channel 0 -o out --force", kOneLifetime));
  expect_cells();
}

TEST_F(SampleSheet, AWrongCellIsNamedWithItsLineBeforeAnythingIsWritten) {
  write_sdt("a.sdt", {{1}});
  folder.write("sheet.csv", "file,bin\na.sdt,1\nb.sdt,two\n");
  const std::vector<std::string> before = folder.names();
  EXPECT_THAT(run(folder, "fit sheet.csv -o out").err, HasSubstr("sheet.csv, line 3: --bin is \"two\""));
  EXPECT_EQ(folder.names(), before);
}

TEST(Catalogue, TheHelpNamesEveryMethod) {
  const std::string help = run(Folder(), "fit --help").out;
  for (const char* name : {"mle", "lsm", "lsir", "global", "laguerre", "iem", "cmm", "phasor", "bcmm", "unmix"})
    EXPECT_THAT(help, ::testing::AnyOf(::testing::HasSubstr(fmt::format(" {},", name)),
                                       ::testing::HasSubstr(fmt::format(" {}.", name))));
}

}  // namespace
}  // namespace annflim::testing
