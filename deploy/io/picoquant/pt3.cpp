// PicoHarp 300's .pt3, version 2.0.
#include <utility>

#include "deploy/core/error.h"
#include "deploy/io/picoquant/t3_file.h"
#include "deploy/io/readers.h"

namespace annflim {
namespace {

constexpr size_t kHeaderBytes = 728;
constexpr Field<int32_t> kMode{348};
constexpr Field<float> kBinWidthNs{584};
constexpr Field<int32_t> kSyncHz{704};
constexpr Field<int32_t> kRecords{720};
constexpr Field<uint32_t> kImagingWords{724};

// Of the imaging header.
constexpr Field<int32_t> kDimensions{0};
constexpr Field<int32_t> kScanner{4};
constexpr int kLaserScanner = 3;
constexpr Field<int32_t> kFrameMarker{8};
constexpr Field<int32_t> kStartMarker{12};
constexpr Field<int32_t> kStopMarker{16};
constexpr Field<int32_t> kPattern{20};
constexpr Field<uint32_t> kWidth{24};
constexpr Field<uint32_t> kHeight{28};

}  // namespace

std::unique_ptr<DataFile> open_pt3(InputFile file, const ReadOptions& options) {
  const std::string head = file.read(0, kHeaderBytes, "the header");
  if (!head.starts_with("PicoHarp 300") || head.substr(16, 3) != "2.0")
    bad_data("{} is not a PicoHarp 300 file of version 2.0", file.name());
  if (kMode.in(head) != 3) bad_data("{} was not recorded in T3 mode, which FLIM needs", file.name());
  if (!(kBinWidthNs.in(head) > 1e-5F) || kSyncHz.in(head) <= 0)
    bad_data("{} is broken: it has no bin width or no sync rate", file.name());
  const uint64_t imaging_bytes = uint64_t{4} * kImagingWords.in(head);
  const std::string imaging = file.read(kHeaderBytes, std::min<uint64_t>(imaging_bytes, 64), "the header");

  ScanSetup scan{T3Layout::kPicoHarp};
  if (kDimensions.in(imaging) > 1) {
    scan = {T3Layout::kPicoHarp,
            kWidth.in(imaging),
            kHeight.in(imaging),
            marker_mask(kStartMarker.in(imaging)),
            marker_mask(kStopMarker.in(imaging)),
            marker_mask(kFrameMarker.in(imaging)),
            kPattern.in(imaging) == 1};
    if (kScanner.in(imaging) != kLaserScanner || scan.line_start == 0 || scan.line_stop == 0) {
      bad_data(
          "{} is a scan whose header names no line markers (scanner {}); convert it to PTU with the vendor's software",
          file.name(), kScanner.in(imaging));
    }
  }
  return open_t3_records(std::move(file),
                         {"PicoQuant PT3", scan, kHeaderBytes + imaging_bytes, static_cast<double>(kRecords.in(head)),
                          kBinWidthNs.in(head), 1e9 / kSyncHz.in(head)},
                         options);
}

}  // namespace annflim
