// The top level of a JSON object, which is all that a device reads of an answer.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace scr {

class JsonMembers {
 public:
  // Both as they are spelled in the text, the name without its quotes.
  struct Member {
    std::string_view name, value;
  };

  // Anything but one whole object has no members. `json` must outlive them.
  explicit JsonMembers(std::string_view json);

  const std::vector<Member>& all() const { return members_; }
  // Empty if there is no such member.
  std::string_view spelling(std::string_view name) const;
  // Empty unless it is a string.
  std::string text(std::string_view name) const;
  std::optional<int64_t> integer(std::string_view name) const;

 private:
  std::vector<Member> members_;
};

}  // namespace scr
