#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "deploy/render/canvas.h"
#include "deploy/render/plot.h"

namespace annflim {

/// A page that needs no other file and runs no script. All text that it is given stays text.
class HtmlPage {
 public:
  explicit HtmlPage(std::string_view title);

  void heading(std::string_view text);
  void paragraph(std::string_view text);
  /// Stands out, in green or in red.
  void banner(std::string_view text, bool is_good);
  void bullets(std::span<const std::string> items);
  void preformatted(std::string_view text);
  /// The first row is the header.
  void table(const std::vector<std::vector<std::string>>& rows);
  /// Side by side, under one legend.
  void plots(std::span<const Plot> plots);
  void pictures(std::span<const Canvas> pictures);

  std::string html() const { return html_ + "</main></body></html>\n"; }

 private:
  void element(std::string_view tag, std::string_view text);

  std::string html_;
};

}  // namespace annflim
