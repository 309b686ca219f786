// Each kernel, on each target that this processor runs, against a naive loop.
#include "fixtures.h"
#include "image/resampler.h"

using namespace scr;

namespace {

// Random pixels in the plane, and around it where no kernel's result may depend on them.
struct NoisyPlane {
  NoisyPlane(int width, int height, int highest = 255)
      : memory(random_bytes(Plane::bytes(width, height), highest)),
        plane(memory.data(), width, height) {
    plane.extend_edges();
  }
  int at(int x, int y) const {
    return plane.row(std::clamp(y, 0, plane.height - 1))[std::clamp(x, 0, plane.width - 1)];
  }
  int east(int x, int y) const { return at(x + 1, y) - at(x - 1, y); }
  int north(int x, int y) const { return at(x, y - 1) - at(x, y + 1); }

  Bytes memory;
  Plane plane;
};

void test_halve(const Kernels& kernels) {
  for (const int width : {2, 30, 62, 64, 66, 130}) {
    const NoisyPlane full(width, 6), half(width / 2, 3);
    kernels.halve(full.plane, half.plane);
    for (int y = 0; y < 3; ++y) {
      for (int x = 0; x < width / 2; ++x) {
        const int sum = full.at(2 * x, 2 * y) + full.at(2 * x + 1, 2 * y) +
                        full.at(2 * x, 2 * y + 1) + full.at(2 * x + 1, 2 * y + 1);
        CHECK(half.at(x, y) == (sum + 2) / 4);
      }
    }
  }
}

int naive_vote(int east, int north, int orientation) {
  for (; orientation >= 2; orientation -= 2) north = -std::exchange(east, north);
  return std::max(0, orientation ? std::min(east, north) : east - std::abs(north));
}

int naive_cell(const NoisyPlane& image, int column, int row, int orientation) {
  const int width = image.plane.width, height = image.plane.height;
  if (column < 0 || row < 0 || 2 * column + 4 > width || 2 * row + 4 > height) return 0;
  int sum = 0;
  for (int y = 2 * row; y < 2 * row + 4; ++y) {
    for (int x = 2 * column; x < 2 * column + 4; ++x) {
      sum += naive_vote(image.east(x, y), image.north(x, y), orientation);
    }
  }
  const int low = std::min(sum, 255), high = std::clamp(sum / 8 - 31, 0, 224);
  const int root = std::min({low, (low + 1) / 2 + 8, (low + 3) / 4 + 16, (low + 7) / 8 + 32}) +
                   std::min(high, (high + 1) / 2 + 16);
  CHECK(sum < 16 || sum > 2040 || std::abs(root / (4 * std::sqrt(sum)) - 1) < 0.1);
  return root;
}

void check_descriptor(const Kernels& kernels, const GradientMap& map, Point point) {
  uint8_t descriptor[kDescriptorBytes];
  kernels.describe_gradients(map, &point, 1, descriptor);
  // The first cell is 3 before the centre, and cell i is centred on pixel 2i + 1.5.
  const double x = std::round(((point.x - 1.5) / 2 - 3) * 8) / 8,
               y = std::round(((point.y - 1.5) / 2 - 3) * 8) / 8;
  double values[kDescriptorBytes] = {}, squares = 50 * 50;  // the noise floor
  for (int i = 0; i < kDescriptorBytes; ++i) {
    const double column = x + i / 8 % 4 * 2, row = y + i / 32 * 2;
    for (const double c : {std::floor(column), std::floor(column) + 1}) {
      for (const double r : {std::floor(row), std::floor(row) + 1}) {
        values[i] += (1 - std::abs(c - column)) * (1 - std::abs(r - row)) *
                     map.cell(static_cast<int>(c), static_cast<int>(r))[i % 8];
      }
    }
    squares += values[i] * values[i];
  }
  for (int i = 0; i < kDescriptorBytes; ++i)
    CHECK(std::abs(descriptor[i] - std::min(127.0, 400 * values[i] / std::sqrt(squares))) < 1.5);
}

void test_gradients(const Kernels& kernels) {
  for (const int width : {4, 30, 32, 34, 66, kMaxCanvasSide}) {
    for (const int contrast : {6, 255}) {
      const NoisyPlane image(width, 10, contrast);
      Bytes memory = random_bytes(GradientMap::bytes(width, 10));
      const GradientMap map(memory.data(), image.plane);
      const int cut = random_int(-GradientMap::kBorder, map.rows + GradientMap::kBorder);
      kernels.map_gradients(image.plane, map, cut, map.rows + GradientMap::kBorder);
      kernels.map_gradients(image.plane, map, -GradientMap::kBorder, cut);
      for (int row = -GradientMap::kBorder; row < map.rows + GradientMap::kBorder; ++row) {
        for (int column = -GradientMap::kBorder; column < map.columns + GradientMap::kBorder;
             ++column) {
          for (int o = 0; o < 8; ++o)
            CHECK(map.cell(column, row)[o] == naive_cell(image, column, row, o));
        }
      }
      for (int i = 0; i < 20; ++i)
        check_descriptor(kernels, map, {random_real(0, width - 2), random_real(0, 8)});
      const Point far[] = {{-1e9f, -1e9f}, {1e9f, 1e9f}};
      uint8_t descriptors[2 * kDescriptorBytes];
      kernels.describe_gradients(map, far, 2, descriptors);
    }
  }
}

void test_basift(const Kernels& kernels) {
  const NoisyPlane image(40, 30);
  Bytes bins(kBasiftSide * kBasiftSide);
  kernels.bin_orientations(image.plane, {20.5f, 12.5f}, bins.data());
  for (size_t i = 0; i < bins.size(); ++i) {
    const int x = 13 + i % kBasiftSide, y = 5 + i / kBasiftSide;
    const int east = image.east(x, y), north = image.north(x, y);
    const bool is_on_a_boundary = east == 0 || north == 0 || std::abs(east) == std::abs(north);
    CHECK(is_on_a_boundary ||
          bins[i] == static_cast<int>(std::atan2(north, east) / std::atan(1) + 8) % 8);
  }

  for (const Bytes& table :
       {random_bytes(kSignTableBytes, 2), Bytes(kSignTableBytes, 2), Bytes(kSignTableBytes, 0)}) {
    uint8_t descriptor[kDescriptorBytes];
    kernels.describe_basift(bins.data(), table.data(), descriptor);
    for (int output = 0; output < kDescriptorBytes; ++output) {
      int sum = 0;
      for (size_t i = 0; i < bins.size(); ++i)
        sum += table[(i * 8 + bins[i]) * kDescriptorBytes + output] - 1;
      CHECK(descriptor[output] == std::clamp((sum >> 1) + 64, 0, 127));
    }
  }
}

// test_features.py compares SIFT with OpenCV's.
void test_sift_matches_portable(const Kernels& kernels) {
  for (const int contrast : {0, 3, 255}) {
    const NoisyPlane image(33, kSiftWindow, contrast);
    for (const float x : {-5.0f, 14.3f, 40.0f}) {
      Bytes ours(kDescriptorBytes), portable(kDescriptorBytes);
      kernels.describe_sift(image.plane, {x, x}, ours.data());
      portable_kernels()->describe_sift(image.plane, {x, x}, portable.data());
      CHECK(ours == portable);
    }
  }
}

// With one `weights` byte throughout, and the largest activations, a 16-bit sum is at its limit.
void test_block(const Kernels& kernels, int inputs, bool is_packed,
                std::optional<uint8_t> weights) {
  constexpr int kOutputs = 32, kFirstInput = 3;
  Network network{
      0, 0, {{kFirstInput, inputs, kFirstInput + inputs, kOutputs, false, is_packed, nullptr}}};
  Block& block = network.blocks[0];
  Bytes panels =
      weights ? Bytes(2 * block.panel_bytes(), *weights) : random_bytes(2 * block.panel_bytes());
  Bytes activations =
      weights ? Bytes(block.output + kOutputs, 127) : random_bytes(block.output + kOutputs, 127);
  block.panels = panels.data();
  float expected[kOutputs];
  for (int output = 0; output < kOutputs; ++output) {
    uint8_t* panel = panels.data() + output / 16 * block.panel_bytes();
    int sum = 0;
    for (int i = 0; i < inputs; ++i) {
      const int width = is_packed ? 8 : 16;
      int weight = static_cast<int8_t>(panel[(i / 4 * width + output % width) * 4 + i % 4]);
      if (is_packed) weight = output % 16 < 8 ? (weight & 15) - 8 : weight >> 4;
      sum += activations[kFirstInput + i] * weight;
    }
    float* floats = reinterpret_cast<float*>(panel + block.weight_bytes()) + output % 16;
    floats[0] = 1.0f / 1024;
    floats[16] = random_real(0, 100);
    expected[output] = static_cast<float>(sum) * floats[0] + floats[16];
  }
  kernels.run_network(network, activations.data(), nullptr);
  for (int i = 0; i < kOutputs; ++i)
    CHECK(activations[block.output + i] == static_cast<int>(std::clamp(expected[i], 0.0f, 127.0f)));
  float results[kOutputs];
  block.is_final = true;
  block.output = 0;
  kernels.run_network(network, activations.data(), results);
  CHECK(std::equal(results, results + kOutputs, expected));
}

Bytes pixels_of(const Plane& plane) {
  Bytes pixels;
  for (int y = 0; y < plane.height; ++y)
    pixels.insert(pixels.end(), plane.row(y), plane.row(y) + plane.width);
  return pixels;
}

Bytes warped(const Kernels& kernels, const Frame& frame, const Similarity& pose, int width,
             int height, Detail detail = {1, 2}) {
  Resampler resampler(std::max(width, height), kernels);
  const NoisyPlane canvas(width, height);
  resampler.draw(frame, Pixels::kNew, pose, detail, canvas.plane);
  return pixels_of(canvas.plane);
}

Similarity centred_pose(float step, float radians, Point canvas_centre, Point image_centre) {
  const Similarity turn{step * std::cos(radians), step * std::sin(radians), image_centre};
  return turn.after({1, 0, {-canvas_centre.x, -canvas_centre.y}});
}

// A wave much longer than a canvas pixel must come through in place; a much shorter one must go.
void test_warp_geometry(const Kernels& kernels) {
  for (const float step : {0.3f, 1.0f, 1.7f, 2.6f, 5.0f, 11.0f}) {
    const int side = static_cast<int>(70 * step);
    const float wave = 5 * std::max(step, 1.0f);
    const auto slow = [&](float x, float y) {
      return 128 + 45 * std::sin(x / wave) + 45 * std::cos(y / wave);
    };
    Bytes pixels(side * side);
    for (int i = 0; i < side * side; ++i)
      pixels[i] = static_cast<uint8_t>(slow(i % side, i / side) + 0.5f +
                                       (step > 4 ? i % side % 2 * 60 - 30 : 0));
    for (float radians = 0; radians < 6.3f; radians += 0.3927f) {
      const Similarity pose = centred_pose(step, radians, {24, 16}, {side / 2.0f, side / 2.0f});
      const Bytes canvas = warped(kernels, {pixels.data(), side, side, side}, pose, 48, 32,
                                  {radians < 3 ? 1 : step / 1.2f, 2});
      for (int i = 0; i < 48 * 32; ++i) {
        const Point source = pose({static_cast<float>(i % 48), static_cast<float>(i / 48)});
        CHECK(std::abs(canvas[i] - slow(source.x, source.y)) < 3.5f);
      }
    }
  }
}

void test_warp_anywhere_matches_portable(const Kernels& kernels) {
  for (int trial = 0; trial < 400; ++trial) {
    const int pixel_bytes = 1 + trial / 2 % 4;
    const int width = random_int(1, trial % 2 ? 12 : 150), height = random_int(1, 80);
    const int stride = width * pixel_bytes + random_int(0, 3);
    const Bytes pixels = random_bytes((height - 1) * stride + width * pixel_bytes);
    const Frame frame{pixels.data(), width, height, stride, pixel_bytes, 0x264B0F};
    const Similarity pose =
        centred_pose(std::exp(random_real(-3, trial % 5 ? 2 : 9)), random_real(0, 6.3f), {20, 20},
                     {random_real(-60, 200), random_real(-60, 120)});
    const int columns = 8 * random_int(2, 9), rows = 8 * random_int(2, 9);
    const Detail detail{random_real(0, 5), random_int(1, 2)};
    CHECK(warped(kernels, frame, pose, columns, rows, detail) ==
          warped(*portable_kernels(), frame, pose, columns, rows, detail));
  }
}

// If a patch lacked a pixel that has any weight, a larger patch would give another canvas.
void test_a_patch_holds_all_that_matters(const Kernels& kernels) {
  constexpr int kSide = 400;
  const Bytes pixels = random_bytes(kSide * kSide);
  const Frame frame{pixels.data(), kSide, kSide, kSide};
  Resampler resampler(96, kernels);
  const NoisyPlane wide(40, 40), canvas(24, 16);
  for (int trial = 0; trial < 300; ++trial) {
    const float step = std::exp(random_real(-1.5f, 2)), radians = random_real(0, 6.3f);
    const Point centre{random_real(0, kSide), random_real(0, kSide)};
    resampler.draw(frame, Pixels::kNew, centred_pose(step, radians, {20, 20}, centre), {1, 2},
                   wide.plane);
    const Similarity pose = centred_pose(step, radians, {12, 8}, centre);
    resampler.draw(frame, Pixels::kAsBefore, pose, {1, 2}, canvas.plane);
    CHECK(pixels_of(canvas.plane) == warped(kernels, frame, pose, 24, 16));
  }
}

void test_luma(const Kernels& kernels) {
  for (int channels = 2; channels <= 4; ++channels) {
    const Bytes pixels = random_bytes(40 * 16 * channels);
    const Bytes canvas = warped(kernels, {pixels.data(), 40, 16, 40 * channels, channels, 0x264B0F},
                                {1, 0, {0, 0}}, 40, 16);
    for (int i = 0; i < 40 * 16; ++i) {
      const uint8_t* pixel = &pixels[i * channels];
      CHECK(
          canvas[i] ==
          (channels == 2 ? pixel[0] : (15 * pixel[0] + 75 * pixel[1] + 38 * pixel[2] + 64) / 128));
    }
  }
}

void test_unpacked_pixels_match_packed(const Kernels& kernels) {
  constexpr int kSide = 70;
  for (int channels = 1; channels <= 4; ++channels) {
    const Bytes packed = random_bytes(kSide * kSide * channels);
    // Reversed, the buffer has every stride negated.
    const Bytes reversed(packed.rbegin(), packed.rend());
    const Frame forward{packed.data(), kSide, kSide, kSide * channels, channels, 0x264B0F};
    const Frame backward{&reversed.back(), kSide,    kSide,     -kSide * channels,
                         channels,         0x264B0F, -channels, -1};
    for (const float step : {0.7f, 2.0f, 6.0f}) {
      const Similarity pose = centred_pose(step, step, {16, 16}, {30, 40});
      CHECK(warped(kernels, forward, pose, 32, 32) == warped(kernels, backward, pose, 32, 32));
    }
  }
}

void test_warp_repeats_edges(const Kernels& kernels) {
  const Bytes pixels = random_bytes(10 * 7);
  const Bytes canvas = warped(kernels, {pixels.data(), 10, 7, 10}, {1, 0, {-20, -4}}, 48, 16);
  for (int i = 0; i < 48 * 16; ++i)
    CHECK(canvas[i] == pixels[std::clamp(i / 48 - 4, 0, 6) * 10 + std::clamp(i % 48 - 20, 0, 9)]);
}

}  // namespace

int main() {
  for (const Kernels& kernels : available_kernels()) {
    std::printf("%s\n", kernels.name);
    test_halve(kernels);
    test_gradients(kernels);
    test_basift(kernels);
    test_sift_matches_portable(kernels);
    for (const int inputs : {16, 48, 128, 208, 6272}) {
      for (const bool is_packed : {false, true}) {
        test_block(kernels, inputs, is_packed, std::nullopt);
        for (const uint8_t extreme : {0x80, 0x7F, 0x8F, 0x70})
          test_block(kernels, inputs, is_packed, extreme);
      }
    }
    test_warp_geometry(kernels);
    test_warp_anywhere_matches_portable(kernels);
    test_a_patch_holds_all_that_matters(kernels);
    test_luma(kernels);
    test_unpacked_pixels_match_packed(kernels);
    test_warp_repeats_edges(kernels);
  }
}
