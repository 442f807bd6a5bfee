#include "deploy/fit/non_negative.h"

#include "deploy/core/dense_algebra.h"
#include "tests/support/harness.h"

namespace annflim::testing {
namespace {

TEST(NonNegative, ItsResidualIsTheNearestAscendingSequence) {
  const std::vector<double> descents{1, -1, 0, 0, 0, 1, -1, 0, 0, 0, 1, -1};
  std::array<double, 4> point{1, 5, 3, 1};
  std::array<double, 3> solution{};
  Buffer buffer;
  solve_non_negative(descents, point, solution, 1e-12, Scratch(buffer, non_negative_scratch_bytes(4, 3)));
  EXPECT_THAT(point, ::testing::Pointwise(::testing::DoubleNear(1e-9), std::array{1.0, 3.0, 3.0, 3.0}));
}

TEST(NonNegative, MeetsTheKarushKuhnTuckerConditionsAlsoWithMoreUnknownsThanEquations) {
  std::mt19937_64 random(1);
  const auto draw = [&](size_t count) {
    std::vector<double> values(count);
    std::ranges::generate(values, [&] { return std::normal_distribution<>()(random); });
    return values;
  };
  for (size_t trial = 0; trial < 100; ++trial) {
    const size_t rows = 3 + trial % 10;
    const size_t unknowns = 1 + trial % 17;
    const std::vector<double> columns = draw(rows * unknowns);
    std::vector<double> residual = draw(rows);
    const std::vector<double> solution = non_negative_least_squares(columns, residual);
    std::ranges::transform(residual, product(columns, rows, solution), residual.begin(), std::minus());
    for (size_t k = 0; k < unknowns; ++k) {
      const double slope = std::inner_product(residual.begin(), residual.end(), &columns[k * rows], 0.0);
      EXPECT_GE(solution[k], 0);
      EXPECT_LT(solution[k] > 0 ? std::abs(slope) : slope, 1e-6) << trial;
    }
  }
}

}  // namespace
}  // namespace annflim::testing
