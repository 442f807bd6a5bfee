#include <numeric>

#include "deploy/io/data_file.h"
#include "tests/support/harness.h"
#include "tests/support/sdt_builder.h"

namespace annflim::testing {
namespace {

std::vector<double> ramp(size_t count, double first = 1) {
  std::vector<double> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

TEST(Sdt, ReadsBothBlockHeadersZippedUnderAnyNameOrNot) {
  const Folder folder;
  for (const int revision : {14, 15}) {
    for (const char* member : {"", "data_block", "Some Other Name.bin"}) {
      const SdtBuilder builder{.revision = revision,
                               .scan_width = 2,
                               .scan_height = 3,
                               .image_width = 3,
                               .image_height = 2,
                               .zip_member = member};
      const Loaded loaded = load(folder.write("a.sdt", builder.build({ramp(24), ramp(24, 100)})), 1);
      EXPECT_EQ(loaded.counts, ramp(24, 100));
      EXPECT_EQ(loaded.info.width, 3);
      EXPECT_NEAR(loaded.info.bin_width_ns.value_or(0), 50.0 / 4 / 4, 1e-6);
      EXPECT_NEAR(loaded.info.period_ns.value_or(0), 12.5, 1e-6);
    }
  }
}

TEST(Sdt, SplitsRoutingChannels) {
  const Folder folder;
  const std::string image =
      folder.write("a.sdt", SdtBuilder{.mode = 9, .scan_width = 3, .scan_height = 2, .routing = 2}.build({ramp(48)}));
  EXPECT_EQ(load(image, 1).counts, ramp(24, 25));
  for (const SdtBuilder& builder : {SdtBuilder{.mode = 0, .scan_width = 2, .scan_height = 2},
                                    SdtBuilder{.mode = 9, .scan_width = 1, .scan_height = 1, .routing = 4}}) {
    const std::string point = folder.write("b.sdt", builder.build({ramp(16)}));
    EXPECT_EQ(open_data_file(point)->channels().size(), 4);
    EXPECT_EQ(load(point, 3).counts, ramp(4, 13));
  }
}

TEST(Sdt, DropsThePaddingOfRows) {
  const Folder folder;
  const SdtBuilder builder{.bins = 1, .image_width = 3, .image_height = 2};
  EXPECT_EQ(load(folder.write("a.sdt", builder.build({{1, 2, 3, 99, 4, 5, 6, 99}}))).counts, ramp(6));
}

TEST(Sdt, DoesNotBelieveAGarbageSyncRate) {
  const Folder folder;
  for (const float sync_hz : {-1.0F, 0.0F, -1.16e7F, 3.9e-42F, 1e20F, std::nanf("")}) {
    EXPECT_FALSE(load(folder.write("a.sdt", SdtBuilder{.sync_hz = sync_hz}.build({ramp(4)}))).info.period_ns)
        << sync_hz;
  }
}

TEST(Sdt, RefusesAShortFileThatDeclaresGigabytes) {
  const Folder folder;
  for (const char* member : {"", "data_block"}) {
    const SdtBuilder builder{
        .bins = 256, .image_width = 2048, .image_height = 2048, .zip_member = member, .declared_bytes = 1U << 31U};
    EXPECT_THAT(error_of([&] { load(folder.write("a.sdt", builder.build({ramp(256)}))); }), HasSubstr("truncated"));
  }
}

TEST(Sdt, NoticesAFlippedBitInZippedCounts) {
  const Folder folder;
  std::string bytes = SdtBuilder{.zip_member = "data_block"}.build({ramp(400)});
  bytes[42 + 512 + 22 + 200] ^= 4;
  EXPECT_THAT(error_of([&] { load(folder.write("a.sdt", bytes)); }), HasSubstr("broken"));
}

}  // namespace
}  // namespace annflim::testing
