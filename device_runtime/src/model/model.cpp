#include "model/model.h"

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <memory>
#include <string_view>
#include <utility>

#include "error.h"
#include "model/checksum.h"

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "model files are read in place");

namespace scr {
namespace {

constexpr size_t kHeaderBytes = 16;
constexpr int kMaxSections = 64, kMaxProbes = 2048, kMaxBlocks = 4096;
constexpr int kInt4Weights = 1, kMaxHeads = 64;
constexpr int kMaxActivationCount = 1 << 20, kMaxResults = 4096;
// 127 * 128 * 131072 still fits an int32 accumulator.
constexpr int kMaxBlockInputs = 1 << 17;

void check_size(uintmax_t size) {
  if (size > SCR_MAX_MODEL_BYTES) {
    fail(SCR_ERROR_MODEL_CORRUPT, "not a scralign model: %ju bytes is past the limit of %d", size,
         SCR_MAX_MODEL_BYTES);
  }
}

// Returns the format's version.
uint32_t check_header(Reader& file) {
  const size_t size = file.remaining();
  if (size < 4 || file.text(4) != "SCRM") {
    fail(SCR_ERROR_MODEL_CORRUPT, "not a scralign model: it does not begin with \"SCRM\"");
  }
  if (size < kHeaderBytes) fail(SCR_ERROR_MODEL_CORRUPT, "the model is truncated in its header");
  const auto version = file.value<uint32_t>();
  if (version > kFormatVersion) {
    fail(SCR_ERROR_MODEL_TOO_NEW,
         "the model has format version %u, newer than this runtime's %u: upgrade scralign", version,
         kFormatVersion);
  }
  if (version == 0) corrupt("its format version is 0");
  const auto stated_size = file.value<uint32_t>();
  if (size != stated_size) {
    fail(SCR_ERROR_MODEL_CORRUPT, "the model is %s: it has %zu bytes and should have %u",
         size < stated_size ? "truncated" : "corrupt", size, stated_size);
  }
  const auto checksum = file.value<uint32_t>();
  if (checksum != crc32(file.bytes(0), file.remaining())) corrupt("its checksum does not match");
  return version;
}

void read_cascade(Reader section, Model& model) {
  if (!model.mean_shape.empty()) corrupt("it has two cascades");
  model.feature = static_cast<Feature>(
      section.integer("the feature kind", 0, static_cast<int>(Feature::kBasift)));
  model.mean_shape.resize(section.integer("the point count", kMinPoints, kMaxPoints));
  for (Point& point : model.mean_shape) {
    point.x = section.real("a mean point", -100, 100);
    point.y = section.real("a mean point", -100, 100);
  }
}

void read_scheme_section(Reader section, Model& model) {
  if (model.mean_shape.empty() || !model.stages.empty()) corrupt("its scheme is out of place");
  model.scheme = read_scheme(section, model.point_count());
}

void read_sign_table(Reader section, Model& model) {
  model.sign_table = section.bytes(kSignTableBytes);
  if (*std::max_element(model.sign_table, model.sign_table + kSignTableBytes) > 2) {
    corrupt("the BASIFT table holds something other than signs");
  }
}

View read_view(Reader& section) {
  View view;
  // Multiples of 8 leave an even size at the coarsest level.
  view.width = section.integer("a canvas width", 16, kMaxCanvasSide, 8);
  view.height = section.integer("a canvas height", 16, kMaxCanvasSide, 8);
  view.box_to_canvas.a = section.real("a canvas scale", 1, 1e4f);
  view.box_to_canvas.b = 0;
  view.box_to_canvas.shift.x = section.real("a canvas origin");
  view.box_to_canvas.shift.y = section.real("a canvas origin");
  return view;
}

Probe read_probe(Reader& section, const Model& model, const View& view) {
  Probe probe;
  probe.point = section.integer("a probe's point", 0, model.point_count() - 1);
  probe.level = section.integer("a probe's level", 0, kLevels - 1);
  if (model.feature != Feature::kGradient &&
      std::min(view.width, view.height) >> probe.level < kSiftWindow) {
    corrupt("a canvas is smaller than its descriptors");
  }
  return probe;
}

Block read_block(Reader& section, const Network& network, uint32_t version) {
  const int type = version > 1 ? section.integer("a block's weight type", 0, INT32_MAX) : 0;
  if (type > kInt4Weights)
    fail(SCR_ERROR_MODEL_TOO_NEW, "the model's type of weights needs a later scralign: upgrade it");
  Block block{};
  block.is_packed = type == kInt4Weights;
  block.is_final = section.integer("a block's kind", 0, 1);
  block.input = section.integer("a block's input", 0, network.activation_count);
  block.input_count =
      section.integer("a block's input count", 16,
                      std::min(kMaxBlockInputs, network.activation_count - block.input), 16);
  const int room = block.is_final ? network.result_count : network.activation_count;
  block.output = section.integer("a block's output", 0, room);
  block.output_count =
      section.integer("a block's output count", kPanelWidth, room - block.output, kPanelWidth);
  return block;
}

void read_panels(Reader& section, Block& block) {
  block.panels = section.align();
  for (int output = 0; output < block.output_count; output += kPanelWidth) {
    section.bytes(block.weight_bytes());
    for (int i = 0; i < 2 * kPanelWidth; ++i) section.real("a scale or bias");
  }
}

Network read_network(Reader& section, int descriptors, int results, uint32_t version) {
  Network network;
  network.activation_count =
      section.integer("an activation count", descriptors * kDescriptorBytes, kMaxActivationCount);
  network.result_count = section.integer("a result count", results, kMaxResults);
  network.blocks.resize(section.integer("a block count", 0, kMaxBlocks));
  for (Block& block : network.blocks) block = read_block(section, network, version);
  for (Block& block : network.blocks) read_panels(section, block);
  section.align();
  return network;
}

// Returns how many results they take up.
int read_heads(Reader& section, const Model& model, Stage& stage) {
  stage.heads.fill(0);
  if (model.version == 1) {
    const int quality = section.integer("a quality offset", 0, kMaxResults);
    if (quality) stage.heads = {quality, quality + 1};
    return quality + 1 + model.point_count();
  }
  const int points = model.point_count(), measures = static_cast<int>(model.scheme.measures.size());
  const int sizes[kHeadKinds] = {1, points, 1, points, points, measures};
  int end = 0;
  for (int count = section.integer("a head count", 0, kMaxHeads); count > 0; --count) {
    const int kind = section.integer("a head's kind", 0, INT32_MAX);
    const int offset = section.integer("a head's offset", 2 * points, kMaxResults);
    // A later kind is an output that this runtime does without.
    if (kind >= kHeadKinds) continue;
    stage.heads[kind] = offset;
    end = std::max(end, offset + sizes[kind]);
  }
  return end;
}

void read_stage(Reader section, Model& model) {
  if (model.mean_shape.empty()) corrupt("a stage comes before the cascade's section");
  const int points = model.point_count();
  Stage stage;
  stage.reuses_canvas = section.integer("a stage's canvas flag", 0, model.stages.empty() ? 0 : 1);
  stage.view = stage.reuses_canvas ? model.stages.back().view : read_view(section);
  const int probes = section.integer("a probe count", 1, kMaxProbes);
  stage.shape_code =
      section.integer("a shape code's offset", probes * kDescriptorBytes, kMaxActivationCount);
  stage.shape_gain = section.real("a shape gain");
  const int results = std::max(2 * points, read_heads(section, model, stage));
  for (int i = 0; i < probes; ++i) stage.probes.push_back(read_probe(section, model, stage.view));
  stage.network = read_network(section, probes, results, model.version);
  if (stage.shape_code + model.shape_code_size() > stage.network.activation_count)
    corrupt("a shape code lies past its activations");
  model.stages.push_back(std::move(stage));
}

void read_detector(Reader section, Detector& detector, uint32_t version) {
  detector.box_pixels = section.real("the detector's box", 8, 64);
  detector.stride = section.integer("the detector's stride", 1, 8);
  detector.threshold = section.real("the detector's threshold");
  detector.tiers.assign(section.integer("the detector's tier count", 1, kMaxTiers), {});
  for (Tier& tier : detector.tiers) {
    tier.threshold = section.real("a tier's threshold");
    const int probes = section.integer("a tier's probe count", 1, kMaxTierProbes);
    for (int i = 0; i < probes; ++i) {
      const float x = section.real("a tier's probe", -kMaxTierReach, kMaxTierReach);
      tier.probes.push_back({x, section.real("a tier's probe", -kMaxTierReach, kMaxTierReach)});
    }
    tier.network = read_network(section, probes, 4, version);
  }
  detector.least_presence =
      section.remaining() ? section.real("the least presence") : -kMaxMagnitude;
}

std::vector<float> read_known_answer(Reader section) {
  std::vector<float> answer;
  while (section.remaining()) answer.push_back(section.value<float>());
  return answer;
}

Model parse(Buffer bytes, size_t size) {
  Model model;
  model.file = std::move(bytes);
  Reader file(model.file.data(), size);
  model.version = check_header(file);
  const int end = static_cast<int>(size);
  for (int count = file.integer("the section count", 1, kMaxSections); count > 0; --count) {
    const std::string_view tag = file.text(4);
    const int offset = file.integer("a section's offset", 0, end, kAlignment);
    const int length = file.integer("a section's size", 0, end - offset);
    Reader section(model.file.data() + offset, length);
    // Other tags are skipped: they are additions that alignment does not depend on.
    if (tag == "META") model.metadata = section.text(length);
    if (tag == "CASC") read_cascade(section, model);
    if (tag == "SCHM") read_scheme_section(section, model);
    if (tag == "SIGN") read_sign_table(section, model);
    if (tag == "STAG") read_stage(section, model);
    if (tag == "DETC") read_detector(section, model.detector, model.version);
    if (tag == "KNOW") model.known_answer = read_known_answer(section);
  }
  if (model.stages.empty()) corrupt("it has no stages");
  if (model.feature == Feature::kBasift && !model.sign_table) corrupt("it has no BASIFT table");
  return model;
}

}  // namespace

Model read_model(const void* bytes, size_t size) {
  check_size(size);
  Buffer copy(size);
  std::copy_n(static_cast<const uint8_t*>(bytes), size, copy.data());
  return parse(std::move(copy), size);
}

Model read_model_file(const char* path) {
  const auto refuse = [](const char* cause) {
    fail(SCR_ERROR_FILE, "the model cannot be read: %s", cause);
  };
  std::error_code problem;
  const uintmax_t size = std::filesystem::file_size(path, problem);
  if (problem) refuse(problem.message().c_str());
  check_size(size);
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path, "rb"), close);
  if (!file) refuse(std::strerror(errno));
  Buffer bytes(size);
  const size_t read = size ? std::fread(bytes.data(), 1, size, file.get()) : 0;
  if (std::ferror(file.get())) refuse(std::strerror(errno));
  return parse(std::move(bytes), read);
}

}  // namespace scr
