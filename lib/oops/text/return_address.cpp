// SPDX-License-Identifier: MIT
#include "oops/text/return_address.hpp"

#include "base/words.hpp"

namespace ksr {
namespace {

using namespace words;

struct InterruptEntry {
    string_view name; // a final * stands for any text
    bool only_if_sampled = false;
};

// clang-format off
constexpr InterruptEntry interrupt_entries[] = {
    {"asm_exc_*"}, {"asm_sysvec_*"}, {"asm_common_interrupt"}, {"asm_spurious_interrupt"},
    {"asm_fred_entrypoint_kernel"}, {"xen_asm_exc_*"},
    {"el1h_64_irq"}, {"el1h_64_fiq"}, {"el1h_64_sync"}, {"el1h_64_error"},
    {"el1_irq"}, {"el1_sync"}, {"el1_da"},
    {"__irq_svc"}, {"__dabt_svc"}, {"__pabt_svc"}, {"__fiq_svc"}, {"__und_svc*"},
    {"ret_from_exception"}, {"handle_exception"}, {"_new_vmalloc_restore_context_a0"},
    {"ret_from_irq"}, {"except_vec_vi_end"},
    {"ext_int_handler"}, {"io_int_handler"}, {"pgm_check_handler"},
    // x86 before 5.8
    {"apic_timer_interrupt", true}, {"ret_from_intr", true}, {"common_interrupt", true},
    {"reschedule_interrupt", true}, {"call_function_interrupt", true},
    {"call_function_single_interrupt", true}, {"irq_work_interrupt", true},
    {"page_fault", true}, {"async_page_fault", true},
};
// clang-format on

constexpr string_view never_returning[] = {
    "panic",   "__stack_chk_fail", "fortify_panic",  "usercopy_abort", "skb_panic",
    "do_exit", "do_group_exit",    "make_task_dead", "rest_init",      "cpu_startup_entry"};

} // namespace

bool is_interrupt_entry(string_view name, bool is_sampled) {
    return std::ranges::any_of(interrupt_entries, [&](InterruptEntry entry) {
        return (skip_back(entry.name, "*") ? name.starts_with(entry.name) : name == entry.name) &&
               (is_sampled || !entry.only_if_sampled);
    });
}

bool may_be_interrupt_entry(string_view start) {
    return is_interrupt_entry(start) ||
           std::ranges::any_of(interrupt_entries, [&](const InterruptEntry &entry) {
               return entry.name.starts_with(start);
           });
}

InnerFrame as_inner_frame(string_view name, bool is_sampled) {
    if (is_interrupt_entry(name, is_sampled))
        return InnerFrame::interrupt_entry;
    return std::ranges::count(never_returning, name) != 0 ? InnerFrame::no_return
                                                          : InnerFrame::ordinary;
}

} // namespace ksr
