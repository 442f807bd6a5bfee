#include <nlohmann/json.hpp>

#include "deploy/core/text.h"
#include "deploy/io/results/result_file.h"
#include "tests/support/harness.h"

namespace annflim::testing {
namespace {

/// Runs `check` on each format version's folder, with its expected values.
void for_each_version(const std::function<void(const std::filesystem::path&, const nlohmann::json&)>& check) {
  size_t versions = 0;
  for (const auto& entry : std::filesystem::directory_iterator(ANNFLIM_SOURCE_DIR "/tests/fixtures")) {
    if (!entry.is_directory()) continue;
    SCOPED_TRACE(to_utf8(entry.path()));
    check(entry.path(), nlohmann::json::parse(read_bytes(to_utf8(entry.path() / "expected.json"))));
    ++versions;
  }
  EXPECT_GE(versions, kResultFormatVersion);
}

/// `expected` has the last image's values, by the maps' names.
void expect_maps(const ResultReader& reader, const nlohmann::json& expected, double fraction) {
  const Maps maps = reader.read(reader.images() - 1);
  const std::vector<StoredMap> stored = stored_maps(maps);
  for (const auto& [name, values] : expected.items()) {
    const auto map = std::ranges::find(stored, name, &StoredMap::name);
    ASSERT_NE(map, stored.end()) << name;
    ASSERT_EQ(values.size(), maps.pixels());
    for (size_t pixel = 0; pixel < maps.pixels(); ++pixel) {
      const double value = name == "status" ? maps.status()[pixel] : static_cast<const float*>(map->values)[pixel];
      EXPECT_NEAR(value, values[pixel].get<double>(), fraction * std::max(std::abs(value), 0.1)) << name;
    }
  }
}

TEST(Fixtures, ResultsOfEveryVersionOpenWhole) {
  for_each_version([](const std::filesystem::path& version, const nlohmann::json& expected) {
    for (const auto& [key, maps] : expected.items()) {
      const std::vector<std::string_view> parts = split(key, ':');
      if (!parts[0].ends_with(".h5")) continue;
      const ResultReader reader(version / parts[0], parts.size() > 1 ? std::string(parts[1]) : "");
      expect_maps(reader, maps, 0);
      EXPECT_EQ(reader.attributes().text("method"), "network");
    }
  });
}

TEST(Fixtures, ModelsAndCalibrationsOfEveryVersionGiveTheirNumbers) {
  const std::filesystem::path counts = ANNFLIM_SOURCE_DIR "/tests/fixtures/format-1/counts.npy";
  for_each_version([&](const std::filesystem::path& version, const nlohmann::json& expected) {
    for (const auto& [name, flag] :
         {std::pair("model.safetensors", "--shift 0 --model"), std::pair("calibration.json", "--calibration")}) {
      if (!std::filesystem::exists(version / name)) continue;
      const Folder folder;
      const Outcome outcome =
          run(folder, fmt::format(R"(fit "{}" {} "{}" -o a.h5)", to_utf8(counts), flag, to_utf8(version / name)));
      ASSERT_EQ(outcome.status, 0) << outcome.err;
      expect_maps(ResultReader(folder / "a.h5"), expected.at(name), 1e-3);
    }
  });
}

TEST(Fixtures, AResultOfTheFirstVersionServesAsACalibration) {
  const Folder folder;
  const std::string version = ANNFLIM_SOURCE_DIR "/tests/fixtures/format-1/";
  ASSERT_EQ(run(folder, fmt::format(R"(fit "{0}counts.npy" --calibration "{0}result.h5" -o a.h5)", version)).status, 0);
  for (const char* name : {"bin_width_ns", "window_start_ns", "window_end_ns"})
    EXPECT_EQ(ResultReader(folder / "a.h5").attributes().number(name),
              ResultReader(version + "result.h5").attributes().number(name));
}

}  // namespace
}  // namespace annflim::testing
