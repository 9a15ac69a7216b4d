// SPDX-License-Identifier: MIT
#include "profile/perf/recording.hpp"

#include "base/hex.hpp"
#include "core/module_name.hpp"
#include "profile/perf/tracing_data.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace ksr {
namespace {

enum : uint64_t {
    feature_tracing_data = 1,
    feature_build_ids = 2,
    feature_release = 4,
    feature_cpus = 7,
    feature_event_names = 12,
};

constexpr uint16_t misc_mmap_has_build_id = 1 << 14;
constexpr uint16_t misc_build_id_has_size = 1 << 15;
constexpr size_t longest_build_id = 20;
constexpr std::string_view core_name = "[kernel.kallsyms]";

// From [xfs] or a module's path. Empty for anything else, such as a vmlinux.
std::string module_of(std::string_view file) {
    if (file.starts_with('[') && file.ends_with(']') && !file.starts_with(core_name))
        return kernel_spelling(file.substr(1, file.size() - 2));
    return module_name_of(file);
}

// The body of a record_cpu_map is a list, a mask or a range.
uint64_t count_cpus(BinaryCursor map) {
    enum : uint16_t { list, mask, range };
    const auto form = map.native<uint16_t>();
    const auto entries = map.native<uint16_t>();
    if (form == list)
        return entries;
    uint64_t count = 0;
    if (form == range) {
        const auto first = map.native<uint16_t>();
        count = std::max(map.native<uint16_t>() - first + 1, 0);
    } else if (form == mask) {
        map.native<uint16_t>(); // the size of an entry
        for (const uint8_t byte : map.rest())
            count += std::popcount(byte);
    }
    return count;
}

// Memory in which a JIT compiler may put code.
bool is_anonymous(std::string_view file) {
    return std::ranges::any_of(std::array{"//anon", "/dev/zero", "/anon_hugepage",
                                          "/memfd:", "/SYSV", "[anon:", "[heap]", "[stack"},
                               [&](const char *start) { return file.starts_with(start); });
}

struct Inode {
    uint64_t number;
    uint64_t generation;
};

class Parser {
public:
    void read(const Record &record) {
        BinaryCursor fields = fields_of(record.body);
        switch (record.type) {
        case PERF_RECORD_SAMPLE:
            note_time(recording_.events.note_sample(record.body));
            if (module_free_event_)
                read_module_free(recording_.events.read_sample(record.body));
            return;
        case PERF_RECORD_MMAP:
        case PERF_RECORD_MMAP2:
            return read_mapping(record);
        case PERF_RECORD_COMM: {
            const auto process = fields.native<uint32_t>();
            const auto thread = fields.native<uint32_t>();
            if (record.misc & PERF_RECORD_MISC_COMM_EXEC && time_of(record) != 0)
                recording_.tasks.exec(process, time_of(record));
            return recording_.tasks.name_thread(thread, fields.padded_text(fields.left()),
                                                time_of(record));
        }
        case PERF_RECORD_FORK:
            return read_fork(record);
        case PERF_RECORD_EXIT:
            return note_time(time_of(record));
        case PERF_RECORD_KSYMBOL:
            return read_symbol(record);
        case PERF_RECORD_LOST:
            fields.skip(sizeof(uint64_t)); // the event
            recording_.lost_records += fields.native<uint64_t>();
            return recording_.code.note_loss(time_of(record));
        case record_event:
            return recording_.events.add(record.body);
        case record_event_type: {
            const auto config = fields.native<uint64_t>();
            return recording_.events.name_tracepoint(config, fields.padded_text(fields.left()));
        }
        case record_event_update:
            return read_event_update(fields);
        case record_tracing_data:
            return name_tracepoints(record.body, recording_.events);
        case record_build_id:
            return read_build_id(record);
        case record_thread_map:
            // One entry of -1 stands for all.
            watches_all_tasks_ =
                fields.native<uint64_t>() == 1 && fields.native<uint64_t>() == UINT64_MAX;
            return;
        case record_cpu_map:
            watched_cpus_ = count_cpus(fields);
            return;
        case record_feature:
            return read_feature(fields);
        case record_hardware_trace:
            throw Error(EBADMSG, "it holds a hardware trace, whose addresses only perf can "
                                 "decode; give perf every symbol, and use what perf script prints");
        default:
            return;
        }
    }

