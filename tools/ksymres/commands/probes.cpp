// SPDX-License-Identifier: MIT
#include "probes/probes.hpp"

#include "base/json_writer.hpp"
#include "ksymres/command.hpp"
#include "ksymres/lookup/query.hpp"
#include "ksymres/options/source_flags.hpp"
#include "lines/lines.hpp"

#include <algorithm>

namespace ksr::tool {
namespace {

std::optional<bool> as_json_verdict(uint8_t verdict) {
    return verdict == KSYMRES_VERDICT_UNKNOWN ? std::nullopt
                                              : std::optional(verdict == KSYMRES_VERDICT_YES);
}

void put_probe_record(Output &output, const std::string &query, const ksymres_probe &probe) {
    JsonWriter json(output);
    json.begin_object().field("query", query).key("address").hex(probe.address);
    json.field("name", probe.name).field("module", probe.module);
    json.field("clone_of", probe.clone_of).field("unique", probe.unique != 0);
    json.field("kprobe", as_json_verdict(probe.kprobe));
    json.field("kprobe_multi", as_json_verdict(probe.kprobe_multi));
    json.field("fentry", as_json_verdict(probe.fentry));
    json.field("reason", probe.reason).field("target", probe.target);
    json.end_object().end_line();
}

// Four fields with tabs between them: the symbol, the target, the verdicts and any remarks.
void put_probe_line(Output &output, const Probe &probe) {
    const auto word = [](ksymres_verdict verdict) -> std::string {
        return verdict == KSYMRES_VERDICT_YES ? "yes" : verdict == KSYMRES_VERDICT_NO ? "no" : "?";
    };
    std::string remarks;
    const auto remark = [&](const std::string &text) {
        remarks += (remarks.empty() ? "" : "; ") + text;
    };
    if (!probe.clone_of.empty())
        remark("a clone of " + probe.clone_of + ", so its arguments may differ");
    if (!probe.unique)
        remark("its name is not unique");
    if (!probe.reason.empty())
        remark(probe.reason);

    output.put_hex(probe.address, 16);
    output.put(' ');
    output.put_printable(probe.name + (probe.module.empty() ? "" : " [" + probe.module + ']'));
    output.put('\t');
    output.put_printable(probe.target);
    output.put("\tkprobe=" + word(probe.kprobe) + " kprobe_multi=" + word(probe.kprobe_multi) +
               " fentry=" + word(probe.fentry) + (remarks.empty() ? "" : "\t"));
    output.put_printable(remarks);
    output.put('\n');
}

bool refuses_all_probes(const Probe &probe) {
    return probe.kprobe == KSYMRES_VERDICT_NO && probe.kprobe_multi == KSYMRES_VERDICT_NO &&
           probe.fentry == KSYMRES_VERDICT_NO;
}

class ProbesCommand final : public Command {
public:
    void declare(Flags &flags) override {
        flags.operands("[MODULE:]NAME...", names_, 1);
        flags.choice("--backend", {"auto", "module", "netlink", "bpf", "kallsyms"}, source_.backend,
                     "How to ask the running kernel; only auto falls back");
        flags.option("--debug-dir", "DIR", line_options_.paths,
                     "Look here first for debug files; may be repeated");
        flags.flag("--json", json_, "Write JSON Lines");
        flags.footer(R"(Names and modules may be globs. The module of the core kernel is vmlinux.
Each line has a place where the function's code begins, its target for kprobe_events, and
whether this kernel accepts a kprobe, kprobe.multi and fentry there. Nothing is attached.

Examples:
  sudo ksymres probes finish_task_switch
  sudo ksymres probes --json 'xfs:*_read*' tcp_sendmsg)");
    }

    int run(Output &output) override {
        std::vector<const char *> patterns;
        patterns.reserve(names_.size());
        for (const std::string &name : names_) {
            if (name.empty() || name.ends_with(':'))
                throw Failure(exit_bad_input, "'" + name + "' names no function");
            patterns.push_back(name.c_str());
        }
        const Symbolizer symbolizer = source_.open();
        const std::vector<Probes> answers = find_probes(symbolizer, patterns);

        ExitStatus status = exit_ok;
        for (size_t i = 0; i < answers.size(); ++i) {
            const Probes &answer = answers[i];
            for (const Probe &probe : answer.places) {
                if (json_)
                    put_probe_record(output, names_[i], probe.view());
                else
                    put_probe_line(output, probe);
            }
            if (std::ranges::all_of(answer.places, refuses_all_probes)) {
                output.flush();
                warn("'" + names_[i] + "': " + why_nowhere(symbolizer, names_[i], answer));
                status = exit_unresolved;
            }
        }
        return status;
    }

private:
    std::string why_nowhere(const Symbolizer &symbolizer, const std::string &name,
                            const Probes &answer) {
        if (!answer.places.empty())
            return "this kernel accepts no probe there";
        if (const size_t copies = answer.may_be_inlined ? count_inlined(symbolizer, name) : 0)
            return "it exists only inlined, in " + std::to_string(copies) +
                   (copies == 1 ? " place" : " places") + "; see: ksymres lookup --inlined " + name;
        return answer.reason;
    }

    // Only with debug files that are at hand, and with no word about those that are not.
    size_t count_inlined(const Symbolizer &symbolizer, const std::string &name) try {
        if (!lines_) {
            const char *release = symbolizer.kernel().release;
            line_options_.evidence.add(symbolizer);
            lines_.emplace(line_options_.open(source_, release ? release : "", nullptr));
            lines_->forbid_downloads();
        }
        const Query query = Query::from_option(Query::Kind::inlined, name);
        size_t count = 0;
        lines_->search(&symbolizer,
                       {.text = query.text.c_str(),
                        .module = query.module.empty() ? nullptr : query.module.c_str(),
                        .type = KSYMRES_QUERY_INLINED},
                       [&](const ksymres_place &) {
                           ++count;
                           return 0;
                       });
        return count;
    } catch (const std::runtime_error &) {
        return 0;
    }

    SourceOptions source_;
    LineOptions line_options_{.is_brief = true};
    std::vector<std::string> names_;
    bool json_ = false;
    std::optional<Lines> lines_;
};

const Registration<ProbesCommand> probes_command("probes",
                                                 "Finds where a probe attaches for a function");

} // namespace
} // namespace ksr::tool
