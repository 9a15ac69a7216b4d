// SPDX-License-Identifier: MIT
//
// The kernel stacks of tasks.
#include "base/escape.hpp"
#include "oops/allocators/finders.hpp"

namespace ksr {
namespace {

class StackFinder final : public AllocationFinder {
public:
    explicit StackFinder(StructReader &reader) : reader_(reader) {}

    Finding find(uint64_t address) override {
        if (task_of_stack_.empty())
            list_tasks();
        Finding found = find_listed(address);
        if (!found && !is_complete_)
            throw Unreadable();
        return found;
    }

private:
    Finding find_listed(uint64_t address) {
        auto listed = task_of_stack_.upper_bound(address);
        if (listed == task_of_stack_.begin())
            return std::nullopt;
        const auto [start, task] = *--listed;
        constexpr uint64_t largest_stack = 1 << 20;
        if (address - start >= largest_stack)
            return std::nullopt;

        const Range stack{start, stack_size(task)};
        const std::string name = reader_.text(task + member("comm").offset, member("comm").size);
        const uint64_t pid = reader_.read(task, member("pid"));
        // A task that has ended gives up its stack first, so this shows that the rest is its own.
        if (!stack.contains(address) || reader_.read(task, member("stack")) != start)
            return std::nullopt;

        Explanation found{KSYMRES_KIND_STACK, "offset " + hex(address - start) + " in the " +
                                                  std::to_string(stack.size / 1024) +
                                                  " KiB stack of task " + std::to_string(pid) +
                                                  " (" + printable(name) + ')'};
        found.add_count("pid", pid);
        found.add_text("comm", name);
        found.add_address("start", start);
        found.add_count("offset", address - start);
        found.add_count("size", stack.size);
        return found;
    }

    Field member(const char *name) { return reader_.field("task_struct", name); }

    uint64_t stack_size(uint64_t task) {
        const auto area = reader_.find_field("task_struct", "stack_vm_area");
        if (!area)
            return reader_.field("thread_union", "stack").size;
        return reader_.read(reader_.read(task, *area), reader_.field("vm_struct", "nr_pages")) *
               reader_.page_size();
    }

    void list_tasks() {
        const Field stack = member("stack"), signal = member("signal"),
                    link = member("thread_node");
        const Field threads = reader_.field("signal_struct", "thread_head");
        const auto add = [&](uint64_t task) { task_of_stack_[reader_.read(task, stack)] = task; };
        const auto add_process = [&](uint64_t process) {
            try {
                reader_.visit_list(reader_.read(process, signal) + threads.offset, link, add);
            } catch (const Unreadable &) {
                // It has just ended.
            }
        };

        const uint64_t first = reader_.address_of("init_task")
                                   ? reader_.address_of("init_task")
                                   : reader_.read(reader_.hints.own_task(), member("group_leader"));
        add_process(first);
        // The other idle tasks are on no list.
        if (const uint64_t idle_tasks = reader_.address_of("idle_threads"))
            for (const StructReader::Cpu &cpu : reader_.cpus())
                if (const uint64_t idle = reader_.word(idle_tasks + cpu.offset))
                    add(idle);
        // A walk breaks off where a process ends at that moment.
        for (int attempts = 3; attempts != 0 && !is_complete_; --attempts) {
            try {
                reader_.visit_list(first + member("tasks").offset, member("tasks"), add_process);
                is_complete_ = true;
            } catch (const Unreadable &) {
                // The tasks that were found still count.
            }
        }
    }

    StructReader &reader_;
    std::map<uint64_t, uint64_t> task_of_stack_;
    bool is_complete_ = false;
};

} // namespace

std::unique_ptr<AllocationFinder> make_stack_finder(const FinderInputs &inputs) {
    return std::make_unique<StackFinder>(inputs.reader);
}

} // namespace ksr
