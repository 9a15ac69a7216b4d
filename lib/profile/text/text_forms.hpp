// SPDX-License-Identifier: MIT
//
// The ways in which profilers group lines into stacks with counts.
#pragma once

#include "profile/text/stack_builder.hpp"

#include <memory>

namespace ksr {

// A thread's name may hold any text up to this length, even what looks like the fields after it.
constexpr size_t longest_comm = 15;

class TextForm {
public:
    virtual ~TextForm() = default;
    virtual void read(const TextLine &line, StackBuilder &stack) = 0;
    virtual void finish(StackBuilder & /*stack*/) {}
    // Sets what the counts are, once the profile has its event.
    virtual void set_unit(Profile & /*profile*/) const {}
};

// Each gives null unless the first lines of a text are in its form.
using Head = std::span<const TextLine>;
std::unique_ptr<TextForm> as_bpftrace(Head head, const std::string &chosen_map);
std::unique_ptr<TextForm> as_bcc(Head head);
std::unique_ptr<TextForm> as_uniq_counts(Head head);
std::unique_ptr<TextForm> as_perf_script(Head head);
std::unique_ptr<TextForm> as_folded(Head head);

// Whether it starts a sample of perf script, and has a time.
bool is_timed_heading(const TextLine &line);

// The maps in the output of `bpftrace -f json`, as bpftrace prints them without that.
struct MapEntry {
    uint64_t line;
    std::string text;
};
bool is_bpftrace_json(Head head);
std::vector<MapEntry> read_bpftrace_json(std::string_view json, const StackBuilder &stack);

} // namespace ksr
