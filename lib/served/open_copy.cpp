// SPDX-License-Identifier: MIT
#include "served/open_copy.hpp"

#include "base/checksum.hpp"
#include "base/number.hpp"
#include "base/words.hpp"
#include "served/ftrace_text.hpp"
#include "served/kallsyms_text.hpp"

namespace ksr {
namespace {

// The kernel gives at most a page for each call.
std::string read_start(int file, size_t size) {
    std::string text;
    for (std::array<char, page_size> page; text.size() < size;) {
        const ssize_t count = pread(file, page.data(), std::min(page.size(), size - text.size()),
                                    static_cast<off_t>(text.size()));
        if (count < 0 && errno != EINTR)
            throw_errno("cannot read the real file");
        if (count == 0)
            break;
        text.append(page.data(), std::max<ssize_t>(count, 0));
    }
    return text;
}

// If the kernel hides addresses from the opener, every line starts with zeros.
bool shows_addresses(int kallsyms) {
    const std::string start = read_start(kallsyms, 512);
    for (std::string_view rest = start; !rest.empty();)
        if (std::string_view line = take_until(rest, '\n'); take_number(line, 16).value_or(0) != 0)
            return true;
    return false;
}

// A kernel that writes the file in a way that we do not know shows it in the first lines.
void compare_starts(const TextWriter &text, int real) {
    constexpr size_t size = 4 * page_size;
    if (read_start(text.descriptor(), size) != read_start(real, size))
        throw Error(ENOTSUP, "this kernel writes the file in a form that ksymres does not know");
}

Fd commit_if_unchanged(TextWriter &text, uint64_t state, const ModuleSet &modules) {
    if (ModuleSet::read() != modules)
        throw ModulesChanging();
    return text.commit(state);
}

Fd open_kallsyms(const RunFolder &folder, int real) {
    const ModuleSet modules = ModuleSet::read();
    RunningKernel kernel(folder);
    const std::string tail = kernel.layout().kallsyms_tail.read(kernel.copier());
    const uint64_t state = checksum(tail, modules.state);

    const CachedText cached(folder, name_of(ServedFile::kallsyms));
    if (cached.has_state(state))
        return cached.open();
    TextWriter text(cached);
    write_kallsyms(text, kernel, modules, tail);
    if (!cached.piece(modules.core_key))
        compare_starts(text, real);
    return commit_if_unchanged(text, state, modules);
}

Fd open_ftrace_list(const RunFolder &folder, ServedFile file, int real, bool may_use_ebpf) {
    const ModuleSet modules = ModuleSet::read();
    const CachedText cached(folder, name_of(file));
    if (cached.has_state(modules.state))
        return cached.open();
    try {
        if (may_use_ebpf) {
            TextWriter text(cached);
            RunningKernel kernel(folder);
            write_ftrace_list(text, kernel, modules, file == ServedFile::function_addresses);
            if (!cached.piece(modules.core_key))
                compare_starts(text, real);
            return commit_if_unchanged(text, modules.state, modules);
        }
    } catch (const Error &error) {
        if (error.code() == EAGAIN || error.code() == EFAULT) // the modules are changing
            throw;
        // One real reading serves as well, for as long as the modules stay.
    }
    TextWriter text(cached);
    modules.require_settled();
    const std::string reading = read_start(real, SIZE_MAX);
    if (has_lines_of_other_modules(reading, modules))
        throw ModulesChanging();
    text.add(0, [&](Output &output) { output.put(reading); });
    return commit_if_unchanged(text, modules.state, modules);
}

} // namespace

Fd open_copy(ServedFile file, int real, bool may_use_ebpf) try {
    if (file != ServedFile::kallsyms)
        return open_ftrace_list(RunFolder(), file, real, may_use_ebpf);
    if (!shows_addresses(real)) {
        // At this level not even root may see them, so they must not stay on file.
        if (try_read_file("/proc/sys/kernel/kptr_restrict") == "2\n")
            RunFolder::remove_all_but(name_of(ServedFile::functions));
        throw Error(EPERM, "it shows this process no addresses");
    }
    if (!may_use_ebpf)
        throw Error(ENOTSUP, "only eBPF can show that a copy is true, and --backend rules it out");
    return open_kallsyms(RunFolder(), real);
} catch (const TornRead &) {
    throw Error(EAGAIN, "code was being loaded or unloaded");
}

} // namespace ksr
