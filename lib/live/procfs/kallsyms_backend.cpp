// SPDX-License-Identifier: MIT
#include "live/procfs/kallsyms_backend.hpp"

#include "base/error.hpp"
#include "host/bpf_changes.hpp"
#include "host/bpf_programs.hpp"
#include "host/module_changes.hpp"
#include "live/kernel_features.hpp"
#include "live/procfs/kallsyms_copy.hpp"

#include <algorithm>

namespace ksr {
namespace {

// Regions have sizes only before Linux 6.4, and all those kernels have the older rule.
Image with_regions(const ListedModule &listed, SymbolTable symbols) {
    Image image =
        Image::of_module(describe_module(listed, modules_are_contiguous()), std::move(symbols));
    // Until it has loaded, two neighbours of one type may be in a region and in its init
    // counterpart, with other modules in between.
    if (!listed.live || may_have_init_symbols(image)) {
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

KallsymsBackend::KallsymsBackend(bool may_attach, bool wants_guesses)
    : CoreBackend(procfs_module_change_source(),
                  bpf_change_source(may_attach, fingerprint_of_bpf_ids())),
      wants_guesses_(wants_guesses) {}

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
std::string KallsymsBackend::read_text(bool with_bpf) {
    try {
        return KallsymsFile().read(with_bpf);
    } catch (const Error &) {
        if (!opened_)
            throw;
        return opened_->read(with_bpf);
    }
}

void KallsymsBackend::read(bool needs_bpf) {
    const uint64_t module_generation = module_changes_.polled_generation();
    const uint64_t bpf_generation = bpf_changes_.generation();
    std::optional<std::vector<uint32_t>> programs = bpf_program_ids();
    // So few cost less than the second reading that a later question would take.
    constexpr size_t few_programs = 500;
    const bool with_bpf = needs_bpf || (programs && programs->size() < few_programs);
    KallsymsCopy copy = copy_kallsyms([&] { return read_text(with_bpf); });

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
    has_bpf_ = with_bpf;
    has_details_ = false;
    read_this_call_ = true;
}

void KallsymsBackend::add_details() {
    for (Image &image : map_.images)
        if (const auto listed = std::ranges::find(modules_, image.module.name, &ListedModule::name);
            listed != modules_.end())
            image = with_regions(*listed, image.symbols);

    std::vector<Range> functions;
    if (has_bpf_ && programs_)
        functions = bpf_functions(*programs_);
    const bool sizes_agree = !functions.empty() && bpf_sizes_are_exact(core().symbols);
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
        read(false);
    return map_.images.front();
}

void KallsymsBackend::keep_current(Lifetime lifetime, bool details) {
    const bool is_bpf = lifetime == Lifetime::bpf;
    const uint64_t read_in = is_bpf ? bpf_generation_ : module_generation_;
    if ((is_bpf && !has_bpf_) || (!read_this_call_ && changes(lifetime).generation() != read_in))
        read(is_bpf);
    if (details && !has_details_)
        add_details();
}

bool KallsymsBackend::is_confirmed(const Answer &answer) const {
    return answer.status == KSYMRES_STATUS_BPF &&
           std::ranges::binary_search(program_starts_, answer.start);
}

void KallsymsBackend::refresh_for(uint64_t address) {
    keep_current(Lifetime::modules, true);
    if (finder_->find(address).status == KSYMRES_STATUS_MODULE || (!programs_ && !wants_guesses_))
        return;
    keep_current(Lifetime::bpf, true);
    // Trampolines come and go with no change in the IDs that bpf() lists.
    if (wants_guesses_ && !read_this_call_ && !is_confirmed(finder_->find(address)) &&
        coarse_time() - read_at_ > unsignalled_bound) {
        read(true);
        add_details();
    }
}

Answer KallsymsBackend::outside_core(uint64_t address, Answer answer) const {
    // Without a size, a module that loads later may take any other page of the symbol's reach.
    if (!answer.size)
        answer.reach = answer.reach.clipped_to(page_of(address));
    if (answer.status == KSYMRES_STATUS_MODULE) {
        answer.generation = module_generation_;
        answer.lifetime = answer.generation != 0 ? Lifetime::modules : Lifetime::call;
    } else if (is_confirmed(answer)) {
        answer.generation = bpf_generation_;
        answer.lifetime = Lifetime::bpf;
    } else {
        answer.lifetime = Lifetime::call;
        answer.guessed = answer.status == KSYMRES_STATUS_BPF;
        if (!programs_)
            answer.reason = "it is not in the kernel or a module, and naming BPF code from "
                            "/proc/kallsyms needs CAP_SYS_ADMIN";
        else if (answer.guessed)
            answer.reason = "/proc/kallsyms has no length for the BPF code before it";
    }
    return answer;
}

void KallsymsBackend::resolve(std::span<const uint64_t> addresses, std::span<Answer> answers) {
    const std::vector<Range> &sections = core().extents;
    const Range image =
        sections.empty() ? Range{} : Range::between(sections.front().start, sections.back().end());
    // Any reading comes first, because it frees the strings of earlier answers.
    for (const uint64_t address : addresses)
        if (!image.contains(address))
            refresh_for(address);
    for (size_t i = 0; i < addresses.size(); ++i) {
        answers[i] = finder_->find(addresses[i]);
        if (!image.contains(addresses[i]))
            answers[i] = outside_core(addresses[i], answers[i]);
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
    // Only the lines that bpf() confirms are known to be in the file still.
    const auto is_all_confirmed = [&] {
        keep_current(Lifetime::bpf, true);
        return program_starts_.size() == map_.spans.size();
    };
    if ((!programs_ || scope.details || !is_all_confirmed()) && !read_this_call_)
        read(true);
    keep_current(Lifetime::bpf, scope.details);
    std::ranges::copy_if(map_.images, std::back_inserter(map.images), &Image::is_label);
    map.spans = map_.spans;
}

} // namespace ksr
