#include <numeric>

#include "tests/support/harness.h"

namespace annflim::testing {
namespace {

template <class Stored>
std::string npy(const std::string& type, const std::string& shape, const std::vector<double>& values,
                bool fortran = false) {
  const std::string header =
      fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': {}, }}\n", type, fortran ? "True" : "False", shape);
  std::string bytes("\x93NUMPY\x01", 7);
  put(bytes, 8, static_cast<uint16_t>(header.size()));
  bytes += header;
  for (const double value : values) {
    put(bytes, bytes.size(), static_cast<Stored>(value));
    if (type[0] == '>') std::reverse(bytes.end() - sizeof(Stored), bytes.end());
  }
  return bytes;
}

TEST(Npy, ReadsEveryTypeAndBothOrders) {
  const Folder folder;
  std::vector<double> counts(24);
  std::iota(counts.begin(), counts.end(), 0);
  std::vector<double> fortran(24);
  for (size_t index = 0; index < 24; ++index)
    fortran[index / 12 + 2 * (index / 4 % 3) + 6 * (index % 4)] = counts[index];
  const std::string shape = "(2, 3, 4)";
  for (const std::string& bytes :
       {npy<uint8_t>("|u1", shape, counts), npy<uint16_t>("<u2", shape, counts), npy<int16_t>(">i2", shape, counts),
        npy<uint32_t>("<u4", shape, counts), npy<int64_t>("<i8", shape, counts), npy<float>("<f4", shape, counts),
        npy<double>(">f8", shape, counts), npy<uint16_t>("<u2", shape, fortran, true)}) {
    const Loaded loaded = load(folder.write("a.npy", bytes));
    EXPECT_EQ(loaded.counts, counts) << bytes.substr(10, 50);
    EXPECT_EQ(loaded.info.height, 2);
    EXPECT_EQ(loaded.info.width, 3);
  }
}

TEST(Npy, SumsFramesIntoAWideEnoughType) {
  const Folder folder;
  EXPECT_EQ(load(folder.write("a.npy", npy<uint16_t>("<u2", "(2, 1, 1, 2)", {60'000, 1, 60'000, 2}))).counts,
            (std::vector<double>{120'000, 3}));
}

TEST(Npy, RefusesWhatIsNoCounts) {
  const Folder folder;
  const auto error_for = [&](const std::string& bytes) {
    return error_of([&] { load(folder.write("a.npy", bytes)); });
  };
  EXPECT_THAT(error_for(npy<int32_t>("<i4", "(2,)", {1, -3})), HasSubstr("-3"));
  EXPECT_THAT(error_for(npy<float>("<f4", "(2,)", {1, std::nan("")})), HasSubstr("nan"));
  EXPECT_THAT(error_for(npy<double>("<c8", "(2,)", {1, 2})), HasSubstr("<c8"));
  EXPECT_THAT(error_for(npy<uint16_t>("<u2", "(2, 3, 4)", {1, 2})), HasSubstr("truncated"));
  EXPECT_THAT(error_for(npy<uint16_t>("<u2", "(1073741824, 1073741824, 256)", {1})), HasSubstr("limit"));
  EXPECT_THAT(error_for(npy<uint16_t>("<u2", "(0, 4)", {})), HasSubstr("no counts"));
}

}  // namespace
}  // namespace annflim::testing
