#pragma once

#include "deploy/core/interval.h"

// The thresholds of the catalogue's diagnostics. Most follow from the relative error in tau_mean that they stand for.
namespace annflim::threshold {

/// An error from a cause that can be measured and mended is named from here on.
constexpr double kNamedError = 0.025;
/// One that can only be suspected, from here on. Real decays are never exactly the model, and less would always warn.
constexpr double kSuspectedError = 0.09;
/// Two estimates of one image that differ by this much cannot both be used.
constexpr double kGrossError = 0.15;
/// A mean lifetime that the IRF's shape leaves so uncertain does not lead the answer.
constexpr double kPoorlyKnown = 2 * kNamedError;
/// With fewer, the noise of a pixel is over 10% for one lifetime, or 18% for the tau_mean of two. A fit of two free
/// components also reads 6% short at 300 photons, and so needs the last to keep within kNamedError.
constexpr double kPhotonsForOneLifetime = 100, kPhotonsForNetwork = 300, kPhotonsForFit = 750;
/// From so many on, maximum likelihood has less bias than a solved network, and no more noise.
constexpr double kPhotonsForLikelihood = 5000;
/// Photons a pulse. With fewer, pile-up stays under 1%, and is not worth the time that its correction takes.
constexpr double kCorrectedPhotonsPerPulse = 0.02;
/// A correction of the IRF must remove this fraction of the lack of fit, or that has another cause.
constexpr double kExplainedLackOfFit = 0.6;
/// From half of the height to the peak. The pulses of microscopes take less.
constexpr double kSlowRiseNs = 0.4;
constexpr double kRippleOfFlat = 0.015;
/// By how many sigmas a cause must stand out from the noise.
constexpr double kSigmas = 4;
/// The RMS of delays that are worth correcting. Two picoseconds move the tau_mean of a mixture by about 1%.
constexpr double kLeastDelayNs = 0.1 * kNamedError;

/// The RMS relative residual, beyond noise. FRET in a fifth of the donors, left out of a fit, gives 2.7 times its
/// residual as the error.
constexpr double kLackOfFit = kGrossError / 2.7;
/// An estimated IRF takes up most of a lack of fit, so what is left of one stands for more.
constexpr double kLackOfFitWithEstimatedIrf = kLackOfFit / 2.5;
/// A fit that is not this much worse than a free mixture of lifetimes misses mostly through the instrument.
constexpr double kLackOfFitOverMixture = 1.5;
/// A mixture's further lifetimes take up a tenth of the deviance in small flaws, and up to 50 by chance.
constexpr double kDevianceOverMixture = 1.1, kDevianceBeyondMixture = 50;
/// Scattered light shortens tau_mean by 6 times its fraction of the photons. It must stand out by five sigmas.
constexpr double kScatterFraction = kSuspectedError / 6, kScatterLikelihoodRatio = 25;
/// Pile-up shortens the tau_mean of a mixture by up to half of the photons that a pulse gives.
constexpr double kPhotonsPerPulse = 2 * kNamedError;
/// A tail fit's tau_mean moves by about 1% for each 20 ps by which the pulse does.
constexpr double kTailPulseMoveNs = 2 * kNamedError;
/// A network's weights can be moved this far with less than kNamedError. `validate` measures it.
constexpr double kDriftBins = 2;
/// A network holds a lifetime near the end of its range, so the error is the distance beyond that.
constexpr double kBeyondLifetimeRange = kSuspectedError;
/// Background that a network takes for decay lengthens tau_mean by about its fraction.
constexpr double kBeyondBackgroundRange = kNamedError;
/// Pixels that are left out, or held at a bound, can be off by all of their value, and move the mean by their fraction.
constexpr double kFractionOfPixels = kSuspectedError;
/// Noise takes fewer than half of any pixels to one bound.
constexpr double kPixelsAtBound = 0.5;
/// The lifetime of a component with a smaller fraction of the photons means little.
constexpr double kPhotonsOfComponent = 0.1;
/// Near the top of the semicircle, a lifetime changes by twice the distance from it.
constexpr double kOutsideSemicircle = kNamedError / 2;
/// In g and s. A good calibration leaves less.
constexpr double kPhasorDistance = 0.02;
/// Efficiencies outside -0.5 to 0.95 come from a wrong unit or a wrong donor.
constexpr Interval kLifetimeOverDonor{0.05, 1.5};
/// Of the variance of the counts over Poisson's. It leaves tau_mean alone, and makes every sigma wrong by its root.
constexpr double kDispersion = 3;
/// The ceiling of the narrowest type that instruments store.
constexpr double kLeastClippedCount = 255;
/// Over --min-photons. Pixels that average less are the upper tail of those that were left out.
constexpr double kSpeckBrightness = 2;
/// With fewer, a pattern's noise makes it seem unlike itself, and its fraction comes out too small.
constexpr double kPatternPhotonsPerBin = 40;
/// A pooled decay needs so many to place its pulse, and so many to give two lifetimes for training.
constexpr double kPhotonsForShift = 200, kPhotonsForRanges = 5000;

/// Relative. Lasers and clocks wander by less, and settings differ by more.
constexpr double kSameTiming = 0.01;
/// Relative. Tables of standard dyes agree to about this.
constexpr double kReferenceError = 0.03;
/// A narrower IRF hardly shows where in its bin it lies.
constexpr double kLeastIrfWidthBins = 0.7;
/// In widths of the IRF, and in bins. Wavelength and count rate shift a pulse by less; another cable shifts it by more.
constexpr double kLargeShiftWidths = 5, kLargeShiftBins = 8;
/// A fraction of the recording. Less is what is cut off at an end, such as the foot of the next period's pulse.
constexpr double kBinsOfOtherPulses = 0.125;
/// Photons in a bin. Beside such a level, empty bins are no chance.
constexpr double kLevelBesideCutOff = 10;
/// Instruments record one period and a little more.
constexpr double kRecordedPeriods = 1.5;
/// After so many lifetimes, a quarter of a percent of a decay is left.
constexpr double kLifetimesInPeriod = 6;

/// Of cameras. Fewer gates cannot place a pulse beside a sample's lifetimes.
constexpr int kGatesForPulse = 10;
/// A gain this near to 1 is that of a camera that counts photons.
constexpr double kCountingGain = 0.2;
/// One-bit frames that are filled less than this lose under 2% of the photons.
constexpr double kBinaryOccupancy = 0.04;
/// A hot pixel's dark counts exceed the median by so many times the variance of an ordinary one, or so many photons.
constexpr double kHotPixel = 20;
/// See `flatness_of_top`. No TCSPC decay is flatter than a Gaussian, and a wide gate's hardly ever is below the first.
constexpr double kFlatnessOfAny = 0.27, kFlatnessOfGatedDecay = 0.38, kFlatnessOfGate = 0.65;
/// The RMS delay from pixel to pixel that is corrected, where an IRF shows it and where only the sample does.
constexpr double kPixelDelayNs = 0.01, kPixelDelayOfSampleNs = 0.06;
constexpr double kPhotonsForPixelDelay = 40;

/// Between conditions. Brightness moves the mean of dim pixels, and binning their spread.
constexpr double kBrightnessFactor = 1.5, kRadiusFactor = 1.25;
/// In a dim NAD(P)H image, this much moves tau_mean by about 6%.
constexpr double kShiftDifferenceNs = 0.01;
/// In the fraction of pixels with a flag, and in the mean number of components that regions support.
constexpr double kFlaggedDifference = 0.1, kComponentsDifference = 0.25;

/// Of the companion tools. Richardson-Lucy keeps the light but for rounding, and a PSF's floor spreads a haze.
constexpr double kSpotsPerCell = 0.1, kLightNotKept = 0.01, kPsfFloor = 0.2;

// Motion.
constexpr double kBlurringMotionPx = 1.5;
constexpr double kFramesLeftOut = 0.1;

}  // namespace annflim::threshold
