#include "deploy/io/picoquant/picoquant_tags.h"

#include "deploy/core/error.h"

namespace annflim {
namespace {

constexpr size_t kTagBytes = 48;
constexpr size_t kNameBytes = 32;
constexpr Field<int32_t> kIndex{32};
constexpr Field<uint32_t> kType{36};
constexpr Field<int64_t> kInteger{40};
constexpr Field<double> kFloat{40};
constexpr size_t kMostTags = 1 << 20;

}  // namespace

PicoQuantTags::PicoQuantTags(InputFile& file, std::string_view magic) : file_name_(file.name()) {
  if (!file.read(0, end_, "the header").starts_with(magic))
    bad_data("{} lacks PicoQuant's signature {}", file_name_, magic);
  for (size_t count = 0; count < kMostTags; ++count) {
    const std::string tag = file.read(end_, kTagBytes, "the header");
    end_ += kTagBytes;
    const std::string name = tag.substr(0, std::min(tag.find('\0'), kNameBytes));
    if (name == "Header_End") return;
    const uint32_t type = kType.in(tag);
    if ((type & 0xFFFFU) == 0xFFFFU) {
      file.require(end_, static_cast<uint64_t>(kInteger.in(tag)), "the header");
      end_ += static_cast<uint64_t>(kInteger.in(tag));
    } else if ((type & 0xFFFFU) != 8) {
      bad_data("{} is broken: its tag {:?} has the unknown type {:#x}", file_name_, name, type);
    } else {
      numbers_[{name, kIndex.in(tag)}] = type >> 28U == 2 ? kFloat.in(tag) : static_cast<double>(kInteger.in(tag));
    }
  }
  bad_data("{} has more tags than the limit of {}", file_name_, kMostTags);
}

std::optional<double> PicoQuantTags::find(const std::string& name, int index) const {
  const auto found = numbers_.find({name, index});
  return found != numbers_.end() ? std::optional(found->second) : std::nullopt;
}

double PicoQuantTags::get(const std::string& name, double lowest, double highest, int index) const {
  const auto value = find(name, index);
  if (!value) bad_data("{} cannot be read: its header lacks the tag {}", file_name_, name);
  if (!(*value >= lowest && *value <= highest)) {
    bad_data("{} has {} = {}, outside the limits of {} to {}", file_name_, name, *value, lowest, highest);
  }
  return *value;
}

}  // namespace annflim
