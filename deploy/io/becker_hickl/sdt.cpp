// Becker & Hickl SDT. Every routing channel of every block of decays is a channel, in file order.
#include <array>
#include <bit>
#include <optional>
#include <utility>

#include "deploy/core/error.h"
#include "deploy/core/thread_pool.h"
#include "deploy/io/arrays/array_cube.h"
#include "deploy/io/inflate.h"
#include "deploy/io/readers.h"

namespace annflim {
namespace {

namespace header {
constexpr size_t kBytes = 42;
constexpr Field<uint16_t> kRevision{0};
constexpr Field<uint32_t> kFirstBlock{14};
constexpr Field<uint16_t> kBlocks{18};
constexpr Field<uint32_t> kDescriptions{24};
constexpr Field<uint16_t> kDescriptionCount{28};
constexpr Field<uint16_t> kDescriptionBytes{30};
constexpr Field<uint16_t> kValidity{32};
constexpr Field<uint32_t> kManyBlocks{34};
constexpr Field<uint16_t> kChecksum{40};
}  // namespace header

namespace description {
constexpr Field<int16_t> kMode{36};
constexpr Field<float> kTacRangeSeconds{64};
constexpr Field<int16_t> kTacGain{68};
constexpr Field<uint16_t> kBins{82};
constexpr Field<float> kCollectionSeconds{92};
constexpr Field<int16_t> kIncrement{113};
constexpr Field<float> kStoppedAfterSeconds{215};
constexpr Field<float> kLowestSyncHz{231};
constexpr Field<float> kHighestSyncHz{247};
/// Each is followed by the height, and by the two sizes of the routing.
constexpr size_t kScanWidthAt = 173;
constexpr size_t kImageWidthAt = 309;
}  // namespace description

namespace block {
constexpr size_t kBytes = 22;
constexpr Field<uint8_t> kDataHigh{0};
constexpr Field<uint8_t> kNextHigh{1};
constexpr Field<uint32_t> kData{2};
constexpr Field<uint32_t> kNext{6};
constexpr Field<uint16_t> kType{10};
constexpr Field<uint16_t> kDescription{12};
constexpr Field<uint32_t> kDataBytes{18};
constexpr unsigned kZipped = 0x1000;
constexpr unsigned kLz4 = 0x4000;
}  // namespace block

struct Shape {
  uint64_t height = 1;
  uint64_t width = 1;
  uint64_t stored_width = 1;
  uint64_t channels = 1;
};

/// The shape of `size` and `channels`, if some padding that modules use makes it hold these curves.
std::optional<Shape> fitted(ImageSize size, uint64_t channels, uint64_t curves, bool may_pad) {
  for (const uint64_t height : {size.height, std::bit_ceil(size.height)}) {
    for (const uint64_t width : {size.width, round_up(size.width, 4), std::bit_ceil(size.width)}) {
      if (static_cast<double>(height) * static_cast<double>(width) * static_cast<double>(channels) ==
          static_cast<double>(curves))
        return Shape{size.height, size.width, width, channels};
      if (!may_pad) return std::nullopt;
    }
  }
  return std::nullopt;
}

/// A block does not store its shape: it is the first of the description's that fits the number of curves.
std::optional<Shape> find_shape(std::string_view about, uint64_t curves, std::optional<ImageSize> given) {
  const int mode = description::kMode.in(about);
  if (curves == 1 || ((mode == 0 || mode == 1) && !given)) return Shape{.channels = curves};
  using Try = std::pair<size_t, bool>;
  constexpr size_t kScan = description::kScanWidthAt;
  constexpr size_t kImage = description::kImageWidthAt;
  // In a FIFO image the scan sizes are left over from other modes.
  const std::array tries = mode == 13
                               ? std::array{Try{kImage, false}, Try{kImage, true}, Try{kScan, false}, Try{kScan, true}}
                               : std::array{Try{kScan, false}, Try{kImage, false}, Try{kScan, true}, Try{kImage, true}};
  for (const auto& [at, may_pad] : tries) {
    const auto size = [&](size_t index) { return std::max<uint64_t>(Field<uint32_t>{at + 4 * index}.in(about), 1); };
    for (const uint64_t channels : {uint64_t{1}, size(2) * size(3)}) {
      if (auto shape = fitted(given.value_or(ImageSize{size(1), size(0)}), channels, curves, may_pad)) return shape;
    }
  }
  return given ? fitted(*given, curves / (given->height * given->width), curves, false) : std::nullopt;
}

/// Headers hold garbage where the rate was not measured.
std::optional<double> believable_period_ns(std::string_view about) {
  const double lowest = description::kLowestSyncHz.in(about);
  const double highest = description::kHighestSyncHz.in(about);
  if (!(lowest >= 1e4 && highest <= 1e9 && highest >= lowest && highest < 1.02 * lowest)) return std::nullopt;
  return 2e9 / (lowest + highest);
}

class SdtFile : public DataFile {
 public:
  SdtFile(InputFile file, ReadOptions options)
      : file_(std::move(file)), options_(std::move(options)), header_(file_.read(0, header::kBytes, "the header")) {
    format_ = "Becker & Hickl SDT";
    if (header::kValidity.in(header_) != 0x5555 && header::kChecksum.in(header_) != 0x55AA) {
      bad_data("{} is not an SDT file, or was not saved whole: its header is not marked as valid", file_.name());
    }
    const size_t blocks =
        header::kBlocks.in(header_) == 0x7FFF ? header::kManyBlocks.in(header_) : header::kBlocks.in(header_);
    if (blocks > limit::kChannels)
      bad_data("{} has {} blocks, past the limit of {}", file_.name(), blocks, limit::kChannels);
    uint64_t at = header::kFirstBlock.in(header_);
    for (size_t index = 0; index < blocks; ++index) at = add_block(at);
    if (channels_.empty())
      bad_data("{} holds no decays: none of its {} blocks is a curve or a FLIM image", file_.name(), blocks);
  }

