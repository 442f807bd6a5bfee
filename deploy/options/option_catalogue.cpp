#include "deploy/options/option_catalogue.h"

#include <algorithm>
#include <array>

#include "deploy/core/text.h"
#include "deploy/options/request.h"
#include "deploy/options/value_readers.h"

namespace annflim {
namespace {

using namespace command;  // NOLINT(google-build-using-namespace)
using enum OptionSpec::Kind;

constexpr unsigned kLikeFit = kFit | kView | kWatch;
constexpr unsigned kFitting = kLikeFit | kBench;
constexpr unsigned kMaking = kSynth | kTrain;
constexpr unsigned kModelling = kFitting | kMaking | kCalibrate;
constexpr unsigned kReading = kModelling | kConvert | kValidate;
constexpr unsigned kWriting = kConvert | kLikeFit | kMaking | kValidate | kExport | kCalibrate | kCompare | kDraw;
constexpr unsigned kAll = ~0U;

constexpr Interval kBinWidthsNs{1e-5, 1e7};
constexpr Interval kLifetimesNs{1e-4, 1e9};
constexpr size_t kLastChannel = limit::kChannels - 1;

constexpr OptionRules kOfIrfFile{.needs = "irf|reference", .excludes = "irf=auto"};
constexpr OptionRules kOfMeasuredIrf{.needs = "irf", .excludes = "irf=auto"};
constexpr std::string_view kWereTrained = "a network's ranges were set in training, but they can bound --refine";
constexpr OptionRules kRange{.excludes = "method=trained", .reason = kWereTrained};
constexpr OptionRules kRangeOfSecond{.excludes = "method=trained components=auto components=1"};
constexpr OptionRules kRangeOfThird{.excludes = "method=trained components=auto components=1 components=2"};

/// A member of the Request, and its value from the options `given` and the setting's `name`.
#define READ(member, ...) \
  [](const Options& given, std::string_view name, Request& request) { request.member = __VA_ARGS__; }

// clang-format off
constexpr auto kOptions = std::to_array<OptionSpec>({
  {"output", kPath, "PATH", kWriting, "General", "Where to write. Default for fit: NAME.result.h5 in this folder, or results/ for several files"},
  {"force", kSwitch, "", kWriting, "General", "Replace output that exists"},
  {"config", kPath, "FILE", kAll, "General", "A JSON file of settings with these names; flags override it"},
  {"json", kSwitch, "", kAll, "General", "Print the outcome as JSON"},
  {"verbose", kSwitch, "", kFit, "General", "Print every quantity and every note"},
    {"threads", kValue, "N", kReading, "General", "Default: all cores. Threads never change a result",
   READ(threads, given.count(name, 1, 128).value_or(0))},
  {"memory", kValue, "SIZE", kReading, "General", "For counts that cannot be read row by row, such as 500M; more are decoded in bands. Default: 4G",
   READ(data.memory_bytes, given.bytes(name))},
  {"avx2", kSwitch, "", kBench, "General", "Use nothing newer than AVX2, as an older PC would"},
  {"device", kValue, "auto|cpu|cuda", kModelling, "General", "Where to compute. Default: auto, which takes an NVIDIA GPU if there is one",
   READ(device, static_cast<Device>(given.choice(name, kDeviceNames).value_or(0)))},

  {"model", kPath, "MODEL", kFitting | kCalibrate, "Method", "Use a network from annflim train",
   READ(method.model, given.path(name)),
   {.excludes = "method tail window components", .reason = "a model has its own", .displaces = "irf reference"}},
  {"refine", kSwitch, "", kFitting, "Method", "Go on from the network's values by maximum likelihood",
   nullptr, {.needs = "model"}},
  {"method", kValue, "NAME", kFitting | kCalibrate, "Method", "One of {methods}. Default: auto, the best for these data",
   nullptr, {.displaces = "model"}},
  {"outputs", kValue, "NAME,NAME", kFitting, "Method", "Make only these maps, which spares a network work",
   READ(method.outputs, read_quantities(given, name)), {.needs = "model", .excludes = "refine=true pool=true deviance=true", .reason = "that needs them all"}},
  {"weights", kValue, "image|data|none", kFitting, "Method", "What lsm and lsir take as a bin's variance. Default: image, its pooled decay. Many programs take the data, which reads short",
   READ(method.weights, static_cast<Weighting>(given.choice(name, kWeightsNames).value_or(0))), {.needs = "method=lsm|method=lsir"}},
  {"across-files", kSwitch, "", kFit, "Method", "global shares its lifetimes among all files of the batch",
   nullptr, {.needs = "method=global"}},
  {"patterns", kPathList, "DATA,DATA", kFitting, "Method", "For unmix: a recording of each pure species, with this instrument",
   READ(method.patterns, given.paths(name)),
   {.needs = "method=unmix", .excludes = "components tau1 tau2 tau3 fraction1 fraction2 scatter donor donor-tau deviance", .reason = "patterns need no decay model"}},
  {"donor-tau", kValue, "NS", kFitting, "Method", "Add a map of FRET efficiency, for a donor of this mean lifetime",
   READ(method.donor_tau_ns, given.number(name, kLifetimesNs)), {.excludes = "donor"}},
  {"donor", kPath, "DATA", kFitting, "Method", "The same, with the lifetime that this method finds in a donor-only image",
   READ(method.donor, given.path(name)), {.excludes = "donor-tau"}},
  {"donor-mask", kPath, "FILE|auto", kFitting, "Method", "Take the donor's pixels where this image is not zero",
   READ(method.donor_mask, given.path(name)), {.needs = "donor"}},
  {"components", kValue, "1|2|3|auto", kModelling, "Method", "Exponentials in the decay; auto takes the fewest that the data support. Default: 2, or 1 if the data support no more",
   read_components},
  {"background-decay", kPath, "DATA", kFit | kView | kBench, "Method", "An image of a blank, whose mean decay for each pixel and frame is part of the model",
   READ(method.blank, given.path(name))},

  {"harmonic", kValue, "N", kFitting, "Phasor", "Of the laser's frequency, for the method phasor, its plot and cursors. Default: 1",
   READ(method.harmonic, static_cast<int>(given.count(name, 1, 1000).value_or(1))),
   {.needs = "method=phasor|pictures=phasor|mask=phasor|regions=phasor|regions=clusters"}},
  {"phasor-components", kValue, "NS,G:S", kFitting, "Phasor", "Two or three lifetimes or points. Adds maps of their fractions of the photons",
   READ(method.phasor_components, read_phasor_components(given, name)), {.needs = "method=phasor"}},
  {"fret-trajectory", kSwitch, "", kFitting, "Phasor", "Read the FRET efficiency off the donor's trajectory. --fraction1 is then the fraction of the donors that have an acceptor",
   READ(method.follows_trajectory, given.is_on(name)), {.needs = "method=phasor donor-tau|donor"}},
  {"autofluorescence", kValue, "G:S:WEIGHT", kFitting, "Phasor", "Its phasor, and its photons over those of the donors without FRET",
   read_autofluorescence, {.needs = "fret-trajectory"}},

  {"rolling", kValue, "N", kWatch, "Live", "Fit the sum of the latest N frames. Default: each frame alone"},
  {"total", kSwitch, "", kWatch, "Live", "Fit the sum of all frames so far", nullptr, {.excludes = "rolling"}},
  {"idle", kValue, "SECONDS", kWatch, "Live", "End when nothing has come for so long. Default: at Ctrl-C, or when a PTU file is closed"},
  {"view", kSwitch, "", kWatch, "Live", "Show the images in a browser"},
  {"port", kValue, "N", kView | kWatch, "Live", "Of the page, on this computer only. Default: any that is free"},
  {"live", kSwitch, "", kSynth, "Live", "Write a phantom's .ptu file at the pace of a microscope"},
  {"frame-rate", kValue, "HZ", kSynth, "Live", "Of a .ptu file. Default: 4"},
  {"photon-rate", kValue, "HZ", kSynth, "Live", "Of a .ptu file. Default: 800000"},
  {"duration", kValue, "SECONDS", kSynth, "Live", "Of a .ptu file. Default: 60 with --live, else 10"},

  {"like", kPaths, "DATA", kMaking, "Training", "Take the instrument and the ranges from typical images"},
  {"set", kPath, "FILE", kTrain, "Training", "Train on a set from annflim synth"},
  {"recipe", kValue, "default|classic|guide", kTrain, "Training", "The kind of network. guide is the one that is built into --bin auto"},
  {"objective", kValue, "low-bias|low-noise", kTrain, "Training", "low-bias (default) to compare conditions, low-noise for pictures"},
  {"labels", kValue, "truth|mle", kTrain, "Training", "What the network learns to give. Default: truth; classic: mle"},
  {"input", kValue, "projection|share|log10", kTrain, "Training", "What the network sees of the counts"},
  {"group-layers", kValue, "N,N", kTrain, "Training", "Classic: sizes of the layers that each output has to itself"},
  {"layers", kValue, "N,N", kTrain, "Training", "Sizes of the hidden layers"},
  {"activation", kValue, "relu|sigmoid|tanh", kTrain, "Training", "Of the hidden layers"},
  {"projection", kValue, "N", kTrain, "Training", "Numbers that the counts are projected to. Default: 15"},
  {"steps", kValue, "N", kTrain, "Training", "Of the optimiser"},
  {"points", kValue, "N", kMaking, "Training", "Sets of parameters to draw"},
  {"repeats", kValue, "N", kMaking, "Training", "Noisy histograms of each. Default: 16"},
  {"seed", kValue, "N", kMaking | kValidate, "Training", "Of the random numbers. Default: 1"},
  {"phantom", kValue, "cells|bars|ramp", kSynth, "Training", "Make an image with known truth in place of a set"},
  {"truth", kPath, "FILE", kLikeFit, "Training", "A phantom, to print the errors against its truth",
   READ(truth, given.path(name))},

  {"channel", kValue, "N|NAME=N,NAME=N", kReading, "Data", "From 0, in file order; or several, as in nadh=0,fad=1. Default: the model's, else the brightest",
   READ(data.channel, given.count(name, 0, kLastChannel)), {.excludes = "detector"}},
  {"detector", kValue, "N|NAME=N,NAME=N", kReading, "Data", "The same by the instrument's own numbers, from 0, whichever detectors have photons",
   READ(data.detector, given.count(name, 0, kLastChannel)), {.excludes = "channel"}},
  {"axes", kValue, "LETTERS", kReading | kInfo, "Data", "Of an array, slowest first, from T C Z Y X and H (the histogram). Default: the file's, or the last of TYXH",
   READ(data.axes, request.instrument.axes_of_data = read_axes(given, name))},
  {"plane", kValue, "N,A:B", kReading, "Data", "Of a stack, from 0; A:B is from A up to, but without, B. Default: all",
   READ(data.planes, read_planes(given, name))},
  {"dataset", kValue, "NAME", kReading | kInfo, "Data", "In an HDF5 file, or an image of a TIFF file by its name or number. Default: those that have histograms",
   READ(data.dataset, given.text(name).value_or(""))},
  {"frames", kValue, "A:B", kReading, "Data", "Sum the frames from A up to, but without, B; or take frame A. Default: all",
   READ(data.frames, read_frames(given, name))},
  {"frames-per-image", kValue, "N", kLikeFit, "Data", "Fit a time series, with N frames summed in each image",
   READ(data.frames_per_image, given.count(name, 1, limit::kFrames).value_or(0))},
  {"frame-interval", kValue, "SECONDS", kFit | kView, "Data", "From one frame to the next, for a series' traces. Default: from the file",
   READ(data.frame_interval_s, given.number(name, {1e-9, 1e9}))},
  {"align", kSwitch, "", kLikeFit, "Series", "Register the frames before they are summed, and leave out those that cannot be placed",
   READ(motion.aligns, given.is_on(name)), {.excludes = "background-decay", .reason = "the edges of the image then hold fewer frames of the blank"}},
  {"join", kValue, "time|tiles", kFit, "Series", "The files are one time course, in their order, or the tiles of one mosaic", read_join},
  {"times", kValue, "TIME,TIME", kFit, "Series", "Each file's, in a time course: in seconds, or as 5min. A sheet has a column time", read_join, {.excludes = "frame-interval"}},
  {"tiles", kValue, "X:Y,X:Y", kFit, "Series", "Each file's stage position in a mosaic, in um. A sheet has the columns tile_x and tile_y. Default: from the files", read_join},
  {"parts", kPaths, "DATA", kFit, "Series", "The further files of a time course or a mosaic. Default: all that are named", nullptr, {.needs = "join|times|tiles"}},
  {"stimulus", kValue, "TIME", kFit | kView, "Series", "In seconds, or as 5min. Adds each trace's baseline, response, time to peak and rate to the table of regions",
   READ(stimulus_s, read_seconds(given, name)), {.excludes = "pool=true"}},
  {"dead-time", kValue, "NS", kReading, "Data", "Of the detector and the electronics, to correct pile-up; 0 for no correction. Default: what a photon stream shows",
   READ(data.dead_time_ns, given.number(name, {0, 1e6}))},
  {"pulses-per-pixel", kValue, "N", kReading, "Data", "Of the laser, in one frame. Default: from the file, if it is a scan of PicoQuant's",
   READ(data.pulses_per_pixel, given.number(name, {1, 1e15}))},
  {"rebin", kValue, "N", kReading, "Data", "Sum each N neighbouring bins; --bin-width is that of the file's own",
   READ(data.rebin, given.count(name, 1, limit::kBins).value_or(1))},
  {"bin-width", kValue, "NS", kReading, "Data", "Default: from the file",
   READ(data.bin_width_ns, request.data.overrides.bin_width_ns = given.number(name, kBinWidthsNs))},
  {"bins", kValue, "N", kMaking, "Data", "Of an instrument that is described without --like",
   READ(data.bins, given.count(name, 4, limit::kBins))},
  {"period", kValue, "NS", kReading, "Data", "Of the laser; 0 ignores earlier pulses. Default: from the file",
   READ(data.period_ns, request.data.overrides.period_ns = given.number(name, {0, 1e9}))},

  {"size", kValue, "Y:X", kReading | kInfo, "Scan", "Rows and columns of a photon stream or an SDT file. Default: from the file. For synth, N is a phantom's side (256)",
   READ(data.overrides.size, read_size(given, name))},
  {"skip-lines", kValue, "N", kReading | kInfo, "Scan", "Leave out the first N lines of each frame",
   READ(data.overrides.skipped_lines, given.count(name, 0, 1 << 20))},
  {"line-repeats", kValue, "N", kReading | kInfo, "Scan", "Each line was scanned N times, and those are summed",
   READ(data.overrides.line_repeats, given.count(name, 1, 1 << 16))},
  {"backward-frames", kSwitch, "", kReading | kInfo, "Scan", "Every second frame runs from right to left; =false if it does not. Default: from the file",
   READ(data.overrides.backward_frames, given.is_on(name))},
  {"pixel-size", kValue, "UM", kReading | kInfo, "Scan", "In micrometres, for scale bars and TIFF files. Default: from the file",
   READ(data.overrides.pixel_size_um, given.number(name, {1e-4, 1e5}))},

  {"calibration", kPath, "FILE", kFitting | kMaking, "Instrument", "Take the channel, window, IRF and shift from annflim calibrate, from an earlier result or from a model",
   READ(instrument.calibration, given.path(name))},
  {"irf", kPath, "FILE", kModelling, "Instrument", "The instrument response: any readable file, a model, or gaussian:CENTRE:FWHM. Default: auto, which estimates it",
   READ(instrument.irf, given.text(name)), {.excludes = "tail reference"}},
  {"reference", kPath, "FILE", kModelling, "Instrument", "Take the IRF from the decay of a dye with one known lifetime",
   READ(instrument.irf, given.text(name)), {.needs = "reference-tau", .excludes = "irf tail"}},
  {"reference-tau", kValue, "NS", kModelling, "Instrument", "That lifetime",
   READ(instrument.reference_tau_ns, given.number(name, kLifetimesNs)), {.needs = "reference"}},
  {"irf-channel", kValue, "N", kModelling, "Instrument", "Default: the data's detector if the IRF has it, else its brightest",
   READ(instrument.irf_channel, given.count(name, 0, kLastChannel)), kOfIrfFile},
  {"irf-window", kValue, "A:B", kModelling, "Instrument", "Keep only this part of the IRF, in ns",
   READ(instrument.irf_window_ns, read_times(given, name)), kOfMeasuredIrf},
  {"irf-bin-width", kValue, "NS", kModelling, "Instrument", "Default: from its file, else the data's",
   READ(instrument.irf_bin_width_ns, given.number(name, kBinWidthsNs)), kOfIrfFile},
  {"irf-floor", kValue, "COUNTS", kModelling, "Instrument", "To subtract from each bin of the IRF. Default: measured",
   READ(instrument.irf_floor, given.number(name, {0, 1e15})), kOfMeasuredIrf},
  {"no-shift-map", kSwitch, "", kModelling, "Instrument", "Take one shift for the whole field, even if the IRF's image or the sample shows that it varies",
   READ(instrument.maps_shift, !given.is_on(name))},
  {"tail", kSwitch, "", kModelling, "Instrument", "Fit without an IRF, from the start of --window or else from the peak",
   READ(instrument.tail, given.is_on(name)), {.excludes = "irf reference shift!=0", .reason = "a tail fit uses no IRF"}},
  {"shift", kValue, "NS", kModelling | kValidate, "Instrument", "How much later the pulse comes in the data than in the IRF. Default: fitted",
   READ(instrument.shift_ns, given.number(name, {-1e9, 1e9}))},
  {"window", kValue, "A:B", kModelling, "Instrument", "The times to fit, in ns. Default: the valid TAC range",
   READ(instrument.window_ns, read_times(given, name))},
  {"exclude", kValue, "A:B,A:B", kModelling, "Instrument", "Times to leave out of the fit, in ns, such as those of a reflection",
   READ(instrument.excluded_ns, read_excluded_times(given, name))},

  {"gates", kPath, "TABLE", kReading, "Camera", "A row for each image, with the columns start and width in ns, and perhaps exposure. Default: from the file",
   READ(data.camera.gates, given.path(name)), {.excludes = "phase-steps bin-width dead-time!=0"}},
  {"gain", kValue, "LEVELS", kModelling | kValidate, "Camera", "For each photon. Default: from the noise of a camera's data",
   READ(data.camera.gain, given.number(name, {1e-9, 1e9}))},
  {"offset", kValue, "LEVELS", kModelling | kValidate, "Camera", "The level of no light, in one frame. Default: from the dark file, else from the noise",
   READ(data.camera.offset, given.number(name, {-1e9, 1e9}))},
  {"dark", kPath, "DATA", kModelling | kValidate, "Camera", "A measurement without light, to subtract pixel by pixel and to find hot pixels in",
   READ(data.camera.dark, given.path(name))},
  {"binary-frames", kValue, "N", kModelling | kValidate, "Camera", "Each value counts those of N one-bit frames that saw a photon. Default: from the noise",
   READ(data.camera.binary_frames, static_cast<double>(given.count(name, 2, size_t{1} << 30U).value_or(0))), {.excludes = "gain offset", .reason = "a SPAD has neither"}},
  {"phase-steps", kSwitch, "", kModelling, "Camera", "The last axis holds even steps of a homodyne phase. The reference calibrates each pixel by itself",
   READ(data.camera.has_phase_steps, request.data.overrides.has_phase_steps = given.is_on(name)), {.needs = "reference"}},
  {"polarised", kValue, "P,S", kModelling, "Camera", "The parallel and the perpendicular channel, to be fitted together. Adds the maps anisotropy, r0 and rotation_time",
   read_polarised, {.excludes = "channel detector irf-channel tail phase-steps background-decay"}},
  {"g-factor", kValue, "G", kModelling, "Camera", "The parallel channel's sensitivity over the other's. Default: 1",
   READ(instrument.g_factor, given.number(name, {0.01, 100}).value_or(1)), {.needs = "polarised"}},

  {"tau1", kValue, "LOW:HIGH", kModelling, "Ranges", "In ns. One value fixes it, here and below", read_range, kRange},
  {"tau2", kValue, "LOW:HIGH", kModelling, "Ranges", "In ns", read_range, kRangeOfSecond},
  {"tau3", kValue, "LOW:HIGH", kModelling, "Ranges", "In ns", read_range, kRangeOfThird},
  {"fraction1", kValue, "LOW:HIGH", kModelling, "Ranges", "Amplitude fraction (a1). Default: 0:1", read_range, kRangeOfSecond},
  {"fraction2", kValue, "LOW:HIGH", kModelling, "Ranges", "With three components and a fixed fraction1", read_range, kRangeOfThird},
  {"background", kValue, "LOW:HIGH", kModelling, "Ranges", "Fraction of the photons in the window", read_range, kRange},
  {"scatter", kValue, "LOW:HIGH", kModelling, "Ranges", "Fraction of the photons in the window. Default: 0", read_range, kRange},
  {"photons", kValue, "LOW:HIGH", kMaking, "Ranges", "In the window of a pixel, after --bin", read_range},

  {"bin", kValue, "N|auto", kModelling | kValidate, "Pixels", "Sum each pixel's (2N+1) x (2N+1) neighbourhood; auto sums the neighbours that share its decay. Default: auto if the pixels are too dim, else 0",
   read_bin},
  {"bin-2d", kSwitch, "", kFitting, "Pixels", "With --bin auto, take no neighbours from other planes or other images of a series",
   READ(pixels.bins_across_images, !given.is_on(name))},
  {"min-photons", kValue, "N", kModelling | kValidate, "Pixels", "Skip pixels with fewer, after any --bin that you give. Default: 20, and those that are not of the sample; with --pool, 0",
   READ(pixels.min_photons, given.number(name, {0, 1e12}).value_or(0))},
  {"mask", kPath, "FILE|auto", kModelling | kValidate, "Pixels", "Keep the pixels where an image is not zero, or within ImageJ's regions; auto tells the sample from its background; phasor:G:S:RADIUS keeps those in a cursor",
   read_mask},
  {"regions", kPath, "FILE|auto", kFitting | kCalibrate, "Pixels", "An image of labels, GeoJSON, or ImageJ's .roi or .zip; auto finds cells, and follows them through a series; phasor:NAME=G:S:RADIUS,... or clusters:N takes pixels by their phasor. Gives a table of them; global shares lifetimes within each",
   read_regions, {.excludes = "pool=true", .reason = "the table of regions has the pooled fit of each"}},
  {"cell-diameter", kValue, "PIXELS", kFitting | kCalibrate, "Pixels", "Of a typical cell, for --regions auto. Default: guessed for each image",
   READ(pixels.labels.cell_diameter_px, given.number(name, {2, 5000})), {.needs = "regions|mask"}},
  {"nuclei", kSwitch, "", kFit | kView, "Pixels", "Also fit each region's nucleus and cytoplasm apart. Default: where the cells are found by their nuclei",
   READ(pixels.labels.finds_nuclei, given.is_on(name)), {.needs = "regions"}},
  {"leave-out", kValue, "X:Y,X:Y", kFit | kView, "Pixels", "Leave out the regions that hold these pixels",
   READ(pixels.labels.left_out, read_points(given, name, {0, 1e9})), {.needs = "regions"}},
  {"pool", kSwitch, "", kLikeFit, "Pixels", "Fit the sum of the kept pixels, as an image of 1 x 1",
   READ(pixels.pool, given.is_on(name)), {.excludes = "mask=phasor", .reason = "--regions gives the pooled fit of each cursor"}},

  {"deviance", kSwitch, "", kFitting, "Outputs", "Add a map of the reduced deviance, which averages 1 for a right model",
   READ(method.deviance, given.is_on(name))},
  {"derive", kValues, "NAME=EXPRESSION", kLikeFit, "Outputs", "Add a map and a column that follow from others, as in redox=fad.photons/(nadh.photons+fad.photons). May be repeated",
   READ(derived, read_derived(given.texts(name)))},
  {"tiff", kSwitch, "", kLikeFit, "Outputs", "Also write the maps as float OME-TIFF, for Fiji and napari",
   READ(pictures.writes_tiff, given.is_on(name))},
  {"pictures", kValue, "NAME,NAME", kLikeFit | kDraw, "Outputs", "More PNGs, or the panels of draw: any map, as in tau1 or tau_mean=0.5:2 with its range; histogram; phasor; decay", read_pictures},
  {"svg", kSwitch, "", kLikeFit | kCompare, "Outputs", "Also write each picture as SVG, whose text and lines can be edited",
   READ(pictures.writes_svg, given.is_on(name))},
  {"outlines", kSwitch, "", kLikeFit | kDraw, "Outputs", "Draw the outlines of the regions, or else of the mask, on every map",
   READ(pictures.shows_outlines, given.is_on(name)), {.needs = "regions|mask", .excludes = "pool=true"}},
  {"shade", kPath, "TIFF", kFit, "Outputs", "Take the pictures' brightness from this image, such as the deconvolved photons",
   READ(pictures.shade, given.path(name)), {.excludes = "pool=true"}},
  {"colours", kValue, "NAME", kLikeFit | kDraw, "Outputs", "Of the maps: spectrum (shaded by the photons; default), meadow, ember or grey",
   READ(pictures.colours, read_colours(given, name))},

  {"titles", kValue, "TEXT,TEXT", kDraw, "Figure", "One for each result. Default: their names"},
  {"width-mm", kValue, "MM", kDraw, "Figure", "Of the whole figure, as it is printed. Default: 170, or 85 for one panel"},
  {"dpi", kValue, "N", kDraw, "Figure", "Dots per inch. Default: 300"},
  {"font-size", kValue, "POINTS", kDraw, "Figure", "At the printed size. Default: 8"},

  {"by", kValue, "COLUMN", kCompare, "Comparison", "The sheet's column that names the conditions. Default: condition"},
  {"replicate", kValue, "COLUMN", kCompare, "Comparison", "The column that names the independent samples, such as dish or animal. Default: each file is one"},
  {"pair", kValue, "COLUMN", kCompare, "Comparison", "Replicates that share a value of this column, such as day, are paired"},
  {"within", kValue, "COLUMN", kCompare, "Comparison", "A second factor, such as the cell line. Conditions are compared within each of its levels, and their interaction is tested"},
  {"threshold", kValue, "VALUE", kCompare, "Comparison", "Also compare the fraction of regions above this value of the first quantity, or of each of --quantities"},
  {"against", kValue, "CONDITION", kCompare, "Comparison", "The control. Default: the first in the sheet"},
  {"quantities", kValue, "NAME,NAME", kCompare, "Comparison", "Such as tau_mean, nadh.fraction1, or any column of regions.csv. Default: all pooled lifetimes, fractions and derived values"},

  {"data", kPath, "DATA", kValidate, "Validation", "Also compare the network with maximum likelihood on a real image"},
  {"max-bias", kValue, "FRACTION", kValidate, "Validation", "Fail if tau_mean is off by more anywhere in the sweeps, such as 0.1"},
  {"max-rmse-ratio", kValue, "RATIO", kValidate, "Validation", "Fail if the RMSE of tau_mean exceeds the Bayes floor by a larger factor"},
  {"min-recovered", kValue, "FRACTION", kValidate, "Validation", "Fail if less of a true difference in tau_mean shows, at any brightness"},
  {"min-coverage", kValue, "FRACTION", kValidate, "Validation", "Fail if the true tau_mean lies within two sigmas less often"},
  {"max-disagreement", kValue, "FRACTION", kValidate, "Validation", "Fail if the mean tau_mean of --data differs more from maximum likelihood's"},
});
// clang-format on

#undef READ

}  // namespace

Catalogue option_catalogue() { return kOptions; }

bool is_common(const OptionSpec& option) {
  constexpr auto kCommon = std::to_array<std::string_view>(
      {"output",    "force",   "verbose",   "json",    "model",   "method", "components",
       "donor-tau", "channel", "bin-width", "period",  "irf",     "bin",    "mask",
       "pictures",  "tiff",    "like",      "phantom", "rolling", "view",   "objective"});
  return std::ranges::count(kCommon, option.name) > 0;
}

bool is_of_pictures(std::string_view name) {
  constexpr auto kNames = std::to_array<std::string_view>({"pictures", "svg", "outlines", "shade", "colours", "tiff"});
  return std::ranges::count(kNames, name.substr(name.rfind('.') + 1)) > 0;
}

const OptionSpec* find_option(std::string_view name, Catalogue catalogue) {
  const auto found = std::ranges::find(catalogue, name, &OptionSpec::name);
  return found != catalogue.end() ? &*found : nullptr;
}

std::string flag_name(std::string_view typed) {
  std::string name = lowercase(trim(typed));
  name.erase(0, name.find_first_not_of('-'));
  std::ranges::replace_if(name, [](char letter) { return letter == '_' || letter == ' '; }, '-');
  return name;
}

}  // namespace annflim
