#include "deploy/io/inflate.h"

#include <libdeflate.h>
#include <zip.h>

#include <cstring>
#include <string>

#include "deploy/core/buffer.h"
#include "deploy/core/error.h"
#include "deploy/io/cube.h"

namespace annflim {
namespace {

std::shared_ptr<std::byte> room_for(uint64_t bytes, size_t packed_bytes, std::string_view file_name) {
  constexpr uint64_t kBestRatio = 1032;  // of deflate
  if (bytes / kBestRatio > packed_bytes) {
    bad_data("{} is truncated or broken: it declares {} bytes of counts, which its {} compressed bytes cannot hold",
             file_name, bytes, packed_bytes);
  }
  require_memory(static_cast<double>(bytes), file_name);
  const auto buffer = std::make_shared<Buffer>();
  return {buffer, buffer->reserve<std::byte>(bytes)};
}

template <class Decompress>
std::shared_ptr<std::byte> inflate(Decompress decompress, std::string_view packed, uint64_t bytes,
                                   std::string_view file_name) {
  auto data = room_for(bytes, packed.size(), file_name);
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> decompressor(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!decompressor) throw std::bad_alloc();
  if (decompress(decompressor.get(), packed.data(), packed.size(), data.get(), bytes, nullptr) != LIBDEFLATE_SUCCESS) {
    bad_data("{} is truncated or broken: its counts do not inflate to the {} bytes that it declares", file_name, bytes);
  }
  return data;
}

}  // namespace

std::shared_ptr<const std::byte> inflate_first_zip_member(std::string_view archive, uint64_t bytes,
                                                          std::string_view file_name) {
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

  // libzip only finds the member: libdeflate inflates it several times faster than zlib does.
  std::string packed(member.comp_size, '\0');
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> stream(zip_fopen_index(zip.get(), 0, ZIP_FL_COMPRESSED),
                                                                  zip_fclose);
  if (!stream || zip_fread(stream.get(), packed.data(), packed.size()) != std::ssize(packed)) {
    bad_data("{} is broken: its compressed counts cannot be read", file_name);
  }
  std::shared_ptr<std::byte> data;
  if (member.comp_method == ZIP_CM_DEFLATE) {
    data = inflate(libdeflate_deflate_decompress, packed, member.size, file_name);
  } else if (member.size == packed.size()) {
    data = room_for(member.size, packed.size(), file_name);
    std::memcpy(data.get(), packed.data(), packed.size());
  }
  if (!data || libdeflate_crc32(0, data.get(), member.size) != member.crc) {
    bad_data("{} is broken: its counts do not match their checksum", file_name);
  }
  return data;
}

std::shared_ptr<const std::byte> inflate_gzip(std::string_view packed, uint64_t bytes, std::string_view file_name) {
  return inflate(libdeflate_gzip_decompress, packed, bytes, file_name);
}

}  // namespace annflim
