#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "client/compatibility.h"
#include "client/pruning.h"
#include "client/releases.h"
#include "structs.h"

using namespace scr;

namespace {

constexpr int32_t kLongestBackOff = 16;
constexpr double kJitter = 0.1;

// In functions: for WebAssembly, Clang 21 compiles a `catch` into a trap if it reaches any
// thread_local of a file that has one with a constructor outside a function.
std::string& last_text() {
  thread_local std::string text;
  return text;
}
std::string& last_reason() {
  thread_local std::string reason;
  return reason;
}

template <typename Write>
const char* returned(Write write) noexcept {
  return guarded([&] { last_text() = write(); }) ? "" : last_text().c_str();
}

// A call that fails, as for lack of memory, has learnt nothing of the service.
template <typename Work>
scr_verdict judged(Work work) noexcept {
  scr_verdict verdict = SCR_VERDICT_ACCEPTED;
  const scr_status status = guarded([&] {
    last_reason().clear();
    try {
      work();
    } catch (Rejection& rejection) {
      verdict = rejection.verdict;
      last_reason() = std::move(rejection.reason);
    }
  });
  return status ? SCR_VERDICT_OUTAGE : verdict;
}

std::string_view view(const void* bytes, size_t size) {
  return {static_cast<const char*>(bytes), size};
}

}  // namespace

const char* scr_verdict_reason(void) {
  return last_reason().empty() ? last_error.message : last_reason().c_str();
}

scr_verdict scr_read_refusal(int32_t status, const void* body, size_t size) {
  return judged([&] { throw read_refusal({status, view(body, size)}); });
}

int32_t scr_back_off(int32_t waited, int has_failed) {
  return has_failed ? 2 * std::clamp(waited, 1, kLongestBackOff / 2) : 1;
}

double scr_jittered(double interval, double random) { return interval * (1 - kJitter * random); }

const char* scr_key_in_token(const char* token) {
  return returned([&] { return key_in_token(token); });
}

scr_verdict scr_read_key(int32_t status, const void* body, size_t size, const char** key) {
  return judged([&] { *key = (last_text() = read_key({status, view(body, size)})).c_str(); });
}

scr_status scr_reference_parse(const char* text, scr_reference* reference) {
  return guarded(
      [&] { write_struct(parse_reference(&required(text, "text")), reference, "reference"); });
}

const char* scr_look_up_path(const scr_reference* reference, const char* installation) {
  return returned([&] { return look_up_path(read_struct(reference, "reference"), installation); });
}

const char* scr_file_path(const scr_release* release) {
  return returned([&] { return version_path(release->model, release->version) + "/file"; });
}

scr_verdict scr_read_release(const scr_reference* reference, const char* installation,
                             int32_t status, const void* body, size_t size, scr_release* release) {
  return judged([&] {
    const scr_reference asked = read_struct(reference, "reference");
    write_struct(read_release(asked, installation, {status, view(body, size)}), release, "release");
  });
}

const char* scr_signed_text(const scr_release* release) {
  return returned([&] { return signed_text(read_struct(release, "release")); });
}

scr_verdict scr_check_release(const scr_release* release, int signature_holds,
                              int64_t highest_sequence) {
  return judged(
      [&] { check_release(read_struct(release, "release"), signature_holds, highest_sequence); });
}

// Either header will do, since a proxy may drop one.
scr_verdict scr_read_file_head(const scr_release* release, const char* content_type,
                               const char* etag) {
  return judged([&] {
    if (!std::strstr(etag, release->sha256) && !std::strstr(content_type, "/octet-stream"))
      throw read_refusal({200, ""});
  });
}

const char* scr_write_note(const scr_release* release) {
  return returned([&] { return write_note(read_struct(release, "release")); });
}

scr_verdict scr_read_note(const scr_reference* reference, const void* note, size_t size,
                          scr_release* release) {
  return judged([&] {
    const scr_reference asked = read_struct(reference, "reference");
    write_struct(read_note(asked, view(note, size)), release, "release");
  });
}

const char* scr_load_failure(scr_status status) {
  if (status == SCR_ERROR_MODEL_TOO_NEW) return "incompatible";
  return status == SCR_ERROR_MODEL_CORRUPT ? "load" : nullptr;
}

const char* scr_swap_objection(const scr_model* first, const scr_model* next) {
  if (guarded([&] { last_text() = swap_objection(first, next); })) return last_error.message;
  return last_text().empty() ? nullptr : last_text().c_str();
}

scr_status scr_read_cache_entry(const char* name, const void* note, size_t size,
                                double idle_seconds, scr_cache_entry* entry) {
  return guarded([&] {
    *entry = read_cache_entry(name, view(note, size));
    entry->idle_seconds = idle_seconds;
  });
}

scr_status scr_mark_stale_entries(scr_cache_entry* entries, size_t count) {
  return guarded([&] { mark_stale_entries(entries, count); });
}

scr_batch_step scr_read_receipt(const void* batch, size_t batch_size, int32_t status,
                                const void* body, size_t size, const char** shorter) {
  scr_batch_step step = SCR_BATCH_KEEP;
  guarded([&] {
    step = read_receipt(view(batch, batch_size), {status, view(body, size)}, last_text());
  });
  *shorter = step == SCR_BATCH_RETRY ? last_text().c_str() : "";
  return step;
}

// A Raspberry Pi begins to slow its cores at 80 degrees, and slows everything at 85.
const char* scr_thermal_state(const char* millidegrees) {
  const long degrees = std::strtol(millidegrees, nullptr, 10) / 1000;
  if (degrees == 0 || degrees < -60 || degrees > 150) return nullptr;
  return degrees < 70 ? "nominal" : degrees < 80 ? "fair" : degrees < 85 ? "serious" : "critical";
}
