#include "divide/far_field.hpp"

#include <algorithm>
#include <numbers>

namespace eig::impl {

namespace {

// The band's thin products run slower than a plain one, so they must save at least this share of its flops.
constexpr double kLeastSaving = 0.2;

// Coupling has entries up to the reciprocal of a block's width. They and their products must fit a float.
constexpr double kLeastWidth = 0x1p-60;

// Cuts one merge's kept positions into blocks whose intervals join, and end at the last root.
std::vector<Interval> cut_into_blocks(Index node, Range kept, Vector<const double> poles, double last_root,
                                      Index block_rows, Index points) {
  const auto block_of = [&](Range positions) {
    const double start = poles[positions.begin];
    // The last root has been rounded, perhaps down.
    const double end = positions.end < kept.end ? poles[positions.end] : std::nextafter(last_root, INFINITY);
    return Interval{node, positions, start, end - start};
  };
  std::vector<Interval> blocks;
  const Index count = ceil_div(kept.size(), block_rows);
  for (Index k = 0; k < count; ++k) blocks.push_back(block_of(kept.share(k, count)));

  // A neighbour's interval is what separates a block from its far field on that side.
  for (std::size_t k = 0; k < blocks.size();) {
    const Range positions = blocks[k].positions;
    const double least = kSeparation * blocks[k].width;
    const bool crowded =
        (k >= 2 && blocks[k - 1].width < least) || (k + 2 < blocks.size() && blocks[k + 1].width < least);
    if (crowded && positions.size() > points) {
      blocks[k] = block_of(positions.share(1, 2));
      blocks.insert(blocks.begin() + static_cast<Index>(k), block_of(positions.share(0, 2)));
      if (k > 0) --k;
    } else {
      ++k;
    }
  }
  return blocks;
}

bool saves_work(Index kept, Index blocks, Index block_rows, Index points) {
  const Index products =
      blocks * block_rows * (3 * block_rows + 2 * points) + blocks * points * blocks * points;
  return static_cast<double>(products) < (1 - kLeastSaving) * static_cast<double>(kept * kept);
}

}  // namespace

std::vector<double> chebyshev_points(Index count) {
  std::vector<double> points;
  for (Index k = 0; k < count; ++k) {
    points.push_back(
        abs2(std::sin(std::numbers::pi / 2 * static_cast<double>(k) / static_cast<double>(count - 1))));
  }
  return points;
}

LevelLayout lay_out(const TreeGeometry& geometry, int depth, const DeflatedLevel& deflated,
                    const std::vector<double>& poles, std::vector<Index>& rows) {
  const Level level = geometry.level(depth);
  const Index block_rows = geometry.block_rows(depth);
  LevelLayout layout{block_rows, {}, {}};
  Index spare = geometry.spare_rows(depth);
  for (Index node = 0; node < level.nodes(); ++node) {
    const Range kept = Range{0, host_view(deflated.kept)[node]}.shifted(level.rows(node).begin);
    const Index first_block = std::ssize(layout.blocks);
    if (block_rows > 0 && !kept.empty()) {
      const std::vector<Interval> blocks =
          cut_into_blocks(node, kept, host_view(poles), host_view(deflated.pairs)[kept.end - 1].value,
                          block_rows, geometry.points);
      const Index padding = std::ssize(blocks) * block_rows - kept.size();
      const bool in_range = std::ranges::min(blocks, {}, &Interval::width).width >= kLeastWidth;
      if (in_range && padding <= spare &&
          saves_work(kept.size(), std::ssize(blocks), block_rows, geometry.points)) {
        spare -= padding;
        layout.blocks.insert(layout.blocks.end(), blocks.begin(), blocks.end());
      }
    }
    layout.merges.push_back({kept, {first_block, std::ssize(layout.blocks)}, 0});
  }

  const auto put = [&](Range positions, Index row) {
    for (Index k = 0; k < positions.size(); ++k) host_view(rows)[positions.begin + k] = row + k;
  };
  Index row = block_rows;
  for (const Interval& block : layout.blocks) {
    put(block.positions, row);
    row += block_rows;
  }
  row += block_rows;
  for (Index node = 0; node < level.nodes(); ++node) {
    LevelLayout::Merge& merge = host_view(layout.merges)[node];
    const Range rest{merge.blocks.empty() ? merge.positions.begin : merge.positions.end,
                     level.rows(node).end};
    merge.row = round_up(row, Level::kAlignment);
    put(rest, merge.row);
    row = merge.row + rest.size();
  }
  expect(row <= geometry.layout_rows(depth), "a level's layout fits the workspace");
  return layout;
}

}  // namespace eig::impl
