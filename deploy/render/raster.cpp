#include "deploy/render/raster.h"

#include <libdeflate.h>
#include <png.h>

#include <cmath>
#include <cstring>
#include <memory>
#include <stdexcept>

#include "deploy/core/buffer.h"

namespace annflim {
namespace {

/// Each row as its differences from the row above or from the pixel before, led by PNG's number for that filter.
std::vector<uint8_t> filtered_rows(const Raster& raster) {
  const size_t width = raster.width;
  std::vector<uint8_t> bytes(raster.height * (1 + 3 * width));
  for (size_t y = 0; y < raster.height; ++y) {
    const Rgb* row = &raster.pixels[y * width];
    uint8_t* target = &bytes[y * (1 + 3 * width)];
    // An enlarged map repeats its rows, but for the colour bar on the right.
    const size_t repeated = width / 2;
    const bool is_repeat = y > 0 && std::memcmp(row, row - width, repeated * sizeof(Rgb)) == 0;
    *target++ = is_repeat ? PNG_FILTER_VALUE_UP : PNG_FILTER_VALUE_SUB;
    for (size_t x = is_repeat ? repeated : 0; x < width; ++x) {
      const Rgb own = row[x];
      const Rgb other = is_repeat ? (row - width)[x] : x > 0 ? row[x - 1] : Rgb{0, 0, 0};
      target[3 * x] = own.red - other.red;
      target[3 * x + 1] = own.green - other.green;
      target[3 * x + 2] = own.blue - other.blue;
    }
  }
  return bytes;
}

/// libpng's own packing, by zlib, takes as long as a network's fit.
std::vector<uint8_t> packed_rows(const Raster& raster) {
  // With few runs of equal pixels, packing would save a quarter of the file for a tenth of the whole command's time.
  size_t repeats = 0;
  constexpr size_t kStep = 61;
  for (size_t pixel = 1; pixel < raster.pixels.size(); pixel += kStep)
    repeats += raster.pixels[pixel] == raster.pixels[pixel - 1] ? kStep : 0;
  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> compressor(
      libdeflate_alloc_compressor(2 * repeats > raster.pixels.size() ? 1 : 0), libdeflate_free_compressor);
  if (!compressor) throw std::bad_alloc();
  const std::vector<uint8_t> rows = filtered_rows(raster);
  const size_t room = libdeflate_zlib_compress_bound(compressor.get(), rows.size());
  Buffer buffer;
  auto* packed = buffer.reserve<uint8_t>(room);
  return {packed, packed + libdeflate_zlib_compress(compressor.get(), rows.data(), rows.size(), packed, room)};
}

}  // namespace

std::string Raster::to_png(std::string text, double dpi) const {
  struct Writer {
    png_structp png = png_create_write_struct(
        PNG_LIBPNG_VER_STRING, nullptr, [](png_structp, const char* message) { throw std::runtime_error(message); },
        nullptr);
    png_infop info = png_create_info_struct(png);
    ~Writer() { png_destroy_write_struct(&png, &info); }
  } writer;
  if (writer.info == nullptr) throw std::bad_alloc();
  std::string file;
  const auto append = [](png_structp png, png_bytep bytes, size_t count) {
    static_cast<std::string*>(png_get_io_ptr(png))->append(reinterpret_cast<const char*>(bytes), count);
  };
  png_set_write_fn(writer.png, &file, append, [](png_structp) {});
  png_set_IHDR(writer.png, writer.info, width, height, 8, PNG_COLOR_TYPE_RGB, PNG_INTERLACE_NONE,
               PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  std::string keyword = kPngKeyword;
  const png_text chunk{PNG_TEXT_COMPRESSION_NONE, keyword.data(), text.data(), text.size()};
  if (!text.empty()) png_set_text(writer.png, writer.info, &chunk, 1);
  const auto per_metre = static_cast<png_uint_32>(std::lround(dpi * 1000 / kMmPerInch));
  if (per_metre > 0) png_set_pHYs(writer.png, writer.info, per_metre, per_metre, PNG_RESOLUTION_METER);
  png_write_info(writer.png, writer.info);
  const std::vector<uint8_t> packed = packed_rows(*this);
  png_write_chunk(writer.png, reinterpret_cast<png_const_bytep>("IDAT"), packed.data(), packed.size());
  png_write_chunk(writer.png, reinterpret_cast<png_const_bytep>("IEND"), nullptr, 0);
  return file;
}

}  // namespace annflim
