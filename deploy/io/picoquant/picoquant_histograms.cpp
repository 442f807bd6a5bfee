// PicoQuant's finished histograms: the curves of a PHU file, and the image of a .bin export.
#include "deploy/core/error.h"
#include "deploy/io/arrays/array_file.h"
#include "deploy/io/picoquant/picoquant_tags.h"
#include "deploy/io/readers.h"

namespace annflim {
namespace {

constexpr NumberType kCounts{NumberType::Kind::kUnsigned, 4};

namespace bin {
constexpr size_t kHeaderBytes = 20;
constexpr Field<uint32_t> kWidth{0};
constexpr Field<uint32_t> kHeight{4};
constexpr Field<float> kPixelUm{8};
constexpr Field<uint32_t> kBins{12};
constexpr Field<float> kBinWidthNs{16};
}  // namespace bin

}  // namespace

std::unique_ptr<DataFile> open_phu(InputFile file, const ReadOptions& options) {
  const PicoQuantTags tags(file, "PQHISTO");
  auto curves = std::make_unique<ArrayFile>(std::move(file), "PicoQuant PHU", options);
  const auto count = static_cast<int>(tags.get("HistoResult_NumberOfCurves", 1, 65536));
  for (int curve = 0; curve < count; ++curve) {
    CubeInfo info{.bins = static_cast<size_t>(tags.get("HistResDscr_HistogramBins", 1, limit::kBins, curve)),
                  .bin_width_ns = 1e9 * tags.find("HistResDscr_MDescResolution", curve).value_or(0)};
    if (const double rate_hz = tags.find("HistResDscr_SyncRate", curve).value_or(0); rate_hz > 0)
      info.period_ns = 1e9 / rate_hz;
    curves->add_channel(
        info,
        ArrayLayout::packed(kCounts, static_cast<uint64_t>(tags.get("HistResDscr_DataOffset", 0, 1e15, curve)), info));
  }
  return curves;
}

std::unique_ptr<DataFile> open_picoquant_bin(InputFile file, const ReadOptions& options) {
  const std::string head = file.read(0, bin::kHeaderBytes, "the header");
  const CubeInfo info{.height = bin::kHeight.in(head),
                      .width = bin::kWidth.in(head),
                      .bins = bin::kBins.in(head),
                      .bin_width_ns = bin::kBinWidthNs.in(head),
                      .pixel_size_um = bin::kPixelUm.in(head)};
  auto image = std::make_unique<ArrayFile>(std::move(file), "PicoQuant .bin", options);
  image->add_channel(info, ArrayLayout::packed(kCounts, bin::kHeaderBytes, info));
  // The format has no signature but its size.
  if (image->file().size() != bin::kHeaderBytes + info.pixels() * info.bins * kCounts.bytes) {
    bad_data("{} is not a PicoQuant .bin export: it is longer than its header says", image->file().name());
  }
  return image;
}

}  // namespace annflim
