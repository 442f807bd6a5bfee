#pragma once

#include "deploy/compare/comparison.h"
#include "deploy/render/html_page.h"

namespace annflim {

/// All that `compare` has found, in its three forms.
struct StudyReport {
  const Observations& study;
  std::vector<Comparison> comparisons;
  std::string methods;
  const Log& log;

  std::string to_text() const;
  std::string to_json() const;
  std::string to_html() const;
  /// The plots of one quantity, with names that can end those of files.
  std::vector<NamedPicture> figures(const Comparison& comparison) const;
};

}  // namespace annflim
