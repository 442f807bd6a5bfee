#include "deploy/io/output_file.h"

#include <chrono>
#include <mutex>
#include <random>
#include <set>
#include <utility>

#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/io/file_in_use.h"
#include "deploy/io/name_lock.h"

namespace annflim {

namespace {

constexpr std::string_view kDraftStart = ".annflim-";

struct Drafts {
  std::recursive_mutex mutex;
  std::set<std::filesystem::path> paths;
};

Drafts& drafts() {
  // Never destroyed, since a signal may come while the program ends.
  static auto* const kAll = new Drafts;
  return *kAll;
}

}  // namespace

void abandon_drafts() {
  drafts().mutex.lock();
  for (std::error_code ignored; const std::filesystem::path& path : drafts().paths)
    std::filesystem::remove(path, ignored);
}

void remove_old_drafts(const std::filesystem::path& folder) {
  const auto long_ago = std::filesystem::file_time_type::clock::now() - std::chrono::hours(24);
  std::error_code ignored;
  for (const std::filesystem::directory_entry& entry : std::filesystem::directory_iterator(folder, ignored)) {
    if (to_utf8(entry.path().filename()).starts_with(kDraftStart) && entry.path().extension() == ".part" &&
        entry.last_write_time(ignored) < long_ago)
      std::filesystem::remove(entry.path(), ignored);
  }
}

OutputFile::OutputFile(std::filesystem::path path, bool replace) : path_(std::move(path)), replace_(replace) {
  require_free_name();
  draft_ = path_.parent_path() / fmt::format("{}{:08x}.part", kDraftStart, std::random_device()());
  const std::scoped_lock lock(drafts().mutex);
  // Find out now, not after a long job, that the folder is missing or read-only. The draft itself comes with the
  // first bytes, so that a job that is interrupted before then leaves nothing behind.
  stream_.open(draft_, std::ios::binary);
  check_stream();
  stream_.close();
  std::error_code ignored;
  std::filesystem::remove(draft_, ignored);
  drafts().paths.insert(draft_);
}

void OutputFile::require_free_name() const {
  std::error_code error;
  if (std::filesystem::is_directory(path_, error))
    bad_call("{} is a folder, but a file name is wanted", to_utf8(path_));
  if (!std::filesystem::exists(path_, error)) return;
  if (!replace_) bad_call("{} exists; add --force to replace it", to_utf8(path_));
  if (!std::filesystem::is_regular_file(path_, error)) bad_call("{} is not a plain file", to_utf8(path_));
  if (stays_in_use(path_, FileUse::kReplace))
    bad_data("{} is open in another program; close it there, and run this again", to_utf8(path_));
}

OutputFile::~OutputFile() {
  stream_.close();
  std::error_code ignored;
  std::filesystem::remove(draft_, ignored);
  const std::scoped_lock lock(drafts().mutex);
  drafts().paths.erase(draft_);
}

void OutputFile::check_stream() {
  if (!stream_) bad_data("cannot write {}: {}", to_utf8(path_), std::strerror(errno));
}

void OutputFile::write(const void* data, size_t bytes) {
  if (!stream_.is_open()) {
    const std::scoped_lock lock(drafts().mutex);
    stream_.open(draft_, std::ios::binary);
  }
  stream_.write(static_cast<const char*>(data), static_cast<std::streamsize>(bytes));
  check_stream();
}

void OutputFile::close_draft() {
  if (stream_.is_open()) stream_.close();
  check_stream();
}

void OutputFile::commit_together(std::span<OutputFile* const> files) {
  for (OutputFile* file : files) file->close_draft();
  const NameLock name(files.back()->path());
  const std::scoped_lock lock(drafts().mutex);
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
