#include "deploy/io/arrays/array_cube.h"

#include <algorithm>
#include <cstring>
#include <tuple>
#include <utility>
#include <vector>

#include "deploy/core/error.h"
#include "deploy/io/filters/filters.h"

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
  return extent_bytes(layout, info.height, info.width, info.bins, info.frames) +
         static_cast<double>(info.planes - 1) * static_cast<double>(layout.plane_stride * layout.numbers.bytes);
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
      view.data = fetch(frames_.begin, {range, {0, cube.width}, {0, cube.bins}}, buffer);
      if (cube.type != SampleType::kFloat || are_counts(static_cast<const float*>(view.data), view.pixels * view.bins))
        return view;
    }
    auto* counts = buffer.reserve<std::byte>(range.size() * cube.row_bytes());
    std::memset(counts, 0, range.size() * cube.row_bytes());
    for (size_t frame = frames_.begin; frame < frames_.end; ++frame) add_in_pieces(frame, range, counts);
    view.data = counts;
    return view;
  }

 private:
  struct Block {
    IndexRange rows, columns, bins;
  };

  bool is_stored_ready() const {
    const CubeInfo& cube = info();
    return frames_.size() == 1 && layout_.numbers.is_stored_as(cube.type) && layout_.bin_stride == 1 &&
           layout_.pixel_stride == cube.bins && layout_.row_stride == cube.width * cube.bins;
  }

  const std::byte* fetch(size_t frame, const Block& block, Buffer& buffer) const {
    const uint64_t first = frame * layout_.frame_stride + block.rows.begin * layout_.row_stride +
                           block.columns.begin * layout_.pixel_stride + block.bins.begin * layout_.bin_stride;
    const uint64_t offset = layout_.offset_bytes + first * layout_.numbers.bytes;
    const auto bytes =
        static_cast<size_t>(extent_bytes(layout_, block.rows.size(), block.columns.size(), block.bins.size()));
    if (source_.inflated) return source_.inflated->read(offset, bytes, buffer);
    auto* target = buffer.reserve<std::byte>(bytes);
    source_.file->read(offset, target, bytes, "the counts");
    return target;
  }

  /// Cut along the slowest axis, so that each piece lies together in the file, and other planes between its numbers
  /// take little memory.
  void add_in_pieces(size_t frame, IndexRange rows, std::byte* counts) {
    Block block{rows, {0, info().width}, {0, info().bins}};
    IndexRange* slowest = &block.rows;
    uint64_t stride = 0;
    for (const auto& [range, own] :
         {std::pair(&block.rows, layout_.row_stride), std::pair(&block.columns, layout_.pixel_stride),
          std::pair(&block.bins, layout_.bin_stride)}) {
      if (range->size() > 1 && own > stride) std::tie(slowest, stride) = std::pair(range, own);
    }
    const uint64_t piece_bytes =
        std::min<uint64_t>(source_.options.memory_bytes / 8, (slowest == &block.bins ? 64U : 4U) << 20U);
    const size_t step = std::max<uint64_t>(piece_bytes / std::max<uint64_t>(stride * layout_.numbers.bytes, 1), 1);
    const IndexRange whole = *slowest;
    for (size_t first = whole.begin; first < whole.end; first += step) {
      *slowest = {first, std::min(first + step, whole.end)};
      add(frame, block, counts + (block.rows.begin - rows.begin) * info().row_bytes());
    }
  }

  /// `counts` starts with the block's first row.
  void add(size_t frame, const Block& block, std::byte* counts) {
    const CubeInfo& cube = info();
    const std::byte* stored = fetch(frame, block, stored_);
    for (size_t row = 0; row < block.rows.size(); ++row) {
      for (size_t x = 0; x < block.columns.size(); ++x) {
        const std::byte* first = stored + (row * layout_.row_stride + x * layout_.pixel_stride) * layout_.numbers.bytes;
        const size_t cell = (row * cube.width + block.columns.begin + x) * cube.bins + block.bins.begin;
        decode_numbers(first, layout_.numbers, layout_.bin_stride, block.bins.size(), numbers_.data());
        add_to_counts(numbers_.data(), block.bins.size(), cube.type, counts + cell * sample_bytes(cube.type),
                      source_.options.allow_negative, source_.name);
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

ArrayLayout ArrayLayout::of(NumberType numbers, uint64_t offset_bytes, const ArrayAxes& axes, size_t channel) {
  // An axis of one has any stride, and the packed one is read fastest.
  const auto stride = [&](char letter, uint64_t packed) {
    return axes[letter].size > 1 ? axes[letter].stride : packed;
  };
  const uint64_t bins = axes['H'].size;
  return {numbers,           offset_bytes + channel * axes['C'].stride * numbers.bytes,
          axes['T'].stride,  stride('Y', axes['X'].size * bins),
          stride('X', bins), stride('H', 1),
          axes['Z'].stride};
}

void require_array(const ArraySource& source, const ArrayLayout& layout, const CubeInfo& info) {
  const auto bytes = static_cast<uint64_t>(std::min(whole_bytes(layout, info), 1e18));
  if (!source.inflated) {
    source.file->require(layout.offset_bytes, bytes, "the counts");
  } else if (layout.offset_bytes + bytes > source.inflated->size()) {
    bad_data("{} is truncated: its counts inflate to {} bytes, but their shape needs {}", source.name,
             source.inflated->size(), layout.offset_bytes + bytes);
  }
}

std::unique_ptr<Cube> open_array(const ArraySource& source, ArrayLayout layout, CubeInfo info, const Slice& slice) {
  require_array(source, layout, info);
  const IndexRange frames = slice.frames;
  layout.offset_bytes += slice.plane * layout.plane_stride * layout.numbers.bytes;
  info.type = source.options.reads_as_floats ? SampleType::kFloat : layout.numbers.sample_type(frames.size());
  auto cube = std::make_unique<ArrayCube>(source, layout, info, frames);
  const bool is_cheap = source.inflated ? source.inflated->is_held() : rows_lie_together(layout, info);
  if (is_cheap) return cube;
  return held_in_bands(std::move(cube), source.options.memory_bytes);
}

}  // namespace annflim
