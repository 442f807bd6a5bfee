#include "deploy/diagnostics/catalogue.h"

#include <algorithm>
#include "deploy/diagnostics/thresholds.h"

namespace annflim {
namespace {

using namespace threshold;  // NOLINT(google-build-using-namespace)

constexpr const char* kAssumed = "What annflim chose or corrected";
constexpr Diagnostic::Level kNote = Diagnostic::Level::kNote;
constexpr const char* kFiles = "Files";
constexpr const char* kPixels = "Pixels and regions";
constexpr const char* kCounts = "Counts";
constexpr const char* kChannels = "Channels and batches";
constexpr const char* kInstrument = "The instrument";
constexpr const char* kFit = "The fit";
constexpr const char* kNetwork = "A network";
constexpr const char* kStudy = "Comparisons";
constexpr const char* kCompanions = "The companion tools";

// clang-format off
constexpr auto kKinds = std::to_array<DiagnosticKind>({
  {"chosen_channel", "channel {channel}{detector} is fitted, {reason} (--channel)",
     kAssumed, "The file has several channels, and you named none.", {}, kNote},
    {"summed_frames", "all {frames} frames are summed (--frames, --frames-per-image)",
     kAssumed, "The file has several frames, and you chose none.", {}, kNote},
    {"estimated_irf", "the IRF is estimated from the data, and the +- allows for that; a measured one is better (--irf)",
     kAssumed, "No IRF is given. The same holds for a model or a calibration that was made without one.", {}, kNote},
    {"tail_fit", "the data show no rising edge to take an IRF from, so this is a tail fit, which misses short lifetimes (--irf)",
     kAssumed, "No IRF is given, and the window starts after the rise of the decay or holds fewer than {:g} photons.", {kPhotonsForShift}, kNote},
    {"adaptive_binning", "pixels have about {photons:.0f} photons, so each is summed with its like neighbours (--bin 0 keeps them apart)",
     kAssumed, "A third of the sample's pixels have fewer than {:g} photons for one lifetime, {:g} for a network of two, or {:g} for a fit of two.", {kPhotonsForOneLifetime, kPhotonsForNetwork, kPhotonsForFit}, kNote},
    {"pile_up_corrected", "pile-up is corrected, for the dead time of {dead_time_ns:.3g} ns that the photons show (--dead-time)",
     kAssumed, "A PicoQuant scan shows its dead time, and counts more than {:g} photons a pulse.", {kCorrectedPhotonsPerPulse}, kNote},
    {"counts_divided", "each photon was stored as {factor} counts, so the counts are divided by that",
     kAssumed, "All counts are multiples of one number.", {}, kNote},
    {"field_aligned", "the pulse comes {range_ps:.0f} ps later in one part of the field than in another, which is corrected (--no-shift-map)",
     kAssumed, "The shift changes evenly across the field, by what stands for {:g}% of tau_mean.", {200 * kNamedError}, kNote},
    {"irf_reshaped", "the pulse in these data is {width} than the IRF, so the IRF is adapted to it; one measured today is better (--irf)",
     kAssumed, "As for `pulse_width`, where a change of the IRF removes {:g}% of the lack of fit.", {100 * kExplainedLackOfFit}, kNote},
    {"pulse_moved", "the pulse comes {move_ns:.2g} ns {direction} than in the calibration, so the tail's window is moved with it (--window)",
     kAssumed, "In a tail fit, the decay rises more than a bin and more than {:g} ns away from the calibration's.", {kTailPulseMoveNs}, kNote},
    {"window_narrowed", "{file} was recorded only from {from_ns:.2f} to {to_ns:.2f} ns, so its window is narrower than the calibration's (--window)",
   kAssumed, "As for `narrower_recording`, unless you gave the window.", {}, kNote},
  {"scattered_light", "about {percent:.0f}% of the photons have the IRF's shape, and are fitted as scattered light (--scatter)",
     kAssumed, "More than {:g}% of scattered light explains the pooled decay, and lowers its deviance by {:g}.", {100 * kScatterFraction, kScatterLikelihoodRatio}, kNote},
    {"model_replaced", "the model is not used, since {reason}; the method is the best for these data without it",
     kAssumed, "A pooled lifetime with {:g}% of the photons lies over {:g}% beyond the model's range, or the background over {:g}. Or the pulse has moved by over {:g} bins, or the model lacks a component, the period or the window.", {100 * kPhotonsOfComponent, 100 * kBeyondLifetimeRange, kBeyondBackgroundRange, kDriftBins}, kNote},
    {"irf_in_folder", "{file} holds an IRF, and is not fitted; to fit the others with it, add --irf {file} --force",
     kAssumed, "A file of a folder holds a pulse that falls about as fast as it rises.", {}, kNote},

    {"count_increment", "{file} adds {increment} for each photon, so its counts are that many times too high",
     kFiles, "An SDT file's header says that each photon was counted more than once. A fit divides the counts.", {}, kNote},
  {"sdt_without_size", "{file} has {decays} decays, which fit no image size in its header. They are read as one row (--size Y:X)",
   kFiles, "The number of decays in an SDT file fits none of the image sizes in its header."},
  {"other_line_markers", "{file} lacks the line markers that its header names; by its records, {markers}",
   kFiles, "A scan has none of the line markers that its header names, but it has others."},
  {"no_line_ends", "{file} marks no end of a line, so each is taken to last until the next. The scanner's way back is then part of the image",
   kFiles, "A scan marks where its lines start, but has neither line ends nor a pixel clock."},
  {"no_line_width", "{file} does not say how many pixels a line has, and is read as {rows} x {columns} (--size Y:X)",
   kFiles, "Neither the header of a scan nor a pixel clock gives the width of the image."},
  {"other_line_width", "{file} has {clocks} pixel clocks in a line, but its image is {columns} wide (--size {rows}:{clocks})",
   kFiles, "A line has fewer pixel clocks than the image has columns, or at least twice as many."},
  {"point_with_markers", "{file} has the markers of a scan, but its header says that it is a point. All its photons are one pixel's unless you give --size Y:X",
   kFiles, "A recording has line markers, although its header calls it a point measurement."},
  {"scan_without_markers", "{file} should be a scan, but has no line markers. All its photons are one pixel's",
   kFiles, "The header describes an image, but the recording has no line markers."},
  {"surplus_lines", "{finding}; the others are left out. {repeats}If they come first, give --skip-lines {surplus}; if the image is higher, {size}",
   kFiles, "The frames of a scan have at least two lines more than its image has rows."},
  {"truncated_stream", "{file} may be truncated: it holds {records} of the {expected:.0f} records that its header names",
   kFiles, "A photon stream holds fewer records than its header names."},
  {"fifo_overflow", "{file} has {gaps} gaps where the card's memory overflowed: photons are missing, and lines may be misplaced",
   kFiles, "An SPC stream marks places where the card lost photons."},
  {"illegal_records", "{file} has {records} records of an illegal channel, which are left out; it may be damaged",
   kFiles, "A PicoQuant stream has records of a channel that cannot exist."},
  {"no_time_unit", "{finding}, and all lifetimes depend on it. Give --bin-width, or a heading such as \"time (ns)\"",
   kFiles, "A text file names no unit of time, and its steps do not make ns the obvious one."},
  {"z_axis_as_time", "{file} is LaVision's, and its Z axis is taken for bins of {bin_width_ns:.4g} ns (--axes, --bin-width)",
   kFiles, "An OME-TIFF file from LaVision has no axis of delays, so its Z axis is taken for one."},
  {"surplus_pages", "{file} has {pages} pages, of which its description names {described}; the others are left out",
   kFiles, "An OME-TIFF file has more pages than its description names."},
  {"file_changed", "{file} changed while it was being fitted, so the result may mix two states of it; fit it again",
   kFiles, "A file is different after the fit from what it was before."},
  {"file_failed", "it is not fitted: {error}",
   kFiles, "One file of a batch in the viewer, or of a folder that is watched, cannot be read or fitted."},
  {"watched_file_changed", "{file} has changed since it was taken, and is not taken again",
   kFiles, "A file in a watched folder changes after it was fitted."},
  {"stream_replaced", "{file} has been moved, or replaced by another recording, and is followed no further",
   kFiles, "A watched stream becomes shorter, or its name comes to stand for another file."},
  {"channel_renumbered", "a lower detector has begun to count, so fit will know this channel as number {channel}",
   kFiles, "A detector with a lower number counts its first photon while a stream is watched."},

  {"regions_without_area", "{file}: lines and points have no area, and are left out: {region:?}{others}",
   kPixels, "An ImageJ file holds lines or points."},
  {"empty_region", "{file}: {region:?} holds no pixel's centre, and is left out",
   kPixels, "A region is too small to hold the centre of a pixel."},
  {"regions_cut_off", "{file}: {regions} of its regions reach past the image of {rows} x {columns} pixels, and are cut off there",
   kPixels, "Some regions reach past the edge of the image."},
  {"no_foreground", "no sample stands out from a background, so --mask auto keeps every pixel",
   kPixels, "The brightness of the image does not separate a sample from a background."},
  {"empty_cursor", "no pixel's phasor lies in {cursor:?} ({flag})",
   kPixels, "A cursor or a cluster in the phasor plot holds no pixel."},
  {"no_pixels", "no pixel has an estimate; {remedy}, or lower --min-photons from {min_photons:g}",
   kPixels, "Every pixel is masked, is too dim or has no solution."},
  {"bright_specks", "{percent:.0f}% of the photons are in pixels below --min-photons {min_photons:g}, so even the pooled fit is of the brightest specks alone; {remedy}",
   kPixels, "Most photons lie in pixels below a `--min-photons` that is no higher than its default, and the other pixels average less than {:g} times that limit.", {kSpeckBrightness}},

  {"clipped_counts", "the counts of {pixels} pixel{plural} are clipped at the largest that can be stored, which lengthens their lifetimes and the pooled fit's; they are flagged, so leave them out with --mask",
   kCounts, "A pixel's decay has a flat top at the largest count of the image, and that count is at least {:g}. Such pixels are flagged.", {kLeastClippedCount}},
  {"scaled_counts", "the counts are {noise} than photons are, as if they were scaled, normalised or smoothed, so the numbers of photons are wrong and the sigmas {factor:.2g} times too {direction}; fit the raw counts",
   kCounts, "The variance of the counts is more than {0:g} times that of photons, or less than 1/{0:g} of it.", {kDispersion}},
  {"pile_up", "the brightest pixels count {photons_per_pulse:.2g} photons a laser pulse, so pile-up shortens their lifetimes; correct it with --dead-time NS",
   kCounts, "The brightest pixels count more than {:g} photons a pulse, and the file does not show its dead time. PicoQuant's scans record the pulses; for other files, give `--pulses-per-pixel`.", {kPhotonsPerPulse}},
  {"dim_pattern", "the pattern {file} has only {photons} photons, so its noise biases every pixel; record it for longer",
   kCounts, "A pattern for unmixing has fewer than {:g} photons a bin.", {kPatternPhotonsPerBin}},
  {"photons_of_tail", "{map} counts only the photons of the tail, and so misses more of a short lifetime's than of a long one's; give --irf",
   kCounts, "An expression of `--derive` uses the photons of a tail fit."},

  {"single_channel", "{file} has only one channel, which is taken to be channel {channel} of the others",
   kChannels, "One file of a batch has a single channel, and the others have several."},
  {"other_detector", "this is {found}, but {calibration} is of {wanted}, whose IRF may differ",
   kChannels, "The data come from another detector than the model or the calibration."},
  {"irf_of_other_detector", "{file} does not show that it has the data's detector, so the IRF is that of its brightest channel, {channel} (--irf-channel)",
   kChannels, "The IRF's file has no photons from the data's detector, or has another number of channels."},
  {"doubled_channel", "{first} and {second} are both detector {detector} of {file}, with the same photons (--channel NAME=N)",
   kChannels, "Two named channels have the same photons."},
  {"other_instrument", "{file} is from another instrument or setting than {others}: it has {timing}, against {usual_timing}; it is calibrated apart, so compare them with care",
   kChannels, "One file of a batch has other bins than the rest, or a bin width or period that is more than {:g}% off.", {100 * kSameTiming}},
  {"other_settings", "{result} was made with other settings, so the folder's results are not all alike",
   kChannels, "The folder of a batch holds results of other settings, and none of these."},
  {"stored_warning", "{text}",
   kChannels, "A calibration of format 1 holds a warning, which had no id then."},
  {"donor_of_other_instrument", "it has {timing}, but the sample has {usual_timing}, so it is calibrated on its own",
   kChannels, "The donor's image has other bins or another period than the sample."},
  {"donor_without_mask", "--mask is not applied to the donor, all of whose pixels above --min-photons count; give it --donor-mask",
   kChannels, "The sample has a `--mask` from a file, and the donor has none."},

  
  {"window", "window {from_ns:.3f}:{to_ns:.3f} ns, bins {first_bin} to {last_bin}: the valid TAC range{start} (--window)",
   kInstrument, "The window is found from the data.", {}, kNote},
  
  {"looks_like_irf", "{file} looks like an IRF, which has no lifetime; give it with --irf when you fit a sample",
     kInstrument, "No IRF is given, and the data hold a pulse that falls about as fast as it rises."},
    {"estimated_irf_lack_of_fit", "the estimated IRF leaves residuals of {percent:.0f}%, so it is not the instrument's, or the bins are uneven; measure one (--irf)",
   kInstrument, "With an estimated IRF, no mixture of lifetimes comes within {:.1f}% of the pooled decay.", {100 * kLackOfFitWithEstimatedIrf}},
  {"instrument_lack_of_fit", "no mixture of lifetimes comes within {percent:.0f}% of the pooled decay, so {suspect} is probably wrong ({flags})",
   kInstrument, "No mixture of lifetimes comes within {:.1f}% of the pooled decay.", {100 * kLackOfFit}},
  {"other_reference_lifetime", "{file} decays with {found_ns:.3g} ns, but --reference-tau is {given_ns:g}; the IRF is only as right as that",
   kInstrument, "The reference dye's lifetime is more than {:g}% from `--reference-tau`.", {100 * kReferenceError}},
  {"no_rising_edge", "the window shows no rising edge with enough photons, so the IRF's shift is taken as 0 (--shift, --window)",
   kInstrument, "The window starts after the rise of the decay, or holds fewer than {:g} photons.", {kPhotonsForShift}},
  {"bins_wider_than_irf", "the bins are wider than the IRF, so its fitted shift can put short lifetimes 20% off; give --shift, from a fit on finer bins",
   kInstrument, "The shift is fitted, and the IRF is less than {:g} bins wide.", {kLeastIrfWidthBins}},
  {"large_shift", "a shift of {shift_ns:.3g} ns is very large; was the IRF recorded on this instrument, with the same settings? (--irf)",
   kInstrument, "The fitted shift is more than {:g} widths of the IRF, and more than {:g} bins.", {kLargeShiftWidths, kLargeShiftBins}},
  {"large_drift", "a drift of {drift_ns:.2g} ns is more than can be made up for reliably; were these data recorded with the same settings? Record the IRF again, and give it with --irf",
   kInstrument, "The pulse has moved by more than {:g} bins since the calibration, and by more than the IRF is wide.", {kDriftBins}},
  {"pulse_width", "the pulse in these data is {width} than the IRF, which makes tau_mean about {percent:.0f}% too {direction}; record the IRF again at this wavelength and with these settings, and give it with --irf",
   kInstrument, "The difference in width stands for {:g}% of tau_mean. Against a model or an earlier calibration, {:g}% is enough. The IRF could not be adapted.", {100 * kSuspectedError, 100 * kNamedError}},
  {"shift_across_field", "the pulse comes {range_ps:.0f} ps later in one part of the field than in another, which makes their tau_mean differ by about {percent:.0f}%; give an image of the IRF over the same field with --irf",
   kInstrument, "Nine parts of the field differ in their shift, unevenly or beside `--no-shift-map`, by what stands for {:g}% of tau_mean.", {200 * kNamedError}},
  
  {"several_pulses", "{file} has more than one pulse, as from two lasers or a reflection; only the brightest, from {from_ns:.2f} to {to_ns:.2f} ns, is fitted (--window, --exclude)",
   kInstrument, "The decay falls to a third and rises again by a tenth of its peak, and the other pulses take more than {:g}% of the recording.", {100 * kBinsOfOtherPulses}},
  {"several_pulses_in_window", "the window holds more than one pulse, which biases the lifetimes; fit the brightest by --window {from_ns:.2f}:{to_ns:.2f}",
   kInstrument, "The same happens within a `--window` that you gave."},
  {"narrower_recording", "{file} was recorded only from {from_ns:.2f} to {to_ns:.2f} ns, which is less than the window, so its fit is biased (--window)",
   kInstrument, "An end of the calibration's window is empty in this file, right beside bins of more than {:g} photons.", {kLevelBesideCutOff}},
  {"period_needed", "the decay has not ended when the next pulse comes, but no period is known, which puts the lifetimes about {percent:.0f}% off; give the laser's --period, in ns",
   kInstrument, "No period is known, and the part of the decay that wraps round stands for {:g}% of a mean lifetime.", {100 * kNamedError}},
  {"several_periods", "the recording is {span_ns:.3g} ns long, which is {periods:.1f} periods of {period_ns:.4g} ns; check --period and --bin-width",
   kInstrument, "The recording is more than {:g} periods long.", {kRecordedPeriods}},
  

  {"lack_of_fit", "the pooled fit misses the decay by {percent:.0f}%: the sample varies widely, or has more components or other values than were allowed (--components)",
   kFit, "The pooled fit is more than {:.1f}% off, and {:g} times as far off as a free mixture of lifetimes.", {100 * kLackOfFit, kLackOfFitOverMixture}},
  {"more_components", "the decay has more than {components} components, so its separate lifetimes change with the window and the method; tau_mean changes less (--components)",
   kFit, "For a single decay, the deviance of the fit is more than {:g} times that of a free mixture, plus {:g}.", {kDevianceOverMixture, kDevianceBeyondMixture}},
  {"fewer_components", "the pooled decay supports fewer than {components} components, so {consequence} (--components)",
   kFit, "The data [support](methods.md#components) fewer components than you asked for, or than the method always fits."},
  {"fewer_shared_components", "the files together do not support {components} components, so the shared lifetimes and the fractions mean nothing (--components)",
   kFit, "With `--across-files`, the last component improves the joint fit by no more than chance would."},
  {"pooled_fit_at_bound", "the pooled fit rests on {bound}, so that bound and not the data has set it",
   kFit, "A parameter of the pooled fit lies at an end of its range."},
  {"pixels_at_bound", "{percent:.0f}% of the pixels rest on {bound}",
   kFit, "More than {:g}% of the pixels lie at one end of a range. From {:g}% on, this is a note.", {100 * kPixelsAtBound, 100 * kNamedError}},
  {"pixels_disagree", "the pixels' mean tau_mean is {mean_ns:.3g} ns, but the pooled fit gives {pooled_ns:.3g} ns: dim pixels have other lifetimes than bright ones, or too few photons for this method (--min-photons, --mask, --bin)",
   kFit, "The pixels' mean lies more than {:g}% below the pooled tau_mean, or as far above the pooled tau_intensity.", {100 * kGrossError}},
  {"failed_pixels", "{pixels} pixels have no solution, which biases the mean of the others; raise --bin, or fix --background",
   kFit, "More than {:g}% of the pixels have no solution.", {100 * kFractionOfPixels}},
  {"unsuitable_donor", "a donor of {donor_ns:g} ns does not suit a sample of {sample_ns:.3g} ns (--donor-tau)",
   kFit, "The sample's tau_mean is less than {:g} times the donor's, or more than {:g} times.", {kLifetimeOverDonor.low, kLifetimeOverDonor.high}},
  {"outside_semicircle", "the phasor lies outside the semicircle, where no mixture of lifetimes can; check the IRF, its shift and --background",
   kFit, "The mean phasor lies more than {:g} outside, or {:g}% of the pixels clearly do.", {kOutsideSemicircle, 100 * kFractionOfPixels}},
  {"phasor_off_model", "the pooled phasor lies {distance:.2f} {place}, so the {readings} mean little ({flags})",
   kFit, "The pooled phasor lies more than {:g} and three sigmas from its [components or its trajectory](phasors.md).", {kPhasorDistance}},
  {"patterns_lack_of_fit", "no mixture of the patterns comes within {percent:.0f}% of the pooled decay: a species is missing, the pulse has moved, or there is more background (--background 0:1)",
   kFit, "No mixture of the patterns comes within {:.1f}% of the pooled decay.", {100 * kLackOfFit}},

  
  {"network_disagrees", "the network's tau_mean averages {network_ns:.3g} ns by amplitude, but the pooled fit gives {pooled_ns:.3g} ns; check it with --method mle",
   kNetwork, "The network's tau_mean, averaged by amplitude, lies more than {:g}% from the pooled fit.", {100 * kGrossError}},
  {"too_dim_for_model", "a typical pixel has {photons:.0f} photons, fewer than the model needs to show 80% of a true difference in {outputs}; compare those by the pooled fit, or {remedy}",
   kNetwork, "Half of the photons lie in pixels that are too dim for tau_mean. For the other outputs, and for a dark background, this is a note."},
  
  {"too_dim_to_train", "{file} has hardly any pixel of {min_photons:g} photons; train and fit with --bin auto, or a larger --bin",
   kNetwork, "The pixels of a `--like` image that reach `--min-photons` hold fewer than {:g} photons together.", {kPhotonsForRanges}},

  {"single_replicate", "{conditions}{others} {verb} no more than one replicate, so nothing tells a difference from the scatter of replicates, and there is no interval or p-value",
   kStudy, "A condition has one replicate or none."},
  {"missing_values", "{rows} of {all_rows} rows have no {column}, and are left out",
   kStudy, "Some rows have no condition, or no value of a quantity that is compared."},
  {"similar_names", "{first:?} and {second:?} are taken as two {kind}; if they are one, spell them alike",
   kStudy, "Two conditions or replicates differ only in their spelling."},
  {"troubled_files", "{files} of {all_files} files {trouble}; the first is {first}",
   kStudy, "Some files of the batch failed, have no regions or were fitted with warnings."},
  {"unreadable_results", "{results} results cannot be read, so their settings, shifts and flags are not checked: {error}",
   kStudy, "A result that the table lists is gone or broken."},
  {"confounded", "{condition} and {control} also differ in {what} ({value} against {of_control}); that alone may be the whole effect",
   kStudy, "Two conditions differ in a setting, by a factor of {:g} in brightness or {:g} in binning radius, or steadily by {:g} ns of shift, {:g}% of their pixels' flags or {:g} supported components.", {kBrightnessFactor, kRadiusFactor, kShiftDifferenceNs, 100 * kFlaggedDifference, kComponentsDifference}},
  {"chosen_by_phasor", "pixels were chosen by their phasors, which draws the lifetimes of all conditions together; compare how many they are (--quantities pixels)",
   kStudy, "The regions or the mask of a study come from cursors or clusters."},

  {"short_signals", "the signals of {percent:.0f}% of the sensors end before sound from the image's centre reaches them",
   kCompanions, "For `backproject`, some recordings are shorter than the way from the image's centre to their sensor."},
  {"no_cells", "no cell was found; a cell must be a dark ring, 8 to 18 pixels across (--threshold)",
   kCompanions, "`cells` finds nothing to measure."},
  {"odd_cells", "many dark spots are too large or are no ring, so the cells that are measured may not be typical",
   kCompanions, "`cells` passes over more than {:g} spots for each cell that it measures.", {kSpotsPerCell}},
  {"light_not_kept", "channel {channel} has {percent:.1f}% of the light that was recorded above the background; check --background and the PSF",
   kCompanions, "`deconvolve` changes the sum of the light by more than {:g}%.", {100 * kLightNotKept}},
  {"no_light", "channel {channel} has no light above the background",
   kCompanions, "For `deconvolve`, no voxel of a channel is brighter than `--background`."},
  {"psf_floor", "a flat floor is {percent:.0f}% of the light in {file}; subtract its background first",
   kCompanions, "More than {:g}% of the light of a PSF lies in a level that all of its voxels have.", {100 * kPsfFloor}},
});
// clang-format on

}  // namespace

std::span<const DiagnosticKind> diagnostic_catalogue() { return kKinds; }

bool is_assumption(const Diagnostic& diagnostic) {
  return std::ranges::any_of(
      kKinds, [&](const DiagnosticKind& kind) { return kind.id == diagnostic.id && kind.topic == kAssumed; });
}

}  // namespace annflim
