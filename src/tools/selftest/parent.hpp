// Runs the self-test's children, judges how each ended, and keeps the record.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "process/process.hpp"
#include "record/record.hpp"

namespace tilewright::selftest {

enum class Verdict : std::uint8_t { passed, skipped, wrong, failed, crashed, timed_out };

struct Outcome {
  std::string kernel;
  Verdict verdict = Verdict::skipped;
  int problems = 0, right = 0;
  double seconds = 0;
  std::vector<std::string> notes = {};  // why it was skipped, or each thing that went wrong
};

struct Survey {
  std::string device, description;
  record::Key key;               // without a GPU on the simulator
  std::vector<Outcome> kernels;  // the catalogue; a note says why the device cannot run a kernel
};

class Parent {
 public:
  // A child is `command` and `--child`, then `survey` or a kernel's name: see child.hpp.
  Parent(std::vector<std::string> command, double seconds_per_child)
      : command_(std::move(command)), seconds_per_child_(seconds_per_child) {}

  // Throws reference::Refusal if the child does not accept the device, and std::runtime_error if it fails.
  Survey survey() const;
  Outcome test(const std::string& kernel) const;

 private:
  struct Transcript;
  Transcript run_child(const std::string& task, double seconds) const;

  Workspace workspace_;
  std::vector<std::string> command_;
  double seconds_per_child_;
};

inline constexpr double default_seconds_per_child = 120;

// For the command, whose children are the command again.
Parent parent_in_this_program(const std::string& device,
                              double seconds_per_child = default_seconds_per_child);

// The kernels that the plan would choose on this GPU once they had passed.
std::vector<std::string> unproven_kernels(const Survey& survey);

// Makes the record's folder, and returns the record's path. Throws io::Error if it could not be written.
std::string prepare_record(const record::Key& key);

// Adds a kernel that passed to the record, and removes one that did not.
void remember(const record::Key& key, const Outcome& outcome);

}  // namespace tilewright::selftest
