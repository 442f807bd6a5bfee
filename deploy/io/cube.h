#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "deploy/core/array_axes.h"
#include "deploy/core/buffer.h"
#include "deploy/core/counts.h"
#include "deploy/core/gates.h"
#include "deploy/core/interval.h"
#include "deploy/core/photons.h"
#include "deploy/io/header_overrides.h"

namespace annflim {

/// Sizes past which a file is refused before memory is taken. docs/files.md states them.
namespace limit {
constexpr uint64_t kPixels = uint64_t{1} << 28U;
constexpr uint64_t kBins = uint64_t{1} << 17U;
constexpr uint64_t kFrames = uint64_t{1} << 24U;
constexpr uint64_t kChannels = uint64_t{1} << 16U;
constexpr uint64_t kPlanes = uint64_t{1} << 16U;
constexpr uint64_t kRowBytes = uint64_t{1} << 31U;
/// For what must be held whole, as a training set is.
constexpr uint64_t kMemoryBytes = uint64_t{16} << 30U;
/// For the image of a photon stream.
constexpr uint64_t kScanBytes = uint64_t{256} << 30U;
constexpr uint64_t kTextBytes = uint64_t{64} << 20U;
/// For a table of regions.
constexpr uint64_t kTableBytes = uint64_t{1} << 30U;
constexpr uint64_t kLineBytes = uint64_t{1} << 20U;
}  // namespace limit

/// One channel of a file: frames of planes of histograms.
struct CubeInfo {
  size_t height = 1;
  size_t width = 1;
  size_t bins = 0;
  size_t frames = 1;
  SampleType type = SampleType::kUint16;
  std::optional<double> bin_width_ns;
  std::optional<double> period_ns;
  double start_ns = 0;  ///< Of the first bin.
  std::optional<double> pixel_size_um;
  std::optional<double> pulses_per_pixel;  ///< Over the frames that are summed.
  size_t planes = 1;
  std::optional<double> duration_s;  ///< Of the whole recording.
  SharedGates gates;                 ///< Of a camera, in the order of its images.

  /// The sizes of the axes but C. Throws on more channels than the limit.
  static CubeInfo of(const ArrayAxes& axes, std::string_view file_name);

  size_t pixels() const { return height * width; }
  size_t row_bytes() const { return width * bins * sample_bytes(type); }
  /// Throws on an empty shape, or one past the limits. Forgets timing that no instrument has.
  void check(std::string_view file_name);
};

void require_memory(double bytes, std::string_view file_name);
/// A live frame is held whole, and its cells are counted in 32 bits.
void require_frame_fits(const CubeInfo& info, uint64_t memory_bytes, std::string_view file_name);

struct ReadOptions {
  std::string dataset;          ///< In an HDF5 file; empty for its only cube.
  bool allow_negative = false;  ///< An IRF may have had its floor subtracted already.
  /// For counts that cannot be read row by row, such as photon streams. More than this are decoded in bands.
  uint64_t memory_bytes = uint64_t{4} << 30U;
  bool reads_as_floats = false;  ///< For a plain array of signed values that are no counts.
  std::string axes;              ///< Of an array, in place of what its file says.
  HeaderOverrides overrides;
};

/// One plane of one channel, with some frames summed.
struct Slice {
  size_t channel = 0;
  IndexRange frames{0, 1};
  size_t plane = 0;
};

/// Counts that are read in bands of rows, with the chosen frames summed.
class Cube {
 public:
  explicit Cube(const CubeInfo& info) : info_(info) {}
  virtual ~Cube() = default;

  const CubeInfo& info() const { return info_; }
  /// Where they are given. A period of 0 stands for none.
  void override_timing(std::optional<double> bin_width_ns, std::optional<double> period_ns,
                       std::optional<double> pulses_per_pixel);
  void set_gates(SharedGates gates);
  /// The view lies in `buffer` or in the cube itself, and lasts until the next call.
  virtual CountsView rows(IndexRange range, Buffer& buffer) = 0;
  /// Then it is nearly empty, and `photons` costs far less than `rows`.
  virtual bool lists_photons() const { return false; }
  /// Of one that lists them. They last until the next call.
  virtual PhotonRows photons(IndexRange /*range*/) { return {}; }

  /// Rows that are worth reading at once and still fit in a cache.
  size_t band_rows() const;
  void for_each_band(const std::function<void(IndexRange rows, CountsView counts)>& visit);
  /// Of one that lists photons.
  void for_each_listed_band(const std::function<void(IndexRange rows, PhotonRows photons)>& visit);
  double count_photons();

 private:
  CubeInfo info_;
};

/// A cube held whole.
class MemoryCube : public Cube {
 public:
  /// All counts start at zero.
  explicit MemoryCube(const CubeInfo& info);

  template <class Sample>
  Sample* data() {
    return static_cast<Sample*>(data_);
  }
  CountsView rows(IndexRange range, Buffer& buffer) override;

 private:
  Buffer storage_;
  void* data_;
};

std::unique_ptr<MemoryCube> copy_of(Cube& cube);

}  // namespace annflim
