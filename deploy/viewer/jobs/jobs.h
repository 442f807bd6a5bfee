#pragma once

#include <mutex>
#include <thread>
#include <vector>

#include "deploy/options/options.h"
#include "deploy/viewer/pace.h"

namespace annflim {

/// Long work in a thread of its own, of which the page asks how it goes. One at a time.
class BackgroundJob {
 public:
  struct State {
    std::string kind;
    std::string outcome;  ///< Empty while it runs; then "done", "failed" or "cancelled".
    std::string stage;
    double fraction = 0;
    std::vector<std::string> warnings;
    std::string report;  ///< Or why it has failed.
  };
  /// Returns the report. It ends soon after `pace().check()` throws.
  using Work = std::function<std::string(BackgroundJob&)>;

  BackgroundJob();
  ~BackgroundJob();

  /// Throws while another runs.
  void start(std::string kind, Work work);
  void cancel() { is_cancelled_ = true; }
  State state() const;

  /// For the work.
  Pace& pace() { return pace_; }
  void begin_stage(std::string stage);
  void warn(std::string text);

 private:
  mutable std::mutex mutex_;
  State state_{.outcome = "done"};
  Pace pace_;
  std::atomic<bool> is_cancelled_ = false;
  std::thread thread_;
};

constexpr std::string_view kHowToGetTrainer =
    "this is the runtime alone, which cannot train. Install annflim's conda package on a computer with Linux (see "
    "docs/install.md), run the line below there, and copy the model into this folder";

/// annflim-train, beside this program or else on PATH. The runtime has no LibTorch, so training is another process.
std::optional<std::filesystem::path> find_trainer();

/// Returns what the trainer prints of the model.
std::string run_trainer(const std::filesystem::path& trainer, const Options& flags, BackgroundJob& job);

/// A sheet, its batch, and the comparison: two commands.
struct StudyPlan {
  struct Row {
    std::string file;  ///< From the sheet's folder.
    std::string condition, replicate, pair, group, time, regions, left_out;
  };

  std::vector<Row> rows;
  std::filesystem::path sheet, results, page;
  Options fit_flags;
  std::string quantity, threshold;  ///< Empty for the usual ones, and for none.

  std::string sheet_text() const;
  /// Nothing unless there are two conditions.
  std::optional<Options> compare_flags() const;
  /// Those that are there already.
  std::vector<std::filesystem::path> taken() const;
};

/// With `may_replace`, results of other settings are fitted anew. Returns the text of the comparison.
std::string run_study(const StudyPlan& plan, bool may_replace, BackgroundJob& job);

}  // namespace annflim
