#pragma once

#include "deploy/io/results/result_file.h"

namespace annflim {

/// A time series of unknown length. It appears with its first image, and can be read from then on: while it is
/// written, and after the program is killed.
class GrowingResult {
 public:
  /// Throws at once if the file cannot be written.
  GrowingResult(const std::filesystem::path& path, bool replace) : output_(path, replace) {}

  const std::filesystem::path& path() const { return output_.path(); }
  bool has_begun() const { return file_.has_value(); }
  /// Makes the file, for images like this one.
  void begin(const Maps& maps, const SeriesValues& values, const Attributes& attributes);
  /// `image` is the next one, or replaces an earlier one.
  void write(size_t image, const Maps& maps, const SeriesValues& values);
  void finish(const Attributes& attributes, const Curves& curves = {});

 private:
  OutputFile output_;
  std::optional<Hdf5File> file_;
  size_t chunk_images_ = 1;
};

}  // namespace annflim
