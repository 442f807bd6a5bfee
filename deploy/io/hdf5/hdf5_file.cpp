#include "deploy/io/hdf5/hdf5_file.h"

// Faults are reported as errors, and not printed as well.
#define HIGHFIVE_LOG_LEVEL 100

#include <hdf5_hl.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <highfive/highfive.hpp>
#include <map>
#include <mutex>

#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/io/hdf5/heap_text.h"
#include "deploy/io/input_file.h"

namespace annflim {
namespace {

std::mutex& library_lock() {
  static std::mutex lock;
  // At exit the library would close once more a file that a full disk kept from closing, and crash.
  [[maybe_unused]] static const herr_t kLeftAtExit = H5dont_atexit();
  return lock;
}

HighFive::DataType data_type_of(NumberType numbers) {
  if (numbers.kind == NumberType::Kind::kFloat) {
    return numbers.bytes == 4 ? HighFive::create_datatype<float>() : HighFive::create_datatype<double>();
  }
  if (numbers.bytes == 1) return HighFive::create_datatype<uint8_t>();
  return numbers.bytes == 2 ? HighFive::create_datatype<uint16_t>() : HighFive::create_datatype<uint32_t>();
}

/// A property that HighFive has no class for.
struct Property {
  herr_t (*set)(hid_t);
  void apply(hid_t list) const {
    if (set(list) < 0) throw HighFive::PropertyException("a property was refused");
  }
};

HighFive::FileAccessProps reading_access() {
  HighFive::FileAccessProps access;
  // Many network shares have no locks, and a result that is being written may be read.
  access.add(Property{[](hid_t list) { return H5Pset_file_locking(list, false, true); }});
  return access;
}

HighFive::FileAccessProps writing_access() {
  HighFive::FileAccessProps access = reading_access();
  // Values go straight to the file. A cache would write them when their dataset closes, which cannot report a fault.
  access.add(Property{[](hid_t list) { return H5Pset_cache(list, 0, 1, 0, 1); }});
  access.add(Property{[](hid_t list) { return H5Pset_sieve_buf_size(list, 0); }});
  // What HDF5 1.10 reads. It also leaves no mark of "open for writing" in the file of a program that is killed.
  access.add(HighFive::FileVersionBounds(H5F_LIBVER_V18, H5F_LIBVER_V110));
  return access;
}

constexpr size_t kMostObjects = 1 << 16;

void list_datasets(const HighFive::Group& group, const std::string& prefix, int depth, size_t& visited,
                   std::vector<Hdf5File::Dataset>& found) {
  for (const std::string& name : group.listObjectNames()) {
    if (++visited > kMostObjects)
      throw HighFive::GroupException(fmt::format("it has more objects than the limit of {}", kMostObjects));
    // Other links can lead in circles, or out of the file.
    if (group.getLinkType(name) != HighFive::LinkType::Hard) continue;
    const HighFive::ObjectType type = group.getObjectType(name);
    if (type == HighFive::ObjectType::Group && depth < 8)
      list_datasets(group.getGroup(name), prefix + name + "/", depth + 1, visited, found);
    if (type != HighFive::ObjectType::Dataset) continue;
    const HighFive::DataSet dataset = group.getDataSet(name);
    const HighFive::DataType stored = dataset.getDataType();
    if (stored.getClass() == HighFive::DataTypeClass::Float) {
      found.push_back({prefix + name, dataset.getDimensions(), {NumberType::Kind::kFloat, stored.getSize()}});
    } else if (stored.getClass() == HighFive::DataTypeClass::Integer) {
      const auto kind =
          H5Tget_sign(stored.getId()) == H5T_SGN_NONE ? NumberType::Kind::kUnsigned : NumberType::Kind::kSigned;
      found.push_back({prefix + name, dataset.getDimensions(), {kind, stored.getSize()}});
    }
  }
}

void require_filters(const HighFive::DataSet& dataset, const std::string& file_name) {
  const HighFive::DataSetCreateProps properties = dataset.getCreatePropertyList();
  for (int index = 0; index < H5Pget_nfilters(properties.getId()); ++index) {
    std::array<char, 32> name{};
    const H5Z_filter_t filter =
        H5Pget_filter2(properties.getId(), index, nullptr, nullptr, nullptr, name.size() - 1, name.data(), nullptr);
    if (H5Zfilter_avail(filter) > 0) continue;
    std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::toupper(letter); });
    bad_data(
        "{} is compressed with the HDF5 filter {} {}, which annflim lacks; save it with gzip or without compression",
        file_name, filter, name.data());
  }
}

