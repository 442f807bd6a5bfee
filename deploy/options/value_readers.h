#pragma once

#include "deploy/options/request.h"

// The settings whose values have a form of their own. Each throws, naming the flag, on a wrong one.
// The forms of --mask and --regions: a file, "auto", "drawn:{...}", "phasor:G:S:RADIUS,..." and "clusters:N".

namespace annflim {

std::optional<Interval> read_times(const Options& given, std::string_view name);
std::optional<IndexRange> read_frames(const Options& given, std::string_view name);
/// Ascending, and each once.
std::vector<size_t> read_planes(const Options& given, std::string_view name);
/// Nothing for the side of a phantom.
std::optional<ImageSize> read_size(const Options& given, std::string_view name);
std::string read_axes(const Options& given, std::string_view name);
std::vector<Interval> read_excluded_times(const Options& given, std::string_view name);
void read_polarised(const Options& given, std::string_view name, Request& request);
void read_bin(const Options& given, std::string_view name, Request& request);
void read_autofluorescence(const Options& given, std::string_view name, Request& request);
void read_components(const Options& given, std::string_view name, Request& request);
std::vector<Quantity> read_quantities(const Options& given, std::string_view name);
std::string read_colours(const Options& given, std::string_view name);

/// Of the quantity that has the setting's name.
void read_range(const Options& given, std::string_view name, Request& request);
void read_pictures(const Options& given, std::string_view name, Request& request);

std::vector<PhasorComponent> read_phasor_components(const Options& given, std::string_view name);
/// "90", "90 s", "1.5 min" or "2 h".
std::optional<double> seconds_in(std::string_view text);
std::optional<double> read_seconds(const Options& given, std::string_view name);
/// X:Y,X:Y
std::vector<Point> read_points(const Options& given, std::string_view name, Interval allowed);
/// Of --join, --times and --tiles.
void read_join(const Options& given, std::string_view name, Request& request);

/// None unless all are numbers.
std::vector<double> numbers_between_colons(std::string_view text);
bool is_in_phasor_plot(Phasor point);

void read_mask(const Options& given, std::string_view name, Request& request);
void read_regions(const Options& given, std::string_view name, Request& request);

/// Whether the value is one of the forms that name no file.
bool describes_labels(std::string_view value);

}  // namespace annflim
