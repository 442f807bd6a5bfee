#include "imaging/cells/blobs.h"

#include <algorithm>
#include <utility>

namespace annflim::imaging {
namespace {

/// The opening can break a faint wall into arcs that lie this far apart.
constexpr size_t kWidestGap = 3;

/// Leaves the top left corner of each dark square. Returns whether there is one.
bool erode(BitWord* bits, size_t rows, size_t words) {
  BitWord any = 0;
  for (size_t y = 0; y + 1 < rows; ++y) {
    BitWord* row = bits + y * words;
    for (size_t word = 0; word < words; ++word) {
      const BitWord pairs = row[word] & row[word + words];
      const BitWord next = word + 1 < words ? row[word + 1] & row[word + 1 + words] : 0;
      any |= row[word] = pairs & (pairs >> 1U | next << 63U);
    }
  }
  std::fill_n(bits + (rows - 1) * words, words, 0);
  return any != 0;
}

void dilate(BitWord* bits, size_t rows, size_t words) {
  for (size_t index = rows * words; index-- > words;) bits[index] |= bits[index - words];
  for (size_t index = rows * words; index-- > 0;)
    bits[index] |= bits[index] << 1U | (index > 0 ? bits[index - 1] >> 63U : 0);
}

/// Visits the runs of `range` where `is_set`, with small gaps closed.
template <class IsSet, class Visit>
void for_each_run(IndexRange range, IsSet is_set, Visit visit) {
  IndexRange run;
  for (size_t index = range.begin; index < range.end; ++index) {
    if (!is_set(index)) continue;
    if (run.size() > 0 && index - run.end > kWidestGap) visit(std::exchange(run, {}));
    run = {run.size() > 0 ? run.begin : index, index + 1};
  }
  if (run.size() > 0) visit(run);
}

/// Cuts a box across and along until no cut changes it.
void cut(const BitWord* bits, size_t words, Blob box, std::vector<Blob>& blobs) {
  BitWord columns = 0;
  const auto has_column = [&](size_t x) {
    if (x % 64 == 0 || x == box.x.begin) {
      columns = 0;
      for (size_t y = box.y.begin; y < box.y.end; ++y) columns |= bits[y * words + x / 64];
    }
    return (columns >> x % 64 & 1U) != 0;
  };
  for_each_run(box.x, has_column, [&](IndexRange x) {
    const auto has_row = [&](size_t y) {
      for (size_t first = x.begin; first < x.end; first = first / 64 * 64 + 64) {
        const size_t count = std::min(x.end - first, 64 - first % 64);
        if (bits[y * words + first / 64] >> first % 64 << (64 - count) != 0) return true;
      }
      return false;
    };
    for_each_run(box.y, has_row,
                 [&](IndexRange y) { y == box.y ? blobs.push_back({x, y}) : cut(bits, words, {x, y}, blobs); });
  });
}

}  // namespace

void find_blobs(BitWord* bits, Extent extent, std::vector<Blob>& blobs) {
  const size_t words = words_in_row(extent.width);
  if (!erode(bits, extent.height, words)) return;
  dilate(bits, extent.height, words);
  cut(bits, words, {{0, extent.width}, {0, extent.height}}, blobs);
}

}  // namespace annflim::imaging
