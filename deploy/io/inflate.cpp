#include "deploy/io/inflate.h"

#include <libdeflate.h>
#include <lz4frame.h>
#include <zip.h>
#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>

#include "deploy/core/error.h"
#include "deploy/core/huge_pages.h"

namespace annflim {
namespace {

struct Packed {
  enum class Kind : uint8_t { kStored, kDeflate, kGzip, kLz4 };

  std::string data;
  Kind kind;
  uint64_t bytes;
  std::optional<uint32_t> crc;  ///< gzip checks its own.
  std::string file_name;

  [[noreturn]] void refuse() const {
    bad_data("{} is truncated or broken: its counts do not inflate to the {} bytes that it declares", file_name, bytes);
  }
  void require_crc(uint32_t found) const {
    if (crc && found != *crc) bad_data("{} is broken: its counts do not match their checksum", file_name);
  }
};

void decompress_lz4(const Packed& packed, std::byte* target) {
  LZ4F_dctx* created = nullptr;
  if (LZ4F_isError(LZ4F_createDecompressionContext(&created, LZ4F_VERSION)) != 0) throw std::bad_alloc();
  const std::unique_ptr<LZ4F_dctx, decltype(&LZ4F_freeDecompressionContext)> context(created,
                                                                                     LZ4F_freeDecompressionContext);
  size_t produced = packed.bytes;
  size_t consumed = packed.data.size();
  if (LZ4F_decompress(created, target, &produced, packed.data.data(), &consumed, nullptr) != 0 ||
      produced != packed.bytes)
    packed.refuse();
}

/// By libdeflate, which is several times faster than zlib, but cannot stop halfway.
class Held : public Inflated {
 public:
  explicit Held(const Packed& packed) : size_(packed.bytes), data_(storage_.reserve<std::byte>(size_)) {
    prefer_huge_pages(data_, size_);
    if (packed.kind == Packed::Kind::kStored) {
      if (packed.data.size() != size_) packed.refuse();
      std::memcpy(data_, packed.data.data(), size_);
    } else if (packed.kind == Packed::Kind::kLz4) {
      decompress_lz4(packed, data_);
    } else {
      const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> decompressor(
          libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
      if (!decompressor) throw std::bad_alloc();
      const auto decompress =
          packed.kind == Packed::Kind::kGzip ? libdeflate_gzip_decompress : libdeflate_deflate_decompress;
      if (decompress(decompressor.get(), packed.data.data(), packed.data.size(), data_, size_, nullptr) !=
          LIBDEFLATE_SUCCESS)
        packed.refuse();
    }
    if (packed.crc) packed.require_crc(libdeflate_crc32(0, data_, size_));
  }

  uint64_t size() const override { return size_; }
  bool is_held() const override { return true; }
  const std::byte* read(uint64_t offset, size_t /*bytes*/, Buffer& /*buffer*/) override { return data_ + offset; }

 private:
  Buffer storage_;
  uint64_t size_;
  std::byte* data_;
};

class Streamed : public Inflated {
 public:
  /// With `checks_first` it goes through it all once, so that a broken file is refused before any of it is used.
  Streamed(Packed packed, bool checks_first) : packed_(std::move(packed)), stream_(new z_stream{}) {
    if (inflateInit2(stream_.get(), packed_.kind == Packed::Kind::kGzip ? MAX_WBITS + 16 : -MAX_WBITS) != Z_OK)
      throw std::bad_alloc();
    if (checks_first) require_end(skip_to(size()));
  }

  void require_end(uint32_t crc) {
    packed_.require_crc(crc);
    std::byte past_the_end{};
    if (produce(&past_the_end, 1) != 0 || !has_ended_) packed_.refuse();
  }

  uint64_t size() const override { return packed_.bytes; }
  bool is_held() const override { return false; }

  const std::byte* read(uint64_t offset, size_t bytes, Buffer& buffer) override {
    if (offset < produced_) {
      inflateReset(stream_.get());
      consumed_ = produced_ = 0;
      has_ended_ = false;
    }
    skip_to(offset);
    auto* target = buffer.reserve<std::byte>(bytes);
    if (produce(target, bytes) != bytes) packed_.refuse();
    return target;
  }

 private:
  struct End {
    void operator()(z_stream* stream) const {
      inflateEnd(stream);
      delete stream;
    }
  };

  /// Returns the checksum of what it skipped.
  uint32_t skip_to(uint64_t offset) {
    uint32_t crc = 0;
    while (produced_ < offset) {
      const size_t bytes = std::min<uint64_t>(offset - produced_, 1U << 18U);
      auto* piece = skipped_.reserve<std::byte>(bytes);
      if (produce(piece, bytes) != bytes) packed_.refuse();
      crc = libdeflate_crc32(crc, piece, bytes);
    }
    return crc;
  }