  std::unique_ptr<Cube> open(const Slice& slice, Log& log) override {
    const Place& place = places_[slice.channel];
    if (place.increment > 1) log.diagnose("count_increment", file_.name(), place.increment);
    ArraySource source{&file_, options_};
    if (place.zipped_bytes > 0) {
      if (!inflated_ || inflated_at_ != place.data_at) {
        inflated_.reset();
        std::string packed = file_.read(place.data_at, place.zipped_bytes, "a block");
        // Some versions of SPCM drop an archive's last byte, which is zero.
        inflated_ =
            place.is_lz4
                ? inflate_lz4_frame(std::move(packed), place.data_bytes, file_.name())
                : inflate_first_zip_member(
                      packed += '\0', place.data_bytes, options_.memory_bytes, file_.name(),
                      channels_[slice.channel].pixels() * channels_[slice.channel].bins * place.layout.numbers.bytes);
        inflated_at_ = place.data_at;
      }
      source.inflated = inflated_;
    }
    return open_array(source, place.layout, channels_[slice.channel], slice);
  }

 private:
  struct Place {
    uint64_t data_at;
    uint64_t data_bytes;
    uint64_t zipped_bytes;  ///< 0 for a plain block.
    bool is_lz4;
    int increment;
    ArrayLayout layout;
  };

  std::string read_description(size_t index) {
    if (index >= header::kDescriptionCount.in(header_)) {
      bad_data("{} is broken: a block refers to measurement {}, which is not described", file_.name(), index);
    }
    const size_t bytes = header::kDescriptionBytes.in(header_);
    return file_.read(header::kDescriptions.in(header_) + index * bytes, bytes, "a measurement's description");
  }

