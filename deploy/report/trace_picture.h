#pragma once

#include <span>
#include <string>

#include "deploy/core/table.h"
#include "deploy/render/picture.h"

namespace annflim {

struct TracedColumn {
  std::string heading;
  std::string label;
};

/// From a table of traces: a plot for each column, with a line for each region.
Picture draw_traces(const Table& traces, std::span<const TracedColumn> columns, const std::string& title);

}  // namespace annflim
