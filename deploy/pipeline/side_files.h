#pragma once

#include <map>

#include "deploy/io/output_file.h"
#include "deploy/pipeline/fit_job.h"

namespace annflim {

/// The pictures and tables beside a result. All are checked before the work, and appear after it.
class SideFiles {
 public:
  SideFiles(const std::filesystem::path& input, const std::filesystem::path& result, FitJob& job);

  /// The finished result lies at `stored`. Returns the files' names.
  std::vector<std::string> write(const PreparedImage& image, const ImageFit& fit, const std::filesystem::path& stored);

 private:
  FitJob& job_;
  std::map<std::string, OutputFile> by_ending_;
};

}  // namespace annflim
