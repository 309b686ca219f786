// Whose answer it is, and what it means. Only the service's own can refuse or acknowledge.
#pragma once

#include <string>
#include <string_view>

#include "scralign_client.h"

namespace scr {

struct Answer {
  int32_t status;
  std::string_view body;

  bool is_success() const { return status / 100 == 2; }
};

// Thrown where an answer is not accepted.
struct Rejection {
  scr_verdict verdict;
  std::string reason;
};

Rejection read_refusal(Answer answer);
scr_batch_step read_receipt(std::string_view batch, Answer answer, std::string& shorter);

std::string key_in_token(std::string_view token);
// Throws a Rejection.
std::string read_key(Answer answer);

}  // namespace scr
