#include "deploy/study/batch/redraw.h"

#include "deploy/core/json.h"
#include "deploy/core/text.h"
#include "deploy/io/regions/label_files.h"
#include "deploy/io/writers.h"
#include "deploy/report/map_figure.h"
#include "deploy/report/result_plots.h"
#include "deploy/study/output/side_files.h"

namespace annflim {
namespace {

namespace fs = std::filesystem;

class Redrawing {
 public:
  explicit Redrawing(const FileJob& job)
      : job_(job),
        channels_(read_channel_requests(job.channels())),
        has_new_settings_(settings_of_result(ResultReader(job.result).root_attributes()).to_json() !=
                          job.options().to_json()) {
    for (const auto& [name, request] : channels_) add_channel(name, request.pictures);
    const auto& [channel, request] = channels_[0];
    for (const DerivedSetting& derived : request.derived) {
      const auto range = request.pictures.derived_ranges.find(derived.name);
      add_map({.ending = picture_ending("", derived.name),
               .channel = channel,
               .map = derived.name,
               .range = range != request.pictures.derived_ranges.end() ? std::optional(range->second) : std::nullopt,
               .caption = fmt::format("{}: {} = {}", to_utf8(job.input.filename()), derived.name, derived.typed)},
              request.pictures);
    }
    if (!request.derived.empty() && request.pictures.writes_tiff && is_missing(".derived.ome.tif"))
      writers_[path_of(".derived.ome.tif")] = [this](OutputFile& file) {
        write_ome_tiff_derived(ResultReader(job_.result), file);
      };
  }

  std::string first_without_writer() const {
    for (const fs::path& path :
         has_new_settings_ ? SideFiles::paths(job_.result, channels_) : std::vector<fs::path>()) {
      if ((path.extension() == ".png" || path.extension() == ".svg") && !fs::exists(path) && !writers_.contains(path))
        return to_utf8(path.filename());
    }
    return "";
  }

  void write() const {
    for (const auto& [path, writer] : writers_) {
      OutputFile file(path, true);
      writer(file);
      file.commit();
    }
  }

 private:
  fs::path path_of(const std::string& ending) const { return fs::path(job_.result).replace_extension(ending); }
  /// One that a user has deleted comes back only with other settings.
  bool is_missing(const std::string& ending) const { return has_new_settings_ && !fs::exists(path_of(ending)); }

  std::optional<MapFigure> drawn_as(const std::string& ending) const try {
    InputFile file(path_of(ending + ".png"));
    return MapFigure::from_text(read_png_text(file, kPngKeyword));
  } catch (const Error&) {
    return std::nullopt;
  }

  void add(const std::string& ending, bool is_outdated, bool with_svg, const std::function<Picture()>& draw) {
    if (is_missing(ending + ".png") || (is_outdated && fs::exists(path_of(ending + ".png"))))
      writers_[path_of(ending + ".png")] = [=](OutputFile& file) { file.write(draw().to_png()); };
    if ((with_svg && is_missing(ending + ".svg")) || (is_outdated && fs::exists(path_of(ending + ".svg"))))
      writers_[path_of(ending + ".svg")] = [=](OutputFile& file) { file.write(draw().to_svg()); };
  }

  /// Returns whether its range has changed.
  bool add_map(MapFigure wanted, const PictureSettings& settings) {
    wanted.colours = settings.colours;
    wanted.shows_outlines = settings.shows_outlines;
    wanted.shade = settings.shade;
    const std::optional<MapFigure> drawn = drawn_as(wanted.ending);
    if (drawn) wanted.caption = drawn->caption;
    const bool has_other_range = drawn && (drawn->own_range ? wanted.range.has_value() : drawn->range != wanted.range);
    // The image that shades it may have changed.
    const bool is_outdated = drawn && (has_other_range || drawn->colours != wanted.colours ||
                                       drawn->shows_outlines != wanted.shows_outlines || drawn->shade || wanted.shade);
    // A new SVG shows the range that the PNG has.
    const bool is_redrawn = is_outdated || (drawn && settings.writes_svg && is_missing(wanted.ending + ".svg"));
    add(wanted.ending, is_redrawn, settings.writes_svg, [=, this] { return draw_figure(wanted, job_.result); });
    return has_other_range;
  }

  void add_channel(const std::string& channel, const PictureSettings& settings) {
    const ResultReader result(job_.result, channel);
    const Json summary = parse_json(result.attributes().text("summary").value_or("{}"));
    const std::string title = to_utf8(job_.input.filename()) + (channel.empty() ? "" : ", " + channel);
    const std::optional<MapFigure> main = drawn_as(picture_ending(channel, ""));
    const std::string caption = main ? main->caption : fmt::format("{}, by {}", title, summary.value("method", ""));
    const auto add_named_map = [&](const std::string& name, const std::string& map) {
      if (!result.has_map(map)) bad_call("--pictures names {}, which this fit does not make", map);
      return add_map({.ending = picture_ending(channel, name),
                      .channel = channel,
                      .map = map,
                      .range = settings.ranges[find_quantity(map).value_or(Quantity::kTauMean)],
                      .caption = caption},
                     settings);
    };
    const std::string first = main ? main->map : first_map_of(result);
    const bool has_other_range = result.height() * result.width() > 1 && add_named_map("", first);
    for (const std::string& name : settings.names) {
      const std::string ending = picture_ending(channel, name);
      if (name == "histogram") {
        add(ending, has_other_range, settings.writes_svg, [=, this] {
          const auto [maps, style] = read_shown_image(ResultReader(job_.result, channel), first, false);
          return draw_histogram(maps, style.quantity, settings.ranges[style.quantity], title);
        });
      } else if (name == "decay" && has_decay(result.curves())) {
        const Json tau_ns = summary.value("/pooled/tau_mean"_json_pointer, Json());
        add(ending, false, settings.writes_svg, [=, curves = result.curves()] {
          return draw_decay(curves, title, tau_ns.is_number() ? tau_ns.get<double>() : kNoValue);
        });
      } else if (find_quantity(name)) {
        add_named_map(name, name);
      }
    }
    if (const std::string tiff = picture_ending(channel, "") + ".ome.tif"; settings.writes_tiff && is_missing(tiff))
      writers_[path_of(tiff)] = [=, this](OutputFile& file) {
        write_ome_tiff_maps(ResultReader(job_.result, channel), file);
      };
  }

  const FileJob& job_;
  std::vector<ChannelRequest> channels_;
  bool has_new_settings_;
  std::map<fs::path, std::function<void(OutputFile&)>> writers_;
};

}  // namespace

std::string picture_that_needs_counts(const FileJob& job) { return Redrawing(job).first_without_writer(); }

void redraw_pictures(const FileJob& job) { Redrawing(job).write(); }

}  // namespace annflim
