// The Image Cytometry Standard: version 1 with its counts in an .ids file beside it, and version 2 in one file.
#include <algorithm>
#include <map>

#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/io/arrays/array_file.h"
#include "deploy/io/inflate.h"
#include "deploy/io/readers.h"
#include "deploy/io/time_units.h"

namespace annflim {
namespace {

/// The lines of the header by their first two words, in lower case.
class IcsHeader {
 public:
  explicit IcsHeader(InputFile& file) : name_(file.name()) {
    std::string text = lowercase(file.head(1 << 20));
    std::ranges::replace(text, '\t', ' ');
    for (size_t end = text.find('\n'); end != std::string::npos && !has_end_; end = text.find('\n', bytes_)) {
      std::vector<std::string_view> words = split(std::string_view(text).substr(bytes_, end - bytes_), ' ');
      bytes_ = end + 1;
      std::erase(words, "");
      has_end_ = words.size() == 1 && words[0] == "end";
      if (words.size() >= 2) lines_[fmt::format("{} {}", words[0], words[1])] = {words.begin() + 2, words.end()};
    }
  }

  bool is_version(std::string_view number) const { return lines_.contains(fmt::format("ics_version {}", number)); }
  bool has_end() const { return has_end_; }
  size_t bytes() const { return bytes_; }

  const std::vector<std::string>& words(const std::string& key) { return lines_[key]; }
  std::string word(const std::string& key, size_t index = 0) {
    return index < words(key).size() ? words(key)[index] : "";
  }

  size_t size(size_t index) {
    const double value = parse_number(word("layout sizes", index)).value_or(0);
    if (value < 1 || value > limit::kPixels)
      bad_data("{} has an axis of size {:?}, outside the limits of 1 to {}", name_, word("layout sizes", index),
               limit::kPixels);
    return static_cast<size_t>(value);
  }

 private:
  std::string name_;
  std::map<std::string, std::vector<std::string>> lines_;
  size_t bytes_ = 0;
  bool has_end_ = false;
};

struct IcsArray {
  CubeInfo info;
  ArrayLayout layout;
  size_t channels = 1;
  uint64_t channel_stride = 0;
  uint64_t bytes = 0;
};

/// FLIM files name their true axes in the history, over a nominal x, y and z.
std::vector<std::string> axes_of(IcsHeader& header) {
  std::vector<std::string> axes = header.words("layout order");
  if (!axes.empty()) axes.erase(axes.begin());
  const std::vector<std::string>& labels = header.words("history labels");
  if (labels.size() <= axes.size() && std::ranges::count(labels, "t") == 1) std::ranges::copy(labels, axes.begin());
  std::ranges::replace(axes, std::string("micro-time"), std::string("t"));
  return axes;
}

IcsArray read_array(IcsHeader& header, const std::string& name) {
  const auto kind = header.word("representation format") == "real"   ? NumberType::Kind::kFloat
                    : header.word("representation sign") == "signed" ? NumberType::Kind::kSigned
                                                                     : NumberType::Kind::kUnsigned;
  const std::string order = header.word("representation byte_order");
  IcsArray array{.layout = {.numbers = {kind, header.size(0) / 8, !order.empty() && order != "1"}}};
  if (!array.layout.numbers.is_supported() || header.size(0) % 8 != 0)
    bad_data("{} has numbers of {} bits, which annflim cannot read", name, header.size(0));

  const std::vector<std::string> axes = axes_of(header);
  if (std::ranges::count(axes, "t") != 1) bad_data("{} holds no decays: it needs one axis named t", name);
  uint64_t stride = 1;
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    const size_t size = header.size(axis + 1);
    const auto place = [&](size_t& count, uint64_t& step) {
      count = size;
      step = stride;
    };
    if (axes[axis] == "t") {
      place(array.info.bins, array.layout.bin_stride);
    } else if (size == 1) {
      continue;
    } else if (axes[axis] == "x" && array.info.width == 1) {
      place(array.info.width, array.layout.pixel_stride);
    } else if (axes[axis] == "y" && array.info.height == 1) {
      place(array.info.height, array.layout.row_stride);
    } else if (array.channels == 1 && size <= 65536) {
      place(array.channels, array.channel_stride);
    } else {
      bad_data("{} has more axes than x, y, t and one of channels", name);
    }
    if (static_cast<double>(stride) * static_cast<double>(size) > 1e15)
      bad_data("{} has more counts than the limit of 1e15", name);
    stride *= size;
  }
  array.bytes = stride * array.layout.numbers.bytes;

  const auto time = static_cast<size_t>(std::ranges::find(axes, "t") - axes.begin());
  if (const auto extent = parse_number(header.word("history extents", time))) {
    array.info.bin_width_ns = *extent * nanoseconds_in(header.word("history units", time)).value_or(1e9) /
                              static_cast<double>(array.info.bins);
  }
  return array;
}

}  // namespace

std::unique_ptr<DataFile> open_ics(InputFile file, const ReadOptions& options) {
  IcsHeader header(file);
  if (!header.is_version("1.0") && !(header.is_version("2.0") && header.has_end()))
    bad_data("{} is truncated, or is not an ICS file of version 1 or 2", file.name());
  IcsArray array = read_array(header, file.name());
  array.info.check(file.name());
  if (header.is_version("1.0")) {
    file = InputFile(
        std::filesystem::path(file.path()).replace_extension(file.path().extension() == ".ICS" ? ".IDS" : ".ids"));
  } else {
    array.layout.offset_bytes = header.bytes();
  }

  auto image = std::make_unique<ArrayFile>(std::move(file), "ICS", options);
  InputFile& counts = image->file();
  uint64_t& offset = array.layout.offset_bytes;
  // Some files claim a compression that they do not have.
  if (header.word("representation compression") == "gzip" && counts.read(offset, 2, "the counts") == "\x1F\x8B") {
    require_memory(static_cast<double>(counts.size()), counts.name());
    image->hold(inflate_gzip(counts.read(offset, counts.size() - offset, "the counts"), array.bytes,
                             options.memory_bytes, counts.name()));
    offset = 0;
  }
  for (size_t channel = 0; channel < array.channels;
       ++channel, offset += array.channel_stride * array.layout.numbers.bytes) {
    image->add_channel(array.info, array.layout);
  }
  return image;
}

}  // namespace annflim
