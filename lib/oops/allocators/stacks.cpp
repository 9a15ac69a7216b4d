// SPDX-License-Identifier: MIT
//
// The kernel stacks of tasks.
#include "base/escape.hpp"
#include "oops/allocators/finders.hpp"

namespace ksr {
namespace {

class StackFinder final : public RecordFinder {
public:
    explicit StackFinder(Records &records) : records_(records) {}

    Finding find(uint64_t address) override {
        if (task_of_stack_.empty())
            list_tasks();
        auto listed = task_of_stack_.upper_bound(address);
        if (listed == task_of_stack_.begin())
            return std::nullopt;
        const auto [start, task] = *--listed;
        constexpr uint64_t largest_stack = 1 << 20;
        if (address - start >= largest_stack)
            return std::nullopt;

        const Range stack{start, stack_size(task)};
        const std::string name = records_.text(task + member("comm").offset, member("comm").size);
        const uint64_t pid = records_.read(task, member("pid"));
        // A task that has ended gives up its stack first, so this shows that the rest is its own.
        if (!stack.contains(address) || records_.read(task, member("stack")) != start)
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

private:
    Field member(const char *name) { return records_.field("task_struct", name); }

    uint64_t stack_size(uint64_t task) {
        const auto area = records_.find_field("task_struct", "stack_vm_area");
        if (!area)
            return records_.field("thread_union", "stack").size;
        return records_.read(records_.read(task, *area), records_.field("vm_struct", "nr_pages")) *
               records_.page_size();
    }

    void list_tasks() {
        const Field stack = member("stack"), signal = member("signal"),
                    link = member("thread_node");
        const Field threads = records_.field("signal_struct", "thread_head");
        const auto add = [&](uint64_t task) { task_of_stack_[records_.read(task, stack)] = task; };
        const auto add_process = [&](uint64_t process) {
            try {
                records_.visit_list(records_.read(process, signal) + threads.offset, link, add);
            } catch (const NoRecord &) {
                // It has just ended.
            }
        };

        const uint64_t first =
            records_.address_of("init_task")
                ? records_.address_of("init_task")
                : records_.read(records_.leads.own_task(), member("group_leader"));
        add_process(first);
        // The other idle tasks are on no list.
        if (const uint64_t idle_tasks = records_.address_of("idle_threads"))
            for (const Records::Cpu &cpu : records_.cpus())
                if (const uint64_t idle = records_.word(idle_tasks + cpu.offset))
                    add(idle);
        // A walk breaks off where a process ends at that moment.
        for (int attempts = 3;; --attempts) {
            try {
                return records_.visit_list(first + member("tasks").offset, member("tasks"),
                                           add_process);
            } catch (const NoRecord &) {
                if (attempts == 1)
                    return;
            }
        }
    }

    Records &records_;
    std::map<uint64_t, uint64_t> task_of_stack_;
};

std::unique_ptr<RecordFinder> make_if(bool are_vmalloc_areas, Records &records) {
    if (records.find_field("task_struct", "stack_vm_area").has_value() != are_vmalloc_areas)
        throw NoRecord();
    return std::make_unique<StackFinder>(records);
}

} // namespace

std::unique_ptr<RecordFinder> make_direct_stack_finder(const FinderInputs &inputs) {
    return make_if(false, inputs.records);
}

std::unique_ptr<RecordFinder> make_vmalloc_stack_finder(const FinderInputs &inputs) {
    return make_if(true, inputs.records);
}

} // namespace ksr
