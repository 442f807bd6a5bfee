#include "tests/support/sample_files.h"

#include <libdeflate.h>

#include "tests/support/sdt_builder.h"

namespace annflim::testing {
namespace {

template <class Stored>
std::string bytes_of(const std::vector<double>& values) {
  std::string bytes;
  for (const double value : values) put(bytes, bytes.size(), static_cast<Stored>(value));
  return bytes;
}

/// Appends a marker, or with `marker` 0 a photon, after the overflows that are due.
void add_record(T3Layout layout, uint32_t tick, uint32_t marker, uint32_t delay, uint32_t& wraps,
                std::vector<uint32_t>& records) {
  const bool is_picoharp = layout == T3Layout::kPicoHarp;
  const uint32_t span = is_picoharp ? 65536 : 1024;
  while (wraps < tick / span) {
    const uint32_t count = layout == T3Layout::kGeneric ? tick / span - wraps : 1;
    records.push_back(is_picoharp ? 0xF0000000 : 0xFE000000 | (layout == T3Layout::kGeneric ? count : 7));
    wraps += count;
  }
  const uint32_t picoharp = marker != 0 ? 0xF0000000 | marker << 16U : 0x10000000 | delay << 16U;
  records.push_back((is_picoharp ? picoharp : marker != 0 ? 0x80000000 | marker << 25U : delay << 10U) | tick % span);
}

std::string tagged(const std::string& magic, const Tags& tags) {
  std::string bytes = magic;
  bytes.resize(16);
  const auto add = [&](const std::string& name, double value) {
    const size_t at = bytes.size();
    bytes += name;
    put(bytes, at + 32, std::array<int32_t, 2>{name.starts_with("HistResDscr") ? 0 : -1, 0x20000008});
    put(bytes, at + 40, value);
  };
  for (const auto& [name, value] : tags) add(name, value);
  add("Header_End", 0);
  return bytes;
}

std::string as_bytes(const std::vector<uint32_t>& records) {
  return bytes_of<uint32_t>({records.begin(), records.end()});
}

std::string pt3() {
  std::string bytes = "PicoHarp 300";
  put(bytes, 16, std::array{'2', '.', '0'});
  put(bytes, 348, 3);
  put(bytes, 584, 3.125F);
  put(bytes, 704, 80'000'000);
  put(bytes, 724, std::array{8, 3, 3, 3, 1, 2, 0, 3, 2});
  return bytes + as_bytes(scan({kCorner}, T3Layout::kPicoHarp));
}

std::string gzipped(const std::string& bytes) {
  std::string packed(bytes.size() + 100, '\0');
  libdeflate_compressor* compressor = libdeflate_alloc_compressor(6);
  packed.resize(libdeflate_gzip_compress(compressor, bytes.data(), bytes.size(), packed.data(), packed.size()));
  libdeflate_free_compressor(compressor);
  return packed;
}

}  // namespace

std::vector<uint32_t> scan(const std::vector<std::vector<double>>& frames, T3Layout layout, bool bidirectional) {
  std::vector<uint32_t> records;
  uint32_t wraps = 0;
  const auto add = [&](uint32_t tick, uint32_t marker, uint32_t delay) {
    add_record(layout, tick, marker, delay, wraps, records);
  };
  uint32_t tick = 5;
  for (const std::vector<double>& frame : frames) {
    for (size_t y = 0; y < 2; ++y, tick += 900) {
      add(tick, 1, 0);
      for (size_t step = 0; step < 3; ++step, tick += 70'000) {
        const size_t pixel = 3 * y + (bidirectional && y == 1 ? 2 - step : step);
        for (uint32_t delay = 0; delay < 4; ++delay) {
          // Exactly on the pixel's edge.
          for (int photon = 0; photon < frame[4 * pixel + delay]; ++photon) add(tick, 0, delay);
        }
      }
      add(tick, y == 1 ? 6 : 2, 0);
      add(tick + 10, 0, 1);  // in the flyback
    }
  }
  return records;
}

std::string ptu(const std::vector<uint32_t>& records, Tags tags) {
  tags.insert({{"TTResultFormat_TTTRRecType", 0x00010307},
               {"MeasDesc_Resolution", 3.125e-9},
               {"MeasDesc_GlobalResolution", 12.5e-9},
               {"Measurement_SubMode", 3},
               {"ImgHdr_PixX", 3},
               {"ImgHdr_PixY", 2},
               {"ImgHdr_LineStart", 1},
               {"ImgHdr_LineStop", 2},
               {"ImgHdr_Frame", 3}});
  return tagged("PQTTTR", tags) + as_bytes(records);
}

std::string phu(const std::vector<double>& counts) {
  const Tags tags{{"HistoResult_NumberOfCurves", 1},
                  {"HistResDscr_HistogramBins", counts.size()},
                  {"HistResDscr_DataOffset", 16 + 5 * 48},
                  {"HistResDscr_MDescResolution", 16e-12}};
  return tagged("PQHISTO", tags) + bytes_of<uint32_t>(counts);
}

std::map<std::string, std::string> corner_files(const Folder& folder) {
  std::string bin;
  put(bin, 0, std::array{3, 2, 0, 4});
  put(bin, 16, 3.125F);
  std::vector<double> planes(24);
  for (size_t index = 0; index < 24; ++index) planes[index % 4 * 6 + index / 4] = kCorner[index];
  folder.write("planes.ids", bytes_of<float>(planes));
  std::map<std::string, std::string> files{
      {"a.ptu", ptu(scan({kCorner}, T3Layout::kGeneric))},
      {"picoharp.ptu", ptu(scan({kCorner}, T3Layout::kPicoHarp), {{"TTResultFormat_TTTRRecType", 0x00010303}})},
      {"hydraharp.PTU", ptu(scan({kCorner}, T3Layout::kHydraHarp1), {{"TTResultFormat_TTTRRecType", 0x00010304}})},
      {"a.pt3", pt3()},
      {"a.bin", bin + bytes_of<uint32_t>(kCorner)},
      {"a.sdt", SdtBuilder{.image_width = 3, .image_height = 2, .zip_member = "x"}.build({kCorner})},
      {"a.ics",
       "\t\nics_version\t2."
       "0\nlayout\torder\tbits\tx\ty\tz\nlayout\tsizes\t16\t4\t3\t2\nrepresentation\tcompression\tgzip\n"
       "history\tlabels\tt x y\nhistory\textents\t1.25e-8 1 1\nend\t\n" +
           gzipped(bytes_of<uint16_t>(kCorner))},
      {"planes.ics",
       "\t\r\nics_version\t1."
       "0\r\nlayout\torder\tbits\tx\ty\tt\r\nlayout\tsizes\t32\t3\t2\t4\r\nrepresentation\tformat\treal\r\n"
       "history\textents\t1 1 12500\r\nhistory\tunits\tm m ps\r\n"}};
  for (const char* name : {"a.h5", "a.ome.tif"}) {
    files[name] = read_bytes(folder.write_counts(name, {.height = 2, .width = 3, .bins = 4, .bin_width_ns = 3.125},
                                                 {kCorner.begin(), kCorner.end()}));
  }
  return files;
}

}  // namespace annflim::testing