  /// Returns where the next block's header lies.
  uint64_t add_block(uint64_t at) {
    const std::string head = file_.read(at, block::kBytes, "a block's header");
    const bool is_wide = (header::kRevision.in(header_) & 15U) == 15;
    const uint64_t data_at = block::kData.in(head) | (is_wide ? uint64_t{block::kDataHigh.in(head)} << 32U : 0);
    const uint64_t next = block::kNext.in(head) | (is_wide ? uint64_t{block::kNextHigh.in(head)} << 32U : 0);
    const unsigned type = block::kType.in(head);
    const unsigned content = type & 0xF0U;
    const uint64_t data_bytes = block::kDataBytes.in(head);
    if ((content != 0x00 && content != 0x10 && content != 0x60 && content != 0xB0) || data_bytes == 0) return next;
    Place place{data_at, data_bytes, 0, (type & block::kLz4) != 0};
    if ((type & (block::kZipped | block::kLz4)) != 0)
      place.zipped_bytes =
          std::max<uint64_t>((next > data_at && next != file_.size() + 1 ? next : file_.size()) - data_at, 1);
    file_.require(data_at, place.zipped_bytes > 0 ? place.zipped_bytes : data_bytes, "a block of counts");
    const unsigned element = (type >> 8U) & 15U;
    if (element > 2) bad_data("{} has a block of the unknown type {:#x}", file_.name(), type);
    add_channels(place, {element == 2 ? NumberType::Kind::kFloat : NumberType::Kind::kUnsigned, size_t{2} << element},
                 read_description(block::kDescription.in(head)));
    return next;
  }

  Shape shape_of(std::string_view about, uint64_t curves) {
    const std::optional<ImageSize> given = options_.overrides.size;
    if (const std::optional<Shape> shape = find_shape(about, curves, given)) return *shape;
    if (given)
      bad_call("--size is {}:{}, which does not fit the {} decays of {}", given->height, given->width, curves,
               file_.name());
    if (remarks_.warnings().empty()) remarks_.diagnose("sdt_without_size", file_.name(), curves);
    return {.width = curves, .stored_width = curves};
  }

  void add_channels(Place place, NumberType numbers, std::string_view about) {
    const size_t bins = description::kBins.in(about) == 0 ? 65536 : description::kBins.in(about);
    if (place.data_bytes % (bins * numbers.bytes) != 0) {
      bad_data("{} is broken: a block of {} bytes is no whole number of curves of {} bins", file_.name(),
               place.data_bytes, bins);
    }
    const Shape shape = shape_of(about, place.data_bytes / (bins * numbers.bytes));
    if (channels_.size() + shape.channels > limit::kChannels) {
      bad_data("{} has more channels than the limit of {}", file_.name(), limit::kChannels);
    }
    CubeInfo info{.height = shape.height, .width = shape.width, .bins = bins, .type = numbers.sample_type()};
    if (const double gain = description::kTacGain.in(about); gain > 0) {
      info.bin_width_ns = 1e9 * description::kTacRangeSeconds.in(about) / (gain * static_cast<double>(bins));
    }
    info.period_ns = believable_period_ns(about);
    // The first is what was asked for, and a user may have stopped earlier.
    for (const double seconds :
         {description::kCollectionSeconds.in(about), description::kStoppedAfterSeconds.in(about)}) {
      if (Interval{1e-4, 1e6}.contains(seconds)) info.duration_s = seconds;
    }
    info.check(file_.name());

    place.increment = description::kIncrement.in(about);
    place.layout = ArrayLayout::packed(numbers, place.zipped_bytes > 0 ? 0 : place.data_at, info);
    place.layout.row_stride = shape.stored_width * bins;
    for (size_t channel = 0; channel < shape.channels; ++channel) {
      channels_.push_back(info);
      places_.push_back(place);
      place.layout.offset_bytes += place.data_bytes / shape.channels;
    }
  }

  InputFile file_;
  ReadOptions options_;
  std::string header_;
  std::vector<Place> places_;
  std::shared_ptr<Inflated> inflated_;
  uint64_t inflated_at_ = 0;
};

}  // namespace

std::unique_ptr<DataFile> open_sdt(InputFile file, const ReadOptions& options) {
  return std::make_unique<SdtFile>(std::move(file), options);
}

}  // namespace annflim
