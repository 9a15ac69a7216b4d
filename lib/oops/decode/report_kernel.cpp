// SPDX-License-Identifier: MIT
#include "oops/decode/report_kernel.hpp"

#include "base/escape.hpp"
#include "base/words.hpp"
#include "oops/allocators/open_reader.hpp"
#include "saved/dump/dump.hpp"

namespace ksr {

using namespace words;

KernelCode *ReportKernel::linked() {
    KernelCode *kernel = sources_.kernel_code(*boot_);
    return kernel && !boot_->contradicts_build(kernel->symbols.kernel()) ? kernel : nullptr;
}

void ReportKernel::update(const Boot &boot, std::string_view line, std::string_view message) {
    boot_ = &boot;
    // Only a kernel address or a timestamp makes a line unlike those of every other boot.
    if (contains(message, " ffff") || contains(message, ":ffff"))
        sources_.seek_in_running_log(boot, message);
    else if (line.starts_with('[') && line != message)
        sources_.seek_in_running_log(boot, line);
    offered_ = sources_.match_for(boot);
    choose_match();
}

void ReportKernel::choose_match() {
    match_ = offered_;
    proof_ = match_.proof(*boot_);
    const KernelCode *kernel = slide_in_code_ ? linked() : nullptr;
    if (offered_.evidence > BootMatch::assumed || !kernel)
        return;
    // If the symbols at hand have the same slide, they are the better: they may have modules.
    const uint64_t text_start = kernel->symbols.kernel().text_start + *slide_in_code_;
    if (!proof_ || offered_.resolver->kernel().text_start != text_start) {
        match_ = {&kernel->symbols, BootMatch::code, *slide_in_code_, true};
        proof_ = match_.proof(*boot_);
    }
}

void ReportKernel::learn_slide(const Code &code, const FunctionOffset &trap,
                               const OopsFormat &format) {
    if (offered_.evidence > BootMatch::assumed || !format.slide_from_code || !trap.module.empty())
        return;
    if (KernelCode *kernel = linked())
        if (const auto slide = kernel->slide_in(code, trap, format))
            slide_in_code_ = slide;
    choose_match();
}

std::string ReportKernel::describe_slide() {
    if (!proof_) {
        const bool lacks_symbols = !offered_.resolver || (offered_.is_other_kernel && !linked());
        return "slide: not known, so no register is named; " +
               (lacks_symbols
                    ? offered_.why_not
                    : std::string("nothing in the report shows it: add the log's Kernel Offset "
                                  "line if it has one, or give --slide or that boot's --snapshot"));
    }
    std::string number;
    if (match_.evidence == BootMatch::kernel_offset)
        number = hex(boot_->kernel_offset->slide) + ", ";
    else if (const KernelCode *kernel = linked())
        number = hex(match_.resolver->kernel().text_start + match_.shift -
                     kernel->symbols.kernel().text_start) +
                 ", ";
    return "slide: " + number + "from " + proof_;
}

void ReportKernel::resolve(std::span<const uint64_t> addresses, std::vector<Symbol> &symbols) {
    match_.resolve(addresses, symbols, 0);
}

void ReportKernel::lookup(const std::string &pattern,
                          const std::function<void(const ksymres_entry &)> &visit) {
    match_.resolver->lookup(pattern.c_str(), visit);
}

bool ReportKernel::has_symbols_of_boot() const {
    return proof_ && match_.shift == 0 && !match_.core_only;
}

Explanation ReportKernel::explain_by_dump(uint64_t value, Dump &dump) {
    if (!dump_explainer_)
        dump_explainer_.emplace(
            Explainer::Kernel{dump.target(), this, [&dump, symbolizer = match_.resolver] {
                                  return open_dumped_reader(dump, symbolizer->resolver());
                              }});
    Explanation found = dump_explainer_->explain(value);
    // Memory may have changed hands between the report and the dump.
    if (found.kind == KSYMRES_KIND_SLAB || found.kind == KSYMRES_KIND_VMALLOC ||
        found.kind == KSYMRES_KIND_STACK || found.kind == KSYMRES_KIND_TRAMPOLINE)
        found.description = "in the dump, " + found.description;
    return found;
}

Explanation ReportKernel::explain(uint64_t value, const OopsFormat &format, unsigned virtual_bits) {
    if (Dump *dump = has_symbols_of_boot() ? match_.resolver->source().dump() : nullptr)
        return explain_by_dump(value, *dump);
    Target target = format.target;
    // Other architectures word a fault as this one does, so the symbols know better. The running
    // kernel does not, unless the text points to it.
    if (offered_.resolver && !offered_.is_other_kernel &&
        (proof_ || !boot_->release.empty() || !offered_.resolver->source().is_running_kernel())) {
        const Target known = offered_.resolver->target();
        target = known.architecture != Architecture::unknown ? known : target;
        target.text_start = known.text_start;
    }
    return Explainer({.target = target,
                      .names = proof_ ? static_cast<Names *>(this) : nullptr,
                      .virtual_bits = virtual_bits})
        .explain(value);
}

CodePlace ReportKernel::place_of(const FunctionOffset &trap) {
    CodePlace place{trap.function, trap.offset, trap.size};
    place.name_absolute = [this](uint64_t address) {
        return proof_ ? printable(text_at(address)) : "";
    };

    // Distances within the core are the same in every boot. Those from a module are not.
    const bool is_same_boot = has_symbols_of_boot();
    const Symbolizer *resolver = is_same_boot ? match_.resolver : nullptr;
    if (!resolver && trap.module.empty())
        resolver = linked()                   ? &linked()->symbols
                   : offered_.is_other_kernel ? nullptr
                                              : offered_.resolver;
    if (!resolver)
        return place;
    // Without its size, the function may be another build's.
    place.address = trap.size != 0 ? address_of(trap, *resolver) : std::nullopt;
    place.name = [=](uint64_t address) {
        const Symbol symbol = resolver->resolve(address);
        return is_same_boot || symbol.status == KSYMRES_STATUS_CORE
                   ? printable(
                         symbol_text(symbol, symbol.offset == 0 ? KSYMRES_FORMAT_NAME_ONLY : 0))
                   : "";
    };
    return place;
}

} // namespace ksr
