#include "record/tuning.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <sstream>

#include "record/state.hpp"

namespace tilewright::record {
namespace {

constexpr std::string_view format_name = "tilewright-tuning ", version = "1";

// FNV-1a, because std::hash may change from one build to the next.
std::string digest_of(const std::vector<std::string>& names) {
  std::uint64_t hash = 0xCBF29CE484222325;
  for (const std::string& name : names) {
    for (const unsigned char letter : name + " ") hash = (hash ^ letter) * 0x100000001B3;
  }
  return fmt::format("{:016x}", hash);
}

std::string file_prefix(const TuningKey& key) {
  std::string prefix = key.card;
  std::erase(prefix, ',');
  std::ranges::replace_if(
      prefix, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '-');
  return prefix + "-";
}

// An editor may have added a byte order mark, carriage returns or blank lines.
std::vector<std::string> lines_of(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::istringstream stream{std::string(text)};
  std::vector<std::string> lines;
  for (std::string line; std::getline(stream, line);) {
    line.erase(line.find_last_not_of(" \t\r") + 1);
    if (!line.empty()) lines.push_back(line);
  }
  return lines;
}

// Returns what is wrong with the file, or nothing.
std::string parse(const std::vector<std::string>& lines, const TuningKey& key, Winners& winners) {
  if (lines.empty() || !lines[0].starts_with(format_name)) return "it is damaged";
  if (lines[0].substr(format_name.size()) != version) return "it has another version of the format";
  if (lines.size() < 4 || lines.back() != "end") return "it is damaged: its end is missing";
  if (lines[1] != "card " + key.card) return "it is for another GPU";
  if (lines[2] != "kernels " + key.kernels) return "it is for other kernels";
  for (std::size_t i = 3; i + 1 < lines.size(); ++i) {
    const std::string& line = lines[i];
    if (line.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_,@= ") != std::string::npos ||
        std::ranges::count(line, ' ') != 1)
      return fmt::format("it is damaged: entry {} is not a row and a launch", i - 2);
    winners[line.substr(0, line.find(' '))] = line.substr(line.find(' ') + 1);
  }
  return {};
}

}  // namespace

TuningKey::TuningKey(const std::string& model, int sm_count, const std::vector<std::string>& kernel_names)
    : card(fmt::format("{}, {} SMs", model, sm_count)), kernels(digest_of(kernel_names)) {}

std::string path_of(const TuningKey& key) {
  const std::string folder = state_folder();
  return folder.empty() ? folder : fmt::format("{}/tuning/{}{}.txt", folder, file_prefix(key), key.kernels);
}

std::string text_of(const TuningKey& key, const Winners& winners) {
  std::string text = fmt::format("{}{}\ncard {}\nkernels {}\n", format_name, version, key.card, key.kernels);
  for (const auto& [row, launch] : winners) text += fmt::format("{} {}\n", row, launch);
  return text + "end\n";
}

Tuning ignored(const std::string& path, std::string_view reason) {
  return {{},
          fmt::format("The tuning table {} is ignored, because {}. `tilewright tune` makes a new one.\n",
                      path, reason)};
}

Tuning read_tuning(const TuningKey& key) {
  const std::filesystem::path path = path_of(key);
  std::error_code error;
  if (std::filesystem::exists(path, error)) {
    Tuning tuning;
    const std::string reason = parse(lines_of(contents_of(path, 64 << 20)), key, tuning.winners);
    return reason.empty() ? tuning : ignored(path, reason);
  }
  for (const auto& other : std::filesystem::directory_iterator(path.parent_path(), error)) {
    if (other.path().filename().string().starts_with(file_prefix(key)))
      return ignored(other.path(), "it is for other kernels");
  }
  return {};
}

}  // namespace tilewright::record
