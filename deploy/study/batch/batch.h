#pragma once

#include <span>

#include "deploy/options/sample_sheet.h"
#include "deploy/report/summary.h"
#include "deploy/study/batch/batch_calibration.h"
#include "deploy/study/batch/batch_table.h"
#include "deploy/study/batch/file_job.h"

namespace annflim {

struct BatchItem {
  FileJob job;
  std::optional<CarriedCells> cells;  ///< Of its row, if it comes from a sample sheet.
  bool is_from_folder = false;
  std::filesystem::path listing;  ///< Its sheet or its folder, if it comes from one.
};

/// Those directly in the folder, in natural order, but none that a setting names, such as the IRF.
std::vector<std::filesystem::path> samples_in(const std::filesystem::path& folder, const Options& options);

/// Files stand for themselves, a folder for its samples, and a sample sheet for its rows. Throws on settings that are
/// wrong for any of them. The jobs have no result's name yet.
std::vector<BatchItem> list_batch(std::span<const std::filesystem::path> inputs, const Options& flags, Log& log);

/// What became of one file of a batch.
struct JobOutcome {
  std::string summary_json;            ///< Empty after an error.
  std::optional<FileSummary> summary;  ///< Nothing for a file that was done before.
  std::string error;
};

/// Fits a job unless it is done. A result whose sources have changed is replaced. Throws on the file's faults.
JobOutcome run_job(const FileJob& job, Resources& resources, Log& log, const Progress& progress = {});

/// Is told how a batch goes on.
struct BatchSink {
  std::function<void(size_t index)> begin_file;
  Log::Listener take_diagnostic;  ///< Of that file.
  Progress progress;              ///< Within it.
  std::function<void(size_t index, const JobOutcome&)> end_file;
};

/// Many files that become one folder of results, with one calibration and one table. Their jobs may run anywhere.
class Batch {
 public:
  /// Throws, before anything is written, where an output would replace an input or another output.
  Batch(std::vector<BatchItem> items, std::span<const std::filesystem::path> inputs,
        const std::filesystem::path& folder);

  /// Gives the jobs that are still to be fitted their calibrations, and drops those of a folder that hold an IRF.
  void calibrate(Resources& resources, Log& log, const Surveyor& surveyor = survey_here);

  size_t size() const { return items_.size(); }
  const FileJob& job(size_t index) const { return items_[index].job; }
  /// Of a file that has failed already, and is not to be run.
  const std::string& error(size_t index) const { return errors_[index]; }

  /// Runs the jobs here, one after another, or side by side where they are too small to share out. A bad file has its
  /// error, and the rest go on. Returns each job's.
  std::vector<std::string> run(Resources& resources, const BatchSink& sink) const;

  /// Takes each job's error, and updates the table. A file that could not be fitted anew keeps its row while its
  /// result is still that of its files.
  /// The pictures then get their common colour ranges. Returns the tables.
  std::vector<std::filesystem::path> finish(std::span<const std::string> errors, Log& log) const;
  const BatchTable& table() const { return table_; }
  /// A row for each job, with its error.
  std::vector<TableEntry> entries(std::span<const std::string> errors) const;

 private:
  /// Those of the results that this run leaves as they are.
  std::vector<Calibration> calibrations_in_folder(const std::vector<size_t>& to_fit, Log& log) const;

  /// Those that share their lifetimes, if there are several.
  std::vector<FileJob*> sharing_jobs();
  /// As the table has it, so that a project's folder can be moved.
  std::string name_of_listing(const BatchItem& item) const;

  std::filesystem::path folder_;
  std::vector<BatchItem> items_;
  BatchTable table_;
  std::vector<std::string> errors_;
};

/// A member for each channel of each job.
std::vector<BatchMember> members_of(const BatchItem& item);

}  // namespace annflim
