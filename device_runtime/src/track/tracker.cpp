#include "track/tracker.h"

#include "error.h"

namespace scr {
namespace {

using State = Track::State;

// A start keeps this much of the last shape's departure from the anchor. Given all of it, whatever
// the stages do not correct would add up from frame to frame.
constexpr float kKeptDetail = 0.8f;
// The anchor is renewed after this many frames, so that it follows a turn or an open mouth.
constexpr int kAnchorFrames = 10;
// A new face is refined this often before it is shown, as it would be over its first frames.
constexpr int kSettlingFits = 3;
// The last stages only make small corrections. Past this move, in box sides, or below this
// confidence, all the stages run.
constexpr float kSmallMove = 0.025f, kSure = 0.9f;
// A face is lost below this presence; or, in a model with none, below this confidence.
constexpr float kLeastPresence = 0.5f, kLeastConfidence = 0.1f;
// Faces this near each other, in box sides, may pull at each other's fits.
constexpr float kCrowded = 1.1f;
// A lost face keeps its id for this long, if it is found within this detour.
constexpr double kMemorySeconds = 3;
constexpr float kMaxDetour = 1.5f;
// Frames over which one scan is spread: usually; just after a loss; and with no face in sight.
constexpr int kUsualScanFrames = 25, kHurriedScanFrames = 6, kEmptyScanFrames = 3;
constexpr double kHurrySeconds = 1;

bool is_present(const Model& model, const Cascade& cascade) {
  return cascade.estimates().presence() >=
         (model.has(Head::kPresence) ? kLeastPresence : kLeastConfidence);
}

// Whether the cascade's fit is sure, and near where the track was heading.
bool is_steady(const Track& track, Point drift, Cascade& cascade) {
  float moved = 0;
  for (size_t i = 0; i < track.shape.size(); ++i)
    moved += distance(cascade.shape()[i], {track.shape[i].x + drift.x, track.shape[i].y + drift.y});
  return moved < kSmallMove * track.pose.scale() * static_cast<float>(track.shape.size()) &&
         cascade.estimates().confidence() >= kSure;
}

}  // namespace

Tracker::Tracker(const Model& model, const Kernels& kernels, const scr_tracker_options& options)
    : model_(model), options_(options), scanner_(model.detector, kernels) {
  check_min_size(options.min_size);
  if (options.max_faces < 0 || options.max_faces > SCR_MAX_TRACKED_FACES) {
    fail(SCR_ERROR_ARGUMENT, "max_faces is %d, not from 1 to %d", options.max_faces,
         SCR_MAX_TRACKED_FACES);
  }
  if (options.max_faces == 0) options_.max_faces = SCR_MAX_TRACKED_FACES;
  tracks_ = std::vector<Track>(options_.max_faces, Track(model));
  scanner_.known_faces.reserve(options_.max_faces);
  for (size_t i = 0; i < model.stages.size(); ++i) {
    if (!model.stages[i].reuses_canvas) refining_stage_ = i;
  }
}

Tracker::Tracker(const Model& model, const Kernels& kernels, const Tracker& earlier)
    : Tracker(model, kernels, earlier.options_) {
  last_picture_ = earlier.last_picture_;
  last_timestamp_ = earlier.last_timestamp_;
  now_ = earlier.now_;
  was_empty_ = earlier.was_empty_;
  last_id_ = earlier.last_id_;
  for (size_t i = 0; i < tracks_.size(); ++i) tracks_[i].inherit(earlier.tracks_[i]);
}

FrameEvents Tracker::update(const Picture& picture, double timestamp, Cascade& cascade,
                            FaceList& faces) {
  const float seconds = advance_clock(timestamp);
  const bool is_first_frame = !last_picture_ || !last_picture_->has_same_geometry(picture);
  last_picture_ = picture;
  if (is_first_frame) {
    for (Track& track : tracks_) track.state = State::kFree;
  }
  has_realigned_ = false;
  const int followed = visible_count();
  for (Track& track : tracks_) {
    if (track.state == State::kVisible) follow(track, picture.frame(), seconds, cascade);
    if (now_ - track.seen_at > kMemorySeconds) track.state = State::kFree;
  }
  separate_merged_tracks();
  const int lost = followed - visible_count();
  const bool searched = search(picture, is_first_frame, cascade);

  for (const Track& track : tracks_) {
    if (track.state != State::kVisible) continue;
    const std::vector<Point>& shape = options_.unsmoothed ? track.shape : track.smoother.shape();
    const Similarity pose =
        fit_similarity(model_.mean_shape.data(), shape.data(), model_.point_count());
    faces.add(picture, shape, options_.unsmoothed ? track.estimates : track.smoother.estimates(),
              picture.box_of(pose), track.id);
  }
  faces.sort([](const scr_face& a, const scr_face& b) { return a.id < b.id; });
  return {searched, lost};
}

float Tracker::advance_clock(double timestamp) {
  if (!std::isfinite(timestamp)) fail(SCR_ERROR_ARGUMENT, "the timestamp must be finite");
  const double gap = timestamp - std::exchange(last_timestamp_, timestamp);
  const double seconds = gap > 0 ? std::clamp(gap, 1e-4, 3600.0) : 1.0 / 30;
  now_ += seconds;
  return static_cast<float>(seconds);
}

Pixels Tracker::renew_anchor(Track& track, const Similarity& pose, const Frame& frame,
                             Pixels pixels, Cascade& cascade) const {
  cascade.start(pose);
  pixels = cascade.run(frame, 0, refining_stage_, pixels);
  const Similarity fit = cascade.pose();
  if (std::isnormal(fit.squared_scale()))
    std::transform(cascade.shape().begin(), cascade.shape().end(), track.anchor.begin(),
                   fit.inverse());
  track.anchor_age = 0;
  return pixels;
}

Pixels Tracker::refine(const Track& track, Point drift, const Frame& frame, Pixels pixels,
                       Cascade& cascade) const {
  std::vector<Point>& start = cascade.shape();
  const Similarity pose = track.pose;
  for (size_t i = 0; i < start.size(); ++i) {
    const Point anchor = pose(track.anchor[i]), last = track.shape[i];
    start[i] = {anchor.x + kKeptDetail * (last.x - anchor.x) + drift.x,
                anchor.y + kKeptDetail * (last.y - anchor.y) + drift.y};
  }
  return cascade.run(frame, refining_stage_, model_.stages.size(), pixels);
}

bool Tracker::refit(Track& track, const Frame& frame, float seconds, Cascade& cascade) {
  // Half the last move, since all of it would amplify noise; and none after a pause.
  const float lead = seconds < 0.2f ? seconds / 2 : 0;
  const Point drift{track.velocity.x * lead, track.velocity.y * lead};
  Similarity expected = track.pose;
  expected.shift = {expected.shift.x + drift.x, expected.shift.y + drift.y};

  Pixels pixels = Pixels::kNew;
  if (track.is_steady) {
    if (++track.anchor_age >= kAnchorFrames) {
      has_realigned_ = true;
      pixels = renew_anchor(track, expected, frame, pixels, cascade);
    }
    pixels = refine(track, drift, frame, pixels, cascade);
    if (is_steady(track, drift, cascade)) return is_present(model_, cascade);
  }
  has_realigned_ = true;
  pixels = renew_anchor(track, expected, frame, pixels, cascade);
  cascade.run(frame, refining_stage_, model_.stages.size(), pixels);
  track.is_steady = track.has_shape && is_steady(track, drift, cascade);
  return is_present(model_, cascade);
}

void Tracker::follow(Track& track, const Frame& frame, float seconds, Cascade& cascade) {
  if (!refit(track, frame, seconds, cascade)) {
    track.state = State::kLost;
    return;
  }
  // Another model's points and pose are no past to smooth with, or to measure a move from.
  if (!track.has_shape) return start_track(track, cascade);
  const Point before = track.pose.shift;
  keep_fit(track, cascade);

  track.velocity = {(track.pose.shift.x - before.x) / seconds,
                    (track.pose.shift.y - before.y) / seconds};
  track.smoother.update(track.shape, track.estimates, track.pose.scale(), seconds);
  if (is_crowded(track)) {
    track.mismatch = track.identity.mismatch(track.pose, cascade.activations(), now_);
  } else {
    track.mismatch = 0;
    track.identity.remember(track.pose, cascade.activations(), now_, false);
  }
}

void Tracker::keep_fit(Track& track, Cascade& cascade) const {
  track.state = State::kVisible;
  track.seen_at = now_;
  track.pose = cascade.pose();
  track.shape = cascade.shape();
  track.estimates = cascade.estimates();
}

// When one face passes behind another, its fit is drawn onto the one in front.
void Tracker::separate_merged_tracks() {
  for (auto first = tracks_.begin(); first != tracks_.end(); ++first) {
    for (auto second = first + 1; second != tracks_.end() && first->state == State::kVisible;
         ++second) {
      if (second->state == State::kVisible && coincide(first->pose, second->pose, kSameFace)) {
        (first->mismatch > second->mismatch ? first : second)->state = State::kLost;
      }
    }
  }
}

// Small faces cost the most to look for. By default they are sought while there is no face to
// follow, and for as long as the video is known to have some.
float Tracker::size_to_search(const Picture& picture) const {
  if (options_.min_size != 0) return options_.min_size;
  const auto side = static_cast<float>(std::min(picture.frame().width, picture.frame().height));
  const float finest = std::max(40.0f, side / 16);
  float size = visible_count() ? side / 6 : finest;
  for (const Track& track : tracks_) {
    if (track.state != State::kFree) size = std::min(size, 0.7f * track.pose.scale());
  }
  return std::max(size, finest);
}

bool Tracker::search(const Picture& picture, bool is_first_frame, Cascade& cascade) {
  const bool is_empty = visible_count() == 0;
  const bool was_empty = std::exchange(was_empty_, is_empty);
  if (is_first_frame || (is_empty && !was_empty)) scanner_.begin(picture, size_to_search(picture));
  if (visible_count() == options_.max_faces) return false;

  const bool is_hurried = std::any_of(tracks_.begin(), tracks_.end(), [&](const Track& track) {
    return track.state == State::kLost && now_ - track.seen_at < kHurrySeconds;
  });
  const int frames = is_empty     ? kEmptyScanFrames
                     : is_hurried ? kHurriedScanFrames
                                  : kUsualScanFrames;
  // Unless it is urgent, the search sits out a frame in which a face has needed all the stages,
  // and makes up for that in the next. A confirmation takes as long, and ends a frame's search.
  const bool is_urgent = is_empty || is_hurried;
  const bool has_sat_out = std::exchange(sits_out_, !is_urgent && has_realigned_ && !sits_out_);
  if (sits_out_) return false;
  // What a step overdraws is paid back in the next frame, and nothing else is saved up.
  work_allowed_ =
      std::min<int64_t>(work_allowed_, 0) + scanner_.total_work() * (1 + has_sat_out) / frames + 1;

  scanner_.known_faces.clear();
  for (const Track& track : tracks_) {
    if (track.state == State::kVisible) scanner_.known_faces.push_back(track.pose);
  }
  while (visible_count() < options_.max_faces) {
    if (scanner_.is_between_tiles() && scanner_.has_candidates()) {
      if (try_best_candidate(picture, cascade) && !is_urgent) break;
    } else if (scanner_.is_done()) {
      scanner_.begin(picture, size_to_search(picture));
      break;
    } else if (is_first_frame) {
      scanner_.step(picture);
    } else if (work_allowed_ > 0) {
      work_allowed_ -= scanner_.step(picture);
    } else {
      break;
    }
  }
  return true;
}

bool Tracker::try_best_candidate(const Picture& picture, Cascade& cascade) {
  const Candidate best = scanner_.take_best();
  if (is_known(best.pose)) return false;
  if (confirm(best, scanner_.min_size(), model_.detector, picture.frame(), cascade) &&
      !is_known(cascade.pose()))
    admit(best, picture.frame(), cascade);
  return true;
}

void Tracker::admit(const Candidate& candidate, const Frame& frame, Cascade& cascade) {
  if (!is_present(model_, cascade)) return;
  const Similarity pose = cascade.pose();
  // The lost face that it is most like; or else a free track; or else the one lost the longest.
  const auto preference = [&](const Track& track) {
    if (track.state == State::kVisible) return std::pair(3, 0.0);
    if (track.state == State::kFree) return std::pair(1, 0.0);
    const bool may_be_it =
        are_alike_in_size(track.pose, pose) && track.identity.detour(pose, now_) < kMaxDetour;
    return may_be_it
               ? std::pair(0, double{track.identity.mismatch(pose, cascade.activations(), now_)})
               : std::pair(2, track.seen_at);
  };
  Track& track = *std::min_element(
      tracks_.begin(), tracks_.end(),
      [&](const Track& a, const Track& b) { return preference(a) < preference(b); });
  if (preference(track).first > 0) track.id = ++last_id_;
  settle(track, frame, cascade);
  if (!is_present(model_, cascade) || !coincide(pose, cascade.pose(), kSameFace)) {
    cascade.align(frame, candidate.pose);
    track.is_steady = false;
  }
  start_track(track, cascade);
}

// A fit from the detector's box is rougher than one from the face's own.
void Tracker::settle(Track& track, const Frame& frame, Cascade& cascade) const {
  Pixels pixels = renew_anchor(track, cascade.pose(), frame, Pixels::kAsBefore, cascade);
  pixels = cascade.run(frame, refining_stage_, model_.stages.size(), pixels);
  track.is_steady = cascade.estimates().confidence() >= kSure;
  for (int i = 0; i < kSettlingFits && track.is_steady; ++i) {
    track.pose = cascade.pose();
    track.shape = cascade.shape();
    pixels = refine(track, {0, 0}, frame, pixels, cascade);
    track.is_steady = cascade.estimates().confidence() >= kSure;
  }
}

void Tracker::start_track(Track& track, Cascade& cascade) const {
  keep_fit(track, cascade);
  track.has_shape = true;
  track.velocity = {0, 0};
  track.smoother.reset(track.shape, track.estimates);
  track.identity.remember(track.pose, cascade.activations(), now_, true);
}

bool Tracker::is_crowded(const Track& track) const {
  return std::any_of(tracks_.begin(), tracks_.end(), [&](const Track& other) {
    return other.state == State::kVisible && &other != &track &&
           coincide(other.pose, track.pose, kCrowded);
  });
}

bool Tracker::is_known(const Similarity& pose) const {
  return std::any_of(tracks_.begin(), tracks_.end(), [&](const Track& track) {
    return track.state == State::kVisible && belongs_to(pose, track.pose);
  });
}

int Tracker::visible_count() const {
  return static_cast<int>(std::count_if(tracks_.begin(), tracks_.end(), [](const Track& track) {
    return track.state == State::kVisible;
  }));
}

}  // namespace scr
