#include "deploy/io/arrays/array_cube.h"

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "deploy/core/error.h"
#include "deploy/io/held_cube.h"

namespace annflim {
namespace {

/// From the first number of a block to its last. In a double, since headers can lie.
double extent_bytes(const ArrayLayout& layout, size_t rows, size_t width, size_t bins, size_t frames = 1) {
  const auto reach = [](size_t count, uint64_t stride) {
    return static_cast<double>(count - 1) * static_cast<double>(stride);
  };
  return (1 + reach(frames, layout.frame_stride) + reach(rows, layout.row_stride) + reach(width, layout.pixel_stride) +
          reach(bins, layout.bin_stride)) *
         static_cast<double>(layout.numbers.bytes);
}

double whole_bytes(const ArrayLayout& layout, const CubeInfo& info) {
  return extent_bytes(layout, info.height, info.width, info.bins, info.frames);
}

bool rows_lie_together(const ArrayLayout& layout, const CubeInfo& info) {
  return extent_bytes(layout, 1, info.width, info.bins) <=
             8.0 * static_cast<double>(info.width * info.bins * layout.numbers.bytes) &&
         (info.height == 1 || layout.row_stride >= info.width * info.bins);
}

bool are_counts(const float* values, size_t count) {
  unsigned wrong = 0;
  for (size_t index = 0; index < count; ++index) wrong |= values[index] >= 0 && values[index] < 1e15F ? 0 : 1;
  return wrong == 0;
}

class ArrayCube : public Cube {
 public:
  ArrayCube(ArraySource source, const ArrayLayout& layout, const CubeInfo& info, IndexRange frames)
      : Cube(info), source_(std::move(source)), layout_(layout), frames_(frames), numbers_(info.bins) {}

  CountsView rows(IndexRange range, Buffer& buffer) override {
    const CubeInfo& cube = info();
    CountsView view{nullptr, cube.type, range.size() * cube.width, cube.bins};
    if (is_stored_ready()) {
      view.data = fetch(frames_.begin, range, {0, cube.bins}, buffer);
      if (cube.type != SampleType::kFloat || are_counts(static_cast<const float*>(view.data), view.pixels * view.bins))
        return view;
    }
    auto* counts = buffer.reserve<std::byte>(range.size() * cube.row_bytes());
    std::memset(counts, 0, range.size() * cube.row_bytes());
    // In pieces that lie together in the file: some rows, or else some bins of all rows.
    const bool by_rows = rows_lie_together(layout_, cube);
    const size_t row_step = by_rows ? band_rows() : range.size();
    const size_t bin_step = by_rows
                                ? cube.bins
                                : std::max<uint64_t>(std::min<uint64_t>(source_.options.memory_bytes / 8, 64U << 20U) /
                                                         (layout_.bin_stride * layout_.numbers.bytes),
                                                     1);
    for (size_t frame = frames_.begin; frame < frames_.end; ++frame) {
      for (size_t row = range.begin; row < range.end; row += row_step) {
        for (size_t bin = 0; bin < cube.bins; bin += bin_step) {
          add(frame, {row, std::min(row + row_step, range.end)}, {bin, std::min(bin + bin_step, cube.bins)},
              counts + (row - range.begin) * cube.row_bytes());
        }
      }
    }
    view.data = counts;
    return view;
  }

 private:
  bool is_stored_ready() const {
    const CubeInfo& cube = info();
    return frames_.size() == 1 && layout_.numbers.is_stored_as(cube.type) && layout_.bin_stride == 1 &&
           layout_.pixel_stride == cube.bins && layout_.row_stride == cube.width * cube.bins;
  }

  const std::byte* fetch(size_t frame, IndexRange rows, IndexRange bins, Buffer& buffer) const {
    const uint64_t offset = layout_.offset_bytes + (frame * layout_.frame_stride + rows.begin * layout_.row_stride +
                                                    bins.begin * layout_.bin_stride) *
                                                       layout_.numbers.bytes;
    const auto bytes = static_cast<size_t>(extent_bytes(layout_, rows.size(), info().width, bins.size()));
    if (source_.inflated) return source_.inflated->read(offset, bytes, buffer);
    auto* target = buffer.reserve<std::byte>(bytes);
    source_.file->read(offset, target, bytes, "the counts");
    return target;
  }

  void add(size_t frame, IndexRange rows, IndexRange bins, std::byte* counts) {
    const CubeInfo& cube = info();
    const std::byte* stored = fetch(frame, rows, bins, stored_);
    counts += bins.begin * sample_bytes(cube.type);
    for (size_t row = 0; row < rows.size(); ++row) {
      for (size_t x = 0; x < cube.width; ++x, counts += cube.bins * sample_bytes(cube.type)) {
        const std::byte* first = stored + (row * layout_.row_stride + x * layout_.pixel_stride) * layout_.numbers.bytes;
        decode_numbers(first, layout_.numbers, layout_.bin_stride, bins.size(), numbers_.data());
        add_to_counts(numbers_.data(), bins.size(), cube.type, counts, source_.options.allow_negative, source_.name);
      }
    }
  }

  ArraySource source_;
  ArrayLayout layout_;
  IndexRange frames_;
  std::vector<double> numbers_;
  Buffer stored_;
};

}  // namespace

void require_array(const ArraySource& source, const ArrayLayout& layout, const CubeInfo& info) {
  const auto bytes = static_cast<uint64_t>(std::min(whole_bytes(layout, info), 1e18));
  if (!source.inflated) {
    source.file->require(layout.offset_bytes, bytes, "the counts");
  } else if (layout.offset_bytes + bytes > source.inflated->size()) {
    bad_data("{} is truncated: its counts inflate to {} bytes, but their shape needs {}", source.name,
             source.inflated->size(), layout.offset_bytes + bytes);
  }
}

std::unique_ptr<Cube> open_array(const ArraySource& source, const ArrayLayout& layout, CubeInfo info,
                                 IndexRange frames) {
  require_array(source, layout, info);
  info.type = source.options.reads_as_floats ? SampleType::kFloat : layout.numbers.sample_type(frames.size());
  auto cube = std::make_unique<ArrayCube>(source, layout, info, frames);
  const bool is_cheap = source.inflated ? source.inflated->is_held() : rows_lie_together(layout, info);
  if (is_cheap) return cube;
  return held_in_bands(std::move(cube), source.options.memory_bytes);
}

}  // namespace annflim
