#include "deploy/pipeline/option_catalogue.h"

#include <algorithm>
#include <array>

namespace annflim {
namespace {

using namespace command;  // NOLINT(google-build-using-namespace)
using enum OptionSpec::Kind;

constexpr unsigned kLikeFit = kFit | kView | kWatch;
constexpr unsigned kFitting = kLikeFit | kBench;
constexpr unsigned kMaking = kSynth | kTrain;
constexpr unsigned kModelling = kFitting | kMaking;
constexpr unsigned kReading = kModelling | kConvert | kValidate;
constexpr unsigned kWriting = kConvert | kLikeFit | kMaking | kValidate | kExport;
constexpr unsigned kAll = ~0U;

// clang-format off
constexpr auto kOptions = std::to_array<OptionSpec>({
  {"output", kPath, "PATH", kWriting, "General", "Where to write"},
  {"force", kSwitch, "", kWriting, "General", "Replace output that exists"},
  {"config", kPath, "FILE", kAll, "General", "A JSON file of settings with these names; flags override it"},
  {"json", kSwitch, "", kAll, "General", "Print the outcome as JSON"},
  {"threads", kValue, "N", kReading, "General", "Default: all cores. Threads never change a result"},
  {"memory", kValue, "SIZE", kReading, "General", "For counts that cannot be read row by row, such as 500M; more are decoded in bands. Default: 4G"},
  {"avx2", kSwitch, "", kBench, "General", "Use nothing newer than AVX2, as an older PC would"},
  {"device", kValue, "auto|cpu|cuda", kModelling, "General", "Where to compute. Default: auto, which takes an NVIDIA GPU if there is one"},

  {"model", kPath, "MODEL", kFitting, "Method", "Use a network from annflim train"},
  {"refine", kSwitch, "", kFitting, "Method", "Go on from the network's values by maximum likelihood"},
  {"method", kValue, "NAME", kFitting, "Method", "Use a classical estimator: mle, lsm, lsir, global, laguerre, iem, cmm, phasor or bcmm"},
  {"outputs", kValue, "NAME,NAME", kFitting, "Method", "With --model: make only these maps"},
  {"weights", kValue, "data|model|none", kFitting, "Method", "What lsm and lsir take as a bin's variance. Default: data"},
  {"harmonic", kValue, "N", kFitting, "Method", "Of the laser's frequency, for phasor. Default: 1"},
  {"segment", kValue, "N", kFitting, "Method", "global shares lifetimes among N pixels in a row. Default: the whole image"},
  {"donor-tau", kValue, "NS", kFitting, "Method", "Add a map of FRET efficiency, for a donor of this mean lifetime"},
  {"donor", kPath, "DATA", kFitting, "Method", "The same, with the lifetime that this method finds in a donor-only image"},
  {"components", kValue, "1|2|3", kModelling, "Method", "Exponentials in the decay. Default: 2"},

  {"rolling", kValue, "N", kWatch, "Live", "Fit the sum of the latest N frames. Default: each frame alone"},
  {"total", kSwitch, "", kWatch, "Live", "Fit the sum of all frames so far"},
  {"idle", kValue, "SECONDS", kWatch, "Live", "End when nothing has come for so long. Default: at Ctrl-C, or when a PTU file is closed"},
  {"view", kSwitch, "", kWatch, "Live", "Show the images in a browser"},
  {"port", kValue, "N", kView | kWatch, "Live", "Of the page, on this computer only. Default: any that is free"},
  {"live", kSwitch, "", kSynth, "Live", "Write a phantom's .ptu file at the pace of a microscope"},
  {"frame-rate", kValue, "HZ", kSynth, "Live", "Of a .ptu file. Default: 4"},
  {"photon-rate", kValue, "HZ", kSynth, "Live", "Of a .ptu file. Default: 800000"},
  {"duration", kValue, "SECONDS", kSynth, "Live", "Of a .ptu file. Default: 60 with --live, else 10"},

  {"like", kPaths, "DATA", kMaking, "Training", "Take the instrument and the ranges from typical images"},
  {"set", kPath, "FILE", kTrain, "Training", "Train on a set from annflim synth"},
  {"recipe", kValue, "default|classic", kTrain, "Training", "The kind of network"},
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
  {"size", kValue, "N", kSynth, "Training", "The phantom's side in pixels. Default: 256"},
  {"truth", kPath, "FILE", kLikeFit, "Training", "A phantom, to print the errors against its truth"},

  {"channel", kValue, "N", kReading, "Data", "From 0, in file order. Default: the model's, else the brightest"},
  {"dataset", kValue, "NAME", kReading | kInfo, "Data", "In an HDF5 file. Default: its only image of histograms"},
  {"frames", kValue, "A:B", kReading, "Data", "Sum the frames from A up to, but without, B; or take frame A. Default: all"},
  {"frames-per-image", kValue, "N", kLikeFit, "Data", "Fit a time series, with N frames summed in each image"},
  {"dead-time", kValue, "NS", kReading, "Data", "Of the detector and the electronics, to correct pile-up"},
  {"pulses-per-pixel", kValue, "N", kReading, "Data", "Of the laser, in one frame. Default: from the file, if it is a scan in PTU or PT3"},
  {"rebin", kValue, "N", kReading, "Data", "Sum each N neighbouring bins; --bin-width and --bins are of the file's own"},
  {"bin-width", kValue, "NS", kReading, "Data", "Default: from the file"},
  {"bins", kValue, "N", kModelling, "Data", "Default: from the file"},
  {"period", kValue, "NS", kReading, "Data", "Of the laser; 0 ignores earlier pulses. Default: from the file"},

  {"irf", kPath, "FILE", kModelling, "Instrument", "The instrument response: any readable file, a model, gaussian:CENTRE:FWHM, or auto to estimate one"},
  {"reference", kPath, "FILE", kModelling, "Instrument", "Take the IRF from the decay of a dye with one known lifetime"},
  {"reference-tau", kValue, "NS", kModelling, "Instrument", "That lifetime"},
  {"irf-channel", kValue, "N", kModelling, "Instrument", "Default: the data's if the IRF has as many, else its brightest"},
  {"irf-window", kValue, "A:B", kModelling, "Instrument", "Keep only this part of the IRF, in ns"},
  {"irf-bin-width", kValue, "NS", kModelling, "Instrument", "Default: from its file, else the data's"},
  {"irf-floor", kValue, "COUNTS", kModelling, "Instrument", "To subtract from each bin of the IRF. Default: measured"},
  {"tail", kSwitch, "", kModelling, "Instrument", "Fit without an IRF, from the start of --window or else from the peak"},
  {"shift", kValue, "NS", kModelling | kValidate, "Instrument", "Of the IRF, or with --model its drift since training. Default: fitted"},
  {"window", kValue, "A:B", kModelling, "Instrument", "The times to fit, in ns. Default: the live bins"},

  {"tau1", kValue, "LOW:HIGH", kModelling, "Ranges", "In ns. One value fixes it, here and below"},
  {"tau2", kValue, "LOW:HIGH", kModelling, "Ranges", "In ns"},
  {"tau3", kValue, "LOW:HIGH", kModelling, "Ranges", "In ns"},
  {"fraction1", kValue, "LOW:HIGH", kModelling, "Ranges", "Share of the amplitude. Default: 0:1"},
  {"fraction2", kValue, "LOW:HIGH", kModelling, "Ranges", "With three components and a fixed fraction1"},
  {"background", kValue, "LOW:HIGH", kModelling, "Ranges", "Share of the photons in the window"},
  {"scatter", kValue, "LOW:HIGH", kModelling, "Ranges", "Share of the photons in the window. Default: 0"},
  {"photons", kValue, "LOW:HIGH", kMaking, "Ranges", "In the window of a pixel, after --bin"},

  {"bin", kValue, "N", kModelling | kValidate, "Pixels", "Sum each pixel's (2N+1) x (2N+1) neighbourhood"},
  {"min-photons", kValue, "N", kModelling | kValidate, "Pixels", "Skip pixels with fewer, after --bin. Default: 20; with --pool, 0"},
  {"mask", kPath, "TIFF", kModelling | kValidate, "Pixels", "Keep the pixels where this image is not zero"},
  {"regions", kPath, "TIFF", kFitting, "Pixels", "Numbers each region, with 0 outside. Gives a table of them; global shares lifetimes within each"},
  {"pool", kSwitch, "", kLikeFit, "Pixels", "Fit the sum of the kept pixels, as an image of 1 x 1"},
{"deviance", kSwitch, "", kFitting, "Outputs", "Add a map of the misfit, which averages 1 for a right model"},
  {"tiff", kSwitch, "", kLikeFit, "Outputs", "Also write the maps as float OME-TIFF, for Fiji and napari"},
  {"pictures", kValue, "NAME,NAME", kLikeFit, "Outputs", "More PNGs: any map, as in tau1 or tau_mean=0.5:2 with its range; histogram; phasor; decay"},
  {"shade", kPath, "TIFF", kFit, "Outputs", "Take the pictures' brightness from this image, such as the deconvolved photons"},
  {"colours", kValue, "NAME", kLikeFit, "Outputs", "Of the maps: spectrum (shaded by the photons; default), meadow, ember or grey"},

  {"data", kPath, "DATA", kValidate, "Validation", "Also compare the network with maximum likelihood on a real image"},
  {"max-bias", kValue, "SHARE", kValidate, "Validation", "Fail if tau_mean is off by more anywhere in the sweeps, such as 0.1"},
  {"max-rmse-ratio", kValue, "RATIO", kValidate, "Validation", "Fail if the RMSE of tau_mean exceeds the Bayes floor by a larger factor"},
  {"min-recovered", kValue, "SHARE", kValidate, "Validation", "Fail if less of a true difference in tau_mean shows, at any brightness"},
  {"min-coverage", kValue, "SHARE", kValidate, "Validation", "Fail if the true tau_mean lies within two sigmas less often"},
  {"max-disagreement", kValue, "SHARE", kValidate, "Validation", "Fail if the mean tau_mean of --data differs more from maximum likelihood's"},
});
// clang-format on

constinit std::span<const OptionSpec> catalogue = kOptions;

}  // namespace

std::span<const OptionSpec> option_catalogue() { return catalogue; }

void replace_option_catalogue(std::span<const OptionSpec> options) { catalogue = options; }

const OptionSpec* find_option(std::string_view name) {
  const auto found = std::ranges::find(catalogue, name, &OptionSpec::name);
  return found != catalogue.end() ? &*found : nullptr;
}

}  // namespace annflim
