#include "client/answers.h"

#include "client/json_members.h"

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

scr_batch_step read_receipt(Answer answer) {
  if (answer.is_success()) {
    const std::string_view duplicate = JsonMembers(answer.body).spelling("duplicate");
    return duplicate == "true" || duplicate == "false" ? SCR_BATCH_DONE : SCR_BATCH_KEEP;
  }
  const bool is_about_the_batch =
      answer.status == 400 || answer.status == 404 || answer.status == 413 || answer.status == 422;
  return is_about_the_batch && read_refusal(answer).verdict != SCR_VERDICT_OUTAGE ? SCR_BATCH_DROP
                                                                                  : SCR_BATCH_KEEP;
}

}  // namespace scr
