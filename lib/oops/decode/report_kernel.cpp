// SPDX-License-Identifier: MIT
#include "oops/decode/report_kernel.hpp"

#include "base/error.hpp"
#include "base/escape.hpp"
#include "oops/allocators/open_reader.hpp"
#include "saved/dump/dump.hpp"
#include "source/open_source.hpp"
#include "source/symbolizer.hpp"

#include <algorithm>
#include <numeric>
#include <sys/klog.h>
#include <utility>

namespace ksr {
namespace {

// Empty if the caller may not read it.
std::string read_running_log() {
    constexpr int read_all = 3, buffer_size = 10;
    // Each line gains a prefix as it is read.
    std::string log(2 * std::clamp(klogctl(buffer_size, nullptr, 0), 0, 256 << 20), '\0');
    log.resize(std::max(klogctl(read_all, log.data(), log.size()), 0));
    return log;
}

// Nothing unless exactly one function has that name and size.
std::optional<uint64_t> address_of(const Trap &trap, const Symbolizer &resolver) {
    std::vector<uint64_t> starts;
    if (!trap.function.empty())
        resolver.lookup(
            ((trap.module.empty() ? "vmlinux" : trap.module) + ':' + trap.function).c_str(),
            [&](const ksymres_entry &entry) { starts.push_back(entry.address); });
    std::erase_if(starts,
                  [&](uint64_t start) { return resolver.resolve(start).size != trap.size; });
    return starts.size() == 1 ? std::optional(starts[0] + trap.offset) : std::nullopt;
}

// The kernel patches its code as it boots, but not most of it.
bool is_mostly_same(std::string_view one, std::string_view other) {
    return one.size() == other.size() &&
           2 * std::inner_product(one.begin(), one.end(), other.begin(), size_t{0}, std::plus(),
                                  std::equal_to()) >
               one.size();
}

} // namespace

ReportKernel::LinkedKernel::LinkedKernel(const std::string &file)
    : path(file), resolver({KSYMRES_BACKEND_VMLINUX, file}) {}

ReportKernel::LinkedKernel *ReportKernel::linked() {
    if (!std::exchange(linked_is_sought_, true)) {
        try {
            if (const std::string path = sources_.kernel_file(*boot_); !path.empty())
                linked_.emplace(path);
        } catch (const Error &) {
            // The sources have told of it.
        }
    }
    return linked_ && !boot_->contradicts_build(linked_->resolver.kernel()) ? &*linked_ : nullptr;
}

void ReportKernel::update(const Boot &boot, std::string_view line, std::string_view message) {
    boot_ = &boot;
    offered_ = sources_.match_for(boot);
    if (offered_.evidence == BootMatch::assumed && offered_.resolver->kernel().boot_id &&
        !evidence_for_placement())
        is_in_running_log_ = running_log_has(line, message);
    choose_placement();
}

// Only a kernel address or a timestamp makes a line unlike those of every other boot.
bool ReportKernel::running_log_has(std::string_view line, std::string_view message) {
    const bool has_address =
        message.find(" ffff") != message.npos || message.find(":ffff") != message.npos;
    if (!has_address && !(line.starts_with('[') && line != message))
        return false;
    // The log grows while `dmesg -w` runs.
    if (const time_t now = time(nullptr); std::exchange(running_log_time_, now) != now)
        running_log_ = read_running_log();
    return running_log_.find(has_address ? message : line) != std::string::npos;
}

void ReportKernel::choose_placement() {
    match_ = offered_;
    evidence_ = evidence_for_placement();
    if (offered_.evidence > BootMatch::assumed || !slide_in_code_ || !linked())
        return;
    // If the symbols at hand have the same slide, they are the better: they may have modules.
    const uint64_t text_start = linked_->resolver.kernel().text_start + *slide_in_code_;
    if (!evidence_ || offered_.resolver->kernel().text_start != text_start) {
        match_ = {&linked_->resolver, BootMatch::given, *slide_in_code_, true};
        evidence_ = "an address in the Code: bytes";
    }
}

const char *ReportKernel::evidence_for_placement() const {
    switch (offered_.evidence) {
    case BootMatch::none:
        return nullptr;
    case BootMatch::given:
        return "--slide";
    case BootMatch::kernel_offset:
        return "the Kernel Offset line";
    case BootMatch::names:
        return "a name beside an address";
    case BootMatch::assumed:
        break;
    }
    const ksymres_backend backend = offered_.resolver->backend();
    if (backend == KSYMRES_BACKEND_VMCORE || backend == KSYMRES_BACKEND_SNAPSHOT)
        return backend == KSYMRES_BACKEND_VMCORE ? "the dump" : "the snapshot";
    if (backend == KSYMRES_BACKEND_VMLINUX)
        return boot_->is_from_kernel ? "the image, which has no KASLR" : nullptr;
    // A list of symbols does not say which boot it is of, if any.
    const char *boot_id = offered_.resolver->kernel().boot_id;
    if (!boot_id)
        return nullptr;
    return is_in_running_log_ || boot_->boot_id == boot_id
               ? "the running kernel, whose report this is"
               : nullptr;
}

void ReportKernel::learn_slide(const Code &code, const Trap &trap, const OopsFormat &format) {
    if (offered_.evidence > BootMatch::assumed || !format.slide_from_code || !trap.module.empty() ||
        !linked())
        return;
    const auto address = address_of(trap, linked_->resolver);
    if (!address)
        return;
    if (!linked_->bytes)
        linked_->bytes.emplace(linked_->path);
    const std::string bytes = linked_->bytes->read(*address - code.trap, code.bytes.size());
    if (!is_mostly_same(code.bytes, bytes))
        return;
    // No image is larger, and most are far smaller.
    const Range image{linked_->resolver.kernel().text_start, 256 << 20};
    if (const auto slide = format.slide_from_code(code.bytes, bytes, image))
        slide_in_code_ = slide;
    choose_placement();
}

std::string ReportKernel::describe_slide() {
    if (!evidence_) {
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
    else if (const LinkedKernel *kernel = linked())
        number = hex(match_.resolver->kernel().text_start + match_.shift -
                     kernel->resolver.kernel().text_start) +
                 ", ";
    return "slide: " + number + "from " + evidence_;
}

void ReportKernel::resolve(std::span<const uint64_t> addresses, std::vector<Symbol> &symbols) {
    match_.resolve(addresses, symbols, 0);
}

void ReportKernel::lookup(const std::string &pattern,
                          const std::function<void(const ksymres_entry &)> &visit) {
    match_.resolver->lookup(pattern.c_str(), visit);
}

bool ReportKernel::has_symbols_of_boot() const {
    return evidence_ && match_.shift == 0 && !match_.core_only;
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

Explanation ReportKernel::explain(uint64_t value, const OopsFormat &format) {
    if (Dump *dump = has_symbols_of_boot() ? match_.resolver->source().dump() : nullptr)
        return explain_by_dump(value, *dump);
    Target target = format.target;
    // Other architectures word a fault as this one does.
    if (offered_.resolver && !offered_.is_other_kernel) {
        const Target known = offered_.resolver->target();
        target = known.architecture != Architecture::unknown ? known : target;
        target.text_start = known.text_start;
    }
    return Explainer({target, evidence_ ? static_cast<Names *>(this) : nullptr}).explain(value);
}

CodePlace ReportKernel::place_of(const Trap &trap) {
    CodePlace place{trap.function, trap.offset, trap.size};
    place.name_absolute = [this](uint64_t address) {
        return evidence_ ? printable(text_at(address)) : "";
    };

    // Distances within the core are the same in every boot. Those from a module are not.
    const bool is_same_boot = has_symbols_of_boot();
    const Symbolizer *resolver = is_same_boot ? match_.resolver : nullptr;
    if (!resolver && trap.module.empty())
        resolver = linked()                   ? &linked_->resolver
                   : offered_.is_other_kernel ? nullptr
                                              : offered_.resolver;
    if (!resolver)
        return place;
    place.address = address_of(trap, *resolver);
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
