#pragma once

#include <algorithm>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "deploy/core/device.h"
#include "deploy/decay/parameters.h"
#include "deploy/io/data_file.h"
#include "deploy/options/expression.h"
#include "deploy/options/options.h"
#include "deploy/phasor/components.h"
#include "deploy/phasor/fret_trajectory.h"
#include "deploy/spatial/assembly/joined_files.h"
#include "deploy/spatial/assembly/motion.h"
#include "deploy/spatial/labels.h"

// What the user has asked for, checked and typed. What is absent is taken from the data, or inferred.
namespace annflim {

struct Camera;

struct CameraSettings {
  std::optional<std::filesystem::path> gates, dark;
  std::optional<double> gain, offset, binary_frames;
  bool has_phase_steps = false;
  std::filesystem::path reference;  ///< Of those.
  double reference_tau_ns = 0;
  bool keeps_levels = false;  ///< For a caller that hands the values on as they are stored.
  /// Once it is known, so that the frames of one recording and its references are corrected alike.
  std::shared_ptr<const Camera> measured;

  /// Whose offset may have been subtracted already.
  bool may_be_negative() const { return gates || dark || gain || offset || has_phase_steps; }
};

struct DataSettings {
  std::optional<size_t> channel;
  std::optional<size_t> detector;
  std::string dataset;
  std::string axes;
  std::vector<size_t> planes;  ///< Empty for all.
  std::optional<size_t> bins;
  std::optional<double> bin_width_ns;
  std::optional<double> period_ns;  ///< 0 ignores earlier pulses.
  std::optional<IndexRange> frames;
  size_t frames_per_image = 0;  ///< 0 for one image of them all.
  std::optional<double> frame_interval_s;
  size_t rebin = 1;
  std::optional<double> dead_time_ns;      ///< 0 corrects nothing.
  std::optional<double> pulses_per_pixel;  ///< In one frame.
  std::optional<uint64_t> memory_bytes;
  HeaderOverrides overrides;
  CameraSettings camera;

  ReadOptions read_options() const {
    return {.dataset = dataset,
            .allow_negative = camera.may_be_negative(),
            .memory_bytes = memory_bytes.value_or(ReadOptions().memory_bytes),
            .axes = axes,
            .overrides = overrides};
  }
};

/// For an input that is several files.
struct JoinSettings {
  bool by_time = false, by_tiles = false;
  std::vector<std::filesystem::path> parts;  ///< After the input itself.
  std::vector<double> times_s;               ///< These two are empty, or have one for each file.
  std::vector<Point> tiles_um;
  FramesOfParts frames;
  TileLayout layout;  ///< The first channel's.
};

struct MotionSettings {
  bool aligns = false;
  std::shared_ptr<const Displacements> displacements;  ///< The first channel's.
};

struct InstrumentSettings {
  std::optional<std::string> irf;  ///< With a reference's lifetime, the file of that dye's decay.
  std::optional<double> reference_tau_ns;
  std::shared_ptr<DataFile> irf_array;  ///< A program's own, in place of the file.
  std::optional<size_t> irf_channel;
  std::string axes_of_data;
  std::optional<Interval> irf_window_ns;
  std::optional<double> irf_bin_width_ns;
  std::optional<double> irf_floor;
  bool tail = false;
  std::optional<double> shift_ns;
  std::optional<Interval> window_ns;
  std::vector<Interval> excluded_ns;
  bool maps_shift = true;
  std::optional<std::filesystem::path> calibration;

  std::optional<std::array<size_t, 2>> polarised;  ///< The parallel channel, and the perpendicular one.
  double g_factor = 1;

  /// Also where nothing is said of it.
  bool estimates_irf() const;
  /// A file or an array, and no description. It may be a model's file.
  bool names_recording() const;
};

struct RangeSettings {
  std::optional<int> components;
  bool chooses_components = false;  ///< Among 1 to 3.
  PerQuantity<std::optional<Interval>> given;

