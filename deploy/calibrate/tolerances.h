#pragma once

// Every threshold of a warning, from the relative error in tau_mean that it stands for. docs/warnings.md lists them.
namespace annflim::tolerance {

/// An error from a cause that can be measured and mended is named from here on.
constexpr double kNamedError = 0.025;
/// One that can only be suspected, from here on. Real decays are never exactly the model, and less would always warn.
constexpr double kSuspectedError = 0.09;
/// Two estimates of one image that differ by this much cannot both be used.
constexpr double kGrossError = 0.15;
/// By how many sigmas a cause must stand out from the noise.
constexpr double kSigmas = 4;

/// The RMS relative residual, beyond noise. FRET in a fifth of the donors, left out of a fit, gives 2.7 times its
/// residual as the error.
constexpr double kMisfit = kGrossError / 2.7;
/// An estimated IRF takes up most of a misfit, so what is left of one stands for more.
constexpr double kMisfitWithEstimatedIrf = kMisfit / 2.5;
/// Scattered light shortens tau_mean by 6 times its share of the photons.
constexpr double kScatterShare = kSuspectedError / 6;
/// Pile-up shortens the tau_mean of a mixture by up to half of the photons that a pulse gives.
constexpr double kPhotonsPerPulse = 2 * kNamedError;
/// A tail fit's tau_mean moves by about 1% for each 20 ps by which the pulse does.
constexpr double kTailPulseMoveNs = 2 * kNamedError;
/// A network's weights can be moved this far with less than kNamedError. `validate` measures it.
constexpr double kDriftBins = 2;
/// A network holds a lifetime near the end of its range, so the error is the distance beyond that.
constexpr double kBeyondLifetimeRange = kSuspectedError;
/// Background that a network takes for decay lengthens tau_mean by about its share.
constexpr double kBeyondBackgroundRange = kNamedError;
/// Pixels that are left out, or held at a bound, can be off by all of their value, and move the mean by their share.
constexpr double kShareOfPixels = kSuspectedError;
/// Of the variance of the counts over Poisson's. It leaves tau_mean alone, and makes every sigma wrong by its root.
constexpr double kDispersion = 3;

}  // namespace annflim::tolerance
