// FLIM LABS' imaging export: for each channel and pixel, a list of [bin, count]. A period has 256 bins.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <fstream>
#include <map>

#include "deploy/core/json.h"
#include "deploy/io/readers.h"

namespace annflim {
namespace {

constexpr size_t kFlimLabsBins = 256;
constexpr uint64_t kMostBytes = uint64_t{2} << 30U;

struct SparseImage {
  struct Count {
    uint32_t pixel, bin, photons;
  };

  std::vector<Count> counts;  ///< In the order of their pixels.
  size_t pixels = 0;
};

/// Takes the numbers as they come, since a tree of them would need gigabytes. The header may come last.
class ExportReader : public nlohmann::json_sax<Json> {
 public:
  explicit ExportReader(std::string name) : name_(std::move(name)) {}

  std::map<std::string, double> header;
  std::vector<size_t> detectors;
  std::vector<SparseImage> images;

  bool key(std::string& text) override {
    if (depth_ == 1)
      part_ = text == "header"                               ? Part::kHeader
              : text == "data" || text == "intensities_data" ? Part::kCounts
                                                             : Part::kOther;
    if (depth_ == 2) key_ = text;
    return true;
  }
  bool start_object(size_t /*size*/) override {
    // A file of phasors has objects under "data".
    if (part_ == Part::kCounts) part_ = Part::kOther;
    return descend();
  }
  bool start_array(size_t /*size*/) override {
    index_ = 0;
    if (part_ == Part::kCounts && depth_ == kChannelDepth - 1) images.emplace_back();
    if (part_ == Part::kCounts && depth_ == kChannelDepth) ++images.back().pixels;
    if (images.size() > limit::kChannels)
      bad_data("{} has more channels than the limit of {}", name_, limit::kChannels);
    return descend();
  }
  bool end_object() override { return --depth_ >= 0; }
  bool end_array() override {
    if (part_ == Part::kCounts && depth_ == kPairDepth && index_ != 2) refuse_counts();
    return --depth_ >= 0;
  }

  bool boolean(bool is_on) override {
    if (part_ == Part::kHeader && key_ == "channels" && is_on) detectors.push_back(index_);
    ++index_;
    return true;
  }
  bool number_unsigned(uint64_t value) override { return take(static_cast<double>(value)); }
  bool number_integer(int64_t value) override { return take(static_cast<double>(value)); }
  bool number_float(double value, const std::string& /*text*/) override { return take(value); }
  bool null() override { return true; }
  bool string(std::string& /*text*/) override { return true; }
  bool binary(Json::binary_t& /*bytes*/) override { return true; }

  bool parse_error(size_t position, const std::string& /*token*/, const Json::exception& /*fault*/) override {
    bad_data("{} is truncated, or is not JSON in UTF-8: it goes wrong at byte {}", name_, position);
  }

 private:
  enum class Part : uint8_t { kOther, kHeader, kCounts };
  static constexpr int kChannelDepth = 3;
  static constexpr int kPairDepth = 5;

  [[noreturn]] void refuse_counts() const {
    bad_data("{} is no image of FLIM LABS: each pixel must be a list of [bin, count], with bins below {}", name_,
             kFlimLabsBins);
  }

  bool descend() {
    if (++depth_ > 32) bad_data("{} is nested deeper than the limit of 32", name_);
    return true;
  }

  bool take(double value) {
    if (part_ == Part::kHeader && depth_ == 2 && header.size() < 1000) header[key_] = value;
    if (part_ != Part::kCounts) return true;
    if (depth_ != kPairDepth || value < 0 || value != std::floor(value) || value >= (index_ == 0 ? kFlimLabsBins : 4e9))
      refuse_counts();
    SparseImage& image = images.back();
    if (index_++ == 0) {
      image.counts.push_back({static_cast<uint32_t>(image.pixels - 1), static_cast<uint32_t>(value), 0});
    } else if (!image.counts.empty()) {
      image.counts.back().photons = static_cast<uint32_t>(value);
    }
    return true;
  }

