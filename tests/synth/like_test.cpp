#include "tests/support/scope.h"

namespace annflim::testing {
namespace {

using Like = Scope;

TEST_F(Like, ASetThatIsLikeADyeHasOneComponent) {
  write("dye.h5", draw(dye(3), 300));
  write("cells.h5", draw(nadh(), 300));
  const auto notes = [&](const char* like) {
    return run(folder, fmt::format("synth --like {} {} --points 64 --force -o set.h5", like, kIdeal)).err;
  };
  EXPECT_THAT(notes("dye.h5"), ::testing::AllOf(HasSubstr("support 1 component"), Not(HasSubstr("--tau2"))));
  EXPECT_THAT(notes("dye.h5 cells.h5"), HasSubstr("--tau2"));
}

}  // namespace
}  // namespace annflim::testing
