#include "tests/support/harness.h"

namespace annflim::testing {
namespace {

const std::vector<double> kCounts{0, 3, 250.5, 1200, 640, 80, 7, 1};

std::string rows(const std::string& layout, double step, char decimal_mark = '.') {
  std::string text;
  for (size_t bin = 0; bin < kCounts.size(); ++bin)
    text += fmt::format(fmt::runtime(layout), static_cast<double>(bin) * step, kCounts[bin], bin + 1);
  std::ranges::replace(text, '.', decimal_mark);
  return text;
}

TEST(TextDecay, ReadsTheSameHoweverItWasSaved) {
  const Folder folder;
  for (const std::string& text : {
           rows("{} {}\n", 0.05),
           rows("  {:8.3f}   {:10.3e}\n\n", 0.05),
           "time,counts\n" + rows("{},{}\n", 0.05),
           "IRF, 2 May 2026\r\n\r\nTime [ns]\tCounts\r\n" + rows("{}\t{}\r\n", 0.05),
           "\xEF\xBB\xBFZeit (PS);Photonen\n" + rows("{};{}\n", 50, ','),
           "Counts;Time/ps;\n" + rows("{1};{0};\n", 50) + ";;\n",
           ",t (s),n\n" + rows("{2},\"{0}\",\"{1}\"\n", 5e-11),
           rows("{}\t{}\r", 50),
           "time,counts,remark\n" + rows("{},{},looks fine\n", 0.05),
           "Item name: IRF\n\nTime calibration: 5.0E-02ns/ch\n\nChan\tData\n" + rows("{2}\t{1}\n", 0),
           "#PicoHarp 300\n#channels per curve\n8\n#ns/channel\n0.0500\t\n#counts\n" + rows("{1}\t\n", 0),
           "Title : x\n*BLOCK 1 Decay\n" + rows("{} {}\n", 0.05) + "*END\n",
       }) {
    const Loaded loaded = load(folder.write("irf.txt", text));
    EXPECT_EQ(loaded.counts, kCounts) << text;
    EXPECT_NEAR(loaded.info.bin_width_ns.value_or(0), 0.05, 1e-9) << text;
  }
}

TEST(TextDecay, HasNoTimingWithoutTimes) {
  const Folder folder;
  for (const std::string& text : {rows("{1}\n", 0), rows("{1:.2f}\n", 0, ','), rows("{2},{1}\n", 0)}) {
    const Loaded loaded = load(folder.write("irf.txt", text));
    EXPECT_EQ(loaded.counts, kCounts) << text;
    EXPECT_FALSE(loaded.info.bin_width_ns);
  }
}

TEST(TextDecay, NamesWhatItCannotBeSureOf) {
  const Folder folder;
  const auto error_for = [&](const std::string& text) {
    return error_of([&] { load(folder.write("irf.txt", text)); });
  };
  EXPECT_THAT(error_for("1\n5\nNaN\n7\n2\n"), HasSubstr("line 3"));
  EXPECT_THAT(error_for("0.1\t1\n0.2\t\n0.3\t7\n0.4\t2\n"), HasSubstr("line 2"));
  EXPECT_THAT(error_for("0.1\t1\n0.2\t5\n0.3\t7\n0.4\tn/a\n"), HasSubstr("line 4"));
  EXPECT_THAT(error_for("1\t12\n2\t1,234\n3\t80\n4\t2\n"), HasSubstr("thousands"));
  EXPECT_THAT(error_for("3,5\n120,25\n40,75\n7,5\n"), HasSubstr("decimal marks"));
  EXPECT_THAT(error_for("1 4\n2 9\n3 8\n4 7\n5 3\n7 2\n8 1\n9 1\n10 1\n11 1\n12 0\n"), HasSubstr("equal steps"));
  EXPECT_THAT(error_for("time,counts\nn/a,1\n0.2,5\n0.3,7\n0.4,2\n"), HasSubstr("line 2"));
  EXPECT_THAT(error_for("0.1\n0.2\n0.3\n0.4\n"), HasSubstr("no column of counts"));
  EXPECT_THAT(error_for("time,counts\n#DIV/0!,1\n0.2,5\n0.3,7\n0.4,2\n"), HasSubstr("line 2"));
  EXPECT_THAT(error_for("no numbers here\n"), HasSubstr("no rows of numbers"));
  EXPECT_THAT(error_for(std::string("\xFF\xFE"
                                    "1\0\n\0",
                                    6)),
              HasSubstr("UTF-8"));
}

}  // namespace
}  // namespace annflim::testing
