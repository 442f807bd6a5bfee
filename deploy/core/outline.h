#pragma once

#include <string>
#include <vector>

namespace annflim {

/// In pixels from the top left corner of the first one.
struct Point {
  double x, y;
};

/// The border of a region. A point lies inside if an odd number of rings enclose it.
struct Outline {
  std::string name;
  std::vector<std::vector<Point>> rings;
};

}  // namespace annflim
