// SPDX-License-Identifier: MIT
#include "live/ebpf/lookup_program.hpp"
#include "live/sprint_backend.hpp"

namespace ksr {
namespace {

// It is asked of modules only where there can be none.
ChangeDetector::Source no_modules() {
    return {.poll = [](bool) { return PollResult{}; }};
}

class BpfBackend final : public SprintBackend {
public:
    BpfBackend(std::shared_ptr<LookupProgram> lookup, KallsymsBackend &file, bool may_attach)
        : SprintBackend(no_modules(), file, may_attach), lookup_(std::move(lookup)) {}

    bool can_name(uint64_t address) override { return lookup_->is_safe(address); }
    bool names_loaded_code() override { return lookup_->kernel_lacks_modules(); }
    uint64_t text_start() override { return lookup_->text_start(); }

private:
    void sprint_symbols(std::span<const uint64_t> addresses, std::span<Answer> answers) override {
        texts_.resize(addresses.size());
        lookup_->name(addresses, texts_);
        for (size_t i = 0; i < addresses.size(); ++i) {
            const uint64_t address = addresses[i];
            const std::optional<SymbolText> text = parse_symbol(texts_[i]);
            answers[i] = !text ? Answer{.reach = {address, 1}}
                               : answer_from_text(address, *text,
                                                  lookup_->is_core(address) ? KSYMRES_STATUS_CORE
                                                                            : KSYMRES_STATUS_BPF);
        }
    }

    std::shared_ptr<LookupProgram> lookup_;
    std::vector<std::string_view> texts_;
};

} // namespace

std::unique_ptr<CoreBackend> open_bpf_backend(std::shared_ptr<LookupProgram> lookup,
                                              KallsymsBackend &file, bool may_attach) {
    return std::make_unique<BpfBackend>(std::move(lookup), file, may_attach);
}

} // namespace ksr
