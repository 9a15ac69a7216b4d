// SPDX-License-Identifier: MIT
#include "base/input.hpp"
#include "base/perf_magic.hpp"
#include "ksymres/command.hpp"
#include "ksymres/options/source_flags.hpp"
#include "profile/perf/perf_file.hpp"
#include "profile/readers.hpp"
#include "profile/writers/writers.hpp"

#include "print/frame_writer.hpp"
#include <algorithm>
#include <array>
#include <cstdlib>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace ksr::tool {
namespace {

constexpr size_t rows_on_a_terminal = 30;

// A recording is read twice, so one that comes through a pipe or compressed is copied first.
Fd copy_to_nameless_file(Input &input) {
    const char *chosen = secure_getenv("TMPDIR");
    const std::string folder = chosen && *chosen ? chosen : "/var/tmp";
    std::string path = folder + "/ksymres.XXXXXX";
    Fd file(mkostemp(path.data(), O_CLOEXEC));
    bool is_written = file && unlink(path.c_str()) == 0;
    for (std::string_view block; is_written && !(block = input.next_block()).empty();)
        is_written = write_all(file, block);
    if (const int code = errno; !is_written)
        throw Failure(exit_bad_input, "cannot keep a copy of " + input.name() + " in " + folder +
                                          ": " + error_text(code) + "; set TMPDIR");
    return file;
}

bool is_recording_on_disk(const std::string &path) {
    struct stat status {};
    if (path == "-" || stat(path.c_str(), &status) != 0)
        return false;
    if (!S_ISREG(status.st_mode))
        return S_ISDIR(status.st_mode);
    const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    std::string start(8, '\0');
    return file && pread(file.get(), start.data(), start.size(), 0) > 0 && is_perf_data(start);
}

uint64_t size_of(const std::string &path) {
    struct stat status {};
    return stat(path.c_str(), &status) == 0 ? status.st_size : 0;
}

bool is_same_file(const std::string &input, const std::string &output) {
    struct stat from {
    }, to{};
    return (input == "-" ? fstat(STDIN_FILENO, &from) : stat(input.c_str(), &from)) == 0 &&
           stat(output.c_str(), &to) == 0 && S_ISREG(to.st_mode) && from.st_dev == to.st_dev &&
           from.st_ino == to.st_ino;
}

std::string form_for_name(std::string_view path) {
    if (path.ends_with(".svg"))
        return "svg";
    if (path.ends_with(".folded") || path.ends_with(".collapsed"))
        return "folded";
    return path.ends_with(".pprof") || path.ends_with(".pb.gz") ? "pprof" : "top";
}

bool promises_picture(std::string_view path) {
    return std::ranges::any_of(std::array{".svg", ".png", ".jpg", ".pdf", ".html"},
                               [&](const char *ending) { return path.ends_with(ending); });
}

class Stacks final : public Command {
public:
    void declare(Flags &flags) override {
        flags.operands("[FILE]", paths_, 0, 1);
        flags.choice("--to", {"top", "folded", "pprof", "svg"}, form_,
                     "A table of functions, folded stacks, a pprof profile or a flame graph");
        flags.option("-o,--output", "FILE", output_path_, "Write here, not to standard output");
        flags.flag("--lines", wants_lines_, "Add inlined calls, and in pprof source lines");
        flags.option("--event", "NAME", choice_.event,
                     "Count this event of perf's or map of bpftrace's, not the first");
        flags.flag("--period", choice_.by_period, "Add up the periods of perf's samples");
        declare_debug_info(flags, lines_);
        declare_source(flags, source_);
        flags.footer(
            R"(FILE is perf.data, the text of perf script, bpftrace or BCC, or folded stacks.
Without it, standard input is read, or perf.data if that is a terminal.
Without --to, an output that ends in .svg, .folded or .pprof gets that form, and any other top.

Examples:
  sudo perf record -g -a -- sleep 5 && sudo ksymres stacks perf.data
  sudo ksymres stacks --lines -o flame.svg perf.data
  sudo bpftrace -e 'profile:hz:99 { @[kstack] = count(); }' -c 'sleep 5' | ksymres stacks)");
    }

