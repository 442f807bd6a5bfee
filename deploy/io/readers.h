#pragma once

#include <memory>

#include "deploy/io/data_file.h"
#include "deploy/io/input_file.h"

// A reader for each format, and data_file.cpp chooses among them.
namespace annflim {

std::unique_ptr<DataFile> open_flim_labs(InputFile file, const ReadOptions& options);
std::unique_ptr<DataFile> open_hdf5_counts(InputFile file, const ReadOptions& options);
std::unique_ptr<DataFile> open_ht3(InputFile file, const ReadOptions& options);
std::unique_ptr<DataFile> open_ics(InputFile file, const ReadOptions& options);
std::unique_ptr<DataFile> open_npy(InputFile file, const ReadOptions& options);
std::unique_ptr<DataFile> open_phu(InputFile file, const ReadOptions& options);
std::unique_ptr<DataFile> open_picoquant_bin(InputFile file, const ReadOptions& options);
std::unique_ptr<DataFile> open_pt3(InputFile file, const ReadOptions& options);
std::unique_ptr<DataFile> open_ptu(InputFile file, const ReadOptions& options);
std::unique_ptr<DataFile> open_tiff_stack(InputFile file, const ReadOptions& options);
std::unique_ptr<DataFile> open_sdt(InputFile file, const ReadOptions& options);
std::unique_ptr<DataFile> open_simfcs(InputFile file, const ReadOptions& options);
std::unique_ptr<DataFile> open_spc(InputFile file, const ReadOptions& options);
std::unique_ptr<DataFile> open_text_decay(InputFile file, const ReadOptions& options);

/// The other file of a format that has two. It need not exist.
std::filesystem::path counts_of_ics(const std::filesystem::path& path);
std::filesystem::path setup_of_spc(const std::filesystem::path& path);
/// The name with another ending, in the letter case that exists.
std::filesystem::path with_ending(const std::filesystem::path& path, const std::string& ending);

bool is_flim_labs_image(InputFile& file);
/// Throws on a format that is known and not read, saying how to get one that is.
void refuse_foreign_format(InputFile& file);

}  // namespace annflim
