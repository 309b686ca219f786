// References, and the releases that they give. Their text goes into addresses and the names of
// files, so none is taken on trust.
#pragma once

#include "client/answers.h"

namespace scr {

scr_reference parse_reference(std::string_view text);
std::string look_up_path(const scr_reference& reference, std::string_view installation);
std::string version_path(const char* model, int32_t version);

// These throw a Rejection.
scr_release read_release(const scr_reference& reference, std::string_view installation,
                         Answer answer);
scr_release read_note(const scr_reference& reference, std::string_view note);
void check_release(const scr_release& release, bool signature_holds, int64_t highest_sequence);

std::string signed_text(const scr_release& release);
std::string write_note(const scr_release& release);

}  // namespace scr
