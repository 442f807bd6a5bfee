#include "deploy/core/text.h"
#include "deploy/io/buffer_file.h"
#include "deploy/io/photon_cube.h"
#include "deploy/study/analysis.h"
#include "deploy/study/region_sums.h"
#include "tests/support/harness.h"
#include "tests/support/photons.h"
#include "tests/support/property.h"

namespace annflim::testing {
namespace {

/// One image in both forms.
struct Scan {
  Scan(size_t height, size_t width, double photons, uint64_t seed)
      : info{.height = height, .width = width, .bins = 256, .bin_width_ns = 12.5 / 256, .period_ns = 12.5},
        list(std::make_shared<PhotonList>(height)) {
    const Microscope microscope{.irf_sigma_ns = 0.085, .irf_tail_ns = 1e-3};
    const std::vector<float> drawn =
        microscope.draw_many(two_lifetimes(0.7, 0.4, 2.5, 0.03), photons, info.pixels(), seed);
    counts.assign(drawn.begin(), drawn.end());
  }

  void list_photons() {
    for (size_t cell = 0; cell < counts.size(); ++cell) {
      PhotonRow& row = (*list)[cell / 256 / info.width];
      row.insert(row.end(), counts[cell], PhotonCode(256).of(cell / 256 % info.width, cell % 256));
    }
    std::mt19937_64 random(1);
    for (PhotonRow& row : *list) std::ranges::shuffle(row, random);
  }

  CubeInfo info;
  std::vector<uint16_t> counts;
  std::shared_ptr<PhotonList> list;
};

struct Fitted {
  Result result;
  RegionSums regions;
};

/// `flags` is like "method=mle components=1".
Fitted fit(const CubeInfo& info, const BufferFile::Counts& counts, const std::string& flags,
           const std::string& regions) {
  Options options;
  for (const std::string_view flag : split(flags, ' '))
    options.set(split(flag, '=')[0], std::string(split(flag, '=')[1]));
  if (options.has("method")) options.set("irf", "gaussian:1.5:0.2");
  options.set("shift", "0");
  options.set("device", "cpu");
  options.set("regions", regions);
  Resources resources(2);
  Log log;
  // Selected counts are fitted in the form that they have.
  Analysis analysis(read_request(options), resources, {std::make_shared<BufferFile>(info, counts), "scan", true, true},
                    log);
  Fitted fitted{analysis.fit()};
  fitted.regions.add_plane(analysis.source(), 0, {0, 1}, fitted.result.maps);
  return fitted;
}

size_t values_apart(const Maps& a, const Maps& b, float fraction) {
  size_t apart = 0;
  for (const auto& [quantity, has_sigma] : a.outputs()) {
    for (size_t pixel = 0; pixel < a.pixels(); ++pixel) {
      const float one = a.value(quantity)[pixel];
      const float other = b.value(quantity)[pixel];
      const float room = fraction * (std::abs(one) + (has_sigma ? a.sigma(quantity)[pixel] : 0));
      apart += std::abs(one - other) <= room || (std::isnan(one) && std::isnan(other)) ? 0 : 1;
    }
  }
  return apart;
}

const std::string kNetwork = "model=" ANNFLIM_SOURCE_DIR "/models/nadh-80mhz.safetensors";

TEST(ListedPhotons, GiveTheMapsOfTheirCube) {
  const Folder folder;
  const auto property = [&](uint64_t seed) {
    std::mt19937_64 random(seed);
    const auto one_of = [&](const std::vector<std::string>& choices) { return choices[random() % choices.size()]; };
    Scan scan(3 + random() % 30, 8 + random() % 30, 5 + static_cast<double>(random() % 30), seed);
    scan.list_photons();
    std::vector<uint16_t> labels(scan.info.pixels());
    std::ranges::generate(labels, [&] { return random() % 4; });
    const std::string regions =
        folder.write_labels(fmt::format("{}.tif", random()), scan.info.height, scan.info.width, labels);
    const std::string binning = one_of({"0", "1", "2", "7", "auto"});
    const std::string flags = fmt::format(
        "{} bin={} min-photons={}",
        one_of({kNetwork, kNetwork, kNetwork + " deviance=true", "method=cmm rebin=3", "method=phasor window=1:11.3",
                "method=bcmm", "method=mle components=1", "method=iem exclude=5:6"}),
        binning, one_of({"1", "8"}));
    RC_LOG() << flags;
    const Fitted of_cube = fit(scan.info, scan.counts.data(), flags, regions);
    const Fitted of_list = fit(scan.info, scan.list, flags, regions);
    const bool agree = binning == "auto" ? values_apart(of_cube.result.maps, of_list.result.maps, 2e-3F) == 0
                                         : are_identical(of_cube.result.maps, of_list.result.maps);
    RC_ASSERT(agree);
    RC_ASSERT(of_cube.result.decay == of_list.result.decay);
    for (const auto& [label, region] : of_cube.regions.by_label)
      RC_ASSERT(region.decay == of_list.regions.by_label.at(label).decay);
  };
  on_every_target([&] { for_all(property, 20); });
}

TEST(ListedPhotons, KeepABrightSpeckAndHaveNoSeamsBetweenBands) {
  const Folder folder;
  Scan scan(150, 300, 2, 1);
  for (size_t bin = 30; bin < 256; ++bin) scan.counts[(56 * 300 + 9) * 256 + bin] += 3000 * 30 / bin;
  scan.list_photons();
  const std::string regions = folder.write_labels("all.tif", 150, 300, std::vector<uint16_t>(45'000, 1));
  const Maps of_cube = fit(scan.info, scan.counts.data(), kNetwork + " bin=2", regions).result.maps;
  EXPECT_GT(of_cube.value(Quantity::kPhotons)[54 * 300 + 7], 150'000);
  EXPECT_EQ(values_apart(of_cube, fit(scan.info, scan.list, kNetwork + " bin=2", regions).result.maps, 2e-3F), 0);
}

TEST(ListedPhotons, AreMadeOfADimCubeAlone) {
  for (const double photons : {9, 40}) {
    Scan scan(40, 33, photons, 1);
    scan.list_photons();
    for (PhotonRow& row : *scan.list) std::ranges::sort(row);
    Log log;
    const auto cube = BufferFile(scan.info, scan.counts.data()).open({}, log);
    on_every_target([&] {
      const auto list = list_if_dim(*cube, 1U << 30U);
      EXPECT_EQ(list ? *list : PhotonList(), photons < 16 ? *scan.list : PhotonList());
    });
    EXPECT_FALSE(list_if_dim(*cube, 100'000));
  }
}

TEST(ListedPhotons, TakeWideCountsOnlyForABinThatNeedsThem) {
  PhotonList list{PhotonRow(65'535, 7)};
  list[0].insert(list[0].end(), 9, 7 + 65'536);
  EXPECT_EQ(type_for(list), SampleType::kUint16);
  list[0].push_back(7);
  EXPECT_EQ(type_for(list), SampleType::kUint32);
}

}  // namespace
}  // namespace annflim::testing
