#pragma once

#include "deploy/engine/source.h"
#include "deploy/study/resources.h"

// Recordings whose summed decay becomes a part of a sample's model.
namespace annflim {

/// The mean decay of a pixel of `--background-decay`, in the sample's channel and for its number of frames. Empty
/// without that flag.
Blank measure_blank(const Request& request, const Source& sample, const Instrument& instrument, ThreadPool& threads,
                    Log& log);

/// Throws if the blank has all the photons of a sample's `pixels` that sum to `decay`, in the window.
void require_brighter_than_blank(const Blank& blank, std::span<const double> decay, size_t pixels, Log& log);

/// The sums of the files of `--patterns`, in the sample's channel.
Patterns measure_patterns(const Request& request, const Source& sample, const Instrument& instrument,
                          Resources& resources, Log& log);

}  // namespace annflim
