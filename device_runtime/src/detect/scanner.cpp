#include "detect/scanner.h"

namespace scr {
namespace {

constexpr float kLevelRatio = 1.41421356f;
// A level finds boxes from this much smaller than its own up to this much larger.
constexpr float kLevelReach = 1.19f;
// A face may hang over the frame's edge, until its centre is this many box sides inside.
constexpr float kInset = 0.25f;
// Drawing and mapping this many canvas pixels takes about as long as the average window.
constexpr int kPixelsForAWindow = 24;
// Of the frame's rows, where it has them. Fewer would alias, and more take longer to fetch.
constexpr float kFewestRowsForAPixel = 1.15f;
// Candidates this near, in box sides, would lead the cascade to the same fit.
constexpr float kSameSpot = 0.25f;

bool is_less_likely(const Candidate& a, const Candidate& b) { return a.logit < b.logit; }

}  // namespace

const float* run_tier(const Tier& tier, const GradientMap& map, Point centre,
                      NetworkScratch& scratch, const Kernels& kernels) {
  Point points[kMaxTierProbes];
  int count = 0;
  for (const Point probe : tier.probes) points[count++] = {centre.x + probe.x, centre.y + probe.y};
  kernels.describe_gradients(map, points, count, scratch.activations.data());
  return scratch.run(tier.network, kernels);
}

Scanner::Scanner(const Detector& detector, const Kernels& kernels)
    : detector_(detector),
      kernels_(kernels),
      canvas_(kTileSide, kernels),
      scratch_(detector.tiers) {
  for (const Tier& tier : detector.tiers) {
    for (const Point probe : tier.probes) {
      margin_ =
          std::max(margin_, 9 + static_cast<int>(std::max(std::fabs(probe.x), std::fabs(probe.y))));
    }
  }
  candidates_.reserve(kMaxCandidates);
}

void Scanner::begin(const Picture& picture, float min_size) {
  width_ = picture.upright_width();
  height_ = picture.upright_height();
  min_size_ = min_size;
  const float largest_box = static_cast<float>(std::min(width_, height_)) * kLevelRatio;
  int levels = 0;
  total_work_ = 0;
  for (enter_level(0); step_ * detector_.box_pixels <= largest_box; enter_level(++levels)) {
    const int64_t canvas_pixels =
        int64_t{canvas_side(across_.count(0))} * canvas_side(down_.count(0));
    total_work_ += int64_t{across_.windows} * down_.windows +
                   canvas_pixels * across_.tiles * down_.tiles / kPixelsForAWindow;
  }
  enter_level(levels - 1);
  candidates_.clear();
}

Scanner::Axis Scanner::axis(int image_pixels) const {
  const float length = static_cast<float>(image_pixels) / step_,
              stride = static_cast<float>(detector_.stride);
  const int windows =
      1 + static_cast<int>(std::max(0.0f, length - 2 * kInset * detector_.box_pixels) / stride);
  const int in_a_tile = 1 + (kTileSide - 1 - 2 * margin_) / detector_.stride;
  return {windows, (windows + in_a_tile - 1) / in_a_tile,
          (length - static_cast<float>(windows - 1) * stride) / 2};
}

void Scanner::enter_level(int level) {
  level_ = level;
  tile_ = 0;
  row_ = -1;
  step_ = min_size_ * kLevelReach / detector_.box_pixels;
  for (int i = 0; i < level; ++i) step_ *= kLevelRatio;
  across_ = axis(width_);
  down_ = axis(height_);
}

int Scanner::canvas_side(int windows) const {
  return round_up((windows - 1) * detector_.stride + 2 * margin_ + 1, 8);
}

int Scanner::draw_tile(const Picture& picture) {
  const int column = tile_ % across_.tiles, row = tile_ / across_.tiles;
  const auto origin = [&](const Axis& along, int tile) {
    return (along.first + static_cast<float>(along.start(tile) * detector_.stride - margin_)) *
               step_ -
           0.5f;
  };
  canvas_to_image_ =
      picture.upright_to_frame().after({step_, 0, {origin(across_, column), origin(down_, row)}});
  const int width = canvas_side(across_.count(column)), height = canvas_side(down_.count(row));
  canvas_.draw(picture.frame(), Pixels::kNew, canvas_to_image_, {step_ / kFewestRowsForAPixel, 1},
               width, height);
  map_ = canvas_.whole_map();
  return width * height / kPixelsForAWindow;
}

int Scanner::step(const Picture& picture) {
  if (row_ < 0) {
    row_ = 0;
    return draw_tile(picture);
  }
  const int columns = across_.count(tile_ % across_.tiles);
  scan_row(columns);
  if (++row_ == down_.count(tile_ / across_.tiles)) {
    row_ = -1;
    if (++tile_ == across_.tiles * down_.tiles) enter_level(level_ - 1);
  }
  return columns;
}

// One window in five, a knight's move apart, so that every other window borders exactly one of
// them; and the four around any that passes the first tier.
void Scanner::scan_row(int columns) {
  const auto stride = static_cast<float>(detector_.stride);
  const auto centre = [&](int window) {
    return static_cast<float>(margin_ + window * detector_.stride);
  };
  for (int column = 2 * row_ % 5; column < columns; column += 5) {
    const Point at{centre(column), centre(row_)};
    if (!classify(at)) continue;
    for (const float offset : {-stride, stride}) {
      classify({at.x + offset, at.y});
      classify({at.x, at.y + offset});
    }
  }
}

bool Scanner::is_known(Point centre) const {
  return std::any_of(known_faces.begin(), known_faces.end(), [&](const Similarity& face) {
    return coincide(face, canvas_to_image_.after({detector_.box_pixels, 0, centre}), kSameSpot);
  });
}

bool Scanner::classify(Point centre) {
  const float* results = nullptr;
  for (const Tier& tier : detector_.tiers) {
    results = run_tier(tier, map_, centre, scratch_, kernels_);
    if (results[0] < tier.threshold) return &tier != &detector_.tiers.front();
    if (&tier == &detector_.tiers.front() && is_known(centre)) return false;
  }
  const auto change = [&](int index) {
    return detector_.box_pixels * std::clamp(results[index], -0.3f, 0.3f);
  };
  const Similarity box{
      detector_.box_pixels + change(3), 0, {centre.x + change(1), centre.y + change(2)}};
  const Candidate candidate{canvas_to_image_.after(box), results[0]};
  if (candidates_.size() < kMaxCandidates) {
    candidates_.push_back(candidate);
  } else {
    Candidate& weakest = *std::min_element(candidates_.begin(), candidates_.end(), is_less_likely);
    weakest = std::max(weakest, candidate, is_less_likely);
  }
  return true;
}

Candidate Scanner::take_best() {
  const Candidate best = *std::max_element(candidates_.begin(), candidates_.end(), is_less_likely);
  const auto is_same_spot = [&](const Candidate& other) {
    return coincide(best.pose, other.pose, kSameSpot);
  };
  candidates_.erase(std::remove_if(candidates_.begin(), candidates_.end(), is_same_spot),
                    candidates_.end());
  return best;
}

}  // namespace scr
