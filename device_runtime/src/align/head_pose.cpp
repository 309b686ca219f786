#include "align/head_pose.h"

#include <algorithm>
#include <array>

namespace scr {
namespace {

using Quaternion = std::array<double, 4>;
using Matrix4 = std::array<Quaternion, 4>;

// Each squaring doubles the power: this tells apart eigenvalues that differ by 1%.
constexpr int kSquarings = 10;

// Of a matrix with no negative eigenvalue. A fixed number of steps gives every target the same
// bits.
Quaternion leading_eigenvector(Matrix4 m) {
  for (int step = 0; step < kSquarings; ++step) {
    Matrix4 square{};
    for (int i = 0; i < 4; ++i) {
      for (int k = 0; k < 4; ++k) {
        for (int j = 0; j < 4; ++j) square[i][j] += m[i][k] * m[k][j];
      }
    }
    m = square;
    // With a trace of 1, five squarings cannot underflow.
    if (step % 5 != 4) continue;
    const double shrink = 1 / (m[0][0] + m[1][1] + m[2][2] + m[3][3]);
    for (Quaternion& row : m) {
      for (double& value : row) value *= shrink;
    }
  }
  int best = 0;
  for (int i = 1; i < 4; ++i) best = m[i][i] > m[best][best] ? i : best;
  return m[best];
}

// Horn's closed form, where s[a][b] sums the neutral shape's a times the points' b.
Quaternion best_rotation(const double (&s)[3][3]) {
  Matrix4 n{{{s[0][0] + s[1][1] + s[2][2], s[1][2] - s[2][1], s[2][0] - s[0][2], s[0][1] - s[1][0]},
             {0, s[0][0] - s[1][1] - s[2][2], s[0][1] + s[1][0], s[2][0] + s[0][2]},
             {0, 0, s[1][1] - s[0][0] - s[2][2], s[1][2] + s[2][1]},
             {0, 0, 0, s[2][2] - s[0][0] - s[1][1]}}};
  double squares = 0;
  for (const auto& row : s) squares += row[0] * row[0] + row[1] * row[1] + row[2] * row[2];
  // No eigenvalue is larger in magnitude than this.
  const double bound = std::sqrt(3 * squares);
  if (!(bound > 0 && std::isfinite(bound))) return {1, 0, 0, 0};
  for (int i = 0; i < 4; ++i) {
    n[i][i] += bound;
    for (int j = i; j < 4; ++j) n[j][i] = n[i][j] /= 4 * bound;
  }
  return leading_eigenvector(n);
}

// In double, so that libm's last bit is rounded away.
float degrees(double sine, double cosine) {
  return static_cast<float>(57.29577951308232 * std::atan2(sine, cosine));
}

}  // namespace

scr_pose fit_pose(const std::vector<float>& weights, const Point* points, const float* depths,
                  const Similarity& to_upright) {
  float sums[3][3] = {};
  for (size_t i = 0; i < weights.size() / 3; ++i) {
    // From the first point, since far from the origin the sums would lose their digits.
    const float place[] = {points[i].x - points[0].x, points[i].y - points[0].y, depths[i]};
    for (int a = 0; a < 3; ++a) {
      for (int b = 0; b < 3; ++b) sums[a][b] += weights[3 * i + a] * place[b];
    }
  }
  double upright[3][3];
  for (int a = 0; a < 3; ++a) {
    const Point turned = Similarity{to_upright.a, to_upright.b, {0, 0}}({sums[a][0], sums[a][1]});
    upright[a][0] = turned.x;
    upright[a][1] = turned.y;
    upright[a][2] = sums[a][2];
  }
  const auto [w, x, y, z] = best_rotation(upright);
  const double k = 2 / (w * w + x * x + y * y + z * z);
  const double r[] = {1 - k * (y * y + z * z), k * (x * y - w * z),     k * (x * z + w * y),
                      k * (x * y + w * z),     1 - k * (x * x + z * z), k * (y * z - w * x),
                      k * (x * z - w * y),     k * (y * z + w * x),     1 - k * (x * x + y * y)};
  scr_pose pose{degrees(-r[2], r[8]),
                degrees(r[5], std::sqrt(r[3] * r[3] + r[4] * r[4])),
                degrees(r[3], r[4]),
                {}};
  std::transform(r, r + 9, pose.matrix, [](double value) { return static_cast<float>(value); });
  return pose;
}

}  // namespace scr
