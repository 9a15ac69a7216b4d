// SPDX-License-Identifier: MIT
#pragma once

#include "oops/allocators/finders.hpp"

namespace ksr {

// Says what values are: by their symbols, by the number alone, and by the kernel's records.
class Explainer {
public:
    // Returns the records of the kernel, or throws an Error that says why there are none.
    using ReaderOpener = std::function<std::unique_ptr<StructReader>()>;
    // Returns false to end the walk.
    using Visitor = std::function<bool(uint64_t value, const Explanation &)>;

    struct Kernel {
        Target target;
        Names *names = nullptr;
        ReaderOpener open_reader; // empty for a kernel that is known only from files or a log
        bool is_running = false;
        unsigned virtual_bits = 0;          // if a report shows it
        std::shared_ptr<Names> owned_names; // if nothing else keeps `names` alive
    };

    explicit Explainer(Kernel kernel);

    void explain(std::span<const uint64_t> values, const Visitor &visit);
    Explanation explain(uint64_t value);

private:
    Explanation explain(uint64_t value, const Symbol &symbol);
    Finding explain_as_number(uint64_t value);
    Finding explain_address(uint64_t address, const Symbol &symbol);
    Finding search_allocators(uint64_t address);
    Explanation explain_unknown(uint64_t address, const Symbol &symbol);
    StructReader *reader();

    Kernel kernel_;
    const Machine &machine_;
    AddressSpace space_;
    bool paging_is_sought_ = false;
    bool reader_is_sought_ = false;
    std::unique_ptr<StructReader> reader_;
    std::string why_no_reader_;

    struct Finder {
        const char *subject;                      // as in "not among its stacks"
        std::unique_ptr<AllocationFinder> finder; // null if this kernel's cannot be read
        bool has_searched = false;                // for the last address
    };
    std::vector<Finder> finders_; // of this call
};

const char *kind_name(unsigned kind);

} // namespace ksr
