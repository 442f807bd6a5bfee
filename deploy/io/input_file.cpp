#include "deploy/io/input_file.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "deploy/core/text.h"
#include "deploy/io/file_in_use.h"

namespace annflim {

InputFile::InputFile(const std::filesystem::path& path) : path_(path), name_(to_utf8(path)) {
  std::error_code error;
  const auto status = std::filesystem::status(path, error);
  if (status.type() == std::filesystem::file_type::not_found) bad_data("{} does not exist", name_);
  if (std::filesystem::is_directory(status)) bad_data("{} is a folder, but a file is wanted", name_);
  if (stays_in_use(path, FileUse::kRead)) bad_data("cannot read {}: another program keeps it locked", name_);
  size_ = std::filesystem::file_size(path, error);
  if (!error) stream_.open(path, std::ios::binary);
  if (!stream_.is_open()) bad_data("cannot read {}: {}", name_, error ? error.message() : std::strerror(errno));
}

uint64_t InputFile::measure_again() {
  // Of the open file: its name may be another's by now, and Windows updates a folder's entry late.
  const std::streamoff end = stream_.seekg(0, std::ios::end).tellg();
  if (end < 0) bad_data("cannot read {}", name_);
  return size_ = static_cast<uint64_t>(end);
}

void InputFile::require(uint64_t offset, uint64_t bytes, std::string_view what) const {
  if (offset > size_ || bytes > size_ - offset) {
    throw Truncated(fmt::format("{} is truncated: it has {} bytes, but {} should end at byte {}", name_, size_, what,
                                offset + bytes));
  }
}

void InputFile::read(uint64_t offset, void* target, size_t bytes, std::string_view what) {
  require(offset, bytes, what);
  // A program that writes a file may lock a part of it for a moment.
  constexpr int kMostTries = 60;
  for (int tries = 1;; ++tries) {
    errno = 0;
    if (stream_.seekg(static_cast<std::streamoff>(offset))
            .read(static_cast<char*>(target), static_cast<std::streamsize>(bytes)))
      return;
    if (errno != EACCES || tries == kMostTries) bad_data("cannot read {} of {}", what, name_);
    stream_.clear();
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
}

std::string InputFile::read(uint64_t offset, size_t bytes, std::string_view what) {
  require(offset, bytes, what);
  std::string text(bytes, '\0');
  read(offset, text.data(), bytes, what);
  return text;
}

std::string InputFile::head(size_t bytes) { return read(0, std::min<uint64_t>(bytes, size_), "the start"); }

std::string InputFile::read_all(uint64_t limit_bytes, std::string_view kind) {
  if (size_ > limit_bytes) {
    bad_data("{} has {} bytes, past the limit of {} MiB for {}", name_, size_, limit_bytes >> 20U, kind);
  }
  return head(size_);
}

}  // namespace annflim
