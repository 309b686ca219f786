#pragma once

#include <cstdint>
#include <fstream>
#include <iterator>
#include <random>
#include <vector>

#include "check.h"
#include "scralign.h"

using Bytes = std::vector<uint8_t>;

inline std::mt19937 generator(7);

inline int random_int(int low, int high) {
  return std::uniform_int_distribution<int>(low, high)(generator);
}
inline float random_real(float low, float high) {
  return std::uniform_real_distribution<float>(low, high)(generator);
}

// Exactly this long, so that the address sanitizer sees any read past the end.
inline Bytes random_bytes(size_t count, int highest = 255) {
  Bytes bytes(count);
  for (uint8_t& byte : bytes) byte = static_cast<uint8_t>(generator() % (highest + 1));
  return bytes;
}

inline Bytes read_file(const char* path) {
  std::ifstream stream(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(stream), {}};
}

inline scr_image grey_image(const Bytes& pixels, int width) {
  return {sizeof(scr_image),
          pixels.data(),
          pixels.size(),
          width,
          static_cast<int>(pixels.size()) / width,
          width,
          SCR_FORMAT_GREY,
          0,
          0,
          0,
          0};
}
