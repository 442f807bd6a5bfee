// SimFCS's referenced files: square images of the intensity, and of each harmonic's phase in degrees and modulation.
#include <zlib.h>

#include <cmath>
#include <cstring>
#include <numbers>

#include "deploy/core/text.h"
#include "deploy/io/cameras/image_sequence.h"
#include "deploy/io/readers.h"

namespace annflim {
namespace {

constexpr size_t kMostSimfcsSide = 4096;
constexpr size_t kSimfcsImages = 5;

/// A stream that goes on is cut off.
std::string inflated_start(const std::string& packed, size_t bytes, const std::string& name) {
  std::string plain(bytes, '\0');
  uLongf produced = bytes;
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-reinterpret-cast): zlib's bytes are unsigned.
  const int outcome = uncompress(reinterpret_cast<Bytef*>(plain.data()), &produced,
                                 reinterpret_cast<const Bytef*>(packed.data()), packed.size());
  if ((outcome != Z_OK && outcome != Z_BUF_ERROR) || produced != bytes)
    bad_data("{} is truncated, broken or no file of SimFCS", name);
  return plain;
}

}  // namespace

std::unique_ptr<DataFile> open_simfcs(InputFile file, const ReadOptions& options) {
  const bool is_packed = lowercase(to_utf8(file.path().extension())) == ".r64";
  // A reference decay as text may have the same ending.
  if (!is_packed && file.head(512).find('\0') == std::string::npos) return open_text_decay(std::move(file), options);
  std::string bytes = file.read_all(limit::kTableBytes, "a file of SimFCS");
  const size_t side = is_packed ? Field<uint32_t>{0}.in(inflated_start(bytes, 4, file.name()))
                                : static_cast<size_t>(std::lround(
                                      std::sqrt(static_cast<double>(bytes.size()) / (kSimfcsImages * sizeof(float)))));
  const size_t image_bytes = side * side * sizeof(float);
  if (side == 0 || side > kMostSimfcsSide ||
      (is_packed ? 3 * image_bytes > 1040 * bytes.size() : bytes.size() != kSimfcsImages * image_bytes))
    bad_data("{} is truncated, broken or no file of SimFCS, which has five square images", file.name());
  if (is_packed) bytes = inflated_start(bytes, 4 + 3 * image_bytes, file.name()).substr(4);
  auto read = [images = std::move(bytes), pixels = side * side](size_t /*channel*/, size_t /*frame*/, size_t part) {
    const auto at = [&](size_t image, size_t pixel) {
      return double{Field<float>{(image * pixels + pixel) * sizeof(float)}.in(images)};
    };
    std::vector<double> values(pixels);
    for (size_t pixel = 0; pixel < pixels; ++pixel) {
      const double phase = at(1, pixel) * std::numbers::pi / 180;
      values[pixel] = part == 0 ? at(0, pixel) : at(2, pixel) * (part == 1 ? std::cos(phase) : std::sin(phase));
    }
    return values;
  };
  return phasors_as_data_file({file.name(), "SimFCS phasors", {.height = side, .width = side}, 1, std::move(read)},
                              options);
}

}  // namespace annflim
