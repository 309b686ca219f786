#include "client/json_members.h"

#include <charconv>

namespace scr {
namespace {

constexpr size_t kMaxMembers = 256;
constexpr size_t kNowhere = std::string_view::npos;

std::string_view trimmed(std::string_view text) {
  const size_t first = text.find_first_not_of(" \t\r\n");
  if (first == kNowhere) return {};
  return text.substr(first, text.find_last_not_of(" \t\r\n") + 1 - first);
}

// Cuts off all up to the first `end` that is outside every string and bracket, or else all.
// Gives nothing if one of those is left open.
std::string_view take_until(std::string_view& text, char end) {
  size_t at = 0;
  bool is_in_string = false;
  int64_t depth = 0;
  for (; at < text.size() && (is_in_string || depth || text[at] != end); ++at) {
    const char letter = text[at];
    if (letter == '"') is_in_string = !is_in_string;
    if (is_in_string) {
      at += letter == '\\';
    } else {
      depth += (letter == '{' || letter == '[') - (letter == '}' || letter == ']');
    }
  }
  const std::string_view taken = text.substr(0, at);
  text = at < text.size() ? text.substr(at + 1) : "";
  return is_in_string || depth ? "" : trimmed(taken);
}

bool unwrap(std::string_view& text, char open, char close) {
  if (text.size() < 2 || text.front() != open || text.back() != close) return false;
  text = text.substr(1, text.size() - 2);
  return true;
}

// The four digits of a \u escape at `at`, or 0.
uint32_t code_unit(std::string_view text, size_t at) {
  uint32_t unit = 0;
  if (at + 6 <= text.size() && text.substr(at, 2) == "\\u")
    std::from_chars(text.data() + at + 2, text.data() + at + 6, unit, 16);
  return unit;
}

void append_utf8(std::string& text, uint32_t code) {
  if (code == 0 || code >> 11 == 0xD800 >> 11) code = 0xFFFD;
  const int tail = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  text += static_cast<char>((tail ? 0xFF80 >> tail : 0) | code >> 6 * tail);
  for (int i = tail - 1; i >= 0; --i) text += static_cast<char>(0x80 | (code >> 6 * i & 0x3F));
}

}  // namespace

JsonMembers::JsonMembers(std::string_view json) {
  json = trimmed(json);
  if (!unwrap(json, '{', '}')) return;
  while (!json.empty()) {
    std::string_view value = take_until(json, ','), name = take_until(value, ':');
    if (!unwrap(name, '"', '"') || value.empty() || members_.size() == kMaxMembers) {
      members_.clear();
      return;
    }
    members_.push_back({name, trimmed(value)});
  }
}

std::string_view JsonMembers::spelling(std::string_view name) const {
  for (const Member& member : members_) {
    if (member.name == name) return member.value;
  }
  return {};
}

std::string JsonMembers::text(std::string_view name) const {
  std::string_view spelled = spelling(name);
  std::string text;
  if (!unwrap(spelled, '"', '"')) return text;
  for (size_t at = 0; at < spelled.size(); ++at) {
    if (spelled[at] != '\\' || at + 1 == spelled.size()) {
      text += spelled[at];
    } else if (spelled[at + 1] != 'u') {
      const size_t control = std::string_view("bfnrt").find(spelled[++at]);
      text += control == kNowhere ? spelled[at] : "\b\f\n\r\t"[control];
    } else {
      const uint32_t first = code_unit(spelled, at), second = code_unit(spelled, at + 6);
      const bool is_pair = first >> 10 == 0xD800 >> 10 && second >> 10 == 0xDC00 >> 10;
      append_utf8(text, is_pair ? 0x10000 + ((first & 0x3FF) << 10) + (second & 0x3FF) : first);
      at += is_pair ? 11 : 5;
    }
  }
  return text;
}

std::optional<int64_t> JsonMembers::integer(std::string_view name) const {
  const std::string_view digits = spelling(name);
  int64_t value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (error != std::errc() || end != digits.data() + digits.size()) return std::nullopt;
  return value;
}

}  // namespace scr