  int components_or(int usual = 2) const {
    return components.value_or(given[Quantity::kTau3]                                  ? 3
                               : given[Quantity::kTau2] || given[Quantity::kFraction1] ? 2
                                                                                       : usual);
  }
  /// By their number, or by a range that only they have. Then none is dropped.
  bool fixes_components() const { return components || components_or(0) > 0; }
  /// `defaults` with the given ranges in their places. Throws on impossible ones.
  Ranges over(Ranges defaults) const;
};

struct PixelSettings {
  static constexpr double kUsualMinPhotons = 20;

  size_t bin_radius = 0;
  double min_photons = kUsualMinPhotons;
  bool pool = false;
  LabelSources labels;
  bool is_threshold_given = false;  ///< Otherwise pixels with nothing but background are skipped too.
  bool bins_adaptively = false;     ///< Then the radius is 0.
  bool bins_across_images = true;   ///< Adaptively, also in z and time.
  bool is_bin_given = false;        ///< Otherwise the pixels' brightness decides.
  double min_raw_photons = 0;       ///< A threshold that was given, where nobody asked for the binning.
};

/// What least squares takes as a bin's variance.
enum class Weighting : uint8_t { kImage, kData, kNone };
constexpr std::array<std::string_view, 3> kWeightsNames{"image", "data", "none"};

struct MethodSettings {
  std::optional<std::filesystem::path> model;
  std::string name;
  std::vector<Quantity> outputs;
  Weighting weights = Weighting::kImage;
  int harmonic = 1;
  std::optional<double> donor_tau_ns;
  std::optional<std::filesystem::path> donor, donor_mask;
  std::optional<std::filesystem::path> blank;
  bool deviance = false;
  std::vector<std::filesystem::path> patterns;
  std::optional<JointLifetimes> joint;  ///< What a batch has found for --across-files.

  std::vector<PhasorComponent> phasor_components;
  bool follows_trajectory = false;  ///< FRET efficiency is then read off that.
  TrajectorySettings trajectory;

  bool maps_fret() const { return donor || donor_tau_ns; }
  bool reads_off_phasor() const { return !phasor_components.empty() || follows_trajectory; }
};

struct PictureSettings {
  static constexpr std::array<std::string_view, 3> kPlots{"histogram", "phasor", "decay"};

  std::vector<std::string> names;  ///< Beside the one that every result has.
  PerQuantity<std::optional<Interval>> ranges;
  std::string colours;
  std::optional<std::filesystem::path> shade;
  bool writes_tiff = false;
  bool writes_svg = false;
  bool shows_outlines = false;
  std::map<std::string, Interval> derived_ranges;
  std::map<std::string, std::vector<Interval>>* earlier_ranges = nullptr;  ///< Of a batch's pictures so far.

  bool has_phasor() const { return std::ranges::count(names, "phasor") > 0; }
};

/// Of one channel. It does not change once it is read.
struct Request {
  Options given;  ///< What it was read from.

  DataSettings data;
  InstrumentSettings instrument;
  RangeSettings ranges;
  PixelSettings pixels;
  MethodSettings method;
  std::vector<DerivedSetting> derived;
  PictureSettings pictures;
  JoinSettings join;
  MotionSettings motion;
  std::optional<double> stimulus_s;
  std::optional<std::filesystem::path> truth;
  size_t threads = 0;  ///< 0 for all cores.
  Device device = Device::kAuto;

  /// Without regions, all fitted pixels are then one.
  bool has_traces() const {
    return data.frames_per_image > 0 && (pixels.labels.has_regions() || ((stimulus_s || join.by_time) && !pixels.pool));
  }
  bool has_region_table() const { return pixels.labels.has_regions() || has_traces(); }
};

/// Throws on a value that is wrong by itself, or beside another.
Request read_request(const Options& options);

/// Gives a fit the lifetimes of its batch, none of which it may then drop.
inline void share_lifetimes(const JointLifetimes& lifetimes, Request& request) {
  request.method.joint = lifetimes;
  request.ranges.components = static_cast<int>(lifetimes.tau_ns.size());
  request.ranges.chooses_components = false;
}

}  // namespace annflim
