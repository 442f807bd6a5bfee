#include "deploy/io/fingerprint.h"

#include <xxhash.h>

#include "deploy/io/input_file.h"

namespace annflim {

std::string hash_of(std::string_view bytes) { return fmt::format("{:016x}", XXH3_64bits(bytes.data(), bytes.size())); }

Fingerprint Fingerprint::of(const std::filesystem::path& path, bool hashes_all) {
  constexpr uint64_t kPieces = 16;
  constexpr uint64_t kPieceBytes = 64 << 10;
  try {
    InputFile file(path);
    const bool is_small = file.size() <= kPieces * kPieceBytes;
    std::string bytes = is_small ? file.head(file.size()) : "";
    for (uint64_t piece = 0; piece < kPieces && !is_small; ++piece)
      bytes += file.read(piece * (file.size() - kPieceBytes) / (kPieces - 1), kPieceBytes, "a piece");
    std::error_code unknown;
    Fingerprint print{fmt::format("{}:{}", file.size(), hash_of(bytes))};
    if (is_small) return print;
    // Acquisition programs fill a file of fixed size, and copies keep its time.
    constexpr uint64_t kChunkBytes = 256 << 10;
    uint64_t hash = 0;
    for (uint64_t at = 0; hashes_all && at < file.size(); at += kChunkBytes) {
      bytes = file.read(at, std::min(kChunkBytes, file.size() - at), "a piece");
      hash = XXH3_64bits_withSeed(bytes.data(), bytes.size(), hash);
    }
    print.written = hashes_all
                        ? fmt::format("#{:016x}", hash)
                        : fmt::to_string(std::filesystem::last_write_time(path, unknown).time_since_epoch().count());
    return print;
  } catch (const Error&) {
    return {};
  }
}

}  // namespace annflim
