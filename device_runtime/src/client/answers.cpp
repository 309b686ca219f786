#include "client/answers.h"

#include "client/json_members.h"
#include "client/text.h"

namespace scr {
namespace {

// Gateways write RFC 9457 problems too, but with a type or an instance. A bare 404 or 405 is for an
// unknown route, so the address or a proxy is wrong.
bool is_from_the_service(const JsonMembers& problem, int32_t status) {
  const std::string title = problem.text("title"), detail = problem.text("detail");
  return problem.text("type") == "about:blank" && problem.integer("status") == status &&
         problem.spelling("instance").empty() && !title.empty() && !detail.empty() &&
         !((status == 404 || status == 405) && detail == title);
}

scr_verdict verdict_of(int32_t status) {
  if (status / 100 != 4 || status == 408 || status == 429) return SCR_VERDICT_OUTAGE;
  if (status == 401 || status == 403) return SCR_VERDICT_DENIED;
  return status == 404 ? SCR_VERDICT_NOT_FOUND : SCR_VERDICT_REFUSED;
}

// Release 0.2.0 refuses a batch for each field that it does not know. Empty if `detail` names none.
std::string without_unknown_fields(std::string_view batch, const std::string& detail) {
  const JsonMembers members(batch);
  std::string kept;
  bool is_shorter = false;
  for (const auto& [name, value] : members.all()) {
    const std::string complaint = std::string("body.").append(name).append(": Extra inputs");
    if (detail.find(complaint) != detail.npos) {
      is_shorter = true;
    } else {
      kept.append(kept.empty() ? "\"" : ",\"").append(name).append("\":").append(value);
    }
  }
  return is_shorter ? "{" + kept + "}" : "";
}

// The 32 bytes of a key have this many digits in base64, before one `=`.
constexpr size_t kKeyDigits = 43;

bool is_key(std::string_view text) {
  return text.size() == kKeyDigits + 1 && text.back() == '=' &&
         consists_of(text.substr(0, kKeyDigits), SCR_ALPHANUMERIC "+/");
}

}  // namespace

Rejection read_refusal(Answer answer) {
  const JsonMembers problem(answer.body);
  if (is_from_the_service(problem, answer.status))
    return {verdict_of(answer.status), problem.text("detail")};
  const char* const kind =
      answer.status / 100 == 3 ? "a redirect, which is not followed" : "not a scralign service's";
  return {SCR_VERDICT_OUTAGE,
          "the answer, with status " + std::to_string(answer.status) + ", is " + kind};
}

scr_batch_step read_receipt(std::string_view batch, Answer answer, std::string& shorter) {
  if (answer.is_success()) {
    const std::string_view duplicate = JsonMembers(answer.body).spelling("duplicate");
    return duplicate == "true" || duplicate == "false" ? SCR_BATCH_DONE : SCR_BATCH_KEEP;
  }
  const bool is_about_the_batch =
      answer.status == 400 || answer.status == 404 || answer.status == 413 || answer.status == 422;
  const Rejection refusal = read_refusal(answer);
  if (!is_about_the_batch || refusal.verdict == SCR_VERDICT_OUTAGE) return SCR_BATCH_KEEP;
  shorter = without_unknown_fields(batch, refusal.reason);
  return shorter.empty() ? SCR_BATCH_DROP : SCR_BATCH_RETRY;
}

// The token is 64 hexadecimal digits, a dot, and the key in URL-safe base64 without padding.
std::string key_in_token(std::string_view token) {
  const size_t dot = token.find('.');
  if (dot == token.npos || !is_hexadecimal(token.substr(0, dot), 64)) return "";
  std::string key = std::string(token.substr(dot + 1)) + "=";
  for (char& digit : key) digit = digit == '-' ? '+' : digit == '_' ? '/' : digit;
  return is_key(key) ? key : "";
}

std::string read_key(Answer answer) {
  std::string key = JsonMembers(answer.body).text("public_key");
  if (!answer.is_success() || !is_key(key)) throw read_refusal(answer);
  return key;
}

}  // namespace scr
