#include "deploy/io/filters/filters.h"

#include <algorithm>
#include <utility>

namespace annflim {
namespace {

class HeldCube : public Cube {
 public:
  HeldCube(std::unique_ptr<Cube> costly, uint64_t memory_bytes)
      : Cube(costly->info()), costly_(std::move(costly)), most_rows_(memory_bytes / info().row_bytes()) {}

  CountsView rows(IndexRange range, Buffer& /*buffer*/) override {
    if (range.begin < held_.begin || range.end > held_.end) {
      const size_t first = most_rows_ >= info().height ? 0 : range.begin;
      const IndexRange wanted{first, std::max(range.end, std::min(first + most_rows_, info().height))};
      held_ = {};
      counts_ = costly_->rows(wanted, storage_);
      held_ = wanted;
    }
    return counts_.slice((range.begin - held_.begin) * info().width, range.size() * info().width);
  }

 private:
  std::unique_ptr<Cube> costly_;
  size_t most_rows_;
  IndexRange held_;
  CountsView counts_;
  Buffer storage_;
};

}  // namespace

std::unique_ptr<Cube> held_in_bands(std::unique_ptr<Cube> costly, uint64_t memory_bytes) {
  return std::make_unique<HeldCube>(std::move(costly), memory_bytes);
}

}  // namespace annflim
