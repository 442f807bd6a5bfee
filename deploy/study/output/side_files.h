#pragma once

#include <map>

#include "deploy/options/output_names.h"
#include "deploy/study/channel_loop.h"

namespace annflim {

/// The pictures and tables beside a result. All are checked before the work, and are written as drafts.
class SideFiles {
 public:
  SideFiles(const std::filesystem::path& result, std::span<const ChannelRequest> channels, const Inputs& inputs,
            bool replace);

  static std::vector<std::filesystem::path> paths(const std::filesystem::path& result,
                                                  std::span<const ChannelRequest> channels);

  /// The pictures of a channel, and with the first one the regions.
  void write_channel(const Analysis& analysis, const Result& fit);
  /// `ending` is without ".png".
  void write_picture(const std::string& ending, const Picture& picture);
  void write_regions(const Table& regions, std::string_view csv);
  /// The table, and a plot of the first quantity of each channel and of all derived ones.
  void write_traces(const Table& traces, std::string_view csv, std::optional<double> stimulus_s,
                    const std::string& title);
  /// From the finished result, if that is asked for.
  void write_tiffs(const std::filesystem::path& stored);

  /// Those that an earlier fit has left beside the result, and that this one does not replace.
  std::vector<std::string> left_over() const;
  std::vector<OutputFile*> drafts();

 private:
  void write_labels(const Analysis& analysis, const Result& fit);

  std::filesystem::path result_;
  std::vector<std::string> channel_names_;
  std::vector<Outline> outlines_, nuclei_;
  std::map<std::string, OutputFile> by_ending_;
};

}  // namespace annflim
