#pragma once

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cstring>
#include <filesystem>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "deploy/core/estimator.h"
#include "deploy/core/statistics.h"
#include "deploy/decay/instrument.h"
#include "deploy/io/cube.h"

namespace annflim::testing {

using ::testing::HasSubstr;
using ::testing::Not;

/// The message of the Error that `work` throws, or "no error".
std::string error_of(const std::function<void()>& work);

/// Runs `work` once with each instruction set that this processor and this build have.
void on_every_target(const std::function<void()>& work);

Maps fit_counts(const Estimator& estimator, const Instrument& instrument, const std::vector<float>& counts,
                size_t threads = 1);
inline double mean_of(const Maps& maps, Quantity quantity) { return Moments(maps.value(quantity)).mean(); }
/// Bit for bit, NaN included.
bool are_identical(const Maps& a, const Maps& b);

/// A folder that is removed after the test.
class Folder {
 public:
  Folder();
  ~Folder();
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;

  std::string operator/(const std::string& name) const;
  /// Returns the file's path.
  std::string write(const std::string& name, std::string_view bytes) const;
  std::string write_counts(const std::string& name, const CubeInfo& info, const std::vector<float>& counts) const;
  std::string write_irf(const std::string& name, const Instrument& instrument) const;
  /// A TIFF file of a mask or of regions, with a page for each plane.
  std::string write_labels(const std::string& name, size_t height, size_t width,
                           const std::vector<uint16_t>& labels) const;
  /// A .npy file of floats, of any shape.
  std::string write_array(const std::string& name, const std::vector<size_t>& shape,
                          const std::vector<float>& values) const;
  std::vector<std::string> names() const;

 private:
  std::filesystem::path path_;
};

std::string read_bytes(const std::string& path);

using Row = std::map<std::string, std::string>;
std::vector<Row> read_csv(const std::string& path);

/// One plane of one channel of a file, whole.
struct Loaded {
  CubeInfo info;
  std::vector<double> counts;
};
Loaded load(const std::string& path, size_t channel = 0, size_t plane = 0, const ReadOptions& options = {});

/// Appends or places a value's bytes.
template <class Value>
void put(std::string& bytes, size_t offset, Value value) {
  if (bytes.size() < offset + sizeof(value)) bytes.resize(offset + sizeof(value));
  std::memcpy(bytes.data() + offset, &value, sizeof(value));
}

struct Outcome {
  int status;
  std::string out, err;
};
/// Runs the annflim program in `folder`. The arguments are words for the shell.
Outcome run(const Folder& folder, const std::string& arguments);
/// Runs a command that must succeed, with --json, and returns the number at a JSON pointer such as "/pooled/tau1".
double number_in(const Outcome& outcome, const std::string& pointer);

/// The path of a real measurement; empty where ANNFLIM_TEST_DATA is not set.
std::string real_data(const std::string& name);

}  // namespace annflim::testing
