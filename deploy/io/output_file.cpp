#include "deploy/io/output_file.h"

#include <random>
#include <utility>

#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/io/name_lock.h"

namespace annflim {

OutputFile::OutputFile(std::filesystem::path path, bool replace) : path_(std::move(path)), replace_(replace) {
  require_free_name();
  draft_ = path_.parent_path() / fmt::format(".annflim-{:08x}.part", std::random_device()());
  // Find out now, not after a long job, that the folder is missing or read-only. The draft itself comes with the
  // first bytes, so that a job that is interrupted before then leaves nothing behind.
  stream_.open(draft_, std::ios::binary);
  check_stream();
  stream_.close();
  std::error_code ignored;
  std::filesystem::remove(draft_, ignored);
}

void OutputFile::require_free_name() const {
  std::error_code error;
  if (std::filesystem::is_directory(path_, error))
    bad_call("{} is a folder, but a file name is wanted", to_utf8(path_));
  if (!std::filesystem::exists(path_, error)) return;
  if (!replace_) bad_call("{} exists; add --force to replace it", to_utf8(path_));
  if (!std::filesystem::is_regular_file(path_, error)) bad_call("{} is not a plain file", to_utf8(path_));
}

OutputFile::~OutputFile() {
  stream_.close();
  std::error_code ignored;
  std::filesystem::remove(draft_, ignored);
}

void OutputFile::check_stream() {
  if (!stream_) bad_data("cannot write {}: {}", to_utf8(path_), std::strerror(errno));
}

void OutputFile::write(const void* data, size_t bytes) {
  if (!stream_.is_open()) stream_.open(draft_, std::ios::binary);
  stream_.write(static_cast<const char*>(data), static_cast<std::streamsize>(bytes));
  check_stream();
}

void OutputFile::close_draft() {
  if (stream_.is_open()) stream_.close();
  check_stream();
}

void OutputFile::commit_together(std::span<OutputFile* const> files) {
  for (OutputFile* file : files) file->close_draft();
  const NameLock lock(files.back()->path());
  for (const OutputFile* file : files) file->require_free_name();
  for (OutputFile* file : files) file->commit();
}

void OutputFile::commit() {
  close_draft();
  require_free_name();
  std::error_code error;
  std::filesystem::rename(draft_, path_, error);
  if (error) bad_data("cannot write {}: {}", to_utf8(path_), error.message());
}

}  // namespace annflim