bool is_group(const HighFive::File& file, const std::string& path) {
  return path == "/" || file.getObjectType(path) == HighFive::ObjectType::Group;
}

template <class Object>
Attributes read_attributes(const Object& object, std::initializer_list<std::string_view> only, InputFile& bytes) {
  Attributes attributes;
  for (const std::string& name : object.listAttributeNames()) {
    if (only.size() > 0 && std::ranges::count(only, name) == 0) continue;
    const HighFive::Attribute attribute = object.getAttribute(name);
    if (attribute.getSpace().getElementCount() != 1) continue;
    const HighFive::DataTypeClass type = attribute.getDataType().getClass();
    if (type == HighFive::DataTypeClass::String) {
      attributes.set(name, attribute.getDataType().isVariableStr()
                               ? read_heap_text(attribute.getId(), object.getFile().getId(), bytes)
                               : attribute.read<std::string>());
    } else if (type == HighFive::DataTypeClass::Float || type == HighFive::DataTypeClass::Integer) {
      double value = 0;
      attribute.read_raw(&value, HighFive::create_datatype<double>());
      attributes.set(name, value);
    }
  }
  return attributes;
}

template <class Object>
void write_attributes(Object object, const Attributes& attributes) {
  for (const auto& item : attributes) {
    if (object.hasAttribute(item.first)) object.deleteAttribute(item.first);
    std::visit([&](const auto& value) { object.createAttribute(item.first, value); }, item.second);
  }
}

}  // namespace

void Attributes::set(const std::string& name, AttributeValue value) {
  std::erase_if(items_, [&](const auto& item) { return item.first == name; });
  items_.emplace_back(name, std::move(value));
}

std::optional<double> Attributes::number(const std::string& name) const {
  const auto value = text(name);
  return value ? parse_number(*value) : std::nullopt;
}

std::optional<std::string> Attributes::text(const std::string& name) const {
  const auto item = std::ranges::find(items_, name, [](const auto& pair) { return pair.first; });
  return item != items_.end() ? std::optional(to_string(item->second)) : std::nullopt;
}

std::string to_string(const AttributeValue& value) {
  return std::visit([](const auto& held) { return fmt::format("{}", held); }, value);
}

NumberType number_type_of(SampleType type) {
  return {type == SampleType::kFloat ? NumberType::Kind::kFloat : NumberType::Kind::kUnsigned, sample_bytes(type)};
}

struct Hdf5File::Handle {
  HighFive::File file;
  std::optional<InputFile> bytes;  ///< Of the same file, unless it is a draft.
  std::filesystem::path draft;
  /// Opening a dataset takes longer than writing a small map, and each is written, described and given axes.
  std::map<std::string, HighFive::DataSet> created;

  HighFive::DataSet dataset(const std::string& path) const {
    const auto known = created.find(path);
    return known != created.end() ? known->second : file.getDataSet(path);
  }
};

template <class Work>
auto Hdf5File::guarded(Work work) const {
  const std::scoped_lock lock(library_lock());
  const HighFive::SilenceHDF5 silence;
  errno = 0;
  try {
    return work();
  } catch (const HighFive::Exception& fault) {
    if (is_writing_) bad_data("cannot write {}: {}", name_, cause_of_failed_write(fault.what()));
    bad_data("{} is truncated, broken or not an HDF5 file: {}", name_, fault.what());
  }
}

