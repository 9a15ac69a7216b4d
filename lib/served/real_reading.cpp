// SPDX-License-Identifier: MIT
#include "served/real_reading.hpp"

#include "base/checksum.hpp"
#include "base/number.hpp"
#include "base/words.hpp"
#include "host/bpf_changes.hpp"
#include "host/bpf_programs.hpp"
#include "live/ebpf/loading.hpp"
#include "live/procfs/kallsyms_copy.hpp"
#include "served/ftrace_text.hpp"
#include "served/served_file.hpp"

#include <algorithm>
#include <random>
#include <unordered_set>

namespace ksr {
namespace {

// Whether a reading of an ftrace list caught a module that came and went meanwhile.
bool has_lines_of_other_modules(std::string_view text, const ModuleSet &set) {
    std::unordered_set<std::string_view> names;
    for (const ModuleSet::Entry &module : set.modules)
        names.insert(module.name);
    // A module's records are listed before its symbols are, with no name and no distance.
    while (!text.empty()) {
        std::string_view line = take_until(text, '\n');
        if (words::skip_back(line, "]")
                ? !names.contains(line.substr(line.rfind('[') + 1))
                : words::skip_back(line, "0") && line.ends_with(invalid_record_name))
            return true;
    }
    return false;
}

// Throws if a module came and went meanwhile, which makes the kernel repeat or skip lines.
std::string read_whole_kallsyms(int real, const ModuleSet &modules) {
    modules.require_settled();
    std::string reading = read_start(real);
    if (bool is_first = true; !modules.modules.empty())
        copy_kallsyms([&] {
            if (!std::exchange(is_first, false))
                throw ModulesChanging();
            return reading;
        });
    return reading;
}

// The kernel lists a closed BPF program for a moment after its last event. Ours are left out, as
// from any copy. False if there are others, whose lines would go with no sign.
bool remove_closed_programs(std::string &reading) {
    const std::vector<Range> loaded =
        bpf_functions(bpf_program_ids().value_or(std::vector<uint32_t>()));
    std::unordered_set<uint64_t> starts;
    for (const Range function : loaded)
        starts.insert(function.start);
    const size_t first = reading.rfind('\n', reading.find("\t[bpf]\n")) + 1;
    bool holds = true;
    std::string kept;
    for (std::string_view rest = std::string_view(reading).substr(first); !rest.empty();) {
        const std::string_view line = take_until(rest, '\n');
        std::string_view name = line;
        const bool is_closed = words::skip_back(name, "\t[bpf]") &&
                               !starts.contains(take_number(name, 16).value_or(0)) &&
                               name.starts_with(" t bpf_prog_");
        if (is_closed && is_own_program(name))
            continue;
        holds &= !is_closed;
        kept.append(line).push_back('\n');
    }
    reading.replace(first, std::string::npos, kept);
    return holds;
}

// Stands for everything but the modules that /proc/kallsyms depends on.
class GeneratedCodeWatch {
public:
    uint64_t state() {
        if (!counter_ || !counter_->read()) {
            if (!may_list_bpf_programs())
                throw Error(EPERM, "keeping a copy true needs CAP_SYS_ADMIN, to list BPF programs");
            counter_ = bpf_change_source(true, {}).open_counter();
            std::random_device random;
            identity_ = uint64_t{random()} << 32 | random();
        }
        // A processor that comes online has no counter.
        if (processors_ != online_processors())
            throw Error(EAGAIN, "a processor has been added or removed");
        return add_to_fingerprint(add_to_fingerprint(identity_, counter_->read().value_or(0)),
                                  kallsyms_lists_bpf().value_or(true));
    }

private:
    static std::string online_processors() {
        return try_read_file("/sys/devices/system/cpu/online").value_or("");
    }

    std::unique_ptr<ChangeCounter> counter_;
    uint64_t identity_ = 0; // so that no other process takes our copy for its own
    std::string processors_ = online_processors();
};

Fd keep(TextWriter &text, std::string_view reading, uint64_t state, const ModuleSet &modules) {
    text.add(0, [&](Output &output) { output.put(reading); });
    modules.require_unchanged();
    return text.commit(state);
}

} // namespace

// The kernel gives at most a page for each call.
std::string read_start(int file, size_t size) {
    std::string text;
    text.reserve(std::min<size_t>(size, 16 << 20));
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

Fd keep_ftrace_reading(const CachedText &cached, int real, const ModuleSet &modules) {
    TextWriter text(cached);
    modules.require_settled();
    const std::string reading = read_start(real);
    if (has_lines_of_other_modules(reading, modules))
        throw ModulesChanging();
    return keep(text, reading, modules.state, modules);
}

Fd keep_kallsyms_reading(const RunFolder &folder, int real, const Error &reason) {
    // Never destroyed, since a tool may open the file from its last exit handler.
    static GeneratedCodeWatch *watch = nullptr;
    static std::optional<uint64_t> last_state;
    if (!watch) {
        watch = new GeneratedCodeWatch;
        throw Error(reason);
    }
    const ModuleSet modules = ModuleSet::read();
    const uint64_t state = add_to_fingerprint(modules.state, watch->state());
    const CachedText cached(folder, name_of(ServedFile::kallsyms));
    if (cached.has_state(state))
        return cached.open();
    // While code keeps changing, a copy would be read only once.
    if (std::exchange(last_state, state).value_or(state) != state)
        throw Error(reason);
    TextWriter text(cached);
    std::string reading = read_whole_kallsyms(real, modules);
    const bool holds = remove_closed_programs(reading);
    return keep(text, reading, holds ? state : 0, modules);
}

} // namespace ksr
