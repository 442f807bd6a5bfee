#include "tests/support/plate.h"

#include "deploy/core/text.h"
#include "synth/ptu_writer.h"
#include "tests/support/sdt_builder.h"

namespace annflim::testing {

Plate::Plate() {
  std::filesystem::create_directory(folder / "in");
  folder.write_irf("irf.txt", Microscope().instrument());
}

std::vector<float> Plate::draw(const Dye& dye) {
  return dye.microscope.draw_many(two_lifetimes(1, dye.tau_ns, 9, 0.01), dye.photons, kPixels, ++seed_);
}

void Plate::write_sdt(const std::string& name, const std::vector<Dye>& channels) {
  std::vector<std::vector<float>> counts;
  counts.reserve(channels.size());
  for (const Dye& dye : channels) counts.push_back(draw(dye));
  write_sdt_of(name, counts);
}

void Plate::write_sdt_of(const std::string& name, const std::vector<std::vector<float>>& channels) const {
  std::vector<std::vector<double>> blocks(channels.size());
  std::ranges::transform(channels, blocks.begin(), as_doubles);
  const auto bins = static_cast<uint16_t>(channels[0].size() / kPixels);
  folder.write(name, SdtBuilder{.bins = bins, .image_width = kSide, .image_height = kSide}.build(blocks));
}

void Plate::write_ptu(const std::string& name, const std::map<uint32_t, Dye>& detectors) {
  std::map<uint32_t, std::vector<float>> counts;
  for (const auto& [detector, dye] : detectors) counts[detector] = draw(dye);
  PtuEncoder encoder;
  uint64_t pulse = 0;
  for (size_t pixel = 0; pixel < kPixels; ++pixel) {
    if (pixel % kSide == 0) encoder.marker(pulse += 500, PtuEncoder::Marker::kLineStart);
    for (const auto& [detector, own] : counts) {
      for (uint32_t bin = 0; bin < 256; ++bin) {
        for (int photon = 0; photon < static_cast<int>(own[256 * pixel + bin]); ++photon) {
          encoder.photon(pulse + 1, bin);
          encoder.records().back() |= detector << 25U;
        }
      }
    }
    pulse += 1'000'000;
    if (pixel % kSide == kSide - 1) encoder.marker(pulse, PtuEncoder::Marker::kLineStop);
  }
  const std::vector<uint32_t>& records = encoder.records();
  folder.write(name, ptu_header({.height = kSide, .width = kSide, .bin_width_ns = 12.5 / 256, .period_ns = 12.5},
                                1'000'000, records.size()) +
                         std::string(reinterpret_cast<const char*>(records.data()), 4 * records.size()));
}

Outcome Plate::fit(const std::string& arguments) const {
  Outcome outcome = run(folder, "fit " + arguments);
  EXPECT_EQ(outcome.status, 0) << arguments << "\n" << outcome.err;
  return outcome;
}

std::vector<double> Plate::column(const std::string& heading) const {
  std::vector<double> values;
  for (const Row& row : table()) values.push_back(parse_number(row.at(heading)).value_or(kNoValue));
  return values;
}

double Plate::mean_in(const std::string& result, Quantity quantity, const std::string& channel, size_t image) const {
  return mean_of(ResultReader(folder / result, channel).read(image), quantity);
}

::testing::Matcher<std::vector<double>> are_near(const std::vector<double>& expected, double fraction) {
  std::vector<::testing::Matcher<double>> each;
  each.reserve(expected.size());
  for (const double value : expected) each.push_back(::testing::DoubleNear(value, fraction * std::abs(value)));
  return ::testing::ElementsAreArray(each);
}

}  // namespace annflim::testing
