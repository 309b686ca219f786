// A loaded model. docs/model-format.md describes the file.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "buffer.h"
#include "geometry.h"
#include "model/scheme.h"

namespace scr {

constexpr uint32_t kFormatVersion = 2;
// The first release that reads each version, from 1.
constexpr const char* kFormatReleases[kFormatVersion] = {"0.1.0", "0.3.0"};
constexpr int kMinPoints = 3, kMaxPoints = 500;
constexpr int kMaxCanvasSide = 384;
constexpr int kLevels = 3;
constexpr int kMaxTiers = 4, kMaxTierProbes = 64;
constexpr float kMaxTierReach = 32;
constexpr int kDescriptorBytes = 128;
// Activations keep to 7 bits: x86's maddubs saturates above that, and ARM's sdot wants signed.
constexpr int kMaxActivation = 127;
// Outputs that a block computes together.
constexpr int kPanelWidth = 16;
// The square that a SIFT or BASIFT descriptor needs inside its canvas.
constexpr int kSiftWindow = 19;
constexpr int kBasiftSide = 16;
constexpr size_t kSignTableBytes = kBasiftSide * kBasiftSide * 8 * kDescriptorBytes;

enum class Feature : uint32_t { kGradient, kSift, kBasift };

// What a stage may say besides its move. Lengths are in canvas pixels.
enum class Head {
  kConfidence,      // a logit
  kExpectedErrors,  // a logarithm for each point
  kPresence,        // a logit
  kDepths,          // one for each point
  kVisibility,      // a logit for each point
  kMeasures,        // one for each of the scheme's
};
constexpr int kHeadKinds = 6;

// One descriptor: around this point, on the canvas halved this many times.
struct Probe {
  uint32_t point, level;
};

// One dense matrix. A stage's blocks read and write one array of activations, so that block
// sparsity, depth and width are all a matter of offsets.
struct Block {
  int input, input_count;
  int output, output_count;
  bool is_final;  // writes floats to the stage's results, not bytes to the activations
  // Weights have 4 bits, not 8. A byte's low half is one output's weight plus 8, and its high half
  // is the signed weight of the output 8 further on.
  bool is_packed;
  // For each panel: int8 weights[input_count / 4][16, or 8 if packed][4], float scales[16],
  // float biases[16].
  const uint8_t* panels;

  size_t weight_bytes() const { return static_cast<size_t>(input_count) * (is_packed ? 8 : 16); }
  size_t panel_bytes() const { return weight_bytes() + 2 * kPanelWidth * sizeof(float); }
};

struct Network {
  int activation_count, result_count;
  std::vector<Block> blocks;
};

struct View {
  int width, height;
  Similarity box_to_canvas;
};

struct Stage {
  View view;
  bool reuses_canvas;
  std::vector<Probe> probes;  // their descriptors come first among the activations
  int shape_code;             // where among the activations the offsets from the mean shape go
  float shape_gain;           // activation steps for each canvas pixel of offset
  Network network;
  // Results: each point's move in canvas pixels, and then its heads'. 0 for one that it lacks.
  std::array<int, kHeadKinds> heads;

  int offset_of(Head head) const { return heads[static_cast<size_t>(head)]; }
};

// One of the detector's classifiers. Its results: a logit, then the shift of the box in box sides
// and the relative change of its side.
struct Tier {
  float threshold;            // on the logit
  std::vector<Point> probes;  // canvas pixels from the window's centre
  Network network;
};

struct Detector {
  float box_pixels;  // a window's box on the canvas
  int stride;        // canvas pixels between windows
  // On the sum of the last tier's logit and the logit of the fit's presence.
  float threshold;
  float least_presence;     // a logit, below which no window makes up for the fit
  std::vector<Tier> tiers;  // none, in a model without a detector
};

struct Model {
  Buffer file;  // what the pointers below and in the blocks point into
  uint32_t version;
  std::string metadata;
  Scheme scheme;
  Feature feature;
  std::vector<Point> mean_shape;  // box frame
  // For BASIFT: sign(L) + 1, as [pixel][orientation bin][descriptor byte].
  const uint8_t* sign_table = nullptr;
  std::vector<Stage> stages;
  Detector detector{};
  std::vector<float> known_answer;  // empty, if the file has none

  int point_count() const { return static_cast<int>(mean_shape.size()); }
  bool has(Head head) const {
    return std::any_of(stages.begin(), stages.end(),
                       [head](const Stage& stage) { return stage.offset_of(head) != 0; });
  }
  int shape_code_size() const { return round_up(2 * point_count(), kPanelWidth); }
};

Model read_model_file(const char* path);
Model read_model(const void* bytes, size_t size);

}  // namespace scr
