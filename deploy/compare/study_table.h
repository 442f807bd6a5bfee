#pragma once

#include "deploy/compare/observations.h"

namespace annflim {

/// The columns of a batch's table that a comparison needs.
struct StudyTable {
  struct Row {
    std::string result, condition, replicate;
  };

  StudyDesign design;
  bool are_regions = false;
  std::vector<Row> rows;
  std::vector<Measure> measures;
  std::map<std::string, std::vector<double>> circumstances;
};

/// The tables may have been saved by a spreadsheet, with rows taken out or columns added.
StudyTable read_study_table(const std::filesystem::path& folder, const StudyDesign& design, Log& log);

}  // namespace annflim
