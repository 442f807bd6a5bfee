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
void expect_maps(const std::filesystem::path& result, const nlohmann::json& expected, double share) {
  const ResultReader reader(result);
  const Maps maps = reader.read(reader.images() - 1);
  const std::vector<StoredMap> stored = stored_maps(maps);
  for (const auto& [name, values] : expected.items()) {
    const auto map = std::ranges::find(stored, name, &StoredMap::name);
    ASSERT_NE(map, stored.end()) << name;
    ASSERT_EQ(values.size(), maps.pixels());
    for (size_t pixel = 0; pixel < maps.pixels(); ++pixel) {
      const double value = name == "status" ? maps.status()[pixel] : static_cast<const float*>(map->values)[pixel];
      EXPECT_NEAR(value, values[pixel].get<double>(), share * std::max(std::abs(value), 0.1)) << name;
    }
  }
}

TEST(Fixtures, ResultsOfEveryVersionOpenWhole) {
  for_each_version([](const std::filesystem::path& version, const nlohmann::json& expected) {
    for (const char* name : {"result.h5", "series.h5"}) {
      expect_maps(version / name, expected.at(name), 0);
      EXPECT_EQ(ResultReader(version / name).attributes().text("method"), "network");
    }
  });
}

TEST(Fixtures, ModelsOfEveryVersionGiveTheirNumbers) {
  for_each_version([](const std::filesystem::path& version, const nlohmann::json& expected) {
    const Folder folder;
    const Outcome outcome =
        run(folder, fmt::format(R"(fit "{}" --model "{}" --shift 0 -o a.h5)", to_utf8(version / "counts.npy"),
                                to_utf8(version / "model.safetensors")));
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    expect_maps(utf8_path(folder / "a.h5"), expected.at("model.safetensors"), 1e-3);
  });
}

}  // namespace
}  // namespace annflim::testing
