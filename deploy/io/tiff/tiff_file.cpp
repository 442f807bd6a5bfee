#include "deploy/io/tiff/tiff_file.h"

#include <tiffio.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <utility>

#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/io/cube.h"
#include "deploy/io/input_file.h"

namespace annflim {
namespace {

int keep_complaint(TIFF* /*tiff*/, void* complaint, const char* /*module*/, const char* format, va_list arguments) {
  std::array<char, 300> text{};
  std::vsnprintf(text.data(), text.size(), format, arguments);
  if (auto& kept = *static_cast<std::string*>(complaint); kept.empty()) kept = text.data();
  return 1;
}

int ignore_warning(TIFF* /*tiff*/, void* /*user*/, const char* /*module*/, const char* /*format*/,
                   va_list /*arguments*/) {
  return 1;
}

/// Strips and tiles alike: rectangles, each of one sample or of all.
struct Chunks {
  size_t height, width, samples;
  size_t row_bytes;
  bool is_bilevel;
};

void decode_row(const std::byte* row, const Chunks& chunks, NumberType numbers, size_t sample, size_t count,
                double* target) {
  if (!chunks.is_bilevel) return decode_numbers(row + sample * numbers.bytes, numbers, chunks.samples, count, target);
  for (size_t x = 0; x < count; ++x) {
    const size_t bit = x * chunks.samples + sample;
    target[x] = (std::to_integer<unsigned>(row[bit / 8]) >> (7 - bit % 8)) & 1U;
  }
}

}  // namespace

TiffFile::TiffFile(const std::filesystem::path& path, std::string name, const char* mode)
    : name_(std::move(name)),
      is_writing_(mode[0] == 'w'),
      complaint_(std::make_unique<std::string>()),
      handle_(nullptr, TIFFClose) {
  const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(TIFFOpenOptionsAlloc(),
                                                                                 TIFFOpenOptionsFree);
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), keep_complaint, complaint_.get());
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), ignore_warning, nullptr);
  TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), static_cast<tmsize_t>(limit::kRowBytes));
#ifdef _WIN32
  handle_.reset(TIFFOpenWExt(path.c_str(), mode, options.get()));
#else
  handle_.reset(TIFFOpenExt(path.c_str(), mode, options.get()));
#endif
  check(handle_ != nullptr);
}

TiffFile TiffFile::to_read(const std::filesystem::path& path) {
  // 'm': without a memory map, which a file that shrinks would turn into a crash.
  return {path, InputFile(path).name(), "rm"};
}

TiffFile TiffFile::to_write(const std::filesystem::path& draft, std::string name, double expected_bytes) {
  return {draft, std::move(name), expected_bytes > 3.5e9 ? "w8" : "w"};
}

void TiffFile::check(bool succeeded) const {
  if (succeeded) return;
  if (is_writing_) bad_data("cannot write {}: {}", name_, cause_of_failed_write(*complaint_));
  bad_data("{} is truncated, broken or not a TIFF file: {}", name_, *complaint_);
}

template <class Value>
Value TiffFile::field(uint32_t tag) const {
  Value value{};
  TIFFGetFieldDefaulted(handle_.get(), tag, &value);
  return value;
}

size_t TiffFile::count_pages() {
  complaint_->clear();
  const size_t pages = TIFFNumberOfDirectories(handle_.get());
  check(complaint_->empty());
  return pages;
}

