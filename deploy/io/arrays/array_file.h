#pragma once

#include <utility>

#include "deploy/io/arrays/array_cube.h"
#include "deploy/io/data_file.h"

namespace annflim {

/// A file in which each channel is a plain array. A format only has to say where.
class ArrayFile : public DataFile {
 public:
  ArrayFile(InputFile file, std::string format, const ReadOptions& options)
      : file_(std::move(file)), source_{&file_, options} {
    format_ = std::move(format);
  }

  InputFile& file() { return file_; }
  Log& log() { return remarks_; }
  /// For arrays that were inflated, and do not lie in the file itself.
  void hold(std::shared_ptr<Inflated> inflated) { source_.inflated = std::move(inflated); }
  /// Throws on a shape past the limits, or on a truncated array.
  void add_channel(CubeInfo info, const ArrayLayout& layout) {
    info.type = layout.numbers.sample_type();
    info.check(file_.name());
    require_array(source_, layout, info);
    channels_.push_back(info);
    layouts_.push_back(layout);
  }
  /// `info` has the sizes of `axes`.
  void add_channels(const CubeInfo& info, NumberType numbers, uint64_t offset_bytes, const ArrayAxes& axes) {
    for (size_t channel = 0; channel < axes['C'].size; ++channel)
      add_channel(info, ArrayLayout::of(numbers, offset_bytes, axes, channel));
  }

  std::unique_ptr<Cube> open(const Slice& slice, Log& /*log*/) override {
    return open_array(source_, layouts_[slice.channel], channels_[slice.channel], slice);
  }

 protected:
  InputFile file_;

 private:
  ArraySource source_;
  std::vector<ArrayLayout> layouts_;
};

}  // namespace annflim