    Recording finish() {
        const bool watches_all = watches_all_tasks_ && watched_cpus_ >= online_cpus_;
        recording_.code.finish(
            {.symbols = watches_all, .modules = watches_all && module_free_event_});
        recording_.tasks.finish();
        return std::move(recording_);
    }

private:
    uint64_t time_of(const Record &record) const { return recording_.events.time_of(record.body); }

    void note_time(uint64_t time) { recording_.last_time = std::max(recording_.last_time, time); }

    void read_event_update(BinaryCursor fields) {
        constexpr uint64_t of_name = 2;
        const auto kind = fields.native<uint64_t>(), id = fields.native<uint64_t>();
        if (kind == of_name)
            recording_.events.rename_by_id(id, fields.padded_text(fields.left()));
    }

    // File systems reuse inode numbers, and count each use. perf gives no count for what was mapped
    // before it started.
    void note_inode(std::string_view path, Inode inode) {
        Inode &first = inodes_.try_emplace(std::string(path), inode).first->second;
        if (first.generation == 0)
            first.generation = inode.generation;
        if (first.number != inode.number ||
            (inode.generation != 0 && first.generation != inode.generation))
            recording_.reused_paths.emplace(path);
    }

    void read_mapping(const Record &record) {
        BinaryCursor fields = fields_of(record.body);
        const auto process = fields.native<uint32_t>();
        fields.native<uint32_t>(); // the thread
        const auto range = fields.native<Range>();
        const uint64_t offset = fields.native<uint64_t>();
        std::string_view build_id;
        Inode inode{};
        if (record.type == PERF_RECORD_MMAP2) {
            const std::string_view identity = fields.bytes(4, sizeof(uint64_t));
            if (record.misc & misc_mmap_has_build_id)
                build_id = identity.substr(4, longest_build_id).substr(0, uint8_t(identity[0]));
            else
                inode = fields_of(identity.substr(8)).native<Inode>();
        }
        const std::string_view file = fields.padded_text(fields.left());
        if (record.mode() == PERF_RECORD_MISC_USER && is_anonymous(file)) {
            recording_.tasks.map_file(process, range, range.start,
                                      {.path = std::string(file), .jit_process = process},
                                      time_of(record));
        } else if (record.mode() == PERF_RECORD_MISC_USER) {
            recording_.tasks.map_file(process, range, offset,
                                      {std::string(file), inode.number, to_hex(build_id)},
                                      time_of(record));
            if (inode.number != 0)
                note_inode(file, inode);
        }
        if (record.mode() != PERF_RECORD_MISC_KERNEL)
            return;
        const std::string module = module_of(file);
        if (file.starts_with(core_name)) {
            recording_.reference_name = file.substr(core_name.size());
            recording_.reference_address = offset;
            // Some versions of perf let it run to the end of memory.
            recording_.core_text = range.size >> 30 == 0 ? range : Range{};
        } else if (!module.empty()) {
            recording_.code.add_module(
                {LoadedCode::Kind::module, module, range, std::string(file)});
        } else {
            return;
        }
        if (!build_id.empty())
            recording_.build_ids[module] = to_hex(build_id);
    }

    void read_fork(const Record &record) {
        struct Fork {
            uint32_t process, parent_process, thread, parent_thread;
        };
        const auto fork = fields_of(record.body).native<Fork>();
        recording_.tasks.fork_thread(fork.thread, fork.parent_thread, time_of(record));
        // perf makes up such a record for each process that it finds running.
        if (fork.process != fork.parent_process && !(record.misc & PERF_RECORD_MISC_FORK_EXEC))
            recording_.tasks.fork_process(fork.process, fork.parent_process, time_of(record));
    }

