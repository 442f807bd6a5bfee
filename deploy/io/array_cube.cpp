#include "deploy/io/array_cube.h"

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "deploy/core/error.h"

namespace annflim {
namespace {

/// From the first number of `rows` rows of one frame to the last. In a double, since headers can lie.
double extent_bytes(const ArrayLayout& layout, const CubeInfo& info, size_t rows, size_t frames = 1) {
  const auto reach = [](size_t count, uint64_t stride) {
    return static_cast<double>(count - 1) * static_cast<double>(stride);
  };
  return (1 + reach(frames, layout.frame_stride) + reach(rows, layout.row_stride) +
          reach(info.width, layout.pixel_stride) + reach(info.bins, layout.bin_stride)) *
         static_cast<double>(layout.numbers.bytes);
}

bool are_counts(const float* values, size_t count) {
  unsigned wrong = 0;
  for (size_t index = 0; index < count; ++index) wrong |= values[index] >= 0 && values[index] < 1e15F ? 0 : 1;
  return wrong == 0;
}

class ArrayCube : public Cube {
 public:
  ArrayCube(ArraySource source, const ArrayLayout& layout, const CubeInfo& info, IndexRange frames)
      : Cube(info), source_(std::move(source)), layout_(layout), frames_(frames) {}

  CountsView rows(IndexRange range, Buffer& buffer) override {
    const CubeInfo& cube = info();
    CountsView view{nullptr, cube.type, range.size() * cube.width, cube.bins};
    if (is_stored_ready()) {
      view.data = fetch(frames_.begin, range, buffer);
      if (cube.type != SampleType::kFloat ||
          are_counts(static_cast<const float*>(view.data), view.pixels * view.bins)) {
        return view;
      }
    }
    auto* counts = buffer.reserve<std::byte>(range.size() * cube.row_bytes());
    std::memset(counts, 0, range.size() * cube.row_bytes());
    for (size_t frame = frames_.begin; frame < frames_.end; ++frame)
      add(fetch(frame, range, stored_), range.size(), counts);
    view.data = counts;
    return view;
  }

 private:
  bool is_stored_ready() const {
    const CubeInfo& cube = info();
    return frames_.size() == 1 && layout_.numbers.is_stored_as(cube.type) && layout_.bin_stride == 1 &&
           layout_.pixel_stride == cube.bins && layout_.row_stride == cube.width * cube.bins;
  }

  const std::byte* fetch(size_t frame, IndexRange range, Buffer& buffer) const {
    const uint64_t offset = layout_.offset_bytes +
                            (frame * layout_.frame_stride + range.begin * layout_.row_stride) * layout_.numbers.bytes;
    if (source_.memory) return source_.memory.get() + offset;
    const auto bytes = static_cast<size_t>(extent_bytes(layout_, info(), range.size()));
    auto* target = buffer.reserve<std::byte>(bytes);
    source_.file->read(offset, target, bytes, "the counts");
    return target;
  }

  void add(const std::byte* stored, size_t rows, std::byte* counts) const {
    const CubeInfo& cube = info();
    std::vector<double> numbers(cube.bins);
    for (size_t row = 0; row < rows; ++row) {
      for (size_t x = 0; x < cube.width; ++x, counts += cube.bins * sample_bytes(cube.type)) {
        const std::byte* first = stored + (row * layout_.row_stride + x * layout_.pixel_stride) * layout_.numbers.bytes;
        decode_numbers(first, layout_.numbers, layout_.bin_stride, cube.bins, numbers.data());
        add_to_counts(numbers.data(), cube.bins, cube.type, counts, source_.allow_negative, source_.file->name());
      }
    }
  }

  ArraySource source_;
  ArrayLayout layout_;
  IndexRange frames_;
  Buffer stored_;
};

}  // namespace

void require_array(const ArraySource& source, const ArrayLayout& layout, const CubeInfo& info) {
  const auto bytes = static_cast<uint64_t>(std::min(extent_bytes(layout, info, info.height, info.frames), 1e18));
  if (!source.memory) {
    source.file->require(layout.offset_bytes, bytes, "the counts");
  } else if (layout.offset_bytes + bytes > source.memory_bytes) {
    bad_data("{} is truncated: its counts inflate to {} bytes, but their shape needs {}", source.file->name(),
             source.memory_bytes, layout.offset_bytes + bytes);
  }
}

std::unique_ptr<Cube> open_array(ArraySource source, const ArrayLayout& layout, CubeInfo info, IndexRange frames) {
  require_array(source, layout, info);
  ArrayLayout place = layout;
  const bool rows_lie_together =
      extent_bytes(layout, info, 1) <= 8.0 * static_cast<double>(info.width * info.bins * layout.numbers.bytes) &&
      (info.height == 1 || layout.row_stride >= info.width * info.bins);
  if (!source.memory && !rows_lie_together) {
    const double bytes = extent_bytes(layout, info, info.height, info.frames);
    require_memory(bytes, source.file->name());
    const auto whole = std::make_shared<Buffer>();
    auto* data = whole->reserve<std::byte>(static_cast<size_t>(bytes));
    source.file->read(layout.offset_bytes, data, static_cast<size_t>(bytes), "the counts");
    source.memory = {whole, data};
    place.offset_bytes = 0;
  }
  info.type = layout.numbers.sample_type(frames.size());
  return std::make_unique<ArrayCube>(std::move(source), place, info, frames);
}

}  // namespace annflim
