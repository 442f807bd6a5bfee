#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "deploy/core/counts.h"
#include "deploy/io/numbers.h"
#include "deploy/io/output_file.h"

namespace annflim {

using AttributeValue = std::variant<std::string, double, int64_t>;

/// Named values in the order of their setting.
class Attributes {
 public:
  void set(const std::string& name, AttributeValue value);
  std::optional<double> number(const std::string& name) const;
  std::optional<std::string> text(const std::string& name) const;

  auto begin() const { return items_.begin(); }
  auto end() const { return items_.end(); }

 private:
  std::vector<std::pair<std::string, AttributeValue>> items_;
};

std::string to_string(const AttributeValue& value);

NumberType number_type_of(SampleType type);
constexpr NumberType kFloat32{NumberType::Kind::kFloat, 4};
constexpr NumberType kFloat64{NumberType::Kind::kFloat, 8};
constexpr NumberType kUint32{NumberType::Kind::kUnsigned, 4};
constexpr NumberType kUint16{NumberType::Kind::kUnsigned, 2};
constexpr NumberType kUint8{NumberType::Kind::kUnsigned, 1};

/// An HDF5 file. The library is not safe across threads, so every call takes one lock; its faults become errors.
class Hdf5File {
 public:
  using Shape = std::vector<size_t>;
  struct Dataset {
    std::string path;
    Shape shape;
    NumberType numbers;
  };

  enum class Access : uint8_t { kRead, kUpdate };

  /// Others may read a file that is being updated.
  explicit Hdf5File(const std::filesystem::path& path, Access access = Access::kRead);
  /// Creates the output's draft. Call `close` before committing it.
  explicit Hdf5File(const OutputFile& output);
  ~Hdf5File();

  /// The datasets of numbers, in all groups.
  std::vector<Dataset> datasets() const;
  /// Of one in the root; nothing if there is none. It is far quicker than listing them all.
  std::optional<Shape> shape_of(const std::string& name) const;
  /// Those that are one number or one text. "/" is the root.
  Attributes attributes(const std::string& path, std::initializer_list<std::string_view> only = {}) const;
  /// The numbers of a table of one row, or of a group's datasets that hold one. Empty if there is neither.
  Attributes fields(const std::string& path) const;
  /// Reads the block at `start`, converted to `numbers`.
  void read(const std::string& path, const Shape& start, const Shape& count, NumberType numbers, void* target) const;

  void create(const Dataset& dataset, bool compressed = false);
  void write(const std::string& path, const Shape& start, const Shape& count, NumberType numbers, const void* source);
  /// Creates a dataset and fills it.
  void write(const Dataset& dataset, const void* source);
  /// Its first axis starts empty. The shape is that of a chunk.
  void create_growing(const Dataset& chunk);
  /// Writes all at one index of the first axis, which grows to hold it.
  void write_growing(const std::string& path, size_t index, NumberType numbers, const void* source);
  /// Gives each axis of a dataset one of these as its dimension scale, by which netCDF and xarray name it.
  void attach_scales(const std::string& path, const std::vector<std::string>& scales);
  void flush();
  void set_attributes(const std::string& path, const Attributes& attributes);
  void close();

 private:
  struct Handle;
  template <class Work>
  auto guarded(Work work) const;

  std::string name_;
  bool is_writing_;
  std::unique_ptr<Handle> handle_;
};

}  // namespace annflim
