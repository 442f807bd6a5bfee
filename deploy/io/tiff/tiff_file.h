#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "deploy/core/counts.h"
#include "deploy/io/numbers.h"
#include "deploy/io/output_file.h"
#include "deploy/io/regions/label_image.h"

struct tiff;

namespace annflim {

struct TiffPage {
  size_t height = 0;
  size_t width = 0;
  size_t samples = 1;  ///< For each pixel, without alpha.
  NumberType numbers;
  std::string description;
  bool is_planar = false;  ///< Each sample is stored as a picture of its own.
  double pixels_per_unit = 0, rows_per_unit = 0;
  bool is_unit_cm = false;
};

/// A TIFF file through libtiff, whose complaints become errors that name the file.
class TiffFile {
 public:
  static TiffFile to_read(const std::filesystem::path& path);
  static TiffFile to_write(const std::filesystem::path& draft, std::string name, double expected_bytes);

  size_t count_pages();
  /// Moves to a page. Going to the next one is quick.
  TiffPage go_to(size_t page);
  /// The values of the page that `go_to` last returned, as (sample, y, x).
  std::vector<double> read_values(const TiffPage& page);

  /// Where they lie, and in which byte order, unless they are compressed.
  std::optional<uint64_t> plain_values_at() const;
  bool is_big_endian() const;

  void append_page(const void* values, SampleType type, size_t height, size_t width, const std::string& description,
                   double pixel_size_um = 0);
  void finish();

 private:
  TiffFile(const std::filesystem::path& path, std::string name, const char* mode);
  void check(bool succeeded) const;
  template <class Value>
  Value field(uint32_t tag) const;

  std::string name_;
  bool is_writing_;
  std::unique_ptr<std::string> complaint_;
  std::unique_ptr<tiff, void (*)(tiff*)> handle_;
};

/// Fractions are rounded away from zero, NaN is 0, and a colour is one label.
/// The file has one page for all `planes` of a stack, or a page for each.
LabelImage read_tiff_labels(const std::filesystem::path& path, size_t plane = 0, size_t planes = 1);
/// As whole numbers, which napari takes for labels.
void write_tiff_labels(size_t planes, const std::function<LabelImage(size_t plane)>& labels_of, double pixel_size_um,
                       const OutputFile& output);

/// The values of a file of one grey page. Throws unless it has this size.
std::vector<float> read_grey_image(const std::filesystem::path& path, size_t height, size_t width);

}  // namespace annflim
