#pragma once

#include <memory>

#include "deploy/io/data_file.h"
#include "deploy/io/input_file.h"

// A reader for each format, and data_file.cpp chooses among them.
namespace annflim {

std::unique_ptr<DataFile> open_hdf5_counts(InputFile file, const ReadOptions& options);
std::unique_ptr<DataFile> open_ics(InputFile file, const ReadOptions& options);
std::unique_ptr<DataFile> open_npy(InputFile file, const ReadOptions& options);
std::unique_ptr<DataFile> open_phu(InputFile file, const ReadOptions& options);
std::unique_ptr<DataFile> open_picoquant_bin(InputFile file, const ReadOptions& options);
std::unique_ptr<DataFile> open_pt3(InputFile file, const ReadOptions& options);
std::unique_ptr<DataFile> open_ptu(InputFile file, const ReadOptions& options);
std::unique_ptr<DataFile> open_tiff_stack(InputFile file, const ReadOptions& options);
std::unique_ptr<DataFile> open_sdt(InputFile file, const ReadOptions& options);
std::unique_ptr<DataFile> open_text_decay(InputFile file, const ReadOptions& options);

}  // namespace annflim
