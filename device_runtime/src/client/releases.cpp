#include "client/releases.h"

#include <cinttypes>
#include <cstdlib>

#include "client/json_members.h"
#include "client/text.h"
#include "error.h"

namespace scr {
namespace {

constexpr int32_t kMaxVersion = 999'999'999;

bool is_name(std::string_view text) {
  return text.size() <= 64 && consists_of(text, SCR_ALPHANUMERIC "._-") &&
         consists_of(text.substr(0, 1), SCR_ALPHANUMERIC);
}

// It starts with a letter, so that face@3 is always a version.
bool is_channel(std::string_view text) {
  return is_name(text) && !consists_of(text.substr(0, 1), SCR_DIGITS);
}

scr_release read_members(const scr_reference& reference, const JsonMembers& members) {
  const std::string model = members.text("model"), sha256 = members.text("sha256");
  const int64_t version = members.integer("version").value_or(0);
  const int64_t size = members.integer("size_bytes").value_or(0);
  if (!is_name(model) || !is_hexadecimal(sha256, 64) || version < 1 || version > kMaxVersion ||
      size < 1 || size > SCR_MAX_MODEL_BYTES)
    throw Rejection{SCR_VERDICT_UNTRUSTED, "the answer is not the description of a model version"};
  if (model != reference.model || (!*reference.channel && version != reference.version)) {
    throw Rejection{SCR_VERDICT_UNTRUSTED, formatted("the answer describes %s@%" PRId64 " instead",
                                                     model.c_str(), version)};
  }
  scr_release release{};
  copy_text(release.model, model);
  copy_text(release.sha256, sha256);
  // The signature must hold for what was asked, whatever the answer says was asked.
  copy_text(release.channel, reference.channel);
  const std::string signature = members.text("signature");
  if (consists_of(signature, SCR_ALPHANUMERIC "+/=")) copy_text(release.signature, signature);
  release.version = static_cast<int32_t>(version);
  release.size_bytes = static_cast<int32_t>(size);
  release.sequence = members.integer("sequence").value_or(0);
  return release;
}

}  // namespace

scr_reference parse_reference(std::string_view text) {
  const size_t at = text.find('@');
  const std::string_view model = text.substr(0, at);
  const std::string selector(at == text.npos ? "stable" : text.substr(at + 1));
  const bool is_number = selector.size() <= 9 && consists_of(selector, SCR_DIGITS);
  if (!is_name(model) || !(is_number || is_channel(selector))) {
    std::string shown(text.substr(0, 140));
    for (char& letter : shown) letter = letter >= ' ' && letter <= '~' ? letter : '?';
    fail(SCR_ERROR_ARGUMENT, "'%s' names no model; write it like 'face@stable' or 'face@3'",
         shown.c_str());
  }
  scr_reference reference{};
  copy_text(reference.model, model);
  copy_text(reference.channel, is_number ? "" : selector);
  reference.version = is_number ? std::atoi(selector.c_str()) : 0;
  return reference;
}

std::string version_path(const char* model, int32_t version) {
  return formatted("/v1/models/%s/versions/%d", model, version);
}

std::string look_up_path(const scr_reference& reference, std::string_view installation) {
  std::string path = *reference.channel ? formatted("/v1/models/%s/channels/%s", reference.model,
                                                    reference.channel)
                                        : version_path(reference.model, reference.version);
  path += "?runtime=" SCR_VERSION;
  if (is_hexadecimal(installation, 32)) path.append("&installation=").append(installation);
  return path;
}

scr_release read_release(const scr_reference& reference, std::string_view installation,
                         Answer answer) {
  const JsonMembers members(answer.body);
  if (!answer.is_success() || members.spelling("sha256").empty()) throw read_refusal(answer);
  scr_release release = read_members(reference, members);
  if (is_hexadecimal(installation, 32)) copy_text(release.installation, installation);
  return release;
}

scr_release read_note(const scr_reference& reference, std::string_view note) {
  const JsonMembers members(note);
  scr_release release = read_members(reference, members);
  // A channel's answer also says what a version's number means.
  const std::string channel = members.text("channel"), installation = members.text("installation");
  if (!*reference.channel && is_channel(channel)) copy_text(release.channel, channel);
  if (is_hexadecimal(installation, 32)) copy_text(release.installation, installation);
  return release;
}

void check_release(const scr_release& release, bool signature_holds, int64_t highest_sequence) {
  if (!signature_holds) {
    throw Rejection{SCR_VERDICT_UNTRUSTED,
                    "the answer's signature does not match the public key: it was changed, was "
                    "meant for another device or channel, or is another service's"};
  }
  if (release.sequence < highest_sequence) {
    throw Rejection{SCR_VERDICT_UNTRUSTED,
                    formatted("the answer is a replay: its sequence number is %" PRId64
                              ", and this device has seen %" PRId64,
                              release.sequence, highest_sequence)};
  }
}

std::string signed_text(const scr_release& release) {
  return formatted("scralign-release-1\n%s\n%s\n%s\n%" PRId64 "\n%d\n%s\n%d\n", release.model,
                   release.channel, release.installation, release.sequence, release.version,
                   release.sha256, release.size_bytes);
}

std::string write_note(const scr_release& release) {
  return formatted(R"({"model": "%s", "version": %d, "sha256": "%s", "size_bytes": %d, )"
                   R"("channel": "%s", "installation": "%s", "sequence": %)" PRId64
                   R"(, "signature": "%s"})",
                   release.model, release.version, release.sha256, release.size_bytes,
                   release.channel, release.installation, release.sequence, release.signature);
}

}  // namespace scr
