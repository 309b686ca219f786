#include "telemetry/batch.h"

#include <cinttypes>
#include <ctime>
#include <random>

#include "error.h"
#include "kernels/kernels.h"

namespace scr {
namespace {

constexpr int kMaxLabelCharacters = 64;

#ifdef __OPTIMIZE__
constexpr bool kIsOptimised = true;
#else
constexpr bool kIsOptimised = false;
#endif

// Never given a float: printf would write the decimal comma of the app's locale.
template <typename... Integers>
std::string printed(const char* format, Integers... values) {
  char text[40];
  std::snprintf(text, sizeof text, format, values...);
  return text;
}

class JsonObject {
 public:
  bool is_empty() const { return members_.empty(); }
  std::string text() const { return "{" + members_ + "}"; }

  void add(const std::string& name, const std::string& json) {
    members_ += (is_empty() ? "\"" : ",\"") + name + "\":" + json;
  }
  void add_count(const std::string& name, uint64_t count) { add(name, printed("%" PRIu64, count)); }
  void add_flag(const char* name, bool flag) { add(name, flag ? "true" : "false"); }

  void add_label(const char* name, const char* label) {
    std::string json = "\"";
    int characters = 0;
    for (const char* at = label; at && *at; ++at) {
      const auto byte = static_cast<unsigned char>(*at);
      if (byte < ' ' || byte == 0x7F || (byte == 0xC2 && static_cast<unsigned char>(at[1]) < 0xA0))
        fail(SCR_ERROR_ARGUMENT, "the label `%s` holds a control character", name);
      characters += (byte & 0xC0) != 0x80;
      if (byte == '"' || byte == '\\') json += '\\';
      json += *at;
    }
    if (characters < 1 || characters > kMaxLabelCharacters) {
      fail(SCR_ERROR_ARGUMENT, "the label `%s` has %d characters, not 1 to %d", name, characters,
           kMaxLabelCharacters);
    }
    add(name, json + '"');
  }

  void add_optional_label(const char* name, const char* label) {
    if (label) add_label(name, label);
  }

  // Returns whether it held any durations. If not, it is left out.
  bool add_histogram(const char* name, const scr_timings& timings) {
    JsonObject buckets, histogram;
    for (int i = 0; i < SCR_TIMING_BUCKETS; ++i) {
      if (timings.buckets[i]) buckets.add_count(printed("%d", i), timings.buckets[i]);
    }
    if (buckets.is_empty()) return false;
    histogram.add_count("total_ns", timings.total_ns);
    histogram.add("buckets", buckets.text());
    add(name, histogram.text());
    return true;
  }

 private:
  std::string members_;
};

std::string random_id() {
  std::random_device source;
  return printed("%08x%08x%08x%08x", source(), source(), source(), source());
}

void add_labels(JsonObject& batch, const scr_batch_labels& labels) {
  if (labels.version < 1)
    fail(SCR_ERROR_ARGUMENT, "the version is %d, not 1 or more", labels.version);
  batch.add_label("model", labels.model);
  batch.add_count("version", labels.version);
  batch.add_label("device_type", labels.device_type);
  batch.add_optional_label("device_name", labels.device_name);
  batch.add_optional_label("installation", labels.installation);
  batch.add_optional_label("os", labels.os);
  batch.add_optional_label("thermal_state", labels.thermal_state);
  batch.add_optional_label("failure", labels.failure);
  batch.add_label("runtime_version", SCR_VERSION);
  batch.add_label("kernel_target", chosen_kernels().name);
  batch.add_flag("optimised", kIsOptimised);
  batch.add_flag("simulated", labels.simulated);
}

void add_measurements(JsonObject& batch, const scr_report& report) {
  batch.add_histogram("detection", report.detection);
  batch.add_histogram("alignment", report.alignment);
  if (report.gap_count && report.gap_ns) {
    JsonObject delivery;
    delivery.add_count("gaps", report.gap_count);
    delivery.add_count("total_ns", report.gap_ns);
    batch.add("delivery", delivery.text());
  }
  batch.add_count("faces", report.faces);
  // A program whose header lacks this field leaves it 0, which would say that it sees no face.
  if (report.frames_with_face || !report.faces)
    batch.add_count("frames_with_face", report.frames_with_face);
  batch.add_count("faces_lost", report.faces_lost);
  const auto thousandths =
      static_cast<uint64_t>(std::fmin(std::fmax(report.confidence_sum, 0), 1e15) * 1000);
  batch.add("confidence_sum",
            printed("%" PRIu64 ".%03" PRIu64, thousandths / 1000, thousandths % 1000));
  if (report.load_ns) batch.add_count("load_ns", report.load_ns);
}

}  // namespace

std::string write_batch(const scr_report& report, const scr_batch_labels& labels) {
  JsonObject batch;
  batch.add_label("id", random_id().c_str());
  batch.add_count("recorded_at",
                  static_cast<uint64_t>(std::max<std::time_t>(std::time(nullptr), 0)));
  add_labels(batch, labels);
  if (batch.add_histogram("frame", report.frame)) {
    add_measurements(batch, report);
  } else if (!labels.failure) {
    return "";
  }
  return batch.text();
}

}  // namespace scr