    void read_symbol(const Record &record) {
        BinaryCursor fields = fields_of(record.body);
        const Range range{fields.native<uint64_t>(), fields.native<uint32_t>()};
        const bool is_bpf = fields.native<uint16_t>() == PERF_RECORD_KSYMBOL_TYPE_BPF;
        const bool is_removal = fields.native<uint16_t>() & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
        LoadedCode symbol{is_bpf ? LoadedCode::Kind::bpf : LoadedCode::Kind::stub,
                          std::string(fields.padded_text(fields.left())), range};
        if (is_removal)
            recording_.code.remove_symbol(std::move(symbol), time_of(record));
        else
            recording_.code.add_symbol(std::move(symbol), time_of(record));
    }

    // After the fields of all tracepoints, this one has the place of the module's name.
    void read_module_free(const Sample &sample) {
        if (sample.event != module_free_event_ || sample.raw.empty())
            return;
        BinaryCursor fields = fields_of(sample.raw), name = fields_of(sample.raw);
        fields.skip(sizeof(uint64_t));
        name.bytes(fields.native<uint32_t>() & 0xffff);
        recording_.code.remove_module(std::string(name.padded_text(name.left())), sample.time);
    }

    void read_build_id(const Record &record) {
        BinaryCursor fields = fields_of(record.body);
        fields.native<uint32_t>(); // the process
        const std::string_view padded = fields.bytes(longest_build_id + 4);
        std::string_view build_id = padded.substr(0, longest_build_id);
        if (record.misc & misc_build_id_has_size)
            build_id = build_id.substr(0, uint8_t(padded[longest_build_id]));
        const std::string_view file = fields.padded_text(fields.left());
        const std::string module = module_of(file);
        const bool is_core = file == core_name || file.find("vmlinux") != std::string_view::npos;
        if (record.mode() == PERF_RECORD_MISC_KERNEL && (is_core || !module.empty()))
            recording_.build_ids[module] = to_hex(build_id);
        else if (record.mode() == PERF_RECORD_MISC_USER)
            recording_.user_build_ids[std::string(file)].insert(to_hex(build_id));
    }

    void read_event_names(BinaryCursor fields) {
        const auto count = fields.native<uint32_t>();
        const auto attributes_size = fields.native<uint32_t>();
        for (size_t i = 0; i < count; ++i) {
            fields.bytes(attributes_size);
            const auto ids = fields.native<uint32_t>();
            const std::string_view name = fields.padded_text(fields.native<uint32_t>());
            fields.bytes(ids, sizeof(uint64_t));
            recording_.events.rename(i, name);
            if (name.starts_with("module:module_free"))
                module_free_event_ = i;
        }
    }

    void read_feature(BinaryCursor fields) {
        const uint64_t feature = fields.native<uint64_t>();
        if (feature == feature_tracing_data) {
            name_tracepoints(fields.rest(), recording_.events);
        } else if (feature == feature_release) {
            recording_.release = fields.padded_text(fields.native<uint32_t>());
        } else if (feature == feature_cpus) {
            fields.native<uint32_t>(); // those that there could be
            online_cpus_ = fields.native<uint32_t>();
        } else if (feature == feature_event_names) {
            read_event_names(fields);
        } else if (feature == feature_build_ids) {
            std::string_view records = fields.rest();
            while (const std::optional<Record> record = take_record(records))
                read_build_id(*record);
        }
    }

    Recording recording_;
    std::map<std::string, Inode> inodes_; // the first seen, by path
    std::optional<size_t> module_free_event_;
    bool watches_all_tasks_ = false;
    uint64_t watched_cpus_ = 0;
    uint64_t online_cpus_ = 0;
};

} // namespace

Recording read_recording(const PerfFile &file, const PerfFile::Progress &progress) {
    Parser parser;
    file.walk([&](const Record &record) { parser.read(record); }, progress);
    Recording recording = parser.finish();
    recording.last_written = file.last_written();
    return recording;
}

} // namespace ksr
