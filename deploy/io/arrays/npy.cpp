// NumPy's .npy, in C or Fortran order.
#include <algorithm>
#include <utility>

#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/io/arrays/array_file.h"
#include "deploy/io/readers.h"
#include "deploy/io/writers.h"

namespace annflim {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr Field<uint8_t> kMajorVersion{6};
constexpr Field<uint16_t> kShortHeaderBytes{8};
constexpr Field<uint32_t> kLongHeaderBytes{8};

class NpyFile : public ArrayFile {
 public:
  NpyFile(InputFile input, const ReadOptions& options) : ArrayFile(std::move(input), "NumPy .npy", options) {
    const std::string start = file_.read(0, 12, "the header");
    if (!start.starts_with(kMagic)) bad_data("{} is not a .npy file: it lacks the signature", file_.name());
    const bool is_short = kMajorVersion.in(start) == 1;
    const size_t header_at = is_short ? 10 : 12;
    const size_t header_bytes = is_short ? kShortHeaderBytes.in(start) : kLongHeaderBytes.in(start);
    if (header_bytes > (1U << 20U)) bad_data("{} has a header past the limit of 1 MiB", file_.name());
    header_ = file_.read(header_at, header_bytes, "the header");

    const std::vector<size_t> shape = read_shape();
    const ArrayAxes axes(options.axes, shape, file_.name(),
                         packed_strides(shape, value_of("fortran_order").starts_with("True")));
    add_channels(CubeInfo::of(axes, file_.name()), read_type(), header_at + header_bytes, axes);
  }

 private:
  /// The header from a key's value on.
  std::string_view value_of(std::string_view key) const {
    const size_t colon = header_.find(':', header_.find(key));
    if (colon == std::string::npos) bad_data("{} is broken: its header has no '{}'", file_.name(), key);
    return trim(std::string_view(header_).substr(colon + 1));
  }

  NumberType read_type() const {
    const std::string_view value = value_of("descr");
    NumberType numbers{.bytes = 0};
    if (value.size() >= 5 && value[0] == value[4]) {
      numbers = {value[2] == 'b' ? NumberType::Kind::kUnsigned : static_cast<NumberType::Kind>(value[2]),
                 static_cast<size_t>(value[3] - '0'), value[1] == '>'};
    }
    if (!numbers.is_supported()) {
      bad_data("{} holds the type {:?}, but counts are integers or floats of up to 64 bits", file_.name(),
               value.substr(0, std::min<size_t>(value.find(','), 40)));
    }
    return numbers;
  }

  std::vector<size_t> read_shape() const {
    const std::string_view value = value_of("shape");
    if (!value.starts_with('(')) bad_data("{} is broken: its header has no shape", file_.name());
    std::vector<size_t> sizes;
    for (const std::string_view field : split(value.substr(1, value.find(')') - 1), ',')) {
      if (field.empty()) continue;
      const auto size = parse_number(field);
      if (!size || *size < 0 || *size > 1e18) bad_data("{} is broken: its shape holds {:?}", file_.name(), field);
      sizes.push_back(static_cast<size_t>(*size));
    }
    return sizes;
  }

  std::string header_;
};

}  // namespace

std::unique_ptr<DataFile> open_npy(InputFile file, const ReadOptions& options) {
  return std::make_unique<NpyFile>(std::move(file), options);
}

void write_npy(Cube& cube, OutputFile& output) {
  const CubeInfo& info = cube.info();
  std::string header = fmt::format("{{'descr': '<{}{}', 'fortran_order': False, 'shape': ({}, {}, {}), }}",
                                   info.type == SampleType::kFloat ? 'f' : 'u', sample_bytes(info.type), info.height,
                                   info.width, info.bins);
  // The counts start at byte 128.
  header.resize(117, ' ');
  output.write(fmt::format("{}\x01{}{}{}{}\n", kMagic, '\0', static_cast<char>(118), '\0', header));
  cube.for_each_band([&](IndexRange, CountsView counts) { output.write(counts.data, counts.bytes().size()); });
}

}  // namespace annflim
