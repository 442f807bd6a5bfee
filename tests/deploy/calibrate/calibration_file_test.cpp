#include "tests/support/plate.h"

namespace annflim::testing {
namespace {

using StoredCalibration = Plate;

TEST_F(StoredCalibration, GivesTheSameMapsFromItsOwnFileAndFromAResult) {
  write_sdt("a.sdt", {{3, 1000}, {1, 5000, {.delay_ns = 0.06}}});
  ASSERT_EQ(run(folder, fmt::format("calibrate a.sdt {} -o scope.json", kOneLifetime)).status, 0);
  EXPECT_NEAR(number_in(run(folder, "info scope.json --json"), "/channels/0/instrument/shift_ns"), 0.06, 0.005);
  fit(fmt::format("a.sdt {} -o direct.h5", kOneLifetime));
  for (const char* flags : {"scope.json", "direct.h5", "scope.json --irf irf.txt"}) {
    fit(fmt::format("a.sdt --calibration {} -o again.h5 --force", flags));
    EXPECT_TRUE(are_identical(ResultReader(folder / "again.h5").read(), ResultReader(folder / "direct.h5").read()))
        << flags;
  }
}

TEST_F(StoredCalibration, KeepsItsChannelAndLendsItsShiftAndItsTiming) {
  const Microscope late{.delay_ns = 0.06};
  write_sdt("a.sdt", {{3, 1000}, {1, 5000, late}});
  ASSERT_EQ(run(folder, fmt::format("calibrate a.sdt {} -o scope.json", kOneLifetime)).status, 0);
  write_sdt("b.sdt", {{3, 5000}, {2, 2000, late}});
  EXPECT_NEAR(number_in(fit("b.sdt --calibration scope.json --json -o b.h5"), "/pooled/tau_mean"), 2, 0.05);
  // Too few photons to place their own pulse.
  folder.write_array("dim.npy", {kSide, kSide, 256}, draw({2, 10, late}));
  EXPECT_NEAR(number_in(fit("dim.npy --calibration scope.json --json -o dim.h5"), "/shift_ns"), 0.06, 0.005);
}

TEST_F(StoredCalibration, IsRefusedForAnotherInstrumentOrIrfAndWhenBroken) {
  write_sdt("a.sdt", {{2}});
  ASSERT_EQ(run(folder, fmt::format("calibrate a.sdt {} -o scope.json", kOneLifetime)).status, 0);
  const auto error = [&](const std::string& more) {
    return run(folder, "fit a.sdt -o a.h5 --calibration " + more).err;
  };
  EXPECT_THAT(error("scope.json --rebin 2"), HasSubstr("has 128 bins, but the calibration"));
  EXPECT_THAT(error("scope.json --irf gaussian:1.5:0.4"), HasSubstr("is not that of --calibration"));
  EXPECT_THAT(error("irf.txt"), HasSubstr("is no calibration"));
  std::string text = read_bytes(folder / "scope.json");
  folder.write("newer.json", text.replace(text.find("\"format_version\": 2"), 19, "\"format_version\": 9"));
  EXPECT_THAT(error("newer.json"), HasSubstr("update annflim"));
  write_sdt("coarse.sdt", {{2, 2000, {.bins = 64, .bin_width_ns = 12.5 / 64}}});
  EXPECT_THAT(run(folder, "calibrate a.sdt coarse.sdt --tail -o both.json").err,
              HasSubstr("one calibration serves one instrument"));
}

TEST_F(StoredCalibration, WithoutAMethodAFitSaysWhatItChose) {
  write_sdt("a.sdt", {{2, 20'000}});
  const Outcome bare = fit("a.sdt --components 1 --json -o a.h5");
  EXPECT_THAT(bare.err, HasSubstr("the IRF is estimated"));
  EXPECT_NEAR(number_in(bare, "/pooled/tau_mean"), 2, 0.05);
  EXPECT_THAT(fit("a.sdt --irf irf.txt --json -o b.h5").err, Not(HasSubstr("estimated")));
}

}  // namespace
}  // namespace annflim::testing
