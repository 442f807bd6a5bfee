#pragma once

#include "deploy/engine/derived/anisotropy.h"
#include "deploy/engine/source.h"
#include "deploy/study/analysis.h"
#include "deploy/study/resources.h"

// The recordings that a sample is measured against: patterns, a blank and a donor.

namespace annflim {

/// The mean decay of a pixel of `--background-decay`, in the sample's channel and for its number of frames. It also has
/// a camera's pedestal, and is empty without either.
Blank measure_blank(const Request& request, const Source& sample, const Instrument& instrument, ThreadPool& threads,
                    Log& log);

/// Throws if the blank has all the photons of a sample's `pixels` that sum to `decay`, in the window.
void require_brighter_than_blank(const Blank& blank, std::span<const double> decay, size_t pixels, Log& log);

/// The sums of the files of `--patterns`, in the sample's channel.
Patterns measure_patterns(const Request& request, const Source& sample, const Instrument& instrument,
                          Resources& resources, Log& log);

/// The request's own lifetime, or what the same method finds in its donor image, so that the method's bias cancels.
/// That image has the sample's channel and window, and its calibration too unless it is given another IRF.
std::optional<Donor> find_donor(const Request& request, const Context& context, const Calibration& sample,
                                Resources& resources, Log& log);

/// For a row of a sheet: the flags, and of the row's settings only those that the flags leave open.
Options donor_options(const Options& flags, const Options& row);

/// Nothing unless the source is one. Where the IRF's file has both channels, each gets its own.
std::optional<PolarisedPair> polarised_pair(const Request& request, const Source& source, const Instrument& instrument);

}  // namespace annflim
