// SPDX-License-Identifier: MIT
#include "probes/kprobe_rules.hpp"

#include "base/decompress.hpp"
#include "base/words.hpp"
#include "host/host.hpp"

namespace ksr {
namespace {

// Empty if the kernel's configuration is not at hand.
std::string read_kernel_config() try {
    const std::string path = "/proc/config.gz";
    if (std::optional<std::string> packed = try_read_file(path))
        return decompress(std::move(*packed), size_t{16} << 20, path);
    return try_read_file("/boot/config-" + kernel_release()).value_or("");
} catch (const Error &) {
    return "";
}

// True for the pushes, moves and arithmetic with which compiled x86-64 functions begin. Any other
// instruction may be a jump label, a static call or a trap, on which the kernel refuses a kprobe.
bool is_plain_instruction(std::string_view code) {
    words::skip(code, "\x65"); // per-CPU data
    if (!code.empty() && (code[0] & 0xf0) == 0x40)
        code.remove_prefix(1); // REX
    if (code.size() < 2)
        return false;
    const auto opcode = static_cast<uint8_t>(code[0]);
    if (opcode == 0x0f)
        return (code[1] & 0xf6) == 0xb6; // movzx, movsx
    return (opcode < 0x40 && opcode % 8 < 6) || (opcode >= 0x50 && opcode < 0x58) ||
           opcode == 0x63 || (opcode >= 0x80 && opcode <= 0x8b) || opcode == 0x8d ||
           (opcode >= 0xb8 && opcode < 0xc0) || opcode == 0xc6 || opcode == 0xc7 ||
           opcode == 0xf6 || opcode == 0xf7;
}

} // namespace

bool lockdown_forbids_kprobes() {
    return words::contains(try_read_file("/sys/kernel/security/lockdown").value_or(""),
                           "[confidentiality]");
}

KprobeRules::KprobeRules(Evidence &evidence)
    : evidence_(evidence), has_kprobes_on_ftrace_(evidence.has_function("kprobe_ftrace_handler")) {
    if (!evidence.has_function("kprobe_dispatcher"))
        has_kprobes_ = Verdict::no("this kernel has no kprobe events");
    else if (lockdown_forbids_kprobes())
        has_kprobes_ = Verdict::no("lockdown forbids kprobes");
    else
        blacklist_ = KprobeBlacklist::read(evidence.kernel);

    if (!evidence.has_function("kprobe_multi_link_handler") || evidence.target.word_size != 8)
        has_kprobe_multi_ = Verdict::no("this kernel has no kprobe.multi");
}

Verdict KprobeRules::kprobe(const ListedSymbol &function, const Site &site) {
    if (has_kprobes_.is_no())
        return has_kprobes_;
    // The kernel also judges a clone by the first symbol that has the name of its source function.
    const std::string_view listed_name = function.answer().name;
    const std::string_view stem = stem_of(listed_name);
    const ListedSymbol *origin =
        stem != listed_name ? evidence_.symbols.first_named(stem) : nullptr;

    const Verdict off_blacklist = is_off_blacklist(function, origin);
    if (site.exists.is_yes() && !site.is_disabled) {
        if (site.address == function.address && !has_kprobes_on_ftrace_)
            return Verdict::no("this kernel puts no kprobe on an ftrace site");
        return off_blacklist;
    }
    if (off_blacklist.is_no())
        return off_blacklist;

    Verdict is_traceable = site.exists;
    if (is_traceable.is_no() && origin)
        is_traceable = evidence_.site_of(*origin).exists;
    if (!is_traceable.is_yes())
        if (const Verdict allowed = allows_notrace(); !allowed.is_no())
            is_traceable = allowed;
    return both(off_blacklist, both(is_traceable, allows_breakpoint(function)));
}

Verdict KprobeRules::kprobe_multi(const Site &site) const {
    return both(has_kprobe_multi_, site.is_usable());
}

Verdict KprobeRules::is_off_blacklist(const ListedSymbol &function,
                                      const ListedSymbol *origin) const {
    if (!blacklist_)
        return Verdict::unknown("cannot read /sys/kernel/debug/kprobes/blacklist");
    if (blacklist_->contains(function.address))
        return Verdict::no("it is on the kprobe blacklist");
    if (origin && blacklist_->contains(origin->address))
        return Verdict::no("its source function is on the kprobe blacklist");
    return {};
}

Verdict KprobeRules::allows_notrace() {
    if (allows_notrace_)
        return *allows_notrace_;
    if (!evidence_.has_ftrace())
        return allows_notrace_.emplace();
    if (evidence_.has_function("__within_notrace_func") ||
        evidence_.has_function("within_notrace_func"))
        return allows_notrace_.emplace(Verdict::no(""));
    // The check may have been inlined, so the lack of its symbols proves nothing.
    const std::string config = read_kernel_config();
    if (words::contains(config, "# CONFIG_KPROBE_EVENTS_ON_NOTRACE is not set"))
        return allows_notrace_.emplace(Verdict::no(""));
    return allows_notrace_.emplace(
        config.empty() ? Verdict::unknown("a kprobe on a notrace function depends on the kernel's "
                                          "configuration, which cannot be read")
                       : Verdict{});
}

// Away from an ftrace site, a kprobe replaces the function's first instruction.
Verdict KprobeRules::allows_breakpoint(const ListedSymbol &function) const {
    return is_plain_instruction(evidence_.first_instruction(function))
               ? Verdict{}
               : Verdict::unknown("a kprobe depends on its first instruction");
}

} // namespace ksr
