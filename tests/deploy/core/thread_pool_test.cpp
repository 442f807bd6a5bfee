#include "deploy/core/thread_pool.h"

#include "deploy/core/error.h"
#include "tests/support/harness.h"

namespace annflim::testing {
namespace {

TEST(ThreadPool, RunsEachTaskOnceAndGoesOnAfterAFault) {
  ThreadPool pool(4);
  for (size_t round = 0; round < 2000; ++round) {
    std::vector<int> runs(round % 11);
    pool.parallel_for(runs.size(), [&](size_t task, size_t worker) { runs[task] += worker < 4 ? 1 : 100; });
    ASSERT_THAT(runs, ::testing::Each(1));
    const auto fail_once = [](size_t task, size_t /*worker*/) {
      if (task == 5) bad_data("the fifth");
    };
    ASSERT_EQ(error_of([&] { pool.parallel_for(8, fail_once); }), "the fifth");
  }
}

}  // namespace
}  // namespace annflim::testing
