#pragma once

#include "deploy/io/results/result_file.h"
#include "tests/support/harness.h"
#include "tests/support/photons.h"

namespace annflim::testing {

/// A folder for an experiment, with the IRF of the usual Microscope.
class Plate : public ::testing::Test {
 protected:
  static constexpr size_t kSide = 4;
  static constexpr size_t kPixels = kSide * kSide;
  static constexpr const char* kOneLifetime = "--irf irf.txt --components 1";

  /// A channel of one lifetime.
  struct Dye {
    double tau_ns;
    double photons = 2000;  ///< In a pixel.
    Microscope microscope;
  };

  Plate();

  /// Other photons at each call.
  std::vector<float> draw(const Dye& dye);
  /// With a block for each channel.
  void write_sdt(const std::string& name, const std::vector<Dye>& channels);
  void write_sdt_of(const std::string& name, const std::vector<std::vector<float>>& channels) const;
  /// With photons only from these detectors.
  void write_ptu(const std::string& name, const std::map<uint32_t, Dye>& detectors);

  /// It must succeed.
  Outcome fit(const std::string& arguments) const;
  std::vector<Row> table() const { return read_csv(folder / "out/summary.csv"); }
  std::vector<double> column(const std::string& heading) const;
  double mean_in(const std::string& result, Quantity quantity = Quantity::kTauMean, const std::string& channel = "",
                 size_t image = 0) const;
  Attributes attributes_of(const std::string& result) const { return ResultReader(folder / result).attributes(); }

  Folder folder;

 private:
  uint64_t seed_ = 0;
};

/// Each value within a fraction of its expected one.
::testing::Matcher<std::vector<double>> are_near(const std::vector<double>& expected, double fraction = 0.03);

}  // namespace annflim::testing
