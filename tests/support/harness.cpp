#include "tests/support/harness.h"

#include <fmt/ranges.h>
#include <hwy/targets.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <nlohmann/json.hpp>
#include <random>

#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/fit/pixel_fitter.h"
#include "deploy/io/data_file.h"
#include "deploy/io/input_file.h"
#include "deploy/io/text/text_table.h"
#include "deploy/io/tiff/tiff_file.h"
#include "deploy/io/writers.h"

namespace annflim::testing {

std::string error_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

void on_every_target(const std::function<void()>& work) {
  const int64_t supported = hwy::SupportedTargets();
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    // With the lesser ones, as on a real processor, since not every file is compiled for each.
    hwy::SetSupportedTargetsForTest(supported & ~(target - 1));
    work();
  }
  hwy::SetSupportedTargetsForTest(0);
}

Maps fit_counts(const Estimator& estimator, const Instrument& instrument, const std::vector<float>& counts,
                size_t threads) {
  ThreadPool pool(threads);
  return fit_all(estimator, instrument.window, CountsView::of(counts, instrument.axis.bins), pool);
}

bool are_identical(const Maps& a, const Maps& b) {
  const auto same = [](auto x, auto y) { return std::ranges::equal(std::as_bytes(x), std::as_bytes(y)); };
  return same(a.status(), b.status()) && std::ranges::all_of(a.outputs(), [&](Output output) {
           return same(a.value(output.quantity), b.value(output.quantity)) &&
                  same(a.sigma(output.quantity), b.sigma(output.quantity));
         });
}

Folder::Folder()
    : path_(std::filesystem::temp_directory_path() / fmt::format("annflim-test-{:08x}", std::random_device()())) {
  std::filesystem::create_directories(path_);
}

Folder::~Folder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string Folder::operator/(const std::string& name) const { return to_utf8(path_ / utf8_path(name)); }

std::string Folder::write(const std::string& name, std::string_view bytes) const {
  std::ofstream(utf8_path(*this / name), std::ios::binary) << bytes;
  return *this / name;
}

std::string Folder::write_counts(const std::string& name, const CubeInfo& info,
                                 const std::vector<float>& counts) const {
  MemoryCube cube(info);
  if (info.type == SampleType::kUint16) std::ranges::copy(counts, cube.data<uint16_t>());
  if (info.type == SampleType::kUint32) std::ranges::copy(counts, cube.data<uint32_t>());
  if (info.type == SampleType::kFloat) std::ranges::copy(counts, cube.data<float>());
  OutputFile output(utf8_path(*this / name), true);
  counts_writer_for(output.path())(cube, output);
  output.commit();
  return *this / name;
}

std::string Folder::write_irf(const std::string& name, const Instrument& instrument) const {
  std::string text;
  for (const double count : instrument.irf.value_or(Irf()).counts) text += fmt::format("{:.4f}\n", count);
  return write(name, text);
}

std::string Folder::write_labels(const std::string& name, size_t height, size_t width,
                                 const std::vector<uint16_t>& labels) const {
  TiffFile file = TiffFile::to_write(utf8_path(*this / name), name, 0);
  for (size_t first = 0; first < labels.size(); first += height * width)
    file.append_page(&labels[first], SampleType::kUint16, height, width, "");
  file.finish();
  return *this / name;
}

std::string Folder::write_array(const std::string& name, const std::vector<size_t>& shape,
                                const std::vector<float>& values) const {
  std::string header =
      fmt::format("{{'descr': '<f4', 'fortran_order': False, 'shape': ({},)}}", fmt::join(shape, ", "));
  header.resize(118, ' ');
  return write(name, std::string("\x93NUMPY\x01\0\x76\0", 10) + header +
                         std::string(reinterpret_cast<const char*>(values.data()), 4 * values.size()));
}

std::vector<std::string> Folder::names() const {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(path_))
    names.push_back(to_utf8(entry.path().filename()));
  std::ranges::sort(names);
  return names;
}

std::string read_bytes(const std::string& path) { return InputFile(utf8_path(path)).read_all(1U << 30U, "a test"); }

std::vector<Row> read_csv(const std::string& path) {
  const std::string text = read_bytes(path);
  const std::vector<std::string_view> lines = split_lines(text);
  std::vector<Row> rows(lines.size() - 1);
  const std::vector<std::string> headings = split_cells(lines[0], ',');
  for (size_t row = 0; row < rows.size(); ++row) {
    const std::vector<std::string> cells = split_cells(lines[row + 1], ',');
    for (size_t column = 0; column < headings.size(); ++column) rows[row][headings[column]] = cells.at(column);
  }
  return rows;
}

Loaded load(const std::string& path, size_t channel, size_t plane, const ReadOptions& options) {
  const auto file = open_data_file(utf8_path(path), options);
  Log log;
  const auto cube = file->open({channel, {0, file->channels().at(channel).frames}, plane}, log);
  Loaded loaded{cube->info(), {}};
  cube->for_each_band([&](IndexRange, CountsView counts) {
    counts.visit([&](const auto* samples) {
      loaded.counts.insert(loaded.counts.end(), samples, samples + counts.pixels * counts.bins);
    });
  });
  return loaded;
}

Outcome run(const Folder& folder, const std::string& arguments) {
  const Folder streams;
  const std::string command = fmt::format(R"("{}" && "{}" {} >"{}" 2>"{}")", folder / "", ANNFLIM_PROGRAM, arguments,
                                          streams / "out", streams / "err");
#ifdef _WIN32
  const int status = _wsystem(utf8_path("cd /d " + command).c_str());
#else
  const int outcome =
      std::system(("cd " + command).c_str());  // NOLINT(bugprone-command-processor): the tests' own words
  const int status = WIFEXITED(outcome) ? WEXITSTATUS(outcome) : -1;
#endif
  return {status, read_bytes(streams / "out"), read_bytes(streams / "err")};
}

double number_in(const Outcome& outcome, const std::string& pointer) {
  if (outcome.status != 0) throw std::runtime_error(outcome.err);
  return nlohmann::json::parse(outcome.out).at(nlohmann::json::json_pointer(pointer));
}

std::string real_data(const std::string& name) {
  const char* folder = std::getenv("ANNFLIM_TEST_DATA");
  return folder != nullptr ? to_utf8(std::filesystem::absolute(folder) / name) : "";
}

}  // namespace annflim::testing
