#pragma once

#include <vector>

#include "align/network.h"
#include "image/canvas.h"
#include "image/picture.h"

namespace scr {

struct Candidate {
  Similarity pose;  // box frame to image
  float logit;
};

// The tier's results for the window at `centre`.
const float* run_tier(const Tier& tier, const GradientMap& map, Point centre,
                      NetworkScratch& scratch, const Kernels& kernels);

// Slides the detector's window over a pyramid, coarsest level first. Each level is cut into tiles
// that are warped straight from the frame, so memory is fixed whatever the frame's size, and the
// work comes in small steps that a tracker can spread over frames.
class Scanner {
 public:
  // The detector must outlive it.
  Scanner(const Detector& detector, const Kernels& kernels);

  // Starts over. Steps must then be given pictures of this one's geometry.
  void begin(const Picture& picture, float min_size);
  float min_size() const { return min_size_; }
  bool is_done() const { return level_ < 0; }
  // Draws a tile, or scans one row of it. Returns the work that took, in windows.
  int step(const Picture& picture);
  int64_t total_work() const { return total_work_; }

  // Whether the last step finished a tile, so that no better window for its faces is to come.
  bool is_between_tiles() const { return row_ < 0; }
  bool has_candidates() const { return !candidates_.empty(); }
  // Whether another tile might find more candidates than there is room for.
  bool is_crowded() const { return candidates_.size() > kMaxCandidates / 2; }
  // Removes and returns the likeliest candidate, and drops the others for the same spot.
  Candidate take_best();

  // Windows on these poses get no further than the first tier.
  std::vector<Similarity> known_faces;

 private:
  static constexpr int kTileSide = 128;
  static constexpr size_t kMaxCandidates = 2048;

  // One direction of one level.
  struct Axis {
    int windows, tiles;
    float first;  // canvas pixels from the level's edge to its first window's centre
    int start(int tile) const { return windows * tile / tiles; }
    int count(int tile) const { return start(tile + 1) - start(tile); }
  };

  Axis axis(int image_pixels) const;
  void enter_level(int level);
  int draw_tile(const Picture& picture);
  void scan_row(int columns);
  // Keeps the window if it is a candidate. Returns whether it passed the first tier.
  bool classify(Point centre);
  bool is_known(Point centre) const;
  int canvas_side(int windows) const;

  const Detector& detector_;
  const Kernels& kernels_;
  int margin_ = 0;  // canvas pixels that a window needs around its centre
  Canvas canvas_;
  GradientMap map_{};
  NetworkScratch scratch_;
  std::vector<Candidate> candidates_;

  int width_ = 0, height_ = 0;  // of the upright picture
  float min_size_ = 0;
  float step_ = 1;  // image pixels for each canvas pixel
  int64_t total_work_ = 0;
  int level_ = -1, tile_ = 0, row_ = -1;
  Axis across_{}, down_{};

  Similarity canvas_to_image_{};
};

}  // namespace scr
