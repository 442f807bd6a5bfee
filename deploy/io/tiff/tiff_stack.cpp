// A TIFF file whose pages make up an array of counts.
#include <fmt/ranges.h>

#include <cstring>

#include "deploy/core/error.h"
#include "deploy/io/held_cube.h"
#include "deploy/io/readers.h"
#include "deploy/io/tiff/tiff_axes.h"

namespace annflim {
namespace {

class TiffStack : public DataFile {
 public:
  TiffStack(const InputFile& input, const ReadOptions& options)
      : name_(input.name()),
        file_(TiffFile::to_read(input.path())),
        options_(options),
        pages_(file_.count_pages()),
        first_(file_.go_to(0)) {
    format_ = "TIFF stack";
    if (pages_ < 2 || first_.samples != 1)
      bad_data("{} is one picture or is in colour, but decays need a grey page for each bin", name_);
    const TiffArray array = array_of(first_, pages_, name_);
    if (array.letters.empty() && options.axes.empty()) {
      bad_data(
          "{} has several axes, of the sizes ({}), and none is marked as the lifetime axis; name them with --axes, "
          "as in ZHYX",
          name_, fmt::join(array.shape, ", "));
    }
    const ArrayAxes axes(options.axes.empty() ? array.letters : options.axes, array.shape, name_);
    axes_ = axes.all();
    for (const ArrayAxes::Axis& axis : {axes_.end()[-2], axes_.back()}) {
      if (axis.size > 1 && std::string_view("YXH").find(axis.letter) == std::string_view::npos)
        bad_call("the last two axes of {} are those of a page, and must be among Y, X and H (--axes)", name_);
    }
    CubeInfo info = CubeInfo::of(axes, name_);
    info.type = first_.numbers.sample_type();
    if (info.bins == array.timing.bins) info.bin_width_ns = array.timing.bin_width_ns;
    info.period_ns = array.timing.period_ns;
    info.pixel_size_um = array.timing.pixel_size_um;
    info.check(name_);
    channels_.assign(axes['C'].size, info);
  }

  std::unique_ptr<Cube> open(const Slice& slice, Log& /*log*/) override {
    CubeInfo info = channels_[slice.channel];
    info.type = first_.numbers.sample_type(slice.frames.size());
    return held_in_bands(std::make_unique<Pages>(*this, info, slice), options_.memory_bytes);
  }

 private:
  /// Each read goes through all pages of its slice.
  class Pages : public Cube {
   public:
    Pages(TiffStack& stack, const CubeInfo& info, const Slice& slice) : Cube(info), stack_(stack), slice_(slice) {}

    CountsView rows(IndexRange range, Buffer& buffer) override {
      const CubeInfo& cube = info();
      const size_t bytes = range.size() * cube.row_bytes();
      std::byte* counts = nullptr;
      for (size_t page = 0; page < stack_.pages_; ++page) {
        const std::optional<size_t> first_cell = place_of(page, range);
        if (!first_cell) continue;
        const std::vector<double> values = stack_.read_page(page);
        // Only now, when a page has proved to be as large as the header says.
        if (counts == nullptr) std::memset(counts = buffer.reserve<std::byte>(bytes), 0, bytes);
        add_page(values, range, counts + *first_cell * sample_bytes(cube.type));
      }
      return {counts, cube.type, range.size() * cube.width, cube.bins};
    }

   private:
    /// The indices along an axis that belong to some rows, and the cells from one to the next.
    std::pair<IndexRange, size_t> along(const ArrayAxes::Axis& axis, IndexRange rows) const {
      switch (axis.letter) {
        case 'T':
          return {slice_.frames, 0};
        case 'C':
          return {{slice_.channel, slice_.channel + 1}, 0};
        case 'Z':
          return {{slice_.plane, slice_.plane + 1}, 0};
        case 'Y':
          return {rows, info().width * info().bins};
        default:
          return {{0, axis.size}, axis.letter == 'X' ? info().bins : 1};
      }
    }

    /// Nothing for a page that does not belong to these rows.
    std::optional<size_t> place_of(size_t page, IndexRange rows) const {
      size_t cell = 0;
      for (auto axis = stack_.axes_.rbegin() + 2; axis != stack_.axes_.rend(); page /= axis++->size) {
        const auto [wanted, step] = along(*axis, rows);
        const size_t index = page % axis->size;
        if (index < wanted.begin || index >= wanted.end) return std::nullopt;
        cell += (index - wanted.begin) * step;
      }
      return cell;
    }

    void add_page(const std::vector<double>& values, IndexRange rows, std::byte* counts) const {
      const auto [lines, line_step] = along(stack_.axes_.end()[-2], rows);
      const auto [columns, column_step] = along(stack_.axes_.back(), rows);
      for (size_t line = 0; line < lines.size(); ++line) {
        const double* value = &values[(lines.begin + line) * stack_.first_.width + columns.begin];
        for (size_t column = 0; column < columns.size(); ++column) {
          if (value[column] == 0) continue;
          add_to_counts(value + column, 1, info().type,
                        counts + (line * line_step + column * column_step) * sample_bytes(info().type),
                        stack_.options_.allow_negative, stack_.name_);
        }
      }
    }

    TiffStack& stack_;
    Slice slice_;
  };

  std::vector<double> read_page(size_t number) {
    const TiffPage page = file_.go_to(number);
    if (page.height != first_.height || page.width != first_.width || page.samples != 1)
      bad_data("{} has pages of different sizes", name_);
    return file_.read_values(page);
  }

  std::string name_;
  TiffFile file_;
  ReadOptions options_;
  size_t pages_;
  TiffPage first_;
  std::vector<ArrayAxes::Axis> axes_;
};

}  // namespace

std::unique_ptr<DataFile> open_tiff_stack(InputFile file, const ReadOptions& options) {
  return std::make_unique<TiffStack>(file, options);
}

}  // namespace annflim
