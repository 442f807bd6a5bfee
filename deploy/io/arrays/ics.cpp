// The Image Cytometry Standard. The counts follow the header, or lie in an .ids file or another that it names.
#include <algorithm>
#include <map>

#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/io/arrays/array_file.h"
#include "deploy/io/inflate.h"
#include "deploy/io/readers.h"
#include "deploy/io/text/sheet.h"
#include "deploy/io/units.h"

namespace annflim {
namespace {

/// The lines of the header by their first two words, in lower case.
class IcsHeader {
 public:
  explicit IcsHeader(InputFile& file) : name_(file.name()) {
    const std::string original = file.head(1 << 20);
    std::string text = lowercase(original);
    std::ranges::replace(text, '\t', ' ');
    for (size_t end = text.find('\n'); end != std::string::npos && !has_end_; end = text.find('\n', bytes_)) {
      std::vector<std::string_view> words = split(std::string_view(text).substr(bytes_, end - bytes_), ' ');
      bytes_ = end + 1;
      std::erase(words, "");
      if (words.size() > 2 && words[0] == "source" && words[1] == "file") {
        const auto at = static_cast<size_t>(words[2].data() - text.data());
        source_ = trim(std::string_view(original).substr(at, end - at));
      }
      has_end_ = words.size() == 1 && words[0] == "end";
      if (words.size() >= 2) lines_[fmt::format("{} {}", words[0], words[1])] = {words.begin() + 2, words.end()};
    }
  }

  bool is_version(std::string_view number) const { return lines_.contains(fmt::format("ics_version {}", number)); }
  bool has_end() const { return has_end_; }
  bool has_source() const { return !source_.empty(); }
  size_t bytes() const { return bytes_; }
  /// Empty where the counts follow the header.
  std::filesystem::path counts_path(const std::filesystem::path& own) const {
    std::error_code absent;
    if (!source_.empty()) {
      const std::filesystem::path named = typed_path(own.parent_path(), source_);
      // It may be named by its place on the computer that wrote it.
      return std::filesystem::exists(named, absent) ? named : own.parent_path() / named.filename();
    }
    if (has_end_ && !is_version("1.0")) return {};
    const std::filesystem::path plain = with_ending(own, ".ids");
    const std::filesystem::path packed = with_ending(own, ".ids.gz");
    return !std::filesystem::exists(plain, absent) && std::filesystem::exists(packed, absent) ? packed : plain;
  }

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
  std::string source_;
  std::map<std::string, std::vector<std::string>> lines_;
  size_t bytes_ = 0;
  bool has_end_ = false;
};

/// FLIM files name their true axes in the history, over a nominal x, y and z.
std::vector<std::string> axes_of(IcsHeader& header) {
  std::vector<std::string> axes = header.words("layout order");
  if (!axes.empty()) axes.erase(axes.begin());
  const std::vector<std::string>& labels = header.words("history labels");
  if (labels.size() <= axes.size() && std::ranges::count(labels, "t") == 1) std::ranges::copy(labels, axes.begin());
  // Beside a micro-time, t counts frames.
  if (std::ranges::count(axes, "micro-time") > 0) std::ranges::replace(axes, std::string("t"), std::string("frame"));
  std::ranges::replace(axes, std::string("micro-time"), std::string("t"));
  return axes;
}

NumberType numbers_of(IcsHeader& header, const std::string& name) {
  const auto kind = header.word("representation format") == "real"   ? NumberType::Kind::kFloat
                    : header.word("representation sign") == "signed" ? NumberType::Kind::kSigned
                                                                     : NumberType::Kind::kUnsigned;
  const std::string order = header.word("representation byte_order");
  const NumberType numbers{kind, header.size(0) / 8, !order.empty() && order != "1"};
  if (!numbers.is_supported() || header.size(0) % 8 != 0)
    bad_data("{} has numbers of {} bits, which annflim cannot read", name, header.size(0));
  return numbers;
}

/// Slowest first, as `shape` is. An axis that is none of t, x, y and z holds channels.
std::string letters_of(const std::vector<std::string>& axes, std::span<const size_t> shape, const std::string& name) {
  if (std::ranges::count(axes, "t") != 1) bad_data("{} holds no decays: it needs one axis named t (--axes)", name);
  std::string letters(axes.size(), '-');
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    const size_t place = axes.size() - 1 - axis;
    if (shape[place] == 1 && axes[axis] != "t") continue;
    char letter = axes[axis] == "t"       ? 'H'
                  : axes[axis] == "x"     ? 'X'
                  : axes[axis] == "y"     ? 'Y'
                  : axes[axis] == "z"     ? 'Z'
                  : axes[axis] == "frame" ? 'T'
                                          : 'C';
    if (letters.find(letter) != std::string::npos) letter = 'C';
    if (letters.find(letter) != std::string::npos)
      bad_data("{} has more axes than x, y, z, t and one of channels; name them with --axes", name);
    letters[place] = letter;
  }
  return letters;
}

/// From the extent in the history, or else from the standard's own scale. A scale without a unit is a placeholder.
std::optional<double> step_of(char letter, IcsHeader& header, const ArrayAxes& axes,
                              std::optional<double> (*unit_of)(std::string_view), std::optional<double> usual_unit) {
  const auto& all = axes.all();
  const auto axis = std::find_if(all.rbegin(), all.rend(), [&](const auto& own) { return own.letter == letter; });
  if (axis == all.rend()) return std::nullopt;
  const auto index = static_cast<size_t>(axis - all.rbegin());
  const auto extent = parse_number(header.word("history extents", index));
  const auto named_unit = unit_of(header.word("history units", index));
  if (extent && named_unit) return *extent * *named_unit / static_cast<double>(axis->size);
  // The first entry is that of the values.
  const auto scale = parse_number(header.word("parameter scale", index + 1));
  const auto unit = unit_of(header.word("parameter units", index + 1));
  if (extent && usual_unit) return *extent * *usual_unit / static_cast<double>(axis->size);
  return scale && unit ? std::optional(*scale * *unit) : std::nullopt;
}

}  // namespace

