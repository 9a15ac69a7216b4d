// SPDX-License-Identifier: MIT
#include "oops/text/forms.hpp"

#include "base/words.hpp"

namespace ksr {
namespace {

using namespace words;
using enum Role;
constexpr unsigned bare = Form::bare, thumb = Form::thumb, above = Form::above;

// A frame takes in any address beside its name, with their brackets, so "NIP" also stands for
// "NIP [c000000000123454] foo+0x14/0x90". A frame that fits no row is a return address if it has a
// size or is in [<brackets>], as only the kernel writes those; see FrameScanner for the rest.
// tests/cli/test_log_forms.py has a sample for each row.
// clang-format off
constexpr Form forms[] = {
    {"arm64 unwinder",           "", "(P)", fault},
    {"arm64 unwinder",           "", "(L)", link},
    {"arm unwinder",             "", "from", callee},
    {"arm unwinder",             "from", "", traced, thumb},

    {"x86 registers",            "RIP: %:", "", fault},
    {"x86 registers",            "EIP: %:", "", fault},
    {"x86 registers",            "RIP:", "", fault},
    {"x86 registers",            "EIP:", "", fault},
    {"x86 registers",            "EIP is at", "", fault},
    {"x86 fault in a handler",   "IP is at", "", fault},
    {"x86 fault in a handler",   "IP was at", "", exact},
    {"x86 FPU restore",          "Bad FPU state detected at", "", fault},
    {"x86 oops, before 4.10",    "RIP", "", fault},
    {"x86 oops, before 4.17",    "IP:", "", fault},
    {"x86 machine check",        "RIP %:", "", fault},
    {"x86 machine check",        "RIP !INEXACT! %:", "", fault},
    {"x86 MSR access",           "at rIP:", "", fault},
    {"x86 indirect branch",      "Missing ENDBR:", "", fault},
    {"arm and arm64 registers",  "pc :", "", fault},
    {"arm and arm64 registers",  "PC is at", "", fault},
    {"arm and arm64 registers",  "lr :", "", link, thumb},
    {"arm and arm64 registers",  "LR is at", "", link, thumb},
    {"riscv and MIPS registers", "epc :", "", fault},
    {"arm64 hypervisor",         "nVHE hyp * at:", "", fault},
    {"arm64 emulation",          "invalid instruction at", "", exact},
    {"riscv registers",          "sepc:", "", fault},
    {"MIPS registers",           "ErrEPC:", "", exact},
    {"riscv and MIPS registers", "ra :", "", link},
    {"powerpc registers",        "NIP", "", fault},
    {"powerpc registers",        "NIP:", "", fault},
    {"powerpc registers",        "LR", "", link},
    {"powerpc unwinder",         "LR =", "", link},
    {"powerpc unwinder",         "interrupt: % at", "", fault},
    {"powerpc unwinder",         "Exception: % at", "", fault},
    {"powerpc fault",            "Faulting instruction address:", "", fault},
    {"powerpc watchdog",         "LOCKUP @", "", fault},
    {"powerpc xmon",             "pc: %:", "", fault},
    {"powerpc xmon",             "lr: %:", "", link},
    {"s390 registers",           "PSW : %", "", fault},
    {"s390 registers",           "Last Breaking-Event-Address:", "", exact, above},
    {"loongarch registers",      "ERA:", "", fault},
    {"sparc registers",          "TPC:", "", fault},
    {"parisc registers",         "IAOQ[%]:", "", fault},

    {"WARN()",                   "WARNING:* at *:%", "()", call},
    {"WARN()",                   "WARNING:* at *:%", "", warning},
    {"WARN()",                   "WARNING:* at", "", warning},
    {"WARN()",                   "WARNING:", ", CPU#", warning},
    {"BUG()",                    "Kernel BUG at", "", fault},
    {"CFI",                      "CFI failure at", "", fault},
    {"NMI backtrace",            "idling at", "", exact},
    {"code patching",            "unexpected op at", "", exact},
    {"code patching",            "can't patch * at", "", exact},
    {"code patching",            "code mismatch at", "", exact},
    {"page table checks",        "mapping at address", "", data},
    {"spinlock debugging",       "lock:", ", .magic", data},
    {"KFENCE",                   "KFENCE: memory corruption in", "", call},
    {"KFENCE",                   "KFENCE: invalid free in", "", call},
    {"KFENCE",                   "KFENCE:* in", "", fault},
    {"KASAN and KMSAN",          "BUG: K* in", "", call},
    {"KASAN",                    "belongs to the variable:", "", data, above},
    {"lockdep",                  "... key at:", "", data},
    {"lockdep",                  ", at:", "", call},
    {"lockdep",                  "last * at (%):", "", call},
    {"preemption checks",        "caller is", "", call},
    {"SLUB",                     "Allocated in", "", call},
    {"SLUB",                     "Freed in", "", call},

    {"kretprobe events",         "(", "<-", call},
    {"ftrace stack",             "=>", "", traced, bare},
    {"ftrace function",          "", "<-", exact, bare},
    {"ftrace function",          "<-", "", call, bare},
    {"trace events",             "call_site=", "", call, bare},
    {"trace events",             "location=", "", call, bare},
    {"trace events",             "caller=", "", call, bare},
    {"trace events",             "parent=", "", call, bare},
    {"trace events",             "ret_ip=", "", call, bare},
    {"page fault events",        "ip=", "error_code", exact},
    {"kprobe events",            ": (", ")", exact},
    {"ftrace histogram",         "call_site:", "", call, bare},

    {"crash bt",                 "#% [%]", "", traced, bare},
    {"crash bt",                 "^% [%]", "", traced, bare},
    {"crash bt",                 "PC:", "", fault},
    {"crash bt",                 "LR:", "", link},
    {"gdb and drgn",             "^#%", "", numbered},
    {"gdb",                      "", ":\t", exact},
    {"libbpf's tools",           "^%", "", numbered},
    {"libbpf's tools",           "^%:", "", numbered},
    {"dropwatch",                "drops at", "", call},
    {"dropwatch",                "drops at location", "", call},
    {"dropwatch",                "drop at:", "", call},
    {"folded stacks",            "", ";", call},
    {"folded stacks",            ";", "", exact},
    {"crash bt",                 "#% [%] *", "", traced, bare}, // wrapped
};

constexpr string_view headings[] = {
    "Call Trace:", "Call trace:", "Backtrace:", "backtrace:", "Stack trace:", "<stack trace>",
};

// What an unwinder prints between two frames.
constexpr string_view interludes[] = {
    "<", "Exception stack", "---", "RSP:", "RAX:", "RDX:", "RBP:", "R10:", "R13:", "EAX:", "ESI:",
    "DS:", "Code:", "RIP:", "NIP:", "REGS:", "MSR:", "CFAR:", "GPR",
};
// clang-format on

bool matches_end(string_view pattern, string_view text) {
    // A label is a whole word: "ra:" is not the end of "extra:".
    const bool is_whole_word = is_word(pattern[0]);
    for (; !pattern.empty(); pattern.remove_suffix(1)) {
        const char wanted = pattern.back();
        if (wanted == ' ')
            continue;
        if (wanted == '^') {
            take_back(text, is_blank);
            return text.ends_with('\n');
        }
        if (wanted == '*') {
            pattern.remove_suffix(1);
            for (; !text.empty(); text.remove_suffix(1))
                if (matches_end(pattern, text))
                    return true;
            return false;
        }
        text = trim_back(text);
        if (wanted == '%' ? take_back(text, is_hex).empty() : !skip_back(text, {&wanted, 1}))
            return false;
        // The number may have been wrapped.
        if (wanted == '%' && !pattern.starts_with('^') && skip_back(text, "\n"))
            take_back(text, is_hex);
    }
    return !is_whole_word || text.empty() || !is_word(text.back());
}

} // namespace

const Form *find_form(string_view before, string_view after) {
    after = trim_front(after);
    const string_view label = trim_back(before);
    const char last = label.empty() ? '\0' : label.back();
    for (const Form &form : forms) {
        // Nearly every row fails on one character.
        const char end = form.before.empty() ? last : form.before.back();
        if (end == '*' ? !contains(before, form.before.substr(0, 1)) : end != last && end != '%')
            continue;
        if (after.starts_with(form.after) &&
            (form.before.empty() || matches_end(form.before, before)))
            return &form;
    }
    return nullptr;
}

bool is_stack_heading(string_view message) {
    message = trim_back(message);
    return std::ranges::any_of(headings, [&](string_view each) { return message.ends_with(each); });
}

bool is_within_stack(string_view message) {
    message = trim(message);
    if (message.starts_with("</TASK") || message.starts_with("---["))
        return false;
    // ARM dumps the stack between frames, as "5fa0: 00000000 ...", and registers as "r5:...".
    string_view rest = message;
    const size_t least_digits = skip(rest, "r") ? 1 : 4;
    return (take(rest, is_hex).size() >= least_digits && rest.starts_with(':')) ||
           std::ranges::any_of(interludes,
                               [&](string_view each) { return message.starts_with(each); });
}

} // namespace ksr
