#pragma once

#include <optional>
#include <vector>

#include "detect/finder.h"
#include "telemetry/recorder.h"
#include "track/track.h"

namespace scr {

// Follows the faces of one video. The model must outlive it.
class Tracker {
 public:
  Tracker(const Model& model, const Kernels& kernels, const scr_tracker_options& options);

  // Goes on from where `earlier`, of another model, has come to.
  Tracker(const Model& model, const Kernels& kernels, const Tracker& earlier);

  FrameEvents update(const Picture& picture, double timestamp, Cascade& cascade, FaceList& faces);

 private:
  float advance_clock(double timestamp);
  // Leaves the cascade with the fit of the stages before the refining ones.
  Pixels renew_anchor(Track& track, const Similarity& pose, const Frame& frame, Pixels pixels,
                      Cascade& cascade) const;
  // Runs the refining stages from the track's shape, moved by `drift`.
  Pixels refine(const Track& track, Point drift, const Frame& frame, Pixels pixels,
                Cascade& cascade) const;
  bool refit(Track& track, const Frame& frame, float seconds, Cascade& cascade);
  void follow(Track& track, const Frame& frame, float seconds, Cascade& cascade);
  void separate_merged_tracks();
  // Returns whether it did any.
  bool search(const Picture& picture, bool is_first_frame, Cascade& cascade);
  float size_to_search(const Picture& picture) const;
  // Returns whether that took an alignment.
  bool try_best_candidate(const Picture& picture, Cascade& cascade);
  void admit(const Candidate& candidate, const Frame& frame, Cascade& cascade);
  void settle(Track& track, const Frame& frame, Cascade& cascade) const;
  void start_track(Track& track, Cascade& cascade) const;
  void keep_fit(Track& track, Cascade& cascade) const;
  bool is_crowded(const Track& track) const;
  bool is_known(const Similarity& pose) const;
  int visible_count() const;

  const Model& model_;
  scr_tracker_options options_;
  size_t refining_stage_ = 0;  // the first of those that share the last canvas
  Scanner scanner_;
  std::vector<Track> tracks_;
  std::optional<Picture> last_picture_;  // for its geometry; its pixels are gone
  double last_timestamp_ = 0, now_ = 0;
  int64_t work_allowed_ = 0;
  bool was_empty_ = true;
  bool has_realigned_ = false, sits_out_ = false;  // in this frame
  int last_id_ = 0;
};

}  // namespace scr
