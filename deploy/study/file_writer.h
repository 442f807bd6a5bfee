#pragma once

#include "deploy/io/results/result_file.h"
#include "deploy/report/map_figure.h"
#include "deploy/study/side_files.h"

namespace annflim {

/// Fits the channels of one file into its result and the files beside it. They appear together or not at all.
class FileWriter {
 public:
  /// Throws if an output may not be written. `channels` must outlive it.
  FileWriter(const std::filesystem::path& result, std::span<const ChannelRequest> channels, const Inputs& inputs,
             bool replace);

  /// Each in its turn.
  Summary write_channel(Analysis& analysis, Log& log, const Progress& progress);
  void end_named_channel(const Attributes& record) { result_->end_channel(record); }
  /// After the last channel.
  std::vector<DerivedSummary> write_derived(const std::string& title, ThreadPool& threads, Log& log);
  /// Returns the names of all files, the result's first.
  std::vector<std::string> commit(Attributes record, const std::string& title);

  std::vector<std::string> left_over() const { return side_files_.left_over(); }

 private:
  void write_labels(const Source& source, size_t plane);
  void write_series(Analysis& analysis, const Result& whole, Log& log, const Progress& progress);
  /// Of all planes at one time, or with all frames summed.
  void derive_image(Derivation& derivation, std::optional<size_t> time, ThreadPool& threads);

  std::span<const ChannelRequest> channels_;
  OutputFile file_;
  SideFiles side_files_;
  std::unique_ptr<ResultWriter> result_;
  RegionTable regions_, traces_;
  std::vector<ChannelFacts> facts_;
  std::shared_ptr<const Labels> labels_;  ///< These two are the first channel's.
  std::vector<size_t> planes_;
  std::vector<MapFigure> derived_figures_;
};

}  // namespace annflim
