// The input is a script of calls, on images of any layout. SCRALIGN_FUZZ_MODELS names two models,
// with a colon between them; ones that see faces everywhere reach the most code.
#include <algorithm>
#include <array>
#include <cstring>
#include <string>

#include "fuzz.h"

namespace {

class Script {
 public:
  Script(const uint8_t* data, size_t size) : data_(data), size_(size) {}

  bool is_over() const { return size_ == 0; }

  template <typename T>
  T take() {
    T value{};
    const size_t count = std::min(size_, sizeof value);
    std::copy_n(data_, count, reinterpret_cast<uint8_t*>(&value));
    data_ += count;
    size_ -= count;
    return value;
  }

  int below(int limit) { return take<uint8_t>() % limit; }

  // Mostly `usual`, so that calls get past their checks; sometimes anything at all.
  template <typename T>
  T mostly(T usual) {
    return below(32) == 31 ? take<T>() : usual;
  }

 private:
  const uint8_t* data_;
  size_t size_;
};

// The buffer is exactly as long as the pixels need, so that the sanitizer sees any stray read.
struct ScriptedImage {
  explicit ScriptedImage(Script& script) {
    constexpr int kPixelBytes[] = {1, 3, 3, 4, 4, 2, 1, 1, 1};
    const int format = script.below(9), channels = kPixelBytes[format];
    const bool is_sliver = script.below(16) == 15;
    int width = 1 + (is_sliver ? script.take<uint16_t>() % SCR_MAX_IMAGE_SIDE : script.below(100));
    int height = 1 + script.below(is_sliver ? 2 : 100);
    if (script.below(2)) std::swap(width, height);
    const auto sign = [&](int one_in) { return script.below(one_in) == 1 ? -1 : 1; };
    const int channel_stride = sign(8);
    const int pixel_stride = sign(8) * (channels + (script.below(8) == 7));
    const int row_bytes = (width - 1) * std::abs(pixel_stride) + channels;
    const int row_stride = sign(4) * (row_bytes + script.below(4));

    pixels.resize((height - 1) * std::abs(row_stride) + row_bytes);
    const size_t texture = script.take<uint8_t>();
    for (size_t i = 0; i < pixels.size(); ++i)
      pixels[i] = static_cast<uint8_t>(i * i * texture >> 7);
    const int first = std::max(0, -row_stride * (height - 1)) +
                      std::max(0, -pixel_stride * (width - 1)) +
                      std::max(0, -channel_stride * (channels - 1));
    image = {sizeof image,    &pixels[first], pixels.size(), width,
             height,          row_stride,     format,        script.mostly(90 * script.below(4)),
             script.below(2), pixel_stride,   channel_stride};
    // With the first pixel at the lowest address, no other claim can lead outside unnoticed.
    if (first == 0 && row_stride > 0 && pixel_stride > 0 && channel_stride > 0) {
      image.width = script.mostly(width);
      image.height = script.mostly(height);
      image.format = script.mostly(format);
      image.row_stride = script.mostly(image.row_stride) & PTRDIFF_MAX;
      image.pixel_stride = script.mostly(image.pixel_stride) & PTRDIFF_MAX;
      image.channel_stride = script.mostly(image.channel_stride) & PTRDIFF_MAX;
    }
  }

  Bytes pixels;
  scr_image image;
};

struct Loaded {
  explicit Loaded(const std::string& path) {
    CHECK(scr_model_load_file(path.c_str(), &model) == SCR_OK &&
          scr_aligner_create(model, &aligner) == SCR_OK);
  }

  scr_model* model;
  scr_aligner* aligner;
};

const Loaded& loaded(int index) {
  static const std::string paths = std::getenv("SCRALIGN_FUZZ_MODELS");
  static const std::array<Loaded, 2> both{Loaded(paths.substr(0, paths.find(':'))),
                                          Loaded(paths.substr(paths.find(':') + 1))};
  return both[index];
}

scr_status align(Script& script, scr_aligner* aligner, const scr_image& image) {
  const float side = std::exp2(script.take<uint8_t>() / 12.0f);
  const float left = script.take<int8_t>() - side / 2, top = script.take<int8_t>() - side / 2;
  const scr_box box{script.mostly(left), script.mostly(top), script.mostly(left + side),
                    script.mostly(top + side)};
  const scr_align_options options{script.mostly(sizeof options),
                                  script.mostly(script.take<int8_t>() * 1.5f)};
  scr_face face{};
  face.struct_size = sizeof face;
  return scr_align(aligner, &image, box, &options, &face);
}

scr_status crop(Script& script, const scr_image& image) {
  const auto place = [&] { return script.mostly(static_cast<float>(script.take<int8_t>())); };
  const scr_point points[] = {{place(), place()}, {place(), place()}};
  const int32_t members[] = {script.mostly(0), 1};
  const scr_anchor anchors[] = {{members, 1, {script.mostly(0.2f), 0.3f}},
                                {members + 1, 1, {1, 1}}};
  const scr_crop_options options{sizeof options, anchors, 2, script.mostly(5), script.mostly(3)};
  Bytes pixels(5 * 3 * (1 + script.below(4)));
  if (script.below(2))
    return scr_crop_yuv(&image, script.below(2), points, 2, &options, pixels.data(), pixels.size());
  return scr_crop(&image, points, 2, &options, pixels.data(), pixels.size());
}

scr_status write_batch(Script& script, scr_aligner* aligner) {
  scr_report report{};
  report.struct_size = sizeof report;
  CHECK(scr_aligner_take_report(aligner, &report) == SCR_OK);
  report.confidence_sum = script.mostly(report.confidence_sum);
  auto label = script.take<std::array<char, 8>>();
  label.back() = 0;
  const scr_batch_labels labels{
      sizeof labels, "face", script.mostly(1), label.data(), nullptr, nullptr, nullptr,
      nullptr,       0,      nullptr};
  const char* json;
  return scr_report_batch(&report, &labels, &json);
}

}  // namespace

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  Script script(data, size);
  const auto min_size = [&] { return script.mostly(static_cast<float>(40 + script.below(60))); };
  const scr_tracker_options options{sizeof options, min_size(), script.mostly(1 + script.below(3)),
                                    script.below(2)};
  scr_tracker* tracker;
  if (scr_tracker_create(loaded(0).model, &options, &tracker) != SCR_OK) return 0;

  ScriptedImage frame(script);
  double seconds = 0;
  for (int call = 0; call < 12 && !script.is_over(); ++call) {
    scr_aligner* const aligner = loaded(script.below(8) == 7).aligner;
    const scr_find_options finding{sizeof finding, min_size()};
    scr_status status = SCR_OK;
    int32_t count = 0;
    switch (script.below(9)) {
      case 0:
        frame = ScriptedImage(script);
        break;
      case 1:
      case 2:
        status = align(script, aligner, frame.image);
        count = 1;
        break;
      case 3:
        status = scr_find(aligner, &frame.image, &finding, &count);
        break;
      case 4:
        status = write_batch(script, aligner);
        break;
      case 5:
        status = crop(script, frame.image);
        break;
      default:
        seconds += script.below(8) * 0.1;
        status = scr_track(aligner, tracker, &frame.image, script.mostly(seconds), &count);
    }
    CHECK(status == SCR_OK || status == SCR_ERROR_ARGUMENT);
    if (status == SCR_OK) check_faces(aligner, count);
  }
  scr_tracker_free(tracker);
  return 0;
}
