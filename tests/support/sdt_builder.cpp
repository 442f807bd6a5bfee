#include "tests/support/sdt_builder.h"

#include <zip.h>

#include "tests/support/harness.h"

namespace annflim::testing {
namespace {

std::string zipped(const std::string& member, const std::string& bytes) {
  const Folder folder;
  zip_t* archive = zip_open((folder / "a.zip").c_str(), ZIP_CREATE, nullptr);
  zip_file_add(archive, member.c_str(), zip_source_buffer(archive, bytes.data(), bytes.size(), 0), 0);
  zip_close(archive);
  return read_bytes(folder / "a.zip");
}

}  // namespace

std::string SdtBuilder::build(const std::vector<std::vector<double>>& blocks) const {
  constexpr size_t kAbout = 42;
  std::string file(kAbout + 512, '\0');
  put(file, 0, static_cast<uint16_t>(0x280 + revision));
  put(file, 14, static_cast<int32_t>(file.size()));
  put(file, 18, static_cast<int16_t>(blocks.size()));
  put(file, 24, int32_t{kAbout});
  put(file, 28, int16_t{1});
  put(file, 30, int16_t{512});
  put(file, 32, uint16_t{0x5555});
  put(file, kAbout + 36, mode);
  put(file, kAbout + 64, 50e-9F);
  put(file, kAbout + 68, int16_t{4});
  put(file, kAbout + 82, bins);
  put(file, kAbout + 173, std::array{scan_width, scan_height, routing});
  put(file, kAbout + 231, sync_hz);
  put(file, kAbout + 247, sync_hz);
  put(file, kAbout + 309, std::array{image_width, image_height});
  for (const std::vector<double>& counts : blocks) {
    std::string data;
    for (const double count : counts) put(data, data.size(), static_cast<uint16_t>(count));
    const size_t at = file.size();
    put(file, at + 18, declared_bytes > 0 ? declared_bytes : static_cast<uint32_t>(data.size()));
    if (!zip_member.empty()) data = zipped(zip_member, data);
    put(file, at, static_cast<int16_t>(revision < 15 ? 1 : 0));
    put(file, at + 2, std::array{static_cast<uint32_t>(at + 22), static_cast<uint32_t>(at + 22 + data.size())});
    put(file, at + 10, static_cast<uint16_t>(zip_member.empty() ? 0x69 : 0x1069));
    file += data;
  }
  return file;
}

}  // namespace annflim::testing
