// SPDX-License-Identifier: MIT
#include "base/output_file.hpp"
#include "ksymres/command.hpp"
#include "ksymres/options/source_flags.hpp"
#include "print/frame_writer.hpp"
#include "profile/perf/perf_file.hpp"
#include "profile/readers.hpp"
#include "profile/writers/writers.hpp"

#include <algorithm>
#include <unistd.h>

namespace ksr::tool {
namespace {

constexpr size_t rows_on_a_terminal = 30;

class Stacks final : public Command {
public:
    void declare(Flags &flags) override {
        flags.operands("[FILE]", paths_, 0, 1);
        flags.choice("--to", {"top", "folded", "pprof", "svg"}, form_,
                     "A table of functions, folded stacks, a pprof profile or a flame graph");
        flags.option("-o,--output", "FILE", output_path_, "Write here, not to standard output");
        flags.flag("--lines", wants_lines_, "Add inlined calls, and in pprof source lines");
        flags.option("--event", "NAME", reading_.choice.event,
                     "Count this event of perf's or map of bpftrace's, not the first");
        flags.flag("--period", reading_.choice.by_period, "Add up the periods of perf's samples");
        flags.option("--pid", "PID,...", pids_, "Count only these processes");
        flags.option("--comm", "NAME,...", comms_, "Count only threads with these names");
        flags.option("--time", "FROM,TO", times_, "Count only samples between these seconds");
        flags.option("--unit", "NAME", unit_, "Say what a text's counts are, such as bytes");
        declare_debug_info(flags, lines_);
        declare_source(flags, reading_.source);
        flags.footer(
            R"(FILE is perf.data, the text of perf script, bpftrace or BCC, or folded stacks.
Without it, standard input is read, or perf.data if that is a terminal.
Without --to, an output that ends in .svg, .folded or .pprof gets that form, and any other top.

Examples:
  sudo perf record -g -a -- sleep 5 && sudo ksymres stacks perf.data
  sudo ksymres stacks --lines -o flame.svg perf.data
  sudo ksymres stacks --comm nginx --time 5123.4,5125 perf.data
  sudo bpftrace -e 'profile:hz:99 { @[kstack] = count(); }' -c 'sleep 5' | ksymres stacks)");
    }

    int run(Output &output) override {
        const std::string path = input_path();
        choose_form();
        choose_samples();
        const bool to_file = !output_path_.empty() && output_path_ != "-";
        if (!to_file && form_ == "pprof" && isatty(STDOUT_FILENO))
            throw Failure(exit_bad_input, "a pprof profile is not text; give -o FILE");

        wants_lines_ |= lines_.are_given();
        reading_.checks_build = wants_lines_ && lines_.paths.empty();
        if (wants_lines_)
            reading_.on_open = [&](const Symbolizer &symbols) { lines_.evidence.add(symbols); };
        reading_.debug_folders = lines_.paths;
        Profile profile(wants_lines_ || form_ == "pprof");
        read_profile(path, reading_, profile);
        if (!unit_.empty())
            profile.unit.name = unit_;
        if (!profile.why_no_lines.empty())
            warn("no inlined calls: " + profile.why_no_lines);
        else if (wants_lines_)
            profile.add_lines(lines_.open(reading_.source, profile.release, print_notice));

        const std::string title = path == "-" ? "Flame graph" : path.substr(path.rfind('/') + 1);
        if (to_file)
            save(profile, title, inputs(path, profile.files_read));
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

    std::vector<std::string> inputs(const std::string &path, std::vector<std::string> paths) const {
        std::ranges::copy(PerfFile::files_of(path), std::back_inserter(paths));
        paths.push_back(reading_.source.path());
        std::ranges::copy(lines_.paths, std::back_inserter(paths));
        return paths;
    }

    void choose_form() {
        const std::optional<std::string> named = form_for_name(output_path_);
        if (form_.empty() && !named)
            throw Failure(exit_bad_input,
                          "ksymres writes no such file as " + output_path_ +
                              "; end the name in .svg, .folded, .pprof or .txt, or give --to");
        if (form_.empty())
            form_ = *named;
        else if (form_ != "svg" && promises_picture(output_path_))
            warn(output_path_ + " is no picture; for a flame graph, give --to svg -o NAME.svg");
    }

    void choose_samples() {
        for (const std::string &list : pids_)
            reading_.choice.add_pids(list);
        for (const std::string &list : comms_)
            reading_.choice.add_comms(list);
        if (!times_.empty())
            reading_.choice.set_times(times_);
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

    // Only now are all the inputs known.
    void save(const Profile &profile, const std::string &title,
              const std::vector<std::string> &read) const {
        OutputFile file(output_path_, OutputFile::Access::shared, read);
        Output output(file.start(), output_path_);
        write(output, profile, title, SIZE_MAX);
        output.flush();
        file.commit();
    }

    std::vector<std::string> paths_;
    std::string form_;
    std::string output_path_;
    bool wants_lines_ = false;
    std::vector<std::string> pids_;
    std::vector<std::string> comms_;
    std::string times_;
    std::string unit_;
    LineOptions lines_{.is_brief = true}; // since a profile has many modules
    ReadOptions reading_;
};

const Registration<Stacks>
    stacks_command("stacks", "Turns samples into top functions, pprof or a flame graph");

} // namespace
} // namespace ksr::tool
