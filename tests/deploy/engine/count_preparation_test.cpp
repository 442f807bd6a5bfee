#include "tests/support/scope.h"

namespace annflim::testing {
namespace {

class CountPreparationOf : public Scope {
 protected:
  /// Of an even image, whose pixels differ by their noise alone.
  double scatter_over_sigma(const std::string& flags, const std::string& more, const std::string& map) const {
    const Outcome outcome = fit("a.h5", flags, more);
    return number_in(outcome, fmt::format("/pixels/{}/sd", map)) /
           number_in(outcome, fmt::format("/pixels/{}/median_sigma", map));
  }
};

TEST_F(CountPreparationOf, ExcludedTimesWidenANetworksSigmas) {
  write("a.h5", draw(nadh(), 1000));
  EXPECT_NEAR(scatter_over_sigma(kNetwork, "--exclude 2:4", "tau_mean"), 1, 0.15);
}

TEST_F(CountPreparationOf, ExcludedTimesLeaveAClosedFormRight) {
  write("a.h5", draw(dye(2), 1000));
  EXPECT_NEAR(scatter_over_sigma(kIdeal, "--method phasor --exclude 2:4", "g"), 1, 0.1);
  EXPECT_NEAR(pixels_mean(fit("a.h5", kIdeal, "--method cmm --exclude 2:4")), 2, 0.03);
}

TEST_F(CountPreparationOf, ABlanksNoiseIsInTheSigmas) {
  write("blank.h5", draw(dye(3.5), 1000));
  write("a.h5", sum(draw(nadh(), 1000), draw(dye(3.5), 1000)));
  EXPECT_NEAR(scatter_over_sigma(kNetwork, "--background-decay blank.h5", "tau_mean"), 1, 0.15);
  EXPECT_NEAR(scatter_over_sigma(kIdeal, "--method phasor --background-decay blank.h5", "g"), 1, 0.1);
}

}  // namespace
}  // namespace annflim::testing
