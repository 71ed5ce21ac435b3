// The user's folder of records.
#pragma once

#include <string>

namespace tilewright::record {

// Empty if the environment names none.
std::string state_folder();

// Empty unless it is a regular file of at most so many bytes. It never blocks, not even on a pipe.
std::string contents_of(const std::string& path, std::size_t most_bytes);

}  // namespace tilewright::record