  std::string name_;
  std::string key_;
  Part part_ = Part::kOther;
  int depth_ = 0;
  size_t index_ = 0;  ///< In the innermost list.
};

class SparseCube : public Cube {
 public:
  SparseCube(const CubeInfo& info, const SparseImage& image) : Cube(info), image_(image) {}

  CountsView rows(IndexRange range, Buffer& buffer) override {
    const size_t first = range.begin * info().width;
    const size_t pixels = range.size() * info().width;
    auto* counts = buffer.reserve<uint32_t>(pixels * kFlimLabsBins);
    std::fill_n(counts, pixels * kFlimLabsBins, 0);
    for (auto count = std::ranges::lower_bound(image_.counts, first, {}, &SparseImage::Count::pixel);
         count != image_.counts.end() && count->pixel < first + pixels; ++count)
      counts[(count->pixel - first) * kFlimLabsBins + count->bin] += count->photons;
    return {counts, SampleType::kUint32, pixels, kFlimLabsBins};
  }

 private:
  const SparseImage& image_;
};

class FlimLabsFile : public DataFile {
 public:
  explicit FlimLabsFile(const InputFile& file) {
    format_ = "FLIM LABS JSON";
    if (file.size() > kMostBytes)
      bad_data("{} has {} bytes, past the limit of {} GiB for JSON", file.name(), file.size(), kMostBytes >> 30U);
    ExportReader reader(file.name());
    std::ifstream stream(file.path(), std::ios::binary);
    Json::sax_parse(stream, &reader);
    if (!reader.header.contains("laser_period_ns"))
      bad_data("{} is JSON, but no export of FLIM LABS: it has no header with laser_period_ns", file.name());
    images_ = std::move(reader.images);
    if (images_.empty())
      bad_data("{} holds no decays. Take the imaging export of FLIM LABS, not that of phasors or of a calibration",
               file.name());

    const auto size = [&](const char* key) { return static_cast<size_t>(std::clamp(reader.header[key], 0.0, 1e9)); };
    const double period_ns = reader.header["laser_period_ns"];
    CubeInfo info{.height = size("image_height"),
                  .width = size("image_width"),
                  .bins = kFlimLabsBins,
                  .type = SampleType::kUint32,
                  .bin_width_ns = period_ns / kFlimLabsBins,
                  .period_ns = period_ns};
    info.check(file.name());
    for (const SparseImage& image : images_) {
      if (image.pixels != info.pixels())
        bad_data("{} is broken: a channel has {} pixels, but its header says {} x {}", file.name(), image.pixels,
                 info.height, info.width);
    }
    const std::vector<size_t>& detectors = reader.detectors;
    if (detectors.size() == images_.size() &&
        std::ranges::adjacent_find(detectors, std::greater_equal()) == detectors.end()) {
      first_detector_ = detectors[0];
      for (size_t number = detectors[0]; number < detectors.back(); ++number) {
        if (!std::ranges::binary_search(detectors, number)) skipped_detectors_.push_back(number);
      }
    }
    channels_.assign(images_.size(), info);
  }

  std::unique_ptr<Cube> open(const Slice& slice, Log& /*log*/) override {
    return std::make_unique<SparseCube>(channels_[slice.channel], images_[slice.channel]);
  }

 private:
  std::vector<SparseImage> images_;
};

}  // namespace

bool is_flim_labs_image(InputFile& file) {
  const size_t bytes = std::min<uint64_t>(file.size(), 4096);
  std::string ends = file.head(bytes) + file.read(file.size() - bytes, bytes, "the end");
  std::erase_if(ends, [](unsigned char letter) { return letter <= ' '; });
  // The codes of "IM", as in IMG1 and IMF1. The phasor exports beside it start with "IP".
  return ends.find(R"("file_id":[73,77,)") != std::string::npos;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): as all readers take it.
std::unique_ptr<DataFile> open_flim_labs(InputFile file, const ReadOptions& /*options*/) {
  return std::make_unique<FlimLabsFile>(file);
}

}  // namespace annflim