    int run(Output &output) override {
        const std::string path = input_path();
        if (form_.empty())
            form_ = form_for_name(output_path_);
        const bool to_file = !output_path_.empty() && output_path_ != "-";
        if (form_ == "pprof" && !to_file && isatty(STDOUT_FILENO))
            throw Failure(exit_bad_input, "a pprof profile is not text; give -o FILE");
        for (const std::string &input : {path, source_.snapshot, source_.kallsyms, source_.vmlinux})
            if (to_file && is_same_file(input, output_path_))
                throw Failure(exit_bad_input, "-o would overwrite the input " + output_path_);

        wants_lines_ |= lines_.are_given();
        Profile profile(wants_lines_ || form_ == "pprof");
        const std::string name = read(path, profile);
        if (profile.stacks.total() == 0)
            throw Failure(exit_bad_input, name + " has no samples");
        if (!profile.why_no_lines.empty())
            warn("no inlined calls: " + profile.why_no_lines);
        else if (wants_lines_)
            profile.add_lines(lines_.open(source_, profile.release, print_notice));

        const std::string title = path == "-" ? "Flame graph" : path.substr(path.rfind('/') + 1);
        if (to_file)
            save(profile, title);
        else
            write(output, profile, title, isatty(STDOUT_FILENO) ? rows_on_a_terminal : SIZE_MAX);
        return exit_ok;
    }

private:
    std::string input_path() const {
        if (!paths_.empty())
            return paths_.front();
        if (!isatty(STDIN_FILENO))
            return "-";
        if (access("perf.data", F_OK) != 0)
            throw Failure(exit_bad_input, "there is no perf.data here; name a file of samples");
        return "perf.data";
    }

    // Returns the input's name for messages.
    std::string read(const std::string &path, Profile &profile) {
        const OpenSymbols open_symbols = [&](bool asks_by_time) {
            Symbolizer symbols = source_.open(asks_by_time);
            if (wants_lines_)
                lines_.evidence.add(symbols);
            return symbols;
        };
        if (is_recording_on_disk(path)) {
            read_perf_data(PerfFile(path), choice_, open_symbols, profile);
            return path;
        }
        Input input(path);
        if (is_perf_data(input.first_bytes()))
            read_perf_data({copy_to_nameless_file(input), input.name()}, choice_, open_symbols,
                           profile);
        else
            read_stack_text(
                input,
                {size_of(path), !source_.slide.empty(), wants_lines_ && lines_.paths.empty()},
                choice_, open_symbols, profile);
        return input.name();
    }

    void write(Output &output, const Profile &profile, const std::string &title,
               size_t most_rows) const {
        if (form_ == "top")
            put_top(output, profile, most_rows);
        else if (form_ == "folded")
            put_folded(output, profile);
        else if (form_ == "pprof")
            put_pprof(output, profile);
        else
            put_flame_graph(output, profile, title);
    }

    void save(const Profile &profile, const std::string &title) const {
        const Fd file(
            open(output_path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOCTTY, 0666));
        if (const int code = errno; !file)
            throw Failure(exit_bad_input, "cannot write " + output_path_ + ": " + error_text(code));
        Output output(file.get(), output_path_);
        write(output, profile, title, SIZE_MAX);
        output.flush();
        if (promises_picture(output_path_) && form_ != "svg")
            warn(output_path_ + " is no picture; for a flame graph, give --to svg -o NAME.svg");
    }

    std::vector<std::string> paths_;
    std::string form_;
    std::string output_path_;
    bool wants_lines_ = false;
    SampleChoice choice_;
    LineOptions lines_{.is_brief = true}; // since a profile has many modules
    SourceOptions source_;
};

const Registration<Stacks>
    stacks_command("stacks", "Turns samples into top functions, pprof or a flame graph");

} // namespace
} // namespace ksr::tool
