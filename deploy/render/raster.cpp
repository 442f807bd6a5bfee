#include "deploy/render/raster.h"

#include <png.h>
#include <zlib.h>

#include <cstring>
#include <stdexcept>

namespace annflim {

std::string Raster::to_png(std::string text) const {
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
  // A search for repeats in a noisy map finds none, and takes as long as the fit. Runs of equal pixels are enough.
  // With few of those, packing would save a quarter of the file for a tenth of the whole command's time.
  size_t repeats = 0;
  constexpr size_t kStep = 61;
  for (size_t pixel = 1; pixel < pixels.size(); pixel += kStep)
    repeats += pixels[pixel] == pixels[pixel - 1] ? kStep : 0;
  const bool packs = 2 * repeats > pixels.size();
  png_set_filter(writer.png, PNG_FILTER_TYPE_BASE, packs ? PNG_FILTER_SUB | PNG_FILTER_UP : PNG_FILTER_NONE);
  png_set_compression_level(writer.png, packs ? Z_BEST_SPEED : Z_NO_COMPRESSION);
  png_set_compression_strategy(writer.png, Z_RLE);
  std::string keyword = kPngKeyword;
  const png_text chunk{PNG_TEXT_COMPRESSION_NONE, keyword.data(), text.data(), text.size()};
  if (!text.empty()) png_set_text(writer.png, writer.info, &chunk, 1);
  png_write_info(writer.png, writer.info);
  png_set_filler(writer.png, 0, PNG_FILLER_AFTER);
  for (size_t y = 0; y < height; ++y) {
    const Rgb* row = &pixels[y * width];
    // An enlarged map repeats its rows, but for the colour bar on the right.
    if (packs && y > 0) {
      const bool is_repeat = std::memcmp(row, row - width, width / 2 * sizeof(Rgb)) == 0;
      png_set_filter(writer.png, PNG_FILTER_TYPE_BASE, is_repeat ? PNG_FILTER_UP : PNG_FILTER_SUB);
    }
    png_write_row(writer.png, &row->red);
  }
  png_write_end(writer.png, nullptr);
  return file;
}

}  // namespace annflim
