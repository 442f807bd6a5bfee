#include "deploy/render/font.h"

#include <ft2build.h>
#include FT_FREETYPE_H

#include <utf8.h>
#include <cmath>
#include <stdexcept>

namespace annflim {
namespace embedded {
std::string_view font();
}

struct Font::Handles {
  FT_Library library = nullptr;
  FT_Face face = nullptr;
};

Font::Font() : handles_(std::make_unique<Handles>()) {
  const std::string_view file = embedded::font();
  if (FT_Init_FreeType(&handles_->library) != 0 ||
      FT_New_Memory_Face(handles_->library, reinterpret_cast<const FT_Byte*>(file.data()), std::ssize(file), 0,
                         &handles_->face) != 0) {
    throw std::runtime_error("the built-in font cannot be opened");
  }
}

Font::~Font() { FT_Done_FreeType(handles_->library); }

double Font::draw(std::string_view utf8, double size, const std::function<void(int, int, uint8_t)>& paint) {
  FT_Face face = handles_->face;
  FT_Set_Char_Size(face, 0, std::lround(size * 64), 72, 72);
  double pen = 0;
  for (const char32_t letter : utf8::utf8to32(utf8::replace_invalid(utf8))) {
    FT_Vector offset{std::lround((pen - std::floor(pen)) * 64), 0};
    FT_Set_Transform(face, nullptr, &offset);
    if (FT_Load_Char(face, letter, FT_LOAD_NO_HINTING | (paint ? FT_LOAD_RENDER : 0)) != 0) continue;
    const FT_Bitmap& bitmap = face->glyph->bitmap;
    for (int y = 0; paint && y < static_cast<int>(bitmap.rows); ++y) {
      for (int x = 0; x < static_cast<int>(bitmap.width); ++x) {
        paint(static_cast<int>(pen) + face->glyph->bitmap_left + x, y - face->glyph->bitmap_top,
              bitmap.buffer[y * bitmap.pitch + x]);
      }
    }
    pen += static_cast<double>(face->glyph->advance.x) / 64;
  }
  return pen;
}

}  // namespace annflim
