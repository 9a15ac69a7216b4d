// SPDX-License-Identifier: MIT
//
// The router: it sends each address, by where it lies, to whatever can name it.
#include "live/live_source.hpp"

#include "host/host.hpp"
#include "kernel/structs.hpp"
#include "live/core_index.hpp"

namespace ksr {
namespace {

// Below this lie user space, the heap and, on x86-64, every stack, but no code and no symbol.
uint64_t lowest_symbol_address(const Target &target) {
    if (target.is(Architecture::x86, 8))
        return 0xffffffff80000000;
    if (target.is(Architecture::arm, 8))
        return 0xffff800000000000;
    return target.word_size == 8 && !target.may_be_kernel(1) ? uint64_t{1} << 63 : 0;
}

class LiveSource final : public SymbolSource {
public:
    explicit LiveSource(const LiveOptions &options) : chain_(options) {}

    ksymres_backend backend() const override { return chain_.kind(); }
    bool is_running_kernel() const override { return true; }
    uint64_t lowest_address() const override { return lowest_symbol_address(running_target()); }
    void begin_call() override { chain_.begin_call(); }

    uint64_t generation(Lifetime lifetime) override {
        return with_loaded_code([&](Backend &code) { return code.changes(lifetime).generation(); });
    }

    uint64_t peek_generation(Lifetime lifetime) const noexcept override {
        Backend *code = chain_.chosen_loaded_code();
        return code ? code->changes(lifetime).peek() : 0;
    }

    Generation overall_generation() override {
        return with_loaded_code([](Backend &code) { return code.overall_generation(); });
    }

    void resolve(std::span<const uint64_t> addresses, std::span<Answer> answers) override {
        chain_.attempt([&] { route(addresses, answers); });
    }

    std::unique_ptr<const BucketTable> core_table() override try {
        return chain_.attempt([&] {
            if (!index_.load()) {
                if (chain_.core().needs_core_table())
                    return chain_.file().core().to_buckets();
                if (chain_.memory())
                    index_.load_or_build();
            }
            const Image *core = index_.for_addresses();
            return core ? core->to_buckets() : nullptr;
        });
    } catch (const Error &) {
        return nullptr; // it would only have saved time
    }

    KernelIdentity identify() override {
        const uint64_t text_start = chain_.attempt([&] { return chain_.core().text_start(); });
        return {kernel_release(), kernel_build_id(), boot_id(), text_start,
                running_target(text_start)};
    }

    std::vector<Module> modules(std::string_view name) override {
        auto found = with_loaded_code([&](Backend &code) { return code.modules(name); });
        for (Module &module : found)
            add_build_id(module);
        return found;
    }

    KernelMap map(const Scope &wanted) override {
        // Picking out a few names is quicker than copying whole tables, unless more are to come.
        Scope scope = wanted;
        if (std::exchange(has_listed_, true))
            scope.prefix = {};
        KernelMap map;
        if (scope.core)
            map.images.push_back(chain_.attempt([&] { return index_.for_names(scope.prefix); }));
        if (scope.core && scope.details && index_.contradicts_kernel())
            throw Error(EBADMSG, "/proc/kallsyms does not agree with the running kernel's %pS, so "
                                 "a copy would give wrong names; is a file mounted over it?");
        const auto add = [&](Backend &code, auto part) {
            KernelMap longer = map; // so that an attempt that fails leaves nothing behind
            (code.*part)(longer, scope);
            map = std::move(longer);
        };
        if (scope.module)
            with_loaded_code([&](Backend &code) { add(code, &Backend::add_modules); });
        // Only the kernel's own list has the trampolines, and reading the file for them is slow.
        if (scope.bpf)
            chain_.attempt([&] {
                Backend *copies = chain_.copies();
                or_from_file(copies ? *copies : chain_.loaded_code(),
                             [&](Backend &code) { add(code, &Backend::add_bpf); });
            });
        if (scope.details) {
            map.identity = identify();
            strip_suffixes(map);
            for (Image &image : map.images)
                if (!image.is_core() && !image.is_label())
                    add_build_id(image.module);
        }
        return map;
    }

private:
    static void add_build_id(Module &module) {
        if (module.build_id.empty())
            module.build_id = module_build_id(module.name);
    }

    // Falls back on /proc/kallsyms while the kernel's tables change too fast to be copied.
    template <class Action>
    std::invoke_result_t<Action, Backend &> or_from_file(Backend &code, Action action) {
        try {
            return action(code);
        } catch (const TornRead &) {
            return action(chain_.file());
        }
    }

    template <class Action>
    std::invoke_result_t<Action, Backend &> with_loaded_code(Action action) {
        return chain_.attempt([&] { return or_from_file(chain_.loaded_code(), action); });
    }

    std::optional<Answer> find_in_index(uint64_t address) const {
        if (const Image *core = index_.for_addresses())
            for (const Range section : core->extents)
                if (section.contains(address))
                    return core->find(address, section);
        return std::nullopt;
    }

    void route(std::span<const uint64_t> addresses, std::span<Answer> answers) {
        CoreBackend &core = chain_.core();
        if (core.needs_core_table())
            index_.load();
        for_core_.clear();
        for_loaded_code_.clear();
        for (size_t i = 0; i < addresses.size(); ++i) {
            if (const std::optional<Answer> indexed = find_in_index(addresses[i]))
                answers[i] = *indexed;
            else
                (core.can_name(addresses[i]) ? for_core_ : for_loaded_code_).add(i);
        }
        // This comes first, since finding the suffix rule ends the core backend's strings.
        for_loaded_code_.resolve_with(addresses, answers, [&](auto asked, auto answered) {
            // Whoever asks for a stack is likely to ask for thousands. Attaching costs little
            // beside the first copy of a module's table, and then no later stack needs a poll.
            if (addresses.size() > 1)
                chain_.loaded_code().changes(Lifetime::modules).open_counter_early();
            or_from_file(chain_.loaded_code(),
                         [&](Backend &code) { code.resolve(asked, answered); });
            for (Answer &answer : answered)
                strip_suffix(answer);
        });
        for_core_.resolve_with(addresses, answers,
                               [&](auto asked, auto answered) { core.resolve(asked, answered); });
    }

    void strip_suffix(Answer &answer) {
        if (answer.status == KSYMRES_STATUS_MODULE && may_lose_suffix(answer.name)) {
            index_.load_or_build();
            answer.name = index_.suffix_rule().apply(answer.name);
        }
    }

    // A map with details is made to name addresses, as in a snapshot or a history.
    void strip_suffixes(KernelMap &map) {
        if (map.images.empty() || !kernel_is_built_by_clang())
            return;
        chain_.attempt([&] { index_.load_or_build(); });
        for (Image &image : map.images)
            image = index_.suffix_rule().apply(std::move(image));
    }

    BackendChain chain_;
    CoreIndex index_{chain_};
    bool has_listed_ = false;
    SubBatch for_core_;
    SubBatch for_loaded_code_;
};

} // namespace

std::unique_ptr<SymbolSource> open_live_source(const LiveOptions &options) {
    return std::make_unique<LiveSource>(options);
}

} // namespace ksr
