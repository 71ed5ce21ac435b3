#include "io/output.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <list>

#include "io/descriptor.hpp"
#include "io/file.hpp"

namespace tilewright::io {
namespace {

namespace fs = std::filesystem;

// Gives a signal another handler for a while.
class SignalHandler {
 public:
  SignalHandler(int number, void (*handler)(int)) : number_(number) {
    struct sigaction action {};
    action.sa_handler = handler;
    action.sa_flags = SA_RESTART;
    sigaction(number, &action, &before_);
  }
  SignalHandler(const SignalHandler&) = delete;
  SignalHandler& operator=(const SignalHandler&) = delete;
  ~SignalHandler() { sigaction(number_, &before_, nullptr); }

 private:
  int number_;
  struct sigaction before_ {};
};

// Holds back the signals that would end the process while temporary files exist. A signal mask would not do,
// because any other thread could take the signal.
class DeferredSignals {
 public:
  DeferredSignals() {
    for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGTERM}) handlers_.emplace_back(number, remember);
  }
  ~DeferredSignals() {
    handlers_.clear();
    if (const int number = pending.exchange(0)) std::raise(number);
  }

 private:
  static void remember(int number) { pending = number; }

  static inline std::atomic<int> pending = 0;
  std::list<SignalHandler> handlers_;
};

void write_pieces(int file, const std::string& path, const Pieces& pieces) {
  for (Bytes rest : pieces) {
    while (!rest.empty()) {
      const ssize_t written = ::write(file, rest.data(), rest.size());
      if (written < 0 && errno != EINTR) fail(path, "write");
      if (written > 0) rest = rest.subspan(written);
    }
  }
}

fs::path folder_of(const fs::path& file) { return file.has_parent_path() ? file.parent_path() : "."; }

bool names_a_descriptor(const fs::path& path) {
  std::error_code ignored;
  return fs::equivalent(folder_of(path), "/proc/self/fd", ignored);
}

// What a path names, through any links, whether or not it exists yet. It stops at one of the process's
// descriptors.
fs::path follow_links(const std::string& path) {
  std::error_code error;
  fs::path target = path;
  for (int hops = 0; fs::is_symlink(target, error) && !names_a_descriptor(target); ++hops) {
    if (hops == 40) fail(path, "write", ELOOP);
    target = target.parent_path() / fs::read_symlink(target, error);
  }
  return target;
}

// std::filesystem::equivalent refuses to compare pipes.
bool is_same_file(const std::string& first, const std::string& second) {
  struct stat a {
  }, b{};
  if (stat(first.c_str(), &a) == 0 && stat(second.c_str(), &b) == 0)
    return a.st_dev == b.st_dev && a.st_ino == b.st_ino;
  std::error_code ignored;
  const fs::path one = follow_links(first), other = follow_links(second);
  return one.filename() == other.filename() && fs::equivalent(folder_of(one), folder_of(other), ignored);
}

// Whether the path names the file or pipe behind a descriptor. Devices do not count: many share /dev/null.
bool is_open_as(const std::string& path, int descriptor) {
  std::error_code ignored;
  return !fs::is_character_file(path, ignored) &&
         is_same_file(path, "/proc/self/fd/" + std::to_string(descriptor));
}

// The descriptor through which the process already writes to the path, or -1.
int inherited_descriptor(const std::string& path) {
  std::error_code ignored;
  if (!fs::exists(path, ignored)) return -1;
  if (const fs::path target = follow_links(path); names_a_descriptor(target))
    return std::atoi(target.filename().c_str());
  return is_open_as(path, STDOUT_FILENO)   ? STDOUT_FILENO
         : is_open_as(path, STDERR_FILENO) ? STDERR_FILENO
                                           : -1;
}

void refuse_loss(const Output& output) {
  std::error_code ignored;
  if (!output.loss || !fs::is_regular_file(output.path, ignored)) return;
  const InputFile existing(output.path);
  if (existing.bytes().empty()) return;
  if (const std::string loss = output.loss(existing.bytes()); !loss.empty()) {
    throw Error(output.path + ": it holds " + loss +
                ", which would be lost; write to another file, or remove this one");
  }
}

// A temporary file that is removed unless it takes its target's place.
class StagedFile {
 public:
  explicit StagedFile(const std::string& path) : path_(path), target_(follow_links(path)) {}
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;
  ~StagedFile() {
    if (!temporary_.empty()) unlink(temporary_.c_str());
  }

