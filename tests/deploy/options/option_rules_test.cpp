#include "deploy/options/option_rules.h"

#include "deploy/core/text.h"
#include "deploy/io/results/result_file.h"
#include "deploy/options/options.h"
#include "tests/support/harness.h"

namespace annflim::testing {
namespace {

Options settings_from(const std::map<std::string, std::string>& settings) {
  Options options;
  for (const auto& [name, value] : settings) options.set(name, value);
  return options;
}

TEST(OptionRules, NameOnlySettingsThatExist) {
  for (const OptionSpec& option : option_catalogue()) {
    std::string all = fmt::format("{} {} {}", option.rules.needs, option.rules.excludes, option.rules.displaces);
    std::ranges::replace(all, '|', ' ');
    for (const std::string_view condition : split(all, ' ')) {
      EXPECT_TRUE(condition.empty() || find_option(condition.substr(0, condition.find_first_of("!="))) != nullptr)
          << condition;
    }
  }
}

TEST(OptionRules, RefuseWhatWouldBeIgnored) {
  const auto refusal = [](const std::map<std::string, std::string>& settings) {
    return error_of([&] { require_compatible(settings_from(settings)); });
  };
  EXPECT_EQ(refusal({{"reference", "dye.sdt"}}), "--reference needs --reference-tau");
  EXPECT_THAT(refusal({{"tail", "true"}, {"shift", "0.1"}}), HasSubstr("--tail does not go with --shift"));
  EXPECT_EQ(refusal({{"tail", "true"}, {"shift", "0"}}), "no error");
  EXPECT_EQ(refusal({{"weights", "none"}, {"method", "CMM"}}), "--weights needs --method lsm or --method lsir");
}

TEST(OptionRules, ARowDisplacesTheFlagsThatItExcludesAndThoseThatServedThem) {
  const Options merged = overridden(settings_from({{"reference", "dye.sdt"}, {"reference-tau", "4"}, {"bin", "1"}}),
                                    settings_from({{"irf", "irf.sdt"}}));
  EXPECT_EQ(merged.all(), settings_from({{"irf", "irf.sdt"}, {"bin", "1"}}).all());
}

TEST(StoredSettings, OfFormatTwoAreGivenTodaysNamesAndTheirOwnDefaults) {
  Attributes attributes;
  attributes.set("format_version", 2.0);
  attributes.set("shift_ns", 0.25);
  attributes.set("channel", 0.0);
  attributes.set("plane", 3.0);
  attributes.set("settings", R"({"shift": "0.05", "channel": "3", "fretting": "0.7", "bins": "256", "eager": "true"})");
  EXPECT_EQ(
      settings_of_result(attributes).all(),
      settings_from(
          {{"shift", "0.25"}, {"plane", "3"}, {"fraction1", "0.7"}, {"method", "mle"}, {"tail", "true"}, {"bin", "0"}})
          .all());
}

}  // namespace
}  // namespace annflim::testing
