#include "deploy/io/arrays/borrowed_array.h"

#include <limits>

#include "deploy/core/error.h"
#include "deploy/io/arrays/array_cube.h"

namespace annflim {
namespace {

class BorrowedBytes : public Inflated {
 public:
  explicit BorrowedBytes(const void* data) : data_(static_cast<const std::byte*>(data)) {}

  /// The owner answers for that.
  uint64_t size() const override { return std::numeric_limits<uint64_t>::max(); }
  bool is_held() const override { return true; }
  const std::byte* read(uint64_t offset, size_t /*bytes*/, Buffer& /*buffer*/) override { return data_ + offset; }

 private:
  const std::byte* data_;
};

ArraySource source_of(const BorrowedArray& array, const std::string& name) {
  const ReadOptions options{.allow_negative = array.allow_negative};
  return {nullptr, options, name, std::make_shared<BorrowedBytes>(array.data)};
}

class BorrowedFile : public DataFile {
 public:
  BorrowedFile(const BorrowedArray& array, const std::string& name) : source_(source_of(array, name)), array_(array) {
    if (!array.numbers.is_supported()) bad_data("{} must hold integers or floats", name);
    CubeInfo info = CubeInfo::of(array.axes, name);
    info.type = array.numbers.sample_type();
    info.bin_width_ns = array.timing.bin_width_ns;
    info.period_ns = array.timing.period_ns;
    info.start_ns = array.timing.start_ns;
    info.gates = array.timing.gates;
    info.pulses_per_pixel = array.timing.pulses_per_pixel;
    info.check(name);
    format_ = "an array in memory";
    channels_.assign(std::max(array.channels, array.axes['C'].size), info);
    first_detector_ = array.first_detector;
  }

  std::unique_ptr<Cube> open(const Slice& slice, Log& /*log*/) override {
    const size_t stored_channel = std::min(slice.channel, array_.axes['C'].size - 1);
    return open_array(source_, ArrayLayout::of(array_.numbers, 0, array_.axes, stored_channel),
                      channels_[slice.channel], slice);
  }

 private:
  ArraySource source_;
  BorrowedArray array_;
};

}  // namespace

std::unique_ptr<DataFile> as_data_file(const BorrowedArray& array, const std::string& name) {
  return std::make_unique<BorrowedFile>(array, name);
}

}  // namespace annflim
