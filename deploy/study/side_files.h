#pragma once

#include <map>

#include "deploy/io/results/result_file.h"
#include "deploy/options/output_names.h"
#include "deploy/study/analysis.h"
#include "deploy/study/region_table.h"

namespace annflim {

/// The pictures and tables of one channel, beside its result. All are checked before the work, and are written as
/// drafts.
class SideFiles {
 public:
  SideFiles(const std::filesystem::path& result, const std::string& channel_name, const Request& request,
            const Inputs& inputs, bool replace);

  static std::vector<std::filesystem::path> paths(const std::filesystem::path& result, const std::string& channel_name,
                                                  const Request& request);

  void write(const Analysis& analysis, const PictureSubject& subject, const Result& fit, const RegionTable& regions);
  /// From the finished result, if that is asked for.
  void write_tiff(const std::filesystem::path& stored);

  /// Those that an earlier fit has left beside the result, and that this one does not replace.
  std::vector<std::string> left_over() const;
  std::vector<OutputFile*> drafts();

 private:
  std::filesystem::path result_;
  std::string channel_name_;
  std::map<std::string, OutputFile> by_ending_;
};

}  // namespace annflim