std::filesystem::path counts_of_ics(const std::filesystem::path& path) {
  if (std::error_code absent; std::filesystem::is_regular_file(path, absent)) {
    InputFile file(path);
    if (std::filesystem::path counts = IcsHeader(file).counts_path(path); !counts.empty()) return counts;
  }
  return with_ending(path, ".ids");
}

std::unique_ptr<DataFile> open_ics(InputFile file, const ReadOptions& options) {
  IcsHeader header(file);
  const std::filesystem::path counts_path = header.counts_path(file.path());
  const bool is_whole = header.has_end() || header.has_source();
  if (!header.is_version("1.0") && !(header.is_version("2.0") && is_whole))
    bad_data("{} is truncated, or is not an ICS file of version 1 or 2", file.name());
  const NumberType numbers = numbers_of(header, file.name());
  const std::vector<std::string> names = axes_of(header);
  std::vector<size_t> shape;
  double count = 1;
  for (size_t axis = names.size(); axis > 0; --axis)
    count *= static_cast<double>(shape.emplace_back(header.size(axis)));
  if (count > 1e15) bad_data("{} has more counts than the limit of 1e15", file.name());
  const ArrayAxes axes(options.axes.empty() ? letters_of(names, shape, file.name()) : options.axes, shape, file.name());
  CubeInfo info = CubeInfo::of(axes, file.name());
  info.bin_width_ns = step_of('H', header, axes, nanoseconds_in, 1e9);

  info.check(file.name());

  uint64_t offset = header.bytes();
  if (!counts_path.empty()) {
    offset = static_cast<uint64_t>(std::clamp(parse_number(header.word("source offset")).value_or(0), 0.0, 1e15));
    file = InputFile(counts_path);
  }
  const bool may_be_packed =
      header.word("representation compression") == "gzip" || lowercase(to_utf8(counts_path.extension())) == ".gz";
  auto image = std::make_unique<ArrayFile>(std::move(file), "ICS", options);
  InputFile& counts = image->file();
  const auto step_um = [&](char letter) {
    return step_of(letter, header, axes, micrometres_in, std::nullopt).value_or(0);
  };
  info.pixel_size_um = square_pixel_um(step_um('X'), step_um('Y'), counts.name(), image->log());
  // Some files claim a compression that they do not have.
  if (may_be_packed && counts.read(offset, 2, "the counts") == "\x1F\x8B") {
    require_memory(static_cast<double>(counts.size()), counts.name());
    // A large stack is inflated as it is read, so that memory follows one plane.
    const uint64_t bytes = static_cast<uint64_t>(count) * numbers.bytes;
    image->hold(inflate_gzip(
        counts.read(offset, counts.size() - offset, "the counts"), bytes,
        info.planes > 1 ? std::min<uint64_t>(options.memory_bytes, 256U << 20U) : options.memory_bytes, counts.name()));
    offset = 0;
  }
  image->add_channels(info, numbers, offset, axes);
  return image;
}

}  // namespace annflim
