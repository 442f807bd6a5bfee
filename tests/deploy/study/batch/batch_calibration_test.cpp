#include <set>

#include "tests/support/plate.h"

namespace annflim::testing {
namespace {

using OneCalibration = Plate;

TEST_F(OneCalibration, ABatchKeepsOneDetectorWhenATreatmentDimsIt) {
  write_sdt("in/control.sdt", {{1, 2400}, {3, 2000}});
  write_sdt("in/treated.sdt", {{1, 1800}, {3, 2000}});
  fit(fmt::format("in {} -o out", kOneLifetime));
  EXPECT_THAT(column("pooled_tau_mean"), are_near({1, 1}));
  EXPECT_THAT(column("channel"), are_near({0, 0}));
}

TEST_F(OneCalibration, AChannelIsTheSameDetectorWhereAnotherIsDark) {
  write_ptu("in/both.ptu", {{0, {1}}, {1, {3}}});
  write_ptu("in/second.ptu", {{1, {3}}});
  for (const char* flag : {"", "--channel 1", "--detector 1"}) {
    fit(fmt::format("in {} {} -o out --force", kOneLifetime, flag));
    EXPECT_THAT(column("pooled_tau_mean"), are_near({3, 3})) << flag;
  }
  const Outcome outcome = run(folder, fmt::format("fit in {} --channel 0 -o other", kOneLifetime));
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("second.ptu has photons only from detector 1"));
}

TEST_F(OneCalibration, TheIrfIsThatOfTheDatasDetector) {
  const Microscope slow{.irf_sigma_ns = 0.3};
  write_ptu("irf.ptu", {{0, {1e-4, 40'000}}, {1, {1e-4, 20'000, slow}}});
  write_ptu("a.ptu", {{1, {0.5, 5000, slow}}});
  fit("a.ptu --irf irf.ptu --components 1 -o a.h5");
  EXPECT_NEAR(mean_in("a.h5"), 0.5, 0.015);
}

TEST_F(OneCalibration, EachFileHasItsOwnDriftAndNothingDependsOnTheirOrder) {
  write_sdt("a.sdt", {{1, 20'000}});
  write_sdt("b.sdt", {{2, 20'000, {.delay_ns = 0.08}}});
  write_sdt("c.sdt", {{3, 20'000, {.delay_ns = -0.05}}});
  fit(fmt::format("a.sdt b.sdt c.sdt {} -o out", kOneLifetime));
  EXPECT_THAT(column("shift_ns"), ::testing::Pointwise(::testing::DoubleNear(0.005), {0.0, 0.08, -0.05}));
  EXPECT_THAT(column("pooled_tau_mean"), are_near({1, 2, 3}, 0.01));
  fit("a.sdt b.sdt c.sdt --irf auto -o first");
  fit("c.sdt a.sdt b.sdt --irf auto -o second");
  for (const std::string name : {"a.h5", "b.h5", "c.h5"}) {
    EXPECT_TRUE(are_identical(ResultReader(folder / ("first/" + name)).read(),
                              ResultReader(folder / ("second/" + name)).read()));
    EXPECT_EQ(attributes_of("first/" + name).text("calibration"), attributes_of("first/a.h5").text("calibration"));
  }
}

TEST_F(OneCalibration, ATailFitHasOneWindowAndNamesAPulseThatHasMoved) {
  write_sdt("in/a.sdt", {{0.5, 20'000}});
  write_sdt("in/b.sdt", {{4, 20'000}});
  EXPECT_THAT(fit("in --tail --components 1 -o out").out, Not(HasSubstr("the pulse comes")));
  EXPECT_EQ(attributes_of("out/a.h5").number("window_start_ns"), attributes_of("out/b.h5").number("window_start_ns"));
  write_sdt("late.sdt", {{0.5, 20'000, {.delay_ns = 0.3}}});
  EXPECT_THAT(fit("late.sdt --tail --components 1 -o out").out, HasSubstr("later than in the calibration"));
}

TEST_F(OneCalibration, AFileThatIsAddedLaterTakesTheFolders) {
  write_sdt("in/a.sdt", {{1, 3000}, {3, 2000}});
  fit(fmt::format("in {} -o out", kOneLifetime));
  write_sdt("in/b.sdt", {{1, 500}, {3, 20'000}});
  fit(fmt::format("in {} -o out", kOneLifetime));
  EXPECT_THAT(column("pooled_tau_mean"), are_near({1, 1}, 0.05));
  EXPECT_EQ(attributes_of("out/b.h5").text("calibration"), attributes_of("out/a.h5").text("calibration"));
  // All files together have another brightest channel.
  fit(fmt::format("in {} -o out --force", kOneLifetime));
  EXPECT_THAT(column("pooled_tau_mean"), are_near({3, 3}));
}

TEST_F(OneCalibration, AFileOfAnotherInstrumentIsNamed) {
  write_sdt("in/a.sdt", {{2}});
  write_sdt("in/b.sdt", {{2, 2000, {.bins = 64, .bin_width_ns = 12.5 / 64}}});
  write_sdt("in/c.sdt", {{2}});
  fit("in --irf gaussian:1.55:0.22 --components 1 -o out");
  EXPECT_THAT(table()[1]["warnings"], HasSubstr("b.sdt is from another instrument"));
  EXPECT_THAT(table()[0]["warnings"], Not(HasSubstr("another instrument")));
  EXPECT_THAT(column("pooled_tau_mean"), are_near({2, 2, 2}));
}

TEST_F(OneCalibration, AFileThatWasRecordedOverLessThanTheWindowGetsANarrowerOne) {
  write_sdt("in/a.sdt", {{4, 20'000}});
  std::vector<float> counts = draw({4, 5000});
  for (size_t cell = 0; cell < counts.size(); ++cell) counts[cell] *= cell % 256 < 200 ? 1 : 0;
  write_sdt_of("in/b.sdt", {counts});
  fit(fmt::format("in {} -o out", kOneLifetime));
  EXPECT_THAT(column("pooled_tau_mean"), are_near({4, 4}));
  fit(fmt::format("in {} --window 0:12.5 --force -o out", kOneLifetime));
  EXPECT_THAT(table()[1]["warnings"], HasSubstr("was recorded only from"));
}

TEST_F(OneCalibration, PhotonsOutsideTheMaskOrTheRegionsChangeNothing) {
  std::vector<uint16_t> inside(kPixels);
  std::fill_n(inside.begin(), kPixels / 2, 1);
  folder.write_labels("cells.tif", kSide, kSide, inside);
  std::vector<std::vector<float>> channels{draw({1, 20'000}), draw({3, 10'000})};
  write_sdt_of("alone.sdt", channels);
  const std::vector<float> collagen = draw({1e-3, 100'000, {.delay_ns = 0.1}});
  for (auto& counts : channels)
    std::copy(collagen.begin() + 128L * kPixels, collagen.end(), counts.begin() + 128L * kPixels);
  std::fill(channels[0].begin() + 192L * kPixels, channels[0].end(), 0);
  write_sdt_of("field.sdt", channels);
  for (const char* flag : {"--mask", "--regions"}) {
    for (const char* name : {"alone", "field"})
      fit(fmt::format("{0}.sdt --irf auto {1} cells.tif -o {0}.h5 --force", name, flag));
    EXPECT_EQ(attributes_of("field.h5").text("experiment"), attributes_of("alone.h5").text("experiment")) << flag;
  }
}

TEST_F(OneCalibration, ADonorHasItsSamplesChannelAndItsOwnMask) {
  write_sdt("sample.sdt", {{1.5, 4000}, {1.2, 2000}});
  std::vector<float> donor = draw({2.5, 2000});
  std::ranges::copy(std::span<const float>(draw({0.5, 2000})).first(256), donor.begin());
  write_sdt_of("donor.sdt", {donor, draw({1.2, 4000})});
  std::vector<uint16_t> cell(kPixels, 1);
  cell[0] = 0;
  folder.write_labels("cell.tif", kSide, kSide, cell);
  fit(fmt::format("sample.sdt {} --donor donor.sdt --donor-mask cell.tif -o a.h5", kOneLifetime));
  EXPECT_NEAR(mean_in("a.h5", Quantity::kFretEfficiency), 0.4, 0.012);
}

TEST_F(OneCalibration, ADonorTakesTheFlagsIrfWhateverTheRowsHave) {
  const Microscope slow{.irf_sigma_ns = 0.3};
  folder.write_irf("slow.txt", slow.instrument());
  write_sdt("donor.sdt", {{2.5, 5000}});
  write_sdt("a.sdt", {{1.5, 5000, slow}});
  write_sdt("b.sdt", {{1.5, 5000}});
  std::set<std::pair<std::optional<double>, std::optional<double>>> donors_by_order;
  for (const char* rows : {"a.sdt,slow.txt\nb.sdt,irf.txt\n", "b.sdt,irf.txt\na.sdt,slow.txt\n"}) {
    folder.write("sheet.csv", std::string("file,irf\n") + rows);
    fit(fmt::format("sheet.csv {} --donor donor.sdt -o out --force", kOneLifetime));
    EXPECT_THAT(column("pooled_fret_efficiency"), are_near({0.4, 0.4}));
    donors_by_order.emplace(attributes_of("out/a.h5").number("donor_tau_ns"),
                            attributes_of("out/b.h5").number("donor_tau_ns"));
  }
  EXPECT_EQ(donors_by_order.size(), 1);
}

}  // namespace
}  // namespace annflim::testing
