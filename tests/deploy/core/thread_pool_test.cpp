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

TEST(ThreadPool, StretchesCoverEachItemOnce) {
  ThreadPool pool(3);
  for (const size_t items : {0, 1, 4096, 4097, 20'000}) {
    std::vector<int> runs(items);
    pool.for_each_stretch(items, [&](IndexRange stretch) {
      for (size_t item = stretch.begin; item < stretch.end; ++item) ++runs.at(item);
    });
    EXPECT_THAT(runs, ::testing::Each(1)) << items;
  }
}

}  // namespace
}  // namespace annflim::testing
