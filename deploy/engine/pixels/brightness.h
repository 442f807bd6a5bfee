#pragma once

#include "deploy/calibrate/typical_decay.h"
#include "deploy/engine/source.h"

// What a sample of an image's pixels says of its brightness, and of its dark counts.
namespace annflim {

/// A third of the pixels that could be fitted by themselves have fewer. Nothing for one row or column of pixels, which
/// are no neighbours.
std::optional<double> sample_photons(const FieldDecays& field, const CubeInfo& image, const PixelSettings& pixels);

/// The number that all counts are multiples of, where chance cannot have made them so; else 1.
uint32_t common_factor(const FieldDecays& field);

/// Dark counts are the same in every pixel, while afterpulses follow the brightness. Where that differs enough to
/// matter, this tells them apart by the background of the dimmer pixels.
void separate_dark_counts(TypicalDecay& typical, Source& source, const FieldDecays& field, const Instrument& instrument,
                          ThreadPool& pool);

}  // namespace annflim
