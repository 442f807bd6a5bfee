#pragma once

// The files of cameras, and those that hold only phasors.

#include <filesystem>
#include <memory>
#include <vector>

#include "deploy/io/data_file.h"
#include "deploy/io/hdf5/hdf5_file.h"

namespace annflim {

bool has_gate_images(const std::vector<Hdf5File::Dataset>& datasets);
std::unique_ptr<DataFile> open_swissspad(const std::shared_ptr<const Hdf5File>& file, const std::string& name,
                                         const ReadOptions& options);

/// The images of a folder that is one recording, with a file for each gate. Empty for any other path.
std::vector<std::filesystem::path> gate_images_of(const std::filesystem::path& folder);
std::unique_ptr<DataFile> open_gate_folder(const std::filesystem::path& folder, const ReadOptions& options);

/// Null unless the TIFF file is PhasorPy's.
std::unique_ptr<DataFile> open_phasor_tiff(const std::filesystem::path& path, const std::string& description,
                                           const ReadOptions& options);

/// From a table with the columns start, width and perhaps exposure. Throws, naming the cause, on any other.
Gates read_gate_table(const std::filesystem::path& path);

}  // namespace annflim
