// SPDX-License-Identifier: MIT
//
// What every reader of samples makes, and every writer takes.
#pragma once

#include "core/string_pool.hpp"
#include "lines/lines.hpp"
#include "profile/stack_counts.hpp"

#include <map>
#include <optional>

namespace ksr {

// A thread's name is the outermost frame of its stacks, but is no function. For a wake-up, the
// other thread's is the innermost.
enum class FrameKind : uint8_t { process, user, kernel, module, bpf };

FrameKind kind_of(const ksymres_symbol &symbol);

struct Function {
    FrameKind kind;
    std::string_view name;
    std::string_view object; // a module's name or a user's file, if it is known
    bool is_guessed = false;

    // NOLINTNEXTLINE(modernize-use-nullptr): clang 14 takes the 0 that it generates for a pointer
    auto operator<=>(const Function &) const = default;

    // It has its file for a name, or is "[unknown]".
    bool is_nameless() const { return name.starts_with('['); }
    std::string_view guess_mark() const { return is_guessed ? " ?" : ""; }
    // As %ps prints it: "xfs_read [xfs]".
    std::string label() const;
};

// For a user frame with no name: "[libc.so.6]", or "[unknown]" if the path is empty.
std::string name_for_file(std::string_view path);

// What a profile's counts are.
struct Unit {
    std::string name = "samples";
    // For samples: how much of `period_unit` one stands for, on average. Zero if it is not known.
    uint64_t period = 0;
    std::string period_unit;
};

struct Call {
    uint32_t function; // an index into Profile::functions()
    bool is_inlined = false;
    uint32_t line = 0;
    const char *file = nullptr;
};

struct Location {
    std::vector<Call> calls; // innermost first; there is always one
    // Of the instruction itself, never a return address. It has no name if the position is not
    // kept, and for a user frame only a build ID and an offset in the file.
    ksymres_symbol symbol{};
};

class Profile {
public:
    // Unless positions are kept, a function is one location, which makes for far fewer stacks.
    explicit Profile(bool keeps_positions) : keeps_positions_(keeps_positions) {}

    // These return an index into locations(), and copy the strings that they are given.
    uint32_t location_of(Function function, bool is_inlined = false);
    uint32_t location_of(const ksymres_symbol &symbol);
    uint32_t location_of_file(std::string_view path) {
        return location_of({FrameKind::user, name_for_file(path), path});
    }
    uint32_t location_in_file(Function function, std::string_view build_id, uint64_t offset);
    // One that no other frame shares, so that rename() may give it a symbol later.
    uint32_t add_location(Function function);
    void rename(uint32_t location, const ksymres_symbol &symbol);

    // Adds source lines and inlined calls to the locations whose positions are known.
    void add_lines(const Lines &lines);

    const std::vector<Function> &functions() const { return functions_; }
    const std::vector<Location> &locations() const { return locations_; }

    StackCounts stacks; // of locations, innermost first
    Unit unit;
    std::string event;                   // empty if it is not known
    std::string release;                 // likewise
    std::vector<std::string> files_read; // programs and their symbols
    std::string why_no_lines;            // if the debug files would be another kernel's

private:
    uint32_t index_of(Function function);
    const char *copy_of(const char *text) { return text ? strings_.intern(text) : nullptr; }

    bool keeps_positions_;
    StringPool strings_;
    std::vector<Function> functions_;
    std::vector<Location> locations_;
    std::map<Function, uint32_t> function_indexes_;
    std::map<std::pair<uint32_t, bool>, uint32_t> shared_locations_;
};

} // namespace ksr
