#include "deploy/io/regions/label_files.h"

#include <png.h>

#include <span>

#include "deploy/io/cube.h"

namespace annflim {
namespace {

/// libpng's state for one file. Its faults become errors.
class PngFile {
 public:
  explicit PngFile(InputFile& file)
      : file_(file),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, refuse, [](png_structp, const char*) {})),
        info_(png_create_info_struct(png_)) {
    if (info_ == nullptr) throw std::bad_alloc();
    png_set_read_fn(png_, this, [](png_structp png, png_bytep target, size_t bytes) {
      PngFile& self = *static_cast<PngFile*>(png_get_io_ptr(png));
      self.file_.read(self.offset_, target, bytes, "the picture");
      self.offset_ += bytes;
    });
  }
  ~PngFile() { png_destroy_read_struct(&png_, &info_, nullptr); }
  PngFile(const PngFile&) = delete;
  PngFile& operator=(const PngFile&) = delete;

  std::string text(std::string_view keyword) {
    png_read_info(png_, info_);
    png_textp texts = nullptr;
    const int count = png_get_text(png_, info_, &texts, nullptr);
    for (const png_text& text : std::span(texts, count)) {
      if (text.key == keyword) return text.text;
    }
    return "";
  }

  LabelImage labels() {
    // Deflate packs about a thousand bytes into one at best.
    constexpr double kMostPixelsInByte = 8 * 1040;
    png_read_info(png_, info_);
    LabelImage image{png_get_image_height(png_, info_), png_get_image_width(png_, info_)};
    CubeInfo{.height = image.height, .width = image.width, .bins = 1}.check(file_.name());
    file_.require(0, static_cast<uint64_t>(static_cast<double>(image.height * image.width) / kMostPixelsInByte),
                  "the picture");
    png_set_packing(png_);
    png_set_strip_alpha(png_);
    if (png_get_channels(png_, info_) >= 3) png_set_strip_16(png_);
    png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);

    const size_t row_bytes = png_get_rowbytes(png_, info_);
    std::vector<png_byte> bytes(image.height * row_bytes);
    std::vector<png_bytep> rows(image.height);
    for (size_t y = 0; y < image.height; ++y) rows[y] = &bytes[y * row_bytes];
    png_read_image(png_, rows.data());
    image.labels.resize(image.height * image.width);
    for (size_t index = 0, each = row_bytes / image.width; index < bytes.size(); ++index)
      image.labels[index / each] = image.labels[index / each] << 8U | bytes[index];
    return image;
  }

 private:
  static void refuse(png_structp png, const char* message) {
    bad_data("{} is truncated, broken or not a PNG file: {}",
             static_cast<PngFile*>(png_get_error_ptr(png))->file_.name(), message);
  }

  InputFile& file_;
  uint64_t offset_ = 0;
  png_structp png_;
  png_infop info_;
};

}  // namespace

LabelImage read_png_labels(InputFile& file) { return PngFile(file).labels(); }

std::string read_png_text(InputFile& file, std::string_view keyword) { return PngFile(file).text(keyword); }

}  // namespace annflim