TiffPage TiffFile::go_to(size_t page) {
  TIFF* file = handle_.get();
  complaint_->clear();
  if (page == TIFFCurrentDirectory(file) + size_t{1}) {
    check(TIFFReadDirectory(file) == 1);
  } else if (page != TIFFCurrentDirectory(file)) {
    check(TIFFSetDirectory(file, static_cast<tdir_t>(page)) == 1);
  }
  const auto bits = field<uint16_t>(TIFFTAG_BITSPERSAMPLE);
  const auto format = field<uint16_t>(TIFFTAG_SAMPLEFORMAT);
  const auto kind = format == SAMPLEFORMAT_IEEEFP ? NumberType::Kind::kFloat
                    : format == SAMPLEFORMAT_INT  ? NumberType::Kind::kSigned
                                                  : NumberType::Kind::kUnsigned;
  TiffPage about{field<uint32_t>(TIFFTAG_IMAGELENGTH),
                 field<uint32_t>(TIFFTAG_IMAGEWIDTH),
                 field<uint16_t>(TIFFTAG_SAMPLESPERPIXEL),
                 {kind, bits == 1 ? 1U : bits / 8U}};
  if ((bits != 1 && bits % 8 != 0) || format > SAMPLEFORMAT_VOID || !about.numbers.is_supported()) {
    bad_data("{} has samples of {} bits in format {}, which annflim cannot read", name_, bits, format);
  }
  if (field<uint16_t>(TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_RGB) about.samples = std::min<size_t>(about.samples, 3);
  CubeInfo{.height = about.height, .width = about.width, .bins = about.samples}.check(name_);
  require_memory(8.0 * static_cast<double>(about.height * about.width * about.samples), name_);
  if (const char* text = field<char*>(TIFFTAG_IMAGEDESCRIPTION)) about.description = text;
  about.is_planar = field<uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
  about.pixels_per_unit = field<float>(TIFFTAG_XRESOLUTION);
  about.rows_per_unit = field<float>(TIFFTAG_YRESOLUTION);
  about.is_unit_cm = field<uint16_t>(TIFFTAG_RESOLUTIONUNIT) == RESUNIT_CENTIMETER;
  return about;
}

std::optional<uint64_t> TiffFile::plain_values_at() const {
  if (field<uint16_t>(TIFFTAG_COMPRESSION) != COMPRESSION_NONE || TIFFIsTiled(handle_.get()) != 0 ||
      field<uint16_t>(TIFFTAG_BITSPERSAMPLE) == 1)
    return std::nullopt;
  return TIFFGetStrileOffset(handle_.get(), 0);
}

bool TiffFile::is_big_endian() const { return TIFFIsBigEndian(handle_.get()) != 0; }

std::vector<double> TiffFile::read_values(const TiffPage& page) {
  TIFF* file = handle_.get();
  const bool is_tiled = TIFFIsTiled(file) != 0;
  const Chunks chunks{is_tiled ? field<uint32_t>(TIFFTAG_TILELENGTH)
                               : std::min<size_t>(field<uint32_t>(TIFFTAG_ROWSPERSTRIP), page.height),
                      is_tiled ? field<uint32_t>(TIFFTAG_TILEWIDTH) : page.width,
                      page.is_planar ? size_t{1} : field<uint16_t>(TIFFTAG_SAMPLESPERPIXEL),
                      is_tiled ? TIFFTileRowSize64(file) : TIFFScanlineSize64(file),
                      field<uint16_t>(TIFFTAG_BITSPERSAMPLE) == 1};
  const size_t bits = chunks.is_bilevel ? 1 : 8 * page.numbers.bytes;
  check(chunks.height > 0 && chunks.width > 0 && 8 * chunks.row_bytes >= chunks.width * chunks.samples * bits &&
        static_cast<double>(chunks.height) * static_cast<double>(chunks.row_bytes) <= limit::kRowBytes);
  Buffer chunk_buffer;
  auto* chunk = chunk_buffer.reserve<std::byte>(chunks.height * chunks.row_bytes);
  std::vector<double> values;

  for (size_t plane = 0; plane < page.samples; plane += chunks.samples) {
    for (size_t top = 0; top < page.height; top += chunks.height) {
      for (size_t left = 0; left < page.width; left += chunks.width) {
        const size_t rows = std::min(chunks.height, page.height - top);
        const auto bytes = static_cast<tmsize_t>(rows * chunks.row_bytes);
        const auto sample = static_cast<uint16_t>(plane);
        check((is_tiled ? TIFFReadEncodedTile(file, TIFFComputeTile(file, left, top, 0, sample), chunk, bytes)
                        : TIFFReadEncodedStrip(file, TIFFComputeStrip(file, top, sample), chunk, bytes)) == bytes);
        // Only now, so that a header without its pixels takes no memory.
        values.resize(page.samples * page.height * page.width);
        for (size_t inner = 0; inner < std::min(chunks.samples, page.samples); ++inner) {
          for (size_t row = 0; row < rows; ++row) {
            decode_row(chunk + row * chunks.row_bytes, chunks, page.numbers, inner,
                       std::min(chunks.width, page.width - left),
                       &values[((plane + inner) * page.height + top + row) * page.width + left]);
          }
        }
      }
    }
  }
  return values;
}

void TiffFile::append_page(const void* values, SampleType type, size_t height, size_t width,
                           const std::string& description, double pixel_size_um) {
  TIFF* file = handle_.get();
  TIFFSetField(file, TIFFTAG_IMAGEWIDTH, static_cast<uint32_t>(width));
  TIFFSetField(file, TIFFTAG_IMAGELENGTH, static_cast<uint32_t>(height));
  TIFFSetField(file, TIFFTAG_ROWSPERSTRIP, static_cast<uint32_t>(height));
  TIFFSetField(file, TIFFTAG_BITSPERSAMPLE, static_cast<int>(8 * sample_bytes(type)));
  TIFFSetField(file, TIFFTAG_SAMPLEFORMAT, type == SampleType::kFloat ? SAMPLEFORMAT_IEEEFP : SAMPLEFORMAT_UINT);
  TIFFSetField(file, TIFFTAG_SAMPLESPERPIXEL, 1);
  TIFFSetField(file, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  TIFFSetField(file, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
  if (!description.empty()) TIFFSetField(file, TIFFTAG_IMAGEDESCRIPTION, description.c_str());
  if (pixel_size_um > 0) {
    TIFFSetField(file, TIFFTAG_RESOLUTIONUNIT, RESUNIT_CENTIMETER);
    TIFFSetField(file, TIFFTAG_XRESOLUTION, 1e4 / pixel_size_um);
    TIFFSetField(file, TIFFTAG_YRESOLUTION, 1e4 / pixel_size_um);
  }
  const auto bytes = static_cast<tmsize_t>(height * width * sample_bytes(type));
  check(TIFFWriteRawStrip(file, 0, const_cast<void*>(values), bytes) == bytes && TIFFWriteDirectory(file) == 1);
}

void TiffFile::finish() {
  check(TIFFFlush(handle_.get()) == 1);
  handle_.reset();
}

std::vector<float> read_grey_image(const std::filesystem::path& path, size_t height, size_t width) {
  TiffFile file = TiffFile::to_read(path);
  const size_t pages = file.count_pages();
  const TiffPage page = file.go_to(0);
  if (pages * page.samples != 1 || page.height != height || page.width != width) {
    bad_data("{} has {} images of {} x {} pixels, but must have one of {} x {}", to_utf8(path), pages * page.samples,
             page.height, page.width, height, width);
  }
  const std::vector<double> values = file.read_values(page);
  if (!std::ranges::all_of(values, [](double value) { return std::abs(value) < 1e30; }))
    bad_data("{} holds NaN or an infinite value", to_utf8(path));
  return {values.begin(), values.end()};
}

void write_tiff_labels(size_t planes, const std::function<LabelImage(size_t plane)>& labels_of, double pixel_size_um,
                       const OutputFile& output) {
  TiffFile file = TiffFile::to_write(output.draft(), to_utf8(output.path()),
                                     4.0 * static_cast<double>(planes * labels_of(0).labels.size()));
  for (size_t plane = 0; plane < planes; ++plane) {
    const LabelImage image = labels_of(plane);
    file.append_page(image.labels.data(), SampleType::kUint32, image.height, image.width, "", pixel_size_um);
  }
  file.finish();
}

LabelImage read_tiff_labels(const std::filesystem::path& path, size_t plane, size_t planes) {
  TiffFile file = TiffFile::to_read(path);
  const size_t pages = file.count_pages();
  if (pages != 1 && pages != planes) {
    bad_data("{} has {} pages, but a mask or an image of regions has one{}", to_utf8(path), pages,
             planes > 1 ? fmt::format(", or one for each of the {} planes", planes) : "");
  }
  const TiffPage page = file.go_to(pages > 1 ? plane : 0);
  const std::vector<double> values = file.read_values(page);
  LabelImage image{page.height, page.width, std::vector<uint32_t>(page.height * page.width)};
  const size_t colours = page.samples >= 3 ? 3 : 1;
  for (size_t index = 0; index < colours * image.labels.size(); ++index) {
    const double value = std::isnan(values[index]) ? 0 : std::min(std::ceil(std::abs(values[index])), 4294967295.0);
    uint32_t& label = image.labels[index % image.labels.size()];
    label = label << 8U | static_cast<uint32_t>(value);
  }
  return image;
}

}  // namespace annflim
