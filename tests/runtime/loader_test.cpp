// Damaged models, their checksums repaired so that the parser meets the damage. Each must be
// refused, or align without touching memory that is not its own. Usage: loader_test MODEL
#include <cmath>
#include <cstring>

#include "checksum.h"
#include "fixtures.h"

namespace {

uint32_t read_word(const Bytes& file, size_t offset) {
  uint32_t word;
  std::memcpy(&word, &file[offset], 4);
  return word;
}

void write_word(Bytes& file, size_t offset, uint32_t word) { std::memcpy(&file[offset], &word, 4); }

bool loads_and_aligns(Bytes file) {
  write_word(file, 8, static_cast<uint32_t>(file.size()));
  write_word(file, 12, scr::crc32(file.data() + 16, file.size() - 16));
  scr_model* model;
  if (const scr_status status = scr_model_load_buffer(file.data(), file.size(), &model)) {
    CHECK(status == SCR_ERROR_MODEL_CORRUPT && !model);
    return false;
  }
  static const Bytes pixels = random_bytes(90 * 90);
  const scr_image image = grey_image(pixels, 90);
  scr_aligner* aligner;
  scr_face face{};
  face.struct_size = sizeof face;
  CHECK(scr_aligner_create(model, &aligner) == SCR_OK);
  CHECK(scr_align(aligner, &image, {10, 10, 80, 80}, nullptr, &face) == SCR_OK);
  for (int i = 0; i < face.point_count; ++i)
    CHECK(std::isfinite(face.points[i].x + face.points[i].y));
  CHECK(face.confidence >= 0 && face.confidence <= 1);
  const scr_find_options options{sizeof options, 64};
  int32_t count;
  CHECK(scr_find(aligner, &image, &options, &count) ==
        (scr_model_has_detector(model) ? SCR_OK : SCR_ERROR_NO_DETECTOR));
  scr_aligner_free(aligner);
  scr_model_free(model);
  return true;
}

}  // namespace

int main(int, char** arguments) {
  CHECK(scr::crc32(reinterpret_cast<const uint8_t*>("123456789"), 9) == 0xCBF43926);
  const Bytes original = read_file(arguments[1]);
  CHECK(loads_and_aligns(original));

  // The fields that steer memory access sit in the table and at the start of each section.
  std::vector<size_t> starts{16};
  for (uint32_t i = 0; i < read_word(original, 16); ++i)
    starts.push_back(read_word(original, 24 + 12 * i));
  int refused = 0, accepted = 0;
  for (const size_t start : starts) {
    for (size_t offset = start; offset < std::min(start + 320, original.size() - 4); offset += 4) {
      const uint32_t old = read_word(original, offset);
      constexpr uint32_t kNotANumber = 0x7FC00000, kMillion = 0x49742400;
      for (const uint32_t word :
           {0u, ~0u, 0x7FFFFFFFu, kNotANumber, kMillion, old + 1, old + 16, old * 2}) {
        Bytes file = original;
        write_word(file, offset, word);
        ++(loads_and_aligns(file) ? accepted : refused);
      }
    }
    CHECK(start + 8 >= original.size() ||
          !loads_and_aligns({original.begin(), original.begin() + start + 8}));
  }
  CHECK(refused > 100 && accepted > 100);
}
