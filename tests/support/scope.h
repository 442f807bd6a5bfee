#pragma once

#include "deploy/io/results/result_file.h"
#include "tests/support/harness.h"
#include "tests/support/photons.h"

namespace annflim::testing {

/// A folder of images from the instrument of the example model, whose IRF is kIdeal.
class Scope : public ::testing::Test {
 protected:
  static constexpr size_t kSide = 24;
  static constexpr Microscope kUsual{.irf_sigma_ns = 0.085, .irf_tail_ns = 0};
  static constexpr const char* kIdeal = "--irf gaussian:1.5:0.2";
  static constexpr const char* kNetwork = "--model \"" ANNFLIM_SOURCE_DIR "/models/nadh-80mhz.safetensors\"";
  static constexpr double kNadhNs = 1.03;

  static DecayParameters nadh() { return two_lifetimes(0.7, 0.4, 2.5, 0.01); }
  static DecayParameters dye(double tau_ns) { return two_lifetimes(1, tau_ns, 9, 0.01); }
  /// Scattered light alone, which records the IRF.
  static DecayParameters pulse() { return {.components = 1, .tau_ns = {1}, .fraction = {1}, .scatter = 1}; }
  static std::vector<float> sum(std::vector<float> counts, const std::vector<float>& more);

  /// Other photons at each call.
  std::vector<float> draw(const DecayParameters& decay, double photons, const Microscope& microscope = kUsual,
                          size_t pixels = kSide * kSide);
  /// With the pulse from `reach_ns` early in the first column to as late in the last.
  std::vector<float> draw_across(const DecayParameters& decay, double photons, double reach_ns);
  /// Square images, one for each frame, or a single decay.
  void write(const std::string& name, const std::vector<float>& counts, const Microscope& microscope = kUsual) const;
  /// Into r.h5, with --json. It must succeed.
  Outcome fit(const std::string& data, const std::string& flags = "", const std::string& more = "") const;
  Maps maps(size_t image = 0) const { return ResultReader(folder / "r.h5").read(image); }

  Folder folder;

 private:
  uint64_t seed_ = 0;
};

inline double pooled_mean(const Outcome& outcome) { return number_in(outcome, "/pooled/tau_mean"); }
inline double pixels_mean(const Outcome& outcome) { return number_in(outcome, "/pixels/tau_mean/mean"); }

}  // namespace annflim::testing
