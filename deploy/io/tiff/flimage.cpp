// FLIMage's .flim: each page is one run of all channels' counts, with their sizes in the description.
#include <algorithm>

#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/io/tiff/tiff_array.h"

namespace annflim {
namespace {

/// Lines such as "State.Acq.acqFLIMA = [True, False];".
class FlimageSettings {
 public:
  explicit FlimageSettings(std::string description) : text_(std::move(description)) {}

  /// Of a list, that channel's; of one value, every channel's.
  std::string_view text(std::string_view key, size_t channel = 0) const {
    const size_t at = text_.find(fmt::format("\n{} =", key));
    if (at == std::string::npos) return {};
    std::string_view value = std::string_view(text_).substr(at + key.size() + 3);
    value = trim(value.substr(0, value.find_first_of(";]\r\n")));
    if (!value.starts_with('[')) return value;
    const std::vector<std::string_view> values = split(value.substr(1), ',');
    return channel < values.size() ? values[channel] : std::string_view();
  }
  double number(std::string_view key, size_t channel = 0) const { return parse_number(text(key, channel)).value_or(0); }
  size_t count(std::string_view key) const { return static_cast<size_t>(std::clamp(number(key), 1.0, 65536.0)); }
  bool is_on(std::string_view key) const { return lowercase(text(key)) == "true"; }
  bool is_off(std::string_view key, size_t channel) const { return lowercase(text(key, channel)) == "false"; }

 private:
  std::string text_;
};

/// A channel that was not recorded has none, and one without FLIM has one.
std::vector<size_t> bins_by_channel(const FlimageSettings& settings) {
  constexpr size_t kMostChannels = 16;
  std::vector<size_t> bins(std::min(settings.count("State.Acq.nChannels"), kMostChannels));
  for (size_t channel = 0; channel < bins.size(); ++channel) {
    if (settings.is_off("State.Acq.acquisition", channel) || settings.is_off("SaveChannels", channel)) continue;
    bins[channel] =
        settings.is_off("State.Acq.acqFLIMA", channel) ? 1 : settings.count("State.Spc.spcData.n_dataPoint");
  }
  return bins;
}

}  // namespace

std::vector<TiffArray> flimage_arrays(const TiffSource& source) {
  if (!source.first.description.starts_with("FLIMimage")) return {};
  const FlimageSettings settings(source.first.description);
  const size_t height = settings.count("State.Acq.linesPerFrame");
  const size_t width = settings.count("State.Acq.pixelsPerLine");
  const std::vector<size_t> bins = bins_by_channel(settings);
  size_t all_bins = 0;
  for (const size_t own : bins) all_bins += own;
  const std::string_view format = settings.text("Format");
  const size_t plane_values = height * width * all_bins;
  const size_t fast_planes =
      format == "ZLinear" && settings.is_on("State.Acq.fastZScan") ? settings.count("State.Acq.FastZ_nSlices") : 1;
  const bool is_by_pixel = format == "ChTime_YX" || (format.empty() && source.first.width == all_bins);
  const bool is_by_channel =
      format.ends_with("Linear") || format == "Time_ChYX" || (format.empty() && source.first.height == 1);
  const size_t page_values = source.first.height * source.first.width;
  if ((!is_by_pixel && !is_by_channel) || page_values % fast_planes != 0 || page_values / fast_planes != plane_values) {
    bad_data(
        "{} is FLIMage's, but its pages of {} values in the format {:?} do not fit its {} x {} pixels of {} bins; save "
        "it again "
        "with a recent FLIMage",
        source.name, page_values, format, height, width, all_bins);
  }

  // A time course is set up as a stack that does not move.
  const bool is_stack = settings.is_on("State.Acq.ZStack") && fast_planes == 1 &&
                        parse_number(settings.text("State.Acq.nSlices")) != 1 &&
                        parse_number(settings.text("State.Acq.sliceStep")) != 0;
  const auto pixel_um = [&](size_t axis, size_t pixels) {
    return settings.number("State.Acq.field_of_view", axis) *
           parse_number(settings.text("State.Acq.scanVoltageMultiplier", axis)).value_or(1) /
           settings.number("State.Acq.zoom") / static_cast<double>(pixels);
  };
  const std::optional<double> pixel_size_um =
      square_pixel_um(pixel_um(0, width), pixel_um(1, height), source.name, source.remarks);
  std::vector<TiffArray> arrays;
  size_t bins_before = 0;
  for (size_t channel = 0; channel < bins.size(); bins_before += bins[channel++]) {
    if (bins[channel] < 2) continue;
    const size_t pixel_stride = is_by_pixel ? all_bins : bins[channel];
    const double sync_hz = std::max(settings.number("State.Spc.datainfo.syncRate"),
                                    settings.number("State.Spc.datainfo.syncRate", channel));
    arrays.push_back({.shape = {source.pages, fast_planes, height, width, bins[channel]},
                      .letters = is_stack ? "Z-YXH" : "TZYXH",
                      .page_strides = {plane_values, width * pixel_stride, pixel_stride, 1},
                      .first_value = bins_before * (is_by_pixel ? 1 : height * width),
                      .timing = {.bins = bins[channel],
                                 .bin_width_ns = settings.number("State.Spc.spcData.resolution", channel) / 1e3,
                                 .period_ns = sync_hz >= 1e5 ? std::optional(1e9 / sync_hz) : std::nullopt,
                                 .pixel_size_um = pixel_size_um}});
  }
  if (arrays.empty()) bad_data("{} holds no decays: none of its channels was recorded with FLIM", source.name);
  return arrays;
}

}  // namespace annflim
