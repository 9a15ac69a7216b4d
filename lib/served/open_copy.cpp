// SPDX-License-Identifier: MIT
#include "served/open_copy.hpp"

#include "base/checksum.hpp"
#include "base/number.hpp"
#include "base/words.hpp"
#include "served/ftrace_text.hpp"
#include "served/kallsyms_text.hpp"
#include "served/real_reading.hpp"

namespace ksr {
namespace {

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

// These say nothing of what the kernel allows, so no other way is tried.
bool is_passing(const Error &error) {
    const int code = error.code();
    return code == EAGAIN || code == EFAULT || code == EBUSY || code == ENOSPC || code == EROFS ||
           code == EFBIG;
}

Fd build_kallsyms(const RunFolder &folder, int real) {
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
    modules.require_unchanged();
    return text.commit(state);
}

Fd open_kallsyms(const RunFolder &folder, int real, bool may_use_ebpf) {
    // Each try loads eBPF programs, which would itself outdate a real reading.
    static auto &no_ebpf = *new std::optional<Error>; // a tool may open the file as it exits
    try {
        if (!no_ebpf && !may_use_ebpf)
            throw Error(ENOTSUP, "--backend rules out eBPF");
        if (!no_ebpf)
            return build_kallsyms(folder, real);
    } catch (const Error &error) {
        if (is_passing(error))
            throw;
        no_ebpf = error;
    }
    return keep_kallsyms_reading(folder, real, *no_ebpf);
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
            modules.require_unchanged();
            return text.commit(modules.state);
        }
    } catch (const Error &error) {
        if (is_passing(error))
            throw;
    }
    return keep_ftrace_reading(cached, real, modules);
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
    return open_kallsyms(RunFolder(), real, may_use_ebpf);
} catch (const TornRead &) {
    throw Error(EAGAIN, "code was being loaded or unloaded");
}

} // namespace ksr
