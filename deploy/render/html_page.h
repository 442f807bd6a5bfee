#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "deploy/render/plot.h"

namespace annflim {

struct NamedPicture {
  std::string name;
  Picture picture;
};

/// A page that needs no other file and runs no script, from the template page.html. All text that it is given stays
/// text.
class HtmlPage {
 public:
  explicit HtmlPage(std::string_view title);
  ~HtmlPage();

  void heading(std::string_view text);
  void subheading(std::string_view text);
  void paragraph(std::string_view text);
  /// Stands out, in green or in red.
  void banner(std::string_view text, bool is_good);
  void bullets(std::span<const std::string> items);
  void preformatted(std::string_view text);
  /// The first row is the header.
  void table(const std::vector<std::vector<std::string>>& rows);
  /// Side by side, under one legend.
  void plots(std::span<const Plot> plots);
  /// With their names as captions.
  void pictures(std::span<const NamedPicture> pictures, double width = 552);
  /// Each with links that save it under its name.
  void figures(std::span<const NamedPicture> figures);

  /// What follows is folded away under this title, up to the next one.
  void fold(std::string_view title);

  std::string html() const;

 private:
  struct Content;
  std::unique_ptr<Content> content_;
};

}  // namespace annflim
