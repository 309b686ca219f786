#pragma once

#include <vector>

#include "align/cascade.h"
#include "track/smoothing.h"

namespace scr {

// What tells one face from another once they have met: how each looked and moved while alone.
class Identity {
 public:
  explicit Identity(const Model& model)
      : descriptors_(model.stages.back().probes.size() * kDescriptorBytes) {}

  // `activations` are the cascade's after its last stage.
  void remember(const Similarity& pose, const uint8_t* activations, double now, bool is_new) {
    const float seconds = static_cast<float>(now - seen_at_);
    const float share = is_new ? 0 : seconds / (seconds + kVelocitySeconds);
    if (is_new) velocity_ = {0, 0};
    if (share > 0) {
      velocity_.x += share * ((pose.shift.x - centre_.x) / seconds - velocity_.x);
      velocity_.y += share * ((pose.shift.y - centre_.y) / seconds - velocity_.y);
    }
    centre_ = pose.shift;
    seen_at_ = now;
    std::copy_n(activations, descriptors_.size(), descriptors_.begin());
  }

  void inherit_path(const Identity& earlier) {
    centre_ = earlier.centre_;
    velocity_ = earlier.velocity_;
    seen_at_ = earlier.seen_at_;
  }

  // Box sides from the path that the face was on: it may have gone on, or stopped on the way.
  float detour(const Similarity& pose, double now) const {
    const float seconds = static_cast<float>(now - seen_at_);
    const Point onward{centre_.x + velocity_.x * seconds, centre_.y + velocity_.y * seconds};
    return std::fmin(distance(pose.shift, onward) / pose.scale(),
                     distance(pose.shift, centre_) / pose.scale() + kStopping);
  }

  // Lower where the fit is more likely of this face.
  float mismatch(const Similarity& pose, const uint8_t* activations, double now) const {
    int difference = 0;
    for (size_t i = 0; i < descriptors_.size(); ++i)
      difference += std::abs(descriptors_[i] - activations[i]);
    return detour(pose, now) + kDetourForAStep * static_cast<float>(difference) /
                                   static_cast<float>(descriptors_.size());
  }

 private:
  static constexpr float kVelocitySeconds = 0.15f;
  // As detours: having stopped; and descriptors that differ by one activation step on average.
  static constexpr float kStopping = 0.3f, kDetourForAStep = 0.15f;

  Point centre_{}, velocity_{};
  double seen_at_ = 0;
  std::vector<uint8_t> descriptors_;
};

// One face over time. Its memory is reused for another face once this one is forgotten.
struct Track {
  enum class State { kFree, kVisible, kLost };

  explicit Track(const Model& model)
      : shape(model.mean_shape),
        anchor(shape),
        estimates(model),
        smoother(model),
        identity(model) {}

  // Takes over a face that another model has followed.
  void inherit(const Track& earlier) {
    state = earlier.state;
    id = earlier.id;
    seen_at = earlier.seen_at;
    pose = earlier.pose;
    velocity = earlier.velocity;
    identity.inherit_path(earlier.identity);
  }

  State state = State::kFree;
  int id = 0;
  double seen_at = 0;
  Similarity pose{};
  Point velocity{};          // of the centre over the last frame, in pixels a second
  bool has_shape = false;    // not until this model has fitted the face
  std::vector<Point> shape;  // unsmoothed
  // The coarse stages' last fit, in the box frame, and the frames since.
  std::vector<Point> anchor;
  int anchor_age = 0;
  bool is_steady = false;  // whether the refining stages alone are worth trying
  Estimates estimates;
  float mismatch = 0;  // of the latest fit with the identity, while another face is near
  Smoother smoother;
  Identity identity;
};

}  // namespace scr
