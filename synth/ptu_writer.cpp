#include "synth/ptu_writer.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "deploy/core/thread_pool.h"
#include "deploy/core/version.h"

namespace annflim {

std::string ptu_header(const CubeInfo& image, uint64_t pulses_per_pixel, uint64_t records) {
  std::string header(
      "PQTTTR\0\0"
      "1.0.00\0\0",
      16);
  const auto tag = [&](std::string name, uint32_t type, uint64_t value) {
    name.resize(32);
    const std::array<uint64_t, 2> fields{uint64_t{type} << 32U | 0xFFFFFFFFU, value};
    header += name;
    header.append(reinterpret_cast<const char*>(fields.data()), sizeof(fields));
  };
  const auto integer = [&](const char* name, uint64_t value) { tag(name, 0x10000008, value); };
  const auto real = [&](const char* name, double value) { tag(name, 0x20000008, std::bit_cast<uint64_t>(value)); };

  std::string creator(program_version());
  creator.resize(round_up(creator.size() + 1, 8));
  tag("CreatorSW_Name", 0x4001FFFF, creator.size());
  header += creator;

  const double period_s = 1e-9 * image.period_ns.value_or(0);
  integer("Measurement_Mode", 3);
  integer("Measurement_SubMode", 3);
  integer("TTResultFormat_TTTRRecType", 0x00010307);
  integer("TTResultFormat_BitsPerRecord", 32);
  integer("TTResult_NumberOfRecords", records);
  integer("TTResult_SyncRate", std::llround(1 / period_s));
  real("MeasDesc_GlobalResolution", period_s);
  real("MeasDesc_Resolution", 1e-9 * image.bin_width_ns.value_or(0));
  integer("ImgHdr_Dimensions", 3);
  integer("ImgHdr_Ident", 3);
  integer("ImgHdr_PixX", image.width);
  integer("ImgHdr_PixY", image.height);
  real("ImgHdr_TimePerPixel", 1e3 * period_s * static_cast<double>(pulses_per_pixel));
  integer("ImgHdr_LineStart", 1);
  integer("ImgHdr_LineStop", 2);
  integer("ImgHdr_Frame", 3);
  tag("Header_End", 0xFFFF0008, 0);
  return header;
}

void PtuEncoder::add(uint64_t pulse, uint32_t bits) {
  while (overflows_ < pulse / 1024) {
    const auto count = static_cast<uint32_t>(std::min<uint64_t>(pulse / 1024 - overflows_, 1023));
    records_.push_back(127U << 25U | count);
    overflows_ += count;
  }
  records_.push_back(bits | static_cast<uint32_t>(pulse % 1024));
}

}  // namespace annflim
