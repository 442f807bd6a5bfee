#pragma once

#include <string>

#include "deploy/io/input_file.h"
#include "deploy/io/regions/label_image.h"

namespace annflim {

/// A grey level, an index into the palette or a colour is one label.
LabelImage read_png_labels(InputFile& file);

/// The text that stands before the pixels under this keyword, or none.
std::string read_png_text(InputFile& file, std::string_view keyword);

}  // namespace annflim
