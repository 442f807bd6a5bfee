#include <numeric>

#include "deploy/io/tiff/tiff_file.h"
#include "tests/support/plate.h"

namespace annflim::testing {
namespace {

/// Two channels of three planes, whose lifetimes rise from 1 ns in steps of a half.
class Stack : public Plate {
 protected:
  Stack() {
    for (int index = 0; index < 6; ++index)
      std::ranges::copy(draw({1 + 0.5 * index, 4000}), std::back_inserter(counts));
    folder.write_array("a.npy", {2, 3, kSide, kSide, 256}, counts);
  }

  Outcome fit_stack(const std::string& more) const {
    return fit(fmt::format("a.npy {} --bin-width 0.048828125 --period 12.5 -o a.h5 --force {}", kOneLifetime, more));
  }

  std::vector<double> lifetimes(const std::string& channel = "") const {
    std::vector<double> means(ResultReader(folder / "a.h5", channel).images());
    for (size_t image = 0; image < means.size(); ++image)
      means[image] = mean_in("a.h5", Quantity::kTauMean, channel, image);
    return means;
  }

  std::vector<float> counts;
};

TEST_F(Stack, EveryPlaneIsFittedAndTheSummaryIsOfThemAll) {
  const Outcome outcome = fit_stack("--axes czyxh --channel 1 --window 0:12.5 --json --tiff");
  EXPECT_THAT(lifetimes(), are_near({2.5, 3, 3.5}));
  EXPECT_EQ(attributes_of("a.h5").text("axes"), "ZYX");
  EXPECT_EQ(number_in(outcome, "/pixels/count"), 3 * kPixels);
  EXPECT_NEAR(number_in(outcome, "/pixels/tau_mean/mean"), 3, 0.05);
  EXPECT_EQ(number_in(outcome, "/pooled/photons"), std::reduce(counts.begin() + 3L * 256 * kPixels, counts.end(), 0.0));
  EXPECT_NEAR(ResultReader(folder / "a.h5").plane_value("pooled_tau_mean", 2), 3.5, 0.1);
  EXPECT_THAT(TiffFile::to_read(folder / "a.ome.tif").go_to(0).description, HasSubstr(R"(SizeZ="3" SizeT="1")"));
}

TEST_F(Stack, PlanesCanBePicked) {
  fit_stack("--axes CZYXH --channel 0 --plane 0,2:3");
  EXPECT_THAT(lifetimes(), are_near({1, 2}));
  folder.write_array("a.npy", {6, kSide, kSide, 256}, counts);
  fit_stack("--axes ZYXH --plane 4");
  EXPECT_THAT(lifetimes(), are_near({3}));
  EXPECT_EQ(attributes_of("a.h5").text("axes"), "YX");
}

TEST_F(Stack, ASeriesOfStacksHasTimeFirst) {
  fit_stack("--axes TZYXH --frames-per-image 1");
  EXPECT_EQ(attributes_of("a.h5").text("axes"), "TZYX");
  EXPECT_THAT(lifetimes(), are_near({1, 1.5, 2, 2.5, 3, 3.5}));
}

TEST_F(Stack, RegionsMayDifferFromPlaneToPlane) {
  std::vector<uint16_t> labels(3 * kPixels);
  std::fill_n(labels.begin(), 5, 1);
  std::fill_n(labels.begin() + 2 * kPixels, 7, 2);
  folder.write_labels("cells.tif", kSide, kSide, labels);
  fit_stack("--axes CZYXH --channel 0 --regions cells.tif");
  std::vector<Row> rows = read_csv(folder / "a.regions.csv");
  ASSERT_EQ(rows.size(), 2);
  EXPECT_EQ(rows[1]["pixels"] + " at " + rows[1]["z"], "7 at 2");
  EXPECT_NEAR(std::stod(rows[1]["pooled_tau_mean"]), 2, 0.06);
}

TEST_F(Stack, NamedChannelsEachGetAGroupAndAPicture) {
  const Outcome outcome = fit_stack("--axes CZYXH --channel fad=1,nadh=0 --json");
  EXPECT_THAT(lifetimes("nadh"), are_near({1, 1.5, 2}));
  EXPECT_THAT(lifetimes("fad"), are_near({2.5, 3, 3.5}));
  EXPECT_EQ(number_in(outcome, "/channels/fad/channel"), 1);
  EXPECT_THAT(folder.names(), ::testing::IsSupersetOf({"a.fad.png", "a.nadh.png"}));
  fit_stack("--axes CZYXH --channel 0,1");
  EXPECT_THAT(ResultReader(folder / "a.h5").channels(), ::testing::ElementsAre("channel0", "channel1"));
}

}  // namespace
}  // namespace annflim::testing
