#include "deploy/io/hdf5/heap_text.h"

#include <hdf5.h>

#include <algorithm>
#include <array>

#include "deploy/io/cube.h"

namespace annflim {
namespace {

constexpr std::string_view kTag = "annflim heap place";
/// The text's length, the heap's address, and the text's index in it.
using HeapPlace = std::array<char, 16>;

/// A conversion that leaves the stored bytes as they are, offered for our own type only.
herr_t keep_bytes(hid_t /*source*/, hid_t target, H5T_cdata_t* state, size_t /*count*/, size_t /*stride*/,
                  size_t /*background_stride*/, void* /*buffer*/, void* /*background*/, hid_t /*transfer*/) {
  if (state->command != H5T_CONV_INIT) return 0;
  state->need_bkg = H5T_BKG_NO;
  char* tag = H5Tget_tag(target);
  const bool is_ours = tag != nullptr && tag == kTag;
  H5free_memory(tag);
  return is_ours ? 0 : -1;
}

hid_t place_type() {
  static const hid_t type = [] {
    const hid_t place = H5Tcreate(H5T_OPAQUE, sizeof(HeapPlace));
    H5Tset_tag(place, std::string(kTag).c_str());
    const hid_t text = H5Tcopy(H5T_C_S1);
    H5Tset_size(text, H5T_VARIABLE);
    H5Tregister(H5T_PERS_SOFT, "annflim heap place", text, place, keep_bytes);
    H5Tclose(text);
    return place;
  }();
  return type;
}

uint64_t number_at(std::string_view bytes, size_t at, size_t size) {
  uint64_t number = 0;
  std::memcpy(&number, bytes.substr(at, size).data(), size);
  return number;
}

}  // namespace

std::string read_heap_text(hid_t attribute, hid_t hdf5_file, InputFile& file) {
  const auto require = [&](bool holds) {
    if (!holds) bad_data("{} is damaged: the texts of its attributes cannot be read", file.name());
  };
  size_t address_bytes = 0;
  size_t length_bytes = 0;
  hsize_t user_block_bytes = 0;
  const hid_t creation = H5Fget_create_plist(hdf5_file);
  H5Pget_sizes(creation, &address_bytes, &length_bytes);
  H5Pget_userblock(creation, &user_block_bytes);
  H5Pclose(creation);
  HeapPlace stored{};
  require(address_bytes <= 8 && length_bytes <= 8 && H5Aread(attribute, place_type(), stored.data()) >= 0);
  const std::string_view place(stored.data(), stored.size());
  const uint64_t length = number_at(place, 0, 4);
  const uint64_t index = number_at(place, 4 + address_bytes, 4);
  if (length == 0) return "";

  // The heap and each object in it have a header of this size, with their length after the first 8 bytes.
  constexpr size_t kHeaderBytes = 16;
  const uint64_t heap_at = user_block_bytes + number_at(place, 4, address_bytes);
  file.measure_again();
  const std::string header = file.read(heap_at, kHeaderBytes, "a heap of texts");
  const uint64_t heap_bytes = number_at(header, 8, length_bytes);
  require(header.starts_with("GCOL") && heap_bytes <= limit::kTextBytes);
  const std::string heap = file.read(heap_at, heap_bytes, "a heap of texts");
  for (uint64_t at = kHeaderBytes;;) {
    require(at + kHeaderBytes <= heap.size() && number_at(heap, at, 2) != 0);
    const uint64_t bytes = number_at(heap, at + 8, length_bytes);
    require(bytes <= heap.size() - at - kHeaderBytes);
    if (number_at(heap, at, 2) == index) {
      require(bytes == length);
      const std::string text = heap.substr(at + kHeaderBytes, length);
      return text.substr(0, text.find('\0'));
    }
    at += kHeaderBytes + (bytes + 7) / 8 * 8;
  }
}

}  // namespace annflim
