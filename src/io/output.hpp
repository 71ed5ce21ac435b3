// Writes whole files without losing data. Errors name the path.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "io/array.hpp"

namespace tilewright::io {

class Descriptor;

// A file's new contents, one piece after the other.
using Pieces = std::vector<Bytes>;

struct Output {
  std::string path;
  // Is given the contents of a file that is already there, and returns what they are if replacing them would
  // lose data. It returns nothing if they are an earlier output of the same kind.
  std::function<std::string(Bytes)> loss;
};

// Text that replaces only a file that starts with `opening` and has `mark` near its start.
Output text_output(const std::string& path, const std::string& kind, const std::string& opening,
                   const std::string& mark = "");
// A picture, as draw::Svg makes it.
Output svg_output(const std::string& path);

// All the files that one command writes.
//
// A regular file is replaced by a rename, and keeps its permissions. A symbolic link is followed. A stream is
// written in place and never truncated: a pipe, a device, or a file that the process has open, as it has
// /dev/stdout.
class Outputs {
 public:
  // Throws Error if writing is bound to fail, or would lose data, so that a command can refuse before it does
  // its work. If one output is standard output, whatever the process prints afterwards goes to standard
  // error.
  explicit Outputs(std::vector<Output> outputs, const std::vector<std::string>& inputs = {});

  bool is_stream(std::size_t output) const;

  // Takes the contents of each output, in order. No file is replaced until all are written in full.
  void write(const std::vector<Pieces>& contents) const;

 private:
  std::vector<Output> outputs_;
  std::vector<std::shared_ptr<Descriptor>> inherited_;  // null unless the process had the output open
};

// Throws Error if write_file is bound to fail.
void check_writable(const std::string& path);

// Makes the folder of one of the program's own files. Throws Error if write_file is bound to fail.
void prepare_own_file(const std::string& path);

// Replaces a file whatever it holds. It is for the program's own files; a user's go through Outputs.
void write_file(const std::string& path, const Pieces& pieces);

}  // namespace tilewright::io
