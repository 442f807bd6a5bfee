// A TIFF file whose pages are the bins, and OME-TIFF with a lifetime axis.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <pugixml.hpp>

#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/io/held_cube.h"
#include "deploy/io/readers.h"
#include "deploy/io/tiff/tiff_file.h"
#include "deploy/io/time_units.h"

namespace annflim {
namespace {

/// Which page holds what.
struct PageOrder {
  CubeInfo info;
  size_t channels = 1;
  size_t bin_stride = 1, channel_stride = 0, frame_stride = 0;
};

/// Whatever prefix its namespace has.
pugi::xml_node element(const pugi::xml_node& root, const std::string& name) {
  return root.find_node([&](const pugi::xml_node& node) { return split(node.name(), ':').back() == name; });
}

void read_lifetime_axis(const pugi::xml_node& modulo, CubeInfo& info) {
  std::vector<double> labels;
  for (const pugi::xml_node& label : modulo.children()) labels.push_back(label.text().as_double());
  double step = modulo.attribute("Step").as_double(1);
  double bins = std::round((modulo.attribute("End").as_double() - modulo.attribute("Start").as_double()) / step) + 1;
  if (labels.size() > 1) {
    bins = static_cast<double>(labels.size());
    step = (labels.back() - labels.front()) / (bins - 1);
  }
  info.bins = bins >= 1 && bins < 1e9 ? static_cast<size_t>(bins) : 0;
  const auto unit = nanoseconds_in(lowercase(modulo.attribute("Unit").value()));
  if (unit) info.bin_width_ns = step * *unit;
}

/// Leaves the order alone where the description names no lifetime axis and the pages have only one.
void read_ome(const std::string& description, size_t pages, const std::string& name, PageOrder& order) {
  pugi::xml_document xml;
  const pugi::xml_node pixels =
      xml.load_string(description.c_str()).status == pugi::status_ok ? element(xml, "Pixels") : pugi::xml_node();
  if (pixels.empty()) return;
  const std::string_view axes = pixels.attribute("DimensionOrder").value();
  std::array<size_t, 3> sizes{};
  size_t stride = 1;
  bool has_lifetimes = false;
  order.info.pixel_size_um = pixels.attribute("PhysicalSizeX").as_double() *
                             (pixels.attribute("PhysicalSizeXUnit").value() == std::string("nm") ? 1e-3 : 1);
  order.info.period_ns = xml.find_node([](const pugi::xml_node& node) {
                              return node.attribute("Namespace").value() == std::string("annflim/period_ns");
                            })
                             .child("Value")
                             .text()
                             .as_double();
  for (size_t index = 0; index < sizes.size() && index + 2 < axes.size(); ++index) {
    const char axis = axes[index + 2];
    size_t size = sizes[index] =
        std::min<size_t>(pixels.attribute(fmt::format("Size{}", axis).c_str()).as_uint(1), pages + 1);
    size_t inner = stride;
    stride *= size;
    if (const pugi::xml_node modulo = element(xml, fmt::format("ModuloAlong{}", axis));
        lowercase(modulo.attribute("Type").value()) == "lifetime") {
      read_lifetime_axis(modulo, order.info);
      if (order.info.bins == 0 || size % order.info.bins != 0)
        bad_data("{} is truncated or broken: its lifetime axis does not fit its pages", name);
      // The bin is the fast part of the axis that hosts it.
      order.bin_stride = inner;
      inner *= order.info.bins;
      size /= order.info.bins;
      has_lifetimes = true;
    }
    if (size == 1) continue;
    if (axis != 'T' && order.channels > 1)
      bad_data("{} has both channels and z planes; save one of either on its own", name);
    (axis == 'T' ? order.info.frames : order.channels) = size;
    (axis == 'T' ? order.frame_stride : order.channel_stride) = inner;
  }
  if (stride != pages)
    bad_data("{} is truncated, or part of a set of files: it has {} pages, but its description names more or fewer",
             name, pages);
  if (has_lifetimes) return;
  if (std::ranges::max(sizes) != pages) bad_data("{} has several axes, and none is marked as the lifetime axis", name);
  order = {order.info};
  order.info.frames = 1;
}

class TiffStack : public DataFile {
 public:
  TiffStack(const InputFile& input, const ReadOptions& options)
      : name_(input.name()), file_(TiffFile::to_read(input.path())), options_(options) {
    format_ = "TIFF stack";
    const size_t pages = file_.count_pages();
    first_ = file_.go_to(0);
    if (pages < 2 || first_.samples != 1)
      bad_data("{} is one picture or is in colour, but decays need a grey page for each bin", name_);
    order_.info = {.height = first_.height, .width = first_.width, .bins = pages, .type = first_.numbers.sample_type()};
    read_ome(first_.description, pages, name_, order_);
    if (first_.description.starts_with("ImageJ=") &&
        std::ranges::count_if(std::array{"\nchannels=", "\nslices=", "\nframes="},
                              [&](const char* key) { return first_.description.find(key) != std::string::npos; }) > 1) {
      bad_data("{} is an ImageJ hyperstack of several axes, none marked as the lifetime axis; save one stack of bins",
               name_);
    }
    order_.info.check(name_);
    channels_.assign(order_.channels, order_.info);
  }

