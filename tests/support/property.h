#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <rapidcheck/detail/TestListenerAdapter.h>

#include <sstream>

namespace annflim::testing {

/// Checks a RapidCheck property on the same cases in every run.
template <class Property>
void for_all(Property property, int cases = 50) {
  const rc::detail::TestParams parameters{.seed = 1, .maxSuccess = cases};
  rc::detail::TestListenerAdapter listener;
  const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata(), parameters, listener);
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  EXPECT_TRUE(result.template is<rc::detail::SuccessResult>()) << message.str();
}

}  // namespace annflim::testing
