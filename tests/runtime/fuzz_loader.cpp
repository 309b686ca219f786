#include <cstring>

#include "fuzz.h"
#include "model/checksum.h"

namespace {

void exercise(const scr_model* model) {
  static const Bytes pixels = random_bytes(48 * 48);
  const scr_image image = grey_image(pixels, 48);
  scr_aligner* aligner;
  scr_face face{};
  face.struct_size = sizeof face;
  CHECK(scr_aligner_create(model, &aligner) == SCR_OK);
  CHECK(scr_align(aligner, &image, {5, 5, 40, 40}, nullptr, &face) == SCR_OK);
  check_faces(aligner, 1);

  scr_scheme scheme{};
  scheme.struct_size = sizeof scheme;
  CHECK(scr_model_scheme(model, &scheme) == SCR_OK);
  for (int i = 0; i < scheme.group_count; ++i) CHECK(scr_model_part(model, scheme.groups[i].name));
  for (int i = 0; i < scheme.crop_template_count; ++i) {
    const scr_crop_template& each = scheme.crop_templates[i];
    const scr_crop_options options{sizeof options, each.anchors, each.anchor_count, 3, 3};
    uint8_t crop[9];
    const scr_status status = scr_crop(&image, face.points, face.point_count, &options, crop, 9);
    CHECK(status == SCR_OK || status == SCR_ERROR_ARGUMENT);
  }

  const scr_status expected = scr_model_has_detector(model) ? SCR_OK : SCR_ERROR_NO_DETECTOR;
  const scr_find_options finding{sizeof finding, 56};
  const scr_tracker_options tracking{sizeof tracking, 56, 2, 0};
  scr_tracker* tracker;
  int32_t count;
  CHECK(scr_find(aligner, &image, &finding, &count) == expected);
  check_faces(aligner, count);
  CHECK(scr_tracker_create(model, &tracking, &tracker) == expected);
  for (int frame = 0; tracker && frame < 3; ++frame) {
    CHECK(scr_track(aligner, tracker, &image, frame / 30.0, &count) == SCR_OK);
    check_faces(aligner, count);
  }
  scr_tracker_free(tracker);
  scr_aligner_free(aligner);
}

}  // namespace

bool loads_and_works(Bytes file) {
  if (file.size() >= 16) {
    const uint32_t words[] = {static_cast<uint32_t>(file.size()),
                              scr::crc32(file.data() + 16, file.size() - 16)};
    std::memcpy(&file[8], words, sizeof words);
  }
  scr_model* model;
  if (const scr_status status = scr_model_load_buffer(file.data(), file.size(), &model)) {
    CHECK(!model &&
          (status == SCR_ERROR_MODEL_CORRUPT || status == SCR_ERROR_MODEL_TOO_NEW || file.empty()));
    return false;
  }
  exercise(model);
  scr_model_free(model);
  return true;
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  loads_and_works({data, data + size});
  return 0;
}
