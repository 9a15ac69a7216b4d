// SPDX-License-Identifier: MIT
#include "live/sprint_backend.hpp"

#include "host/bpf_changes.hpp"
#include "host/bpf_programs.hpp"
#include "live/ebpf/tracepoint_counter.hpp"

#include <algorithm>

namespace ksr {
namespace {

// Before Linux 5.16 the first byte past a section is named after its marker,
// with a size that covers addresses which are not.
bool marks_section_end(std::string_view name) {
    return name == "_etext" || name == "_einittext" || name == "_end";
}

} // namespace

Answer answer_from_text(uint64_t address, const SymbolText &text, ksymres_status status) {
    Answer answer{.status = status,
                  .name = text.name,
                  .module = text.module,
                  .start = address - text.offset,
                  .size = text.size,
                  .reach = {address, 1}};
    // The size of a module's data may have wrapped, or may end before the address.
    Range claimed = Range::between(answer.start, answer.start + text.size);
    if (status == KSYMRES_STATUS_CORE) {
        answer.lifetime = Lifetime::forever;
    } else if (status == KSYMRES_STATUS_MODULE) {
        answer.lifetime = Lifetime::modules;
        // The next symbol may be in another region, and other modules' memory may lie between.
        claimed = claimed.clipped_to(page_of(address));
    } else {
        answer.lifetime = Lifetime::bpf;
        // The kernel counts the byte after a symbol too, so the first may be its neighbour's.
        claimed = Range::between(claimed.start + 1, claimed.end());
    }
    if (claimed.contains(address) && !marks_section_end(text.name))
        answer.reach = claimed;
    return answer;
}

SprintBackend::SprintBackend(ChangeDetector::Source modules, KallsymsBackend &file, bool may_attach)
    : CoreBackend(
          std::move(modules),
          bpf_change_source(may_attach, [polls = uint64_t{0}]() mutable { return ++polls; })),
      file_(file), bpf_id_changes_(reopened_on_cpu_hotplug(
                       bpf_change_source(may_attach, fingerprint_of_bpf_ids()))) {}

void SprintBackend::begin_call() {
    CoreBackend::begin_call();
    bpf_id_changes_.begin_call();
}

Generation SprintBackend::overall_generation() {
    caller_caches_ = true;
    return {std::max(
                {module_changes_.generation(), bpf_id_changes_.generation(), uncached_generation_}),
            bpf_id_changes_.peek() == 0 && !may_list_bpf_programs()};
}

void SprintBackend::resolve(std::span<const uint64_t> addresses, std::span<Answer> answers) {
    const uint64_t modules = saw_module_ ? module_changes_.generation() : 0;
    // Without a counter, every poll reports a change, so the answer would not be worth caching.
    const uint64_t bpf = saw_bpf_ && bpf_changes_.generation() ? bpf_changes_.peek() : 0;
    sprint_symbols(addresses, answers);
    for (Answer &answer : answers) {
        if (answer.lifetime != Lifetime::modules && answer.lifetime != Lifetime::bpf)
            continue;
        const bool is_bpf = answer.lifetime == Lifetime::bpf;
        (is_bpf ? saw_bpf_ : saw_module_) = true;
        answer.generation = is_bpf ? bpf : modules;
        // A program that comes and goes between two polls would leave the generation as it was.
        if (is_bpf && caller_caches_)
            bpf_id_changes_.generation();
        if (is_bpf && (bpf != 0 || caller_caches_) && !may_cache_bpf(answer))
            answer.generation = 0;
        if (answer.generation == 0)
            answer.lifetime = Lifetime::call;
    }
}

void SprintBackend::add_modules(KernelMap &map, const Scope &scope) {
    const size_t first = map.images.size();
    file_.add_modules(map, scope);
    for (size_t i = first; scope.details && i < map.images.size(); ++i)
        probe_text_end(map.images[i]);
}

// /proc/kallsyms may not show where a module's text ends, but the size of its last function does.
void SprintBackend::probe_text_end(Image &image) {
    if (!image.module.complete || image.module.text()->range.size != 0)
        return;
    size_t last = image.symbols.size();
    while (last != 0 && !is_text_type(image.symbols.type(last - 1)))
        --last;
    if (last == 0)
        return;
    const Answer function = resolve_one(image.symbols.address(last - 1));
    if (function.module != image.module.name || !function.size)
        return;
    Range &text = image.module.regions.front().range;
    text = Range::between(text.start, function.start + *function.size);
    for (Range &extent : image.extents)
        if (extent.contains(function.start))
            extent = Range::between(extent.start, std::max(extent.end(), text.end()));
}

// With the size that %pS gives it. Nothing if no BPF code is there now.
std::optional<Span> SprintBackend::bpf_code_at(uint64_t start) {
    const Answer answer = resolve_one(start + 1);
    if (answer.status != KSYMRES_STATUS_BPF)
        return std::nullopt;
    Span span{{answer.start, answer.size.value_or(0)},
              answer.start,
              answer.size,
              answer.status,
              std::string(answer.name),
              std::string(answer.module)};
    // Most kernels count the byte after the code too, which may be a return address.
    if (const Answer after = resolve_one(span.reach.end()); after.start == span.start)
        ++span.reach.size;
    return span;
}

// bpf() or the file tells where the code is, and %pS its name and size.
void SprintBackend::add_bpf(KernelMap &map, const Scope &scope) {
    const std::optional<bool> listed = kallsyms_lists_bpf();
    if (listed == false)
        return;
    const std::optional<std::vector<uint32_t>> ids = listed ? bpf_program_ids() : std::nullopt;
    if (!ids || may_have_bpf_trampolines(*ids)) {
        file_.add_bpf(map, scope);
        for (Span &span : map.spans)
            if (scope.details && span.is_reach_guessed)
                if (auto code = bpf_code_at(span.start); code && code->name == span.name)
                    span = std::move(*code);
        return;
    }
    std::vector<Span> spans;
    for (const Range function : bpf_functions(*ids))
        if (std::optional<Span> code = bpf_code_at(function.start))
            spans.push_back(std::move(*code));
    add_bpf_spans(map, std::move(spans));
}

} // namespace ksr
