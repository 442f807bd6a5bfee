#include "deploy/compare/settings_text.h"

#include "tests/support/harness.h"

namespace annflim::testing {
namespace {

FitRecord record_with(std::string_view name, const std::string& value) {
  FitRecord record{.channels = {{"", {}}}};
  record.settings.set(name, value);
  return record;
}

TEST(MethodsParagraph, StatesEverySettingOfTheCatalogueButThoseThatChangeNoNumber) {
  const std::set<std::string_view> harmless{"output",   "force",   "config",   "json",     "verbose", "threads",
                                            "memory",   "truth",   "tiff",     "pictures", "svg",     "shade",
                                            "outlines", "colours", "deviance", "parts"};
  for (const OptionSpec& option : option_catalogue()) {
    if ((option.commands & command::kFit) == 0) continue;
    const std::string text = settings_in_words(std::array{record_with(option.name, "0.731")});
    EXPECT_EQ(text.find("0.731") == std::string::npos, harmless.contains(option.name)) << option.name << ": " << text;
  }
}

TEST(MethodsParagraph, SaysWhereFilesDiffer) {
  const std::array records{record_with("bin", "1"), record_with("bin", "2"), record_with("fad.tau1", "0.2:0.5")};
  EXPECT_THAT(
      settings_in_words(records, {"bin"}),
      ::testing::AllOf(HasSubstr("In 2 of the 3 images"), HasSubstr("1 or 2"),
                       HasSubstr("For channel fad, in 1 of the 3 images, lifetime 1 was bounded from 0.2 to 0.5 ns")));
}

}  // namespace
}  // namespace annflim::testing
