// SPDX-License-Identifier: MIT
#include "live/procfs/kallsyms_backend.hpp"

#include "base/error.hpp"
#include "host/bpf_changes.hpp"
#include "host/bpf_programs.hpp"
#include "host/host.hpp"
#include "host/module_changes.hpp"
#include "live/procfs/kallsyms_copy.hpp"

#include <algorithm>

namespace ksr {
namespace {

// Regions have sizes only before Linux 6.4, and all those kernels have the older rule.
Image with_regions(const ListedModule &listed, SymbolTable symbols) {
    Image image = Image::of_module(describe_module(listed), std::move(symbols));
    // Until it has loaded, two neighbours of one type may be in a region and in its init
    // counterpart, with other modules in between.
    if (!listed.live) {
        image.extents.clear();
        for (size_t i = image.symbols.absolute_count(); i < image.symbols.size(); ++i) {
            if (!is_in_module_memory(image.symbols.type(i)))
                continue;
            const Range page = page_of(image.symbols.address(i));
            if (image.extents.empty() || page.start > image.extents.back().end())
                image.extents.push_back(page);
            image.extents.back().size = page.end() - image.extents.back().start;
        }
    }
    if (const Region *text = image.module.text(); text && text->range.size != 0)
        image.data_rule = DataRule::whole_module;
    return image;
}

} // namespace

KallsymsBackend::KallsymsBackend(bool may_attach)
    : CoreBackend(procfs_module_change_source(),
                  bpf_change_source(may_attach, fingerprint_of_bpf_ids())) {}

uint64_t KallsymsBackend::text_start() {
    if (text_start_ == 0)
        text_start_ = opened_.emplace().text_start();
    return text_start_;
}

void KallsymsBackend::begin_call() {
    CoreBackend::begin_call();
    read_this_call_ = false;
}

Generation KallsymsBackend::overall_generation() {
    return {std::max(module_changes_.generation(), bpf_changes_.generation()),
            bpf_changes_.peek() == 0 && !may_list_bpf_programs()};
}

// The first descriptor is kept for a caller who drops its privilege. It is not the first choice:
// a parent and child that both read it would make the kernel start over for each page.
std::string KallsymsBackend::read_text() {
    try {
        return KallsymsFile().read();
    } catch (const Error &) {
        if (!opened_)
            throw;
        return opened_->read();
    }
}

void KallsymsBackend::read() {
    const uint64_t module_generation = module_changes_.polled_generation();
    const uint64_t bpf_generation = bpf_changes_.generation();
    std::optional<std::vector<uint32_t>> programs = bpf_program_ids();
    KallsymsCopy copy = copy_kallsyms([this] { return read_text(); });

    map_ = std::move(copy.map);
    finder_.emplace(map_);
    modules_ = std::move(copy.modules);
    is_complete_ = copy.complete;
    programs_ = std::move(programs);
    // A module that came during the reading may go again before the next poll, which would then
    // find nothing changed.
    const bool has_newcomer = std::ranges::any_of(map_.modules(""), [&](const Module &module) {
        return std::ranges::count(modules_, module.name, &ListedModule::name) == 0;
    });
    module_generation_ = has_newcomer || !is_complete_ ? 0 : module_generation;
    bpf_generation_ = bpf_generation;
    read_at_ = coarse_time();
    program_starts_.clear();
    has_details_ = false;
    read_this_call_ = true;
}

void KallsymsBackend::add_details() {
    for (Image &image : map_.images)
        if (const auto listed = std::ranges::find(modules_, image.module.name, &ListedModule::name);
            listed != modules_.end())
            image = with_regions(*listed, image.symbols);

    // Before Linux 5.18 the size that %pS prints is not that of the code.
    const bool sizes_agree = !kernel_is_before(5, 18);
    std::vector<Range> functions = bpf_functions(programs_.value_or(std::vector<uint32_t>()));
    std::ranges::sort(functions, {}, &Range::start);
    for (Span &span : map_.spans) {
        const auto code = std::ranges::lower_bound(functions, span.start, {}, &Range::start);
        if (code != functions.end() && code->start == span.start) {
            // The kernel counts the byte after the code too, which may be a return address.
            span.reach = {code->start, code->size + 1};
            span.is_reach_guessed = false;
            span.size = sizes_agree ? std::optional(code->size) : std::nullopt;
            program_starts_.push_back(span.start);
        }
    }
    std::ranges::sort(program_starts_);
    finder_.emplace(map_);
    has_details_ = true;
}

const Image &KallsymsBackend::core() {
    if (!finder_)
        read();
    return map_.images.front();
}

void KallsymsBackend::keep_current(Lifetime lifetime, bool details) {
    const uint64_t read_in = lifetime == Lifetime::bpf ? bpf_generation_ : module_generation_;
    if (!read_this_call_ && changes(lifetime).generation() != read_in)
        read();
    if (details && !has_details_)
        add_details();
}

// Without the right to list programs, the generation itself bounds the age of the copy.
bool KallsymsBackend::is_confirmed(const Answer &bpf_code) const {
    return !programs_ || std::ranges::binary_search(program_starts_, bpf_code.start);
}

bool KallsymsBackend::may_be_stale(const Answer &answer) const {
    if (answer.status == KSYMRES_STATUS_BPF && is_confirmed(answer))
        return false;
    // A program that bpf() no longer lists is about to go. Trampolines may change with no sign.
    return answer.name.starts_with("bpf_prog_") || coarse_time() - read_at_ > unsignalled_bound;
}

void KallsymsBackend::resolve(std::span<const uint64_t> addresses, std::span<Answer> answers) {
    const std::vector<Range> &sections = core().extents;
    const Range image =
        sections.empty() ? Range{} : Range::between(sections.front().start, sections.back().end());
    // Any reading comes first, because it frees the strings of earlier answers.
    for (const uint64_t address : addresses) {
        if (image.contains(address))
            continue;
        keep_current(Lifetime::modules, true);
        if (finder_->find(address).status == KSYMRES_STATUS_MODULE)
            continue;
        keep_current(Lifetime::bpf, true);
        if (!read_this_call_ && may_be_stale(finder_->find(address))) {
            read();
            add_details();
        }
    }
    for (size_t i = 0; i < addresses.size(); ++i) {
        Answer &answer = answers[i] = finder_->find(addresses[i]);
        if (answer.status == KSYMRES_STATUS_CORE)
            continue;
        // Without its size, a symbol's reach is a guess that a new module may prove wrong.
        if (!answer.size)
            answer.reach = answer.reach.clipped_to(page_of(addresses[i]));
        const bool is_bpf = answer.status == KSYMRES_STATUS_BPF;
        if (answer.status == KSYMRES_STATUS_MODULE)
            answer.generation = module_generation_;
        else if (is_bpf && is_confirmed(answer))
            answer.generation = bpf_generation_;
        answer.lifetime = answer.generation == 0 ? Lifetime::call
                          : is_bpf               ? Lifetime::bpf
                                                 : Lifetime::modules;
    }
}

void KallsymsBackend::add_modules(KernelMap &map, const Scope &scope) {
    if (!finder_ && std::ranges::none_of(read_proc_modules(), scope.module, &ListedModule::name))
        return;
    module_changes_.polled_generation();
    keep_current(Lifetime::modules, scope.details);
    if (!is_complete_)
        throw Error(EAGAIN, "modules kept changing while /proc/kallsyms was read; try again");
    std::ranges::copy_if(map_.images, std::back_inserter(map.images),
                         [](const Image &image) { return !image.is_core() && !image.is_label(); });
}

void KallsymsBackend::add_bpf(KernelMap &map, const Scope &scope) {
    // Nobody asks for a listing often enough to want one that may be seconds old.
    if ((!programs_ || scope.details) && !read_this_call_)
        read();
    keep_current(Lifetime::bpf, scope.details);
    std::ranges::copy_if(map_.images, std::back_inserter(map.images), &Image::is_label);
    map.spans = map_.spans;
}

} // namespace ksr
