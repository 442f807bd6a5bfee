#include "deploy/spatial/band_reader.h"

#include "tests/support/harness.h"
#include "tests/support/photons.h"

namespace annflim::testing {
namespace {

TEST(Binning, SumsEachNeighbourhoodAcrossBandsWithoutOverflow) {
  // Rows of 1 MiB, so that the image takes several bands.
  const CubeInfo info{.height = 11, .width = 32, .bins = 16384};
  MemoryCube cube(info);
  std::mt19937_64 random(1);
  std::generate_n(cube.data<uint16_t>(), info.pixels() * info.bins, [&] { return random() % 50; });
  cube.data<uint16_t>()[7] = cube.data<uint16_t>()[info.bins + 7] = 60'000;
  on_every_target([&] {
    ThreadPool pool(2);
    size_t seen = 0;
    for_each_band(cube, 2, pool, [&](const Band& band) {
      for (size_t pixel = 0; pixel < band.binned.pixels; ++pixel, ++seen) {
        const auto [y, x] = std::div(static_cast<int>(band.first_pixel + pixel), 32);
        double expected = 0;
        for (int row = std::max(y - 2, 0); row <= std::min(y + 2, 10); ++row) {
          for (int column = std::max(x - 2, 0); column <= std::min(x + 2, 31); ++column)
            expected += cube.data<uint16_t>()[(row * 32 + column) * info.bins + 7];
        }
        ASSERT_EQ(band.binned.visit([&](const auto* counts) -> double { return counts[pixel * info.bins + 7]; }),
                  expected);
      }
    });
    EXPECT_EQ(seen, info.pixels());
  });
}

}  // namespace
}  // namespace annflim::testing