  std::unique_ptr<Cube> open(size_t channel, IndexRange frames, Log& /*log*/) override {
    CubeInfo info = order_.info;
    info.type = first_.numbers.sample_type(frames.size());
    return held_in_bands(std::make_unique<Pages>(*this, info, channel, frames), options_.memory_bytes);
  }

 private:
  /// Each read goes through all pages.
  class Pages : public Cube {
   public:
    Pages(TiffStack& stack, const CubeInfo& info, size_t channel, IndexRange frames)
        : Cube(info), stack_(stack), channel_(channel), frames_(frames) {}

    CountsView rows(IndexRange range, Buffer& buffer) override {
      const CubeInfo& cube = info();
      const size_t pixels = range.size() * cube.width;
      const size_t size = sample_bytes(cube.type);
      std::byte* counts = nullptr;
      for (size_t frame = frames_.begin; frame < frames_.end; ++frame) {
        for (size_t bin = 0; bin < cube.bins; ++bin) {
          const std::vector<double> page = stack_.read_page(frame, channel_, bin);
          // Only now, when a page has proved to be as large as the header says.
          if (counts == nullptr)
            std::memset(counts = buffer.reserve<std::byte>(pixels * cube.bins * size), 0, pixels * cube.bins * size);
          const double* values = page.data() + range.begin * cube.width;
          for (size_t pixel = 0; pixel < pixels; ++pixel) {
            if (values[pixel] != 0)
              add_to_counts(values + pixel, 1, cube.type, counts + (pixel * cube.bins + bin) * size,
                            stack_.options_.allow_negative, stack_.name_);
          }
        }
      }
      return {counts, cube.type, pixels, cube.bins};
    }

   private:
    TiffStack& stack_;
    size_t channel_;
    IndexRange frames_;
  };

  std::vector<double> read_page(size_t frame, size_t channel, size_t bin) {
    const TiffPage page =
        file_.go_to(frame * order_.frame_stride + channel * order_.channel_stride + bin * order_.bin_stride);
    if (page.height != first_.height || page.width != first_.width || page.samples != 1)
      bad_data("{} has pages of different sizes", name_);
    return file_.read_values(page);
  }

  std::string name_;
  TiffFile file_;
  ReadOptions options_;
  TiffPage first_;
  PageOrder order_;
};

}  // namespace

std::unique_ptr<DataFile> open_tiff_stack(InputFile file, const ReadOptions& options) {
  return std::make_unique<TiffStack>(file, options);
}

}  // namespace annflim