Hdf5File::Hdf5File(const std::filesystem::path& path, Access access)
    : name_(InputFile(path).name()), is_writing_(access == Access::kUpdate) {
  guarded([&] {
    handle_ =
        std::make_unique<Handle>(Handle{is_writing_ ? HighFive::File(name_, HighFive::File::ReadWrite, writing_access())
                                                    : HighFive::File(name_, HighFive::File::ReadOnly, reading_access()),
                                        InputFile(path)});
  });
}

Hdf5File::Hdf5File(const OutputFile& output) : name_(to_utf8(output.path())), is_writing_(true) {
  guarded([&] {
    handle_ = std::make_unique<Handle>(
        Handle{HighFive::File(to_utf8(output.draft()), HighFive::File::Truncate, writing_access()), std::nullopt,
               output.draft()});
  });
}

Hdf5File::~Hdf5File() {
  const std::scoped_lock lock(library_lock());
  const HighFive::SilenceHDF5 silence;
  // A draft that is given up makes room on a full disk, so that it can be closed.
  if (std::error_code ignored; handle_ && !handle_->draft.empty())
    std::filesystem::resize_file(handle_->draft, 0, ignored);
  handle_.reset();
}

std::vector<Hdf5File::Dataset> Hdf5File::datasets() const {
  std::vector<Dataset> found;
  size_t visited = 0;
  guarded([&] { list_datasets(handle_->file.getGroup("/"), "", 0, visited, found); });
  return found;
}

std::optional<Hdf5File::Shape> Hdf5File::shape_of(const std::string& name) const {
  return guarded([&] {
    const HighFive::File& file = handle_->file;
    const bool is_there =
        file.exist(name) && file.getLinkType(name) == HighFive::LinkType::Hard && !is_group(file, name);
    return is_there ? std::optional(file.getDataSet(name).getDimensions()) : std::nullopt;
  });
}

Attributes Hdf5File::fields(const std::string& path) const {
  return guarded([&] {
    Attributes found;
    const HighFive::File& file = handle_->file;
    const auto add = [&](const std::string& name, const HighFive::DataSet& dataset, const HighFive::DataType& type) {
      if (double value = 0; dataset.getElementCount() == 1 &&
                            H5Dread(dataset.getId(), type.getId(), H5S_ALL, H5S_ALL, H5P_DEFAULT, &value) >= 0)
        found.set(name, value);
    };
    if (!file.exist(path)) return found;
    if (is_group(file, path)) {
      const HighFive::Group group = file.getGroup(path);
      for (const std::string& name : group.listObjectNames()) {
        if (group.getObjectType(name) == HighFive::ObjectType::Dataset)
          add(name, group.getDataSet(name), HighFive::create_datatype<double>());
      }
      return found;
    }
    const HighFive::DataSet table = file.getDataSet(path);
    const HighFive::DataType row = table.getDataType();
    for (int member = 0; row.getClass() == HighFive::DataTypeClass::Compound && member < H5Tget_nmembers(row.getId());
         ++member) {
      const std::unique_ptr<char, decltype(&H5free_memory)> name(H5Tget_member_name(row.getId(), member),
                                                                 H5free_memory);
      if (name) add(name.get(), table, HighFive::CompoundType({{name.get(), HighFive::create_datatype<double>()}}));
    }
    return found;
  });
}

Attributes Hdf5File::attributes(const std::string& path, std::initializer_list<std::string_view> only) const {
  return guarded([&] {
    if (!handle_->bytes) throw HighFive::AttributeException("a draft is not read");
    return is_group(handle_->file, path) ? read_attributes(handle_->file.getGroup(path), only, *handle_->bytes)
                                         : read_attributes(handle_->file.getDataSet(path), only, *handle_->bytes);
  });
}

void Hdf5File::read(const std::string& path, const Shape& start, const Shape& count, NumberType numbers,
                    void* target) const {
  guarded([&] {
    const HighFive::DataSet dataset = handle_->file.getDataSet(path);
    try {
      dataset.select(start, count).read_raw(static_cast<char*>(target), data_type_of(numbers));
    } catch (const HighFive::Exception&) {
      require_filters(dataset, name_);
      throw;
    }
  });
}