  size_t produce(std::byte* target, size_t bytes) {
    constexpr size_t kMostAtOnce = 1U << 30U;
    size_t done = 0;
    while (done < bytes && !has_ended_) {
      const uInt given = stream_->avail_in = std::min(packed_.data.size() - consumed_, kMostAtOnce);
      const uInt room = stream_->avail_out = std::min(bytes - done, kMostAtOnce);
      stream_->next_in = reinterpret_cast<Bytef*>(packed_.data.data() + consumed_);
      stream_->next_out = reinterpret_cast<Bytef*>(target + done);
      const int outcome = inflate(stream_.get(), Z_NO_FLUSH);
      if (outcome != Z_OK && outcome != Z_STREAM_END) packed_.refuse();
      has_ended_ = outcome == Z_STREAM_END;
      consumed_ += given - stream_->avail_in;
      done += room - stream_->avail_out;
    }
    produced_ += done;
    return done;
  }

  Packed packed_;
  std::unique_ptr<z_stream, End> stream_;
  size_t consumed_ = 0;
  uint64_t produced_ = 0;
  bool has_ended_ = false;
  Buffer skipped_;
};

/// Dim counts are read once, in order, into a list of photons. Finding fresh memory for them all would take longer
/// than inflating them. Any other way of reading has them held.
class HeldIfReadAgain : public Inflated {
 public:
  explicit HeldIfReadAgain(Packed packed) : packed_(packed), stream_(std::move(packed), false) {}

  uint64_t size() const override { return packed_.bytes; }
  bool is_held() const override { return true; }

  const std::byte* read(uint64_t offset, size_t bytes, Buffer& buffer) override {
    if (!held_ && offset != read_) held_.emplace(packed_);
    if (held_) return held_->read(offset, bytes, buffer);
    const std::byte* piece = stream_.read(offset, bytes, buffer);
    crc_ = libdeflate_crc32(crc_, piece, bytes);
    read_ += bytes;
    if (read_ == size()) stream_.require_end(crc_);
    return piece;
  }

 private:
  Packed packed_;
  Streamed stream_;
  std::optional<Held> held_;
  uint64_t read_ = 0;
  uint32_t crc_ = 0;
};

std::shared_ptr<Inflated> inflated(Packed packed, uint64_t memory_bytes, bool is_read_whole = false) {
  constexpr uint64_t kBestRatio = 1032;  // of deflate
  if (packed.bytes / kBestRatio > packed.data.size()) {
    bad_data("{} is truncated or broken: it declares {} bytes of counts, which its {} compressed bytes cannot hold",
             packed.file_name, packed.bytes, packed.data.size());
  }
  constexpr uint64_t kLargeBytes = 16 << 20;
  // Bright counts do not shrink nearly so much.
  constexpr uint64_t kRatioOfDimCounts = 20;
  if (is_read_whole && packed.bytes >= kLargeBytes && packed.bytes <= memory_bytes &&
      packed.bytes / kRatioOfDimCounts > packed.data.size())
    return std::make_shared<HeldIfReadAgain>(std::move(packed));
  if (packed.bytes <= memory_bytes || packed.kind == Packed::Kind::kStored) return std::make_shared<Held>(packed);
  return std::make_shared<Streamed>(std::move(packed), true);
}

}  // namespace

std::shared_ptr<Inflated> inflate_first_zip_member(std::string_view archive, uint64_t bytes, uint64_t memory_bytes,
                                                   const std::string& file_name, uint64_t image_bytes) {
  zip_source_t* source = zip_source_buffer_create(archive.data(), archive.size(), 0, nullptr);
  const std::unique_ptr<zip_t, decltype(&zip_discard)> zip(zip_open_from_source(source, ZIP_RDONLY, nullptr),
                                                           zip_discard);
  if (!zip) zip_source_free(source);
  zip_stat_t member{};
  if (!zip || zip_stat_index(zip.get(), 0, 0, &member) != 0 || member.comp_size > archive.size()) {
    bad_data("{} is truncated or broken: its compressed counts are not a whole ZIP archive", file_name);
  }
  if (member.size < bytes || (member.comp_method != ZIP_CM_DEFLATE && member.comp_method != ZIP_CM_STORE)) {
    bad_data("{} is truncated or broken: its ZIP archive holds {} bytes by method {}, but {} deflated ones are wanted",
             file_name, member.size, member.comp_method, bytes);
  }
  // libzip only finds the member.
  std::string packed(member.comp_size, '\0');
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> stream(zip_fopen_index(zip.get(), 0, ZIP_FL_COMPRESSED),
                                                                  zip_fclose);
  if (!stream || zip_fread(stream.get(), packed.data(), packed.size()) != std::ssize(packed)) {
    bad_data("{} is broken: its compressed counts cannot be read", file_name);
  }
  const auto kind = member.comp_method == ZIP_CM_STORE ? Packed::Kind::kStored : Packed::Kind::kDeflate;
  return inflated({std::move(packed), kind, member.size, member.crc, file_name}, memory_bytes,
                  image_bytes == member.size);
}

std::shared_ptr<Inflated> inflate_lz4_frame(std::string packed, uint64_t bytes, const std::string& file_name) {
  return inflated({std::move(packed), Packed::Kind::kLz4, bytes, std::nullopt, file_name}, bytes);
}

std::shared_ptr<Inflated> inflate_gzip(std::string packed, uint64_t bytes, uint64_t memory_bytes,
                                       const std::string& file_name) {
  return inflated({std::move(packed), Packed::Kind::kGzip, bytes, std::nullopt, file_name}, memory_bytes);
}

}  // namespace annflim
