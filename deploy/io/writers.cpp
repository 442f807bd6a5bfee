#include "deploy/io/writers.h"

#include "deploy/core/error.h"
#include "deploy/core/text.h"

namespace annflim {

bool is_hdf5_name(const std::filesystem::path& path) {
  const std::string extension = lowercase(to_utf8(path.extension()));
  return extension == ".h5" || extension == ".hdf5";
}

CountsWriter counts_writer_for(const std::filesystem::path& path) {
  const std::string extension = lowercase(to_utf8(path.extension()));
  if (extension == ".npy") return write_npy;
  if (extension == ".tif" || extension == ".tiff") return write_ome_tiff_counts;
  if (!is_hdf5_name(path)) bad_call("-o is {}, but must end in .npy, .ome.tif or .h5", to_utf8(path));
  return write_hdf5_counts;
}

}  // namespace annflim