void Hdf5File::create(const Dataset& dataset, bool compressed) {
  guarded([&] {
    HighFive::DataSetCreateProps properties;

    if (compressed) {
      std::vector<hsize_t> chunk(dataset.shape.begin(), dataset.shape.end());
      hsize_t room = hsize_t{1} << 18U;
      for (size_t axis = chunk.size(); axis-- > 0;) {
        chunk[axis] = std::clamp<hsize_t>(room, 1, chunk[axis]);
        room /= chunk[axis];
      }
      properties.add(HighFive::Chunking(chunk));
      properties.add(HighFive::Shuffle());
      properties.add(HighFive::Deflate(1));
    }
    const HighFive::DataSet made = handle_->file.createDataSet(dataset.path, HighFive::DataSpace(dataset.shape),
                                                               data_type_of(dataset.numbers), properties);
    constexpr size_t kMostOpen = 256;
    if (!handle_->draft.empty() && !compressed && handle_->created.size() < kMostOpen)
      handle_->created.emplace(dataset.path, made);
  });
}

void Hdf5File::write(const std::string& path, const Shape& start, const Shape& count, NumberType numbers,
                     const void* source) {
  guarded([&] {
    handle_->dataset(path).select(start, count).write_raw(static_cast<const char*>(source), data_type_of(numbers));
  });
}

void Hdf5File::write(const Dataset& dataset, const void* source) {
  create(dataset);
  write(dataset.path, Shape(dataset.shape.size()), dataset.shape, dataset.numbers, source);
}

void Hdf5File::create_growing(const Dataset& chunk) {
  guarded([&] {
    HighFive::DataSetCreateProps properties;
    properties.add(HighFive::Chunking(std::vector<hsize_t>(chunk.shape.begin(), chunk.shape.end())));
    properties.add(Property{[](hid_t list) { return H5Pset_fill_time(list, H5D_FILL_TIME_NEVER); }});
    Shape empty = chunk.shape;
    Shape most = chunk.shape;
    empty[0] = 0;
    most[0] = HighFive::DataSpace::UNLIMITED;
    handle_->file.createDataSet(chunk.path, HighFive::DataSpace(empty, most), data_type_of(chunk.numbers), properties);
  });
}

void Hdf5File::write_growing(const std::string& path, size_t index, NumberType numbers, const void* source) {
  guarded([&] {
    HighFive::DataSet dataset = handle_->file.getDataSet(path);
    Shape shape = dataset.getDimensions();
    shape[0] = std::max(shape[0], index + 1);
    dataset.resize(shape);
    Shape start(shape.size());
    start[0] = index;
    shape[0] = 1;
    dataset.select(start, shape).write_raw(static_cast<const char*>(source), data_type_of(numbers));
  });
}

void Hdf5File::attach_scales(const std::string& path, const std::vector<std::string>& scales) {
  guarded([&] {
    const HighFive::DataSet dataset = handle_->dataset(path);
    for (unsigned axis = 0; axis < scales.size(); ++axis) {
      const HighFive::DataSet scale = handle_->dataset(scales[axis]);
      const std::string name = scales[axis].substr(scales[axis].rfind('/') + 1);
      if ((!scale.hasAttribute("CLASS") && H5DSset_scale(scale.getId(), name.c_str()) < 0) ||
          H5DSattach_scale(dataset.getId(), scale.getId(), axis) < 0)
        throw HighFive::DataSetException("its axes cannot be named");
    }
  });
}

void Hdf5File::flush() {
  guarded([&] { handle_->file.flush(); });
}

void Hdf5File::set_attributes(const std::string& path, const Attributes& attributes) {
  guarded([&] {
    if (!handle_->created.contains(path) && is_group(handle_->file, path)) {
      write_attributes(handle_->file.getGroup(path), attributes);
    } else {
      write_attributes(handle_->dataset(path), attributes);
    }
  });
}

void Hdf5File::close() {
  guarded([&] {
    handle_->created.clear();
    handle_->file.flush();
    handle_.reset();
  });
}

}  // namespace annflim
