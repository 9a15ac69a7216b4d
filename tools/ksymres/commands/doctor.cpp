// SPDX-License-Identifier: MIT
#include "base/json_writer.hpp"
#include "base/version.hpp"
#include "host/bpf_programs.hpp"
#include "ksymres/command.hpp"
#include "ksymres/doctor/diagnosis.hpp"
#include "ksymres/doctor/host_facts.hpp"
#include "ksymres/doctor/tracers.hpp"
#include "live/ebpf/copying_backend.hpp"

namespace ksr::tool {
namespace {

struct Verdict {
    ksymres_backend backend;
    bool chosen = false; // by --backend auto
    std::vector<Problem> problems;
    std::string note; // on a backend that works
};

std::string note_on(ksymres_backend backend) try {
    if (backend == KSYMRES_BACKEND_KALLSYMS && !may_list_bpf_programs())
        return "without CAP_SYS_ADMIN, BPF code is unknown";
    if (backend != KSYMRES_BACKEND_BPF)
        return "";
    if (const auto namer = std::make_shared<LookupProgram>(); !namer->kernel_lacks_modules()) {
        BpfMemory memory(namer);
        open_copying_backend(memory, false);
    }
    return "";
} catch (const Error &error) {
    return std::string("modules and BPF code are named from /proc/kallsyms, which is slow: ") +
           error.what();
}

// A backend works if it names a real address. To open, kallsyms has already done so.
Verdict examine(ksymres_backend backend) {
    try {
        const Symbolizer resolver({backend});
        if (backend == KSYMRES_BACKEND_KALLSYMS ||
            resolver.resolve(resolver.kernel().text_start).status == KSYMRES_STATUS_CORE)
            return {.backend = backend, .note = note_on(backend)};
        return {backend, false, {{"other", "it cannot name the start of the kernel's text", ""}}};
    } catch (const Error &failure) {
        return {backend, false, diagnose(backend, failure)};
    }
}

// AUTO if there is none.
ksymres_backend automatic_choice() {
    try {
        return Symbolizer().backend();
    } catch (const Error &) {
        return KSYMRES_BACKEND_AUTO;
    }
}

void put_record(Output &output, const Verdict &verdict) {
    JsonWriter json(output);
    json.begin_object().field("backend", backend_name(verdict.backend));
    json.field("works", verdict.problems.empty()).field("chosen", verdict.chosen);
    json.key("problems").begin_array();
    for (const auto &[cause, message, cure] : verdict.problems) {
        json.begin_object().field("cause", cause).field("message", message);
        json.field("cure", cure.empty() ? nullptr : cure.c_str()).end_object();
    }
    json.end_array().field("note", verdict.note.empty() ? nullptr : verdict.note.c_str());
    json.key("tracers").begin_array();
    if (verdict.chosen)
        for (const auto &[name, path, wrapped, gains, how] : installed_tracers()) {
            json.begin_object().field("name", name).field("path", path).field("wrapped", wrapped);
            json.field("gains", gains).field("how", how).end_object();
        }
    json.end_array().end_object().end_line();
}

void put_text(Output &output, const Verdict &verdict) {
    std::string label = backend_name(verdict.backend);
    const auto put_line = [&](const std::string &text) {
        label.resize(10, ' ');
        output.put(label);
        output.put_printable(text);
        output.put('\n');
        label.clear();
    };
    if (verdict.problems.empty())
        put_line(verdict.chosen ? "works, and is the one in use" : "works");
    if (!verdict.note.empty())
        put_line(verdict.note);
    for (const Problem &problem : verdict.problems) {
        put_line("no: " + problem.message);
        if (!problem.cure.empty())
            put_line("    $ " + problem.cure);
    }
}

void put_tracers(Output &output) {
    const std::vector<InstalledTracer> tracers = installed_tracers();
    if (!tracers.empty())
        output.put('\n');
    std::string to_wrap;
    for (const InstalledTracer &tracer : tracers) {
        std::string line = tracer.name + ' ';
        line.resize(std::max<size_t>(line.size(), 16), ' ');
        line += !tracer.gains ? "would not gain: " : tracer.wrapped ? "gains: " : "would gain: ";
        output.put_printable(line + tracer.how);
        output.put('\n');
        if (tracer.gains && !tracer.wrapped)
            to_wrap += ' ' + tracer.name;
    }
    if (!to_wrap.empty())
        output.put("    $ sudo ksymres wrap" + to_wrap + '\n');
}

class Doctor final : public Command {
public:
    void declare(Flags &flags) override {
        flags.flag("--json", json_, "Write JSON Lines, one for each backend");
        flags.footer(R"(Run it as the user, and in the container, that will use ksymres. It changes
nothing. The exit status is 0 if some backend works, and 3 if none does.

Examples:
  sudo ksymres doctor
  sudo ksymres doctor --json | jq -r '.problems[].cause')");
    }

    int run(Output &output) override {
        if (!json_)
            output.put(std::string("ksymres ") + version() + " on Linux " + kernel_release() +
                       "\n\n");
        const ksymres_backend chosen = automatic_choice();
        bool any_works = false;
        for (const ksymres_backend backend : {KSYMRES_BACKEND_MODULE, KSYMRES_BACKEND_NETLINK,
                                              KSYMRES_BACKEND_BPF, KSYMRES_BACKEND_KALLSYMS}) {
            Verdict verdict = examine(backend);
            verdict.chosen = backend == chosen;
            any_works |= verdict.problems.empty();
            (json_ ? put_record : put_text)(output, verdict);
        }
        if (!json_ && any_works)
            put_tracers(output);
        return any_works ? exit_ok : exit_no_source;
    }

private:
    bool json_ = false;
};

const Registration<Doctor>
    doctor_command("doctor", "Tells which backends work here, and which tracers would gain");

} // namespace
} // namespace ksr::tool
