// Three frames appear in the runtime:
//   image   the caller's pixels (flipped top to bottom, for a mirrored image)
//   box     the mean shape's: a typical detector box is a unit square centred on the origin
//   canvas  the pixels of the upright grey copy that a stage looks at
#pragma once

#include <cmath>

#include "scralign.h"

// A fused multiply-add rounds differently, and every target must give the same points.
// GCC has no such pragma and takes -ffp-contract=off from the build.
#ifdef __clang__
#pragma STDC FP_CONTRACT OFF
#endif

namespace scr {

using Point = scr_point;

// Rotation, scale and shift: (a + bi) z + shift, with points as complex numbers.
struct Similarity {
  float a, b;
  Point shift;

  Point operator()(Point p) const {
    return {a * p.x - b * p.y + shift.x, b * p.x + a * p.y + shift.y};
  }

  float squared_scale() const { return a * a + b * b; }

  float scale() const { return std::sqrt(squared_scale()); }

  Similarity inverse() const {
    Similarity result{a / squared_scale(), -b / squared_scale(), {0, 0}};
    result.shift = result({-shift.x, -shift.y});
    return result;
  }

  Similarity after(const Similarity& first) const {
    return {a * first.a - b * first.b, b * first.a + a * first.b, (*this)(first.shift)};
  }
};

inline float distance(Point p, Point q) {
  return std::sqrt((p.x - q.x) * (p.x - q.x) + (p.y - q.y) * (p.y - q.y));
}

inline bool are_alike_in_size(const Similarity& p, const Similarity& q) {
  return std::fmax(p.scale(), q.scale()) < 2 * std::fmin(p.scale(), q.scale());
}

// Whether two poses of the box frame are alike in size, with centres within `reach` sides.
inline bool coincide(const Similarity& p, const Similarity& q, float reach) {
  return are_alike_in_size(p, q) &&
         distance(p.shift, q.shift) < reach * std::fmax(p.scale(), q.scale());
}

inline Point centroid(const Point* points, int count) {
  Point sum{0, 0};
  for (int i = 0; i < count; ++i) sum = {sum.x + points[i].x, sum.y + points[i].y};
  return {sum.x / static_cast<float>(count), sum.y / static_cast<float>(count)};
}

// The least-squares map from one shape onto another.
inline Similarity fit_similarity(const Point* from, const Point* to, int count) {
  const Point from_centre = centroid(from, count), to_centre = centroid(to, count);
  float dot = 0, cross = 0, spread = 0;
  for (int i = 0; i < count; ++i) {
    const Point f{from[i].x - from_centre.x, from[i].y - from_centre.y};
    const Point t{to[i].x - to_centre.x, to[i].y - to_centre.y};
    dot += f.x * t.x + f.y * t.y;
    cross += f.x * t.y - f.y * t.x;
    spread += f.x * f.x + f.y * f.y;
  }
  Similarity fit{dot / spread, cross / spread, {0, 0}};
  const Point moved = fit(from_centre);
  fit.shift = {to_centre.x - moved.x, to_centre.y - moved.y};
  return fit;
}

}  // namespace scr
