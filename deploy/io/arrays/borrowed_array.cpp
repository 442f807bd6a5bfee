#include "deploy/io/arrays/borrowed_array.h"

#include <limits>

#include "deploy/core/error.h"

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

class BorrowedArray : public DataFile {
 public:
  BorrowedArray(ArraySource source, const ArrayLayout& layout, const CubeInfo& info, size_t channels)
      : source_(std::move(source)), layout_(layout) {
    format_ = "an array in memory";
    channels_.assign(channels, info);
  }

  std::unique_ptr<Cube> open(size_t channel, IndexRange frames, Log& /*log*/) override {
    return open_array(source_, layout_, channels_[channel], frames);
  }

 private:
  ArraySource source_;
  ArrayLayout layout_;
};

}  // namespace

std::unique_ptr<DataFile> borrow_array(const void* data, const ArrayLayout& layout, CubeInfo info,
                                       const std::string& name, size_t channels) {
  if (!layout.numbers.is_supported()) bad_data("{} must hold integers or floats", name);
  info.type = layout.numbers.sample_type();
  info.check(name);
  return std::make_unique<BorrowedArray>(ArraySource{nullptr, {}, name, std::make_shared<BorrowedBytes>(data)}, layout,
                                         info, channels);
}

}  // namespace annflim
