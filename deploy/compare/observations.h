#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "deploy/diagnostics/log.h"

namespace annflim {

struct StudyDesign {
  std::string by = "condition";
  std::string replicate;                ///< Empty for a file each.
  std::string against;                  ///< Empty for the first condition.
  std::vector<std::string> quantities;  ///< Empty for the usual ones.
  std::string within, pair;             ///< Columns; empty for none.
  std::optional<double> threshold;
  size_t excluded_rows = 0;  ///< Is found in the tables.
};

/// In one level of the second factor, if there is one.
struct Condition {
  std::string name;
  std::string level;
  size_t control = 0;            ///< The place of its level's, which may be its own.
  std::optional<double> number;  ///< Where all are numbers, with the same unit if any.
  std::vector<size_t> replicates;

  std::string title() const { return level.empty() ? name : level + ": " + name; }
};

struct Replicate {
  std::string name;
  size_t condition;
  size_t block = 0;  ///< Among the values of the column that pairs them.
};

/// One column of the table.
struct Measure {
  std::string name;     ///< Such as "nadh.tau_mean".
  std::string channel;  ///< These two are empty for a column that is no pooled fit of a map.
  std::string map;
  std::vector<double> values;       ///< For each row; NaN for none.
  std::optional<double> threshold;  ///< The next measure then tells which rows lie above it.
  bool is_fraction_above = false;

  /// For an axis.
  std::string label() const;
};

/// What a folder of results says of a study: a row for each region, or without regions for each file.
struct Observations {
  struct Row {
    uint32_t file, replicate;
    uint32_t region = 0;
  };

  std::filesystem::path folder;
  StudyDesign design;  ///< With the columns as the table spells them.
  bool are_regions = false;
  std::string unit;                   ///< Of numeric conditions.
  std::vector<Condition> conditions;  ///< The control is first.
  std::vector<Replicate> replicates;
  std::vector<std::string> blocks;
  std::vector<std::string> results;  ///< Their names in the folder.
  std::vector<Row> rows;
  std::vector<Measure> measures;
  /// Columns that tell how the rows were measured, by their headings.
  std::map<std::string, std::vector<double>> circumstances;

  size_t condition_of(size_t row) const { return replicates[rows[row].replicate].condition; }
  bool is_control(size_t condition) const { return conditions[condition].control == condition; }
  /// For each block, the mean of its replicates in one condition; NaN without any.
  std::vector<double> block_means(size_t condition, const std::vector<double>& replicate_means) const;
  /// Of each replicate; NaN for one without a value.
  std::vector<double> replicate_means(const std::vector<double>& values) const;
  /// Those of one condition that have a value.
  std::vector<double> of_condition(size_t condition, const std::vector<double>& replicate_means) const;
};

/// From regions.csv, or else summary.csv. Throws on a column that is not there.
Observations read_observations(const std::filesystem::path& folder, const StudyDesign& design, Log& log);

/// The columns of a batch's table that a comparison needs.
struct StudyTable {
  struct Row {
    std::string result, condition, replicate, level, block;
    uint32_t region = 0;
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
