#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "deploy/core/text.h"
#include "deploy/io/data_file.h"
#include "deploy/io/hdf5/hdf5_file.h"
#include "deploy/io/tiff/tiff_file.h"
#include "tests/support/harness.h"
#include "tests/support/property.h"

namespace annflim::testing {
namespace {

const std::map<char, size_t> kSizes{{'T', 2}, {'C', 2}, {'Z', 3}, {'Y', 4}, {'X', 5}, {'H', 6}};

/// Each count spells its own place: a decimal digit for each of T C Z Y X H.
struct Array {
  std::vector<size_t> shape;
  std::vector<float> counts{0};

  explicit Array(const std::string& letters) {
    for (const char letter : letters) {
      shape.push_back(kSizes.at(letter));
      std::vector<float> longer;
      for (const float count : counts) {
        for (size_t index = 0; index < shape.back(); ++index)
          longer.push_back(count + static_cast<float>(index * std::pow(10, 5 - kAxisLetters.find(letter))));
      }
      counts = longer;
    }
  }

  std::string write_hdf5(const std::string& path) const {
    OutputFile output(utf8_path(path), true);
    Hdf5File file(output);
    file.write({"counts", shape, kFloat32}, counts.data());
    file.close();
    output.commit();
    return path;
  }

  std::string write_tiff(const std::string& path, const std::string& description) const {
    TiffFile file = TiffFile::to_write(utf8_path(path), path, 0);
    for (size_t first = 0; first < counts.size(); first += shape.end()[-2] * shape.back())
      file.append_page(&counts[first], SampleType::kFloat, shape.end()[-2], shape.back(),
                       first == 0 ? description : "");
    file.finish();
    return path;
  }
};

/// Of channel 1 and plane 2, with both frames summed.
std::vector<double> expected_plane() {
  std::vector<double> counts;
  for (const float place : Array("YXH").counts) counts.push_back(2 * (12'000 + place) + 100'000);
  return counts;
}

TEST(Axes, AnArrayInAnyOrderGivesTheSamePlane) {
  const Folder folder;
  for_all([&] {
    std::string letters(kAxisLetters);
    std::ranges::shuffle(letters, std::mt19937(*rc::gen::resize(100, rc::gen::arbitrary<uint32_t>())));
    const Array array(letters);
    const ReadOptions options{.memory_bytes = *rc::gen::element<uint64_t>(1, 1 << 30), .axes = letters};
    RC_ASSERT(load(folder.write_array("a.npy", array.shape, array.counts), 1, 2, options).counts == expected_plane());
    RC_ASSERT(load(array.write_hdf5(folder / "a.h5"), 1, 2, options).counts == expected_plane());
  });
}

TEST(Axes, ATiffFileNamesItsOwnOrTakesThoseGiven) {
  const Folder folder;
  const std::string path = folder / "a.tif";
  for (const std::string letters : {"TCZHYX", "HZTCYX", "CTZYXH"}) {
    const Array array(letters);
    array.write_tiff(path, fmt::format(R"({{"shape": [{}], "axes": "{}"}})", fmt::join(array.shape, ","), letters));
    EXPECT_EQ(load(path, 1, 2).counts, expected_plane()) << letters;
  }
  Array("TZCHYX").write_tiff(path, R"(<OME><Pixels DimensionOrder="XYCZT" SizeC="12" SizeZ="3" SizeT="2"/>
      <ModuloAlongC Type="lifetime" Start="0" End="5"/></OME>)");
  EXPECT_EQ(load(path, 1, 2).counts, expected_plane());

  Array("ZHYX").write_tiff(path, "ImageJ=1.54\nimages=18\nslices=6\nframes=3\n");
  EXPECT_THAT(error_of([&] { load(path); }), HasSubstr("(3, 6, 4, 5)"));
  EXPECT_EQ(load(path, 0, 2, {.axes = "ZHYX"}).counts.back(), 2345);
}

TEST(Axes, LettersThatDoNotFitAreRefused) {
  const Folder folder;
  const Array array("CZYXH");
  const std::string path = folder.write_array("a.npy", array.shape, array.counts);
  EXPECT_THAT(error_of([&] { load(path); }), HasSubstr("--axes"));
  EXPECT_THAT(error_of([&] { load(path, 0, 0, {.axes = "ZYXH"}); }), HasSubstr("has the shape (2, 3, 4, 5, 6)"));
  EXPECT_THAT(error_of([&] { load(folder.write("a.txt", "1\n5\n2\n"), 0, 0, {.axes = "H"}); }), HasSubstr("is text"));
}

}  // namespace
}  // namespace annflim::testing
