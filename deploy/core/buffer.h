#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <stdexcept>

namespace annflim {

constexpr size_t kBufferAlignment = 64;

/// Aligned memory that is not cleared and only grows.
class Buffer {
 public:
  /// Room for `count` values. Growing forgets the contents.
  template <class Value>
  Value* reserve(size_t count) {
    if (count * sizeof(Value) > bytes_) {
      // glibc cannot give an aligned block that was freed to the next of its size, so a series would grow without end.
      size_t room = count * sizeof(Value) + kBufferAlignment;
      data_.reset(::operator new(room));
      bytes_ = count * sizeof(Value);
      void* first = data_.get();
      skipped_ = static_cast<std::byte*>(std::align(kBufferAlignment, bytes_, first, room)) -
                 static_cast<std::byte*>(data_.get());
    }
    return reinterpret_cast<Value*>(static_cast<std::byte*>(data_.get()) + skipped_);
  }

 private:
  struct Release {
    void operator()(void* data) const { ::operator delete(data); }
  };
  std::unique_ptr<void, Release> data_;
  size_t bytes_ = 0, skipped_ = 0;
};

/// Hands out aligned pieces of one thread's working memory. A copy starts where its original stood, so pieces
/// that a callee takes are free again when it returns.
class Scratch {
 public:
  Scratch(Buffer& buffer, size_t bytes) : next_(buffer.reserve<std::byte>(bytes)), left_(bytes) {}

  /// What `take` uses up.
  template <class Value>
  static constexpr size_t bytes_for(size_t count) {
    return (count * sizeof(Value) + kBufferAlignment - 1) / kBufferAlignment * kBufferAlignment;
  }

  template <class Value>
  Value* take(size_t count) {
    const size_t bytes = bytes_for<Value>(count);
    if (bytes > left_) throw std::logic_error("an estimator took more scratch memory than it asked for");
    void* piece = next_;
    next_ += bytes;
    left_ -= bytes;
    return static_cast<Value*>(piece);
  }

 private:
  std::byte* next_;
  size_t left_;
};

}  // namespace annflim