  void fill(const Pieces& pieces) {
    // It lies beside the target, since a rename is atomic only within one file system.
    fs::path name;
    int number = -1;
    for (int attempt = 0; number < 0 && (attempt == 0 || errno == EEXIST); ++attempt) {
      name = folder_of(target_) / (".tilewright-" + std::to_string(getpid()) + "-" + std::to_string(attempt));
      number = open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    }
    const Descriptor file(number, path_, "write");
    temporary_ = name;
    struct stat old {};
    if (stat(target_.c_str(), &old) == 0 && fchmod(file, old.st_mode & 0777) != 0) fail(path_, "write");
    write_pieces(file, path_, pieces);
    if (fsync(file) != 0) fail(path_, "write");
  }

  void replace_target() {
    if (rename(temporary_.c_str(), target_.c_str()) != 0) fail(path_, "write");
    temporary_.clear();
  }

 private:
  std::string path_;
  fs::path target_, temporary_;
};

}  // namespace

Output text_output(const std::string& path, const std::string& kind, const std::string& opening,
                   const std::string& mark) {
  return {path, [=](Bytes existing) {
            const std::string_view start = as_text(existing).substr(0, 1024);
            const bool ours = start.starts_with(opening) && start.find(mark) != std::string_view::npos;
            return ours ? "" : "something other than " + kind;
          }};
}

Output svg_output(const std::string& path) {
  return text_output(path, "a picture by Tilewright", "<svg ", "role=\"img\">\n<title>");
}

Outputs::Outputs(std::vector<Output> outputs, const std::vector<std::string>& inputs)
    : outputs_(std::move(outputs)), inherited_(outputs_.size()) {
  bool takes_standard_output = false;
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    const std::string& path = outputs_[i].path;
    if (path.empty()) throw Error("the name of an output file is empty");
    for (const std::string& input : inputs) {
      if (is_same_file(path, input))
        throw Error(fmt::format("{}: the output would overwrite the input {}", path, input));
    }
    for (std::size_t earlier = 0; earlier < i; ++earlier) {
      if (is_same_file(path, outputs_[earlier].path))
        throw Error(fmt::format("the outputs {} and {} are the same file", outputs_[earlier].path, path));
    }
    const int number = inherited_descriptor(path);
    if (number < 0) {
      check_writable(path);
      refuse_loss(outputs_[i]);
      continue;
    }
    if ((fcntl(number, F_GETFL) & O_ACCMODE) == O_RDONLY) fail(path, "write", EBADF);
    inherited_[i] = std::make_shared<Descriptor>(fcntl(number, F_DUPFD_CLOEXEC, 3), path, "write");
    takes_standard_output = takes_standard_output || is_open_as(path, STDOUT_FILENO);
  }
  if (takes_standard_output) {
    std::fflush(stdout);
    dup2(STDERR_FILENO, STDOUT_FILENO);
  }
}

bool Outputs::is_stream(std::size_t output) const {
  std::error_code ignored;
  return inherited_[output] != nullptr || fs::is_other(outputs_[output].path, ignored);
}

void Outputs::write(const std::vector<Pieces>& contents) const {
  const SignalHandler oversize(SIGXFSZ,
                               SIG_IGN);  // the write that exceeds the size limit reports the failure
  std::vector<std::size_t> files;
  // Streams come first: a write to one may block or end the process, and no temporary file exists yet.
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    const std::string& path = outputs_[i].path;
    if (inherited_[i]) {
      write_pieces(*inherited_[i], path, contents.at(i));
    } else if (is_stream(i)) {
      write_pieces(Descriptor(open(path.c_str(), O_WRONLY | O_CLOEXEC), path, "write"), path, contents.at(i));
    } else {
      files.push_back(i);
    }
  }

  const DeferredSignals deferred;
  std::list<StagedFile> staged;
  for (const std::size_t i : files) {
    refuse_loss(outputs_[i]);  // the file may have changed while the command ran
    staged.emplace_back(outputs_[i].path).fill(contents.at(i));
  }
  for (StagedFile& file : staged) file.replace_target();
}

void check_writable(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) == 0) {
    if (S_ISDIR(status.st_mode)) fail(path, "write", EISDIR);
    if (access(path.c_str(), W_OK) != 0) fail(path, "write");
    if (!S_ISREG(status.st_mode)) return;
  } else if (errno != ENOENT || path.empty()) {
    fail(path, "write");
  }
  if (access(folder_of(follow_links(path)).c_str(), W_OK | X_OK) != 0) fail(path, "write");
}

void prepare_own_file(const std::string& path) {
  const std::filesystem::path folder = std::filesystem::path(path).parent_path();
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) throw Error(folder.string() + ": cannot create: " + error.message());
  if (std::filesystem::is_other(path, error)) throw Error(path + ": cannot write: it is not a regular file");
  check_writable(path);
}

void write_file(const std::string& path, const Pieces& pieces) {
  Outputs({Output{path, nullptr}}).write({pieces});
}

}  // namespace tilewright::io
