// SPDX-License-Identifier: MIT
#include "oops/pointer/open_explainer.hpp"

#include "host/host.hpp"
#include "oops/allocators/open_reader.hpp"

namespace ksr {
namespace {

class SymbolizerNames final : public Names {
public:
    explicit SymbolizerNames(const Symbolizer &symbolizer) : symbolizer_(symbolizer) {}

    void resolve(std::span<const uint64_t> addresses, std::vector<Symbol> &symbols) override {
        symbolizer_.resolve(addresses, symbols);
    }

    void lookup(const std::string &pattern, const Symbolizer::EntryVisitor &visit) override {
        symbolizer_.lookup(pattern.c_str(), visit);
    }

private:
    const Symbolizer &symbolizer_;
};

} // namespace

Explainer open_explainer(const Symbolizer *symbolizer, const char *machine) {
    Explainer::Kernel kernel{.target = symbolizer ? symbolizer->target() : running_target(),
                             .is_running =
                                 symbolizer ? symbolizer->source().is_running_kernel() : !machine};
    if (machine) {
        const Target named = Target::of_machine(machine, kernel.target.text_start);
        if (Target::of_machine(machine).architecture == Architecture::unknown)
            throw Error(
                EINVAL,
                "'" + std::string(machine) +
                    "' is not a machine such as x86_64, aarch64, riscv64, ppc64le or s390x");
        require(!symbolizer || kernel.target.architecture == Architecture::unknown ||
                    kernel.target.is(named.architecture, named.word_size),
                "the symbols are those of another kind of machine");
        kernel.target = named;
    }

    const Target target = kernel.target;
    if (symbolizer && kernel.is_running)
        kernel.open_reader = [target] { return open_running_reader(target); };
    else if (Dump *dump = symbolizer ? symbolizer->source().dump() : nullptr)
        kernel.open_reader = [=] { return open_dumped_reader(*dump, symbolizer->resolver()); };
    if (symbolizer) {
        kernel.owned_names = std::make_shared<SymbolizerNames>(*symbolizer);
        kernel.names = kernel.owned_names.get();
    }
    return Explainer(std::move(kernel));
}

} // namespace ksr
