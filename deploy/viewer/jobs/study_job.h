#pragma once

#include "deploy/options/options.h"
#include "deploy/viewer/jobs/background_job.h"

namespace annflim {

/// A sheet, its batch, and the comparison: two commands.
struct StudyPlan {
  struct Row {
    std::string file;  ///< From the sheet's folder.
    std::string condition, replicate, regions;
  };

  std::vector<Row> rows;
  std::filesystem::path sheet, results, page;
  Options fit_flags;

  std::string sheet_text() const;
  /// Nothing unless there are two conditions.
  std::optional<Options> compare_flags() const;
  /// Those that are there already.
  std::vector<std::filesystem::path> taken() const;
};

/// With `may_replace`, results of other settings are fitted anew. Returns the text of the comparison.
std::string run_study(const StudyPlan& plan, bool may_replace, BackgroundJob& job);

}  // namespace annflim
