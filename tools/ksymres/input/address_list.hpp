// SPDX-License-Identifier: MIT
#pragma once

#include "base/failure.hpp"
#include "core/address_text.hpp"
#include "core/target.hpp"
#include "source/symbolizer.hpp"

#include <functional>
#include <vector>

namespace ksr::tool {

// For a message. A long one is cut.
std::string quote_token(std::string_view token);

// Splits text into addresses, and tells the user of the tokens that are none.
class AddressList {
public:
    // Called before each message, so that the caller can answer what came before it. The token is
    // not empty if it stands for an address whose value is not known.
    using Interruption = std::function<void(std::string_view withheld)>;

    // What the user should do instead, given the first token that is no address.
    using Adviser = std::function<std::string(std::string_view token)>;

    // The origin is a file's name for messages, or empty for arguments, which have no lines.
    AddressList(std::string origin, Interruption interrupt, Adviser advise)
        : origin_(std::move(origin)), interrupt_(std::move(interrupt)), advise_(std::move(advise)) {
    }

    // From then on, numbers are read as that kernel's. It is asked only about unusual ones.
    void set_kernel(const Symbolizer &resolver) { resolver_ = &resolver; }
    // For a kernel that is not the running one, whose word size is cheap to learn.
    void set_target(const Target &target) { target_ = target; }

    // Decimals that may have been rounded are then taken as they are, and noted in `guessed`.
    void allow_guesses() { allows_guesses_ = true; }

    // Shows it text that is yet to be read. One exact decimal proves that the list was not rounded.
    void preview(std::string_view text);
    // Appends to `addresses`. Pieces may end anywhere between tokens.
    void read(std::string_view text);
    void read_argument(std::string_view text);

    // Says what could only be told at the end, and returns the status that the input deserves.
    ExitStatus finish();

    std::vector<uint64_t> addresses;
    std::vector<size_t> guessed; // indexes into them; empty both together

private:
    void add(uint64_t value);
    ParsedAddress parse(std::string_view token) const;
    bool explain_per_cpu(std::string_view token, uint64_t value);
    void tell(std::string_view token, const std::string &problem);
    void take_rounded(std::string_view token, uint64_t value);
    void take(std::string_view token);
    void report(std::string_view token, ParsedAddress::Verdict verdict);

    std::string origin_;
    Interruption interrupt_;
    Adviser advise_;
    const Symbolizer *resolver_ = nullptr;
    std::optional<Target> target_;
    std::optional<uint64_t> per_cpu_end_;
    std::string advice_;
    size_t line_ = 1;
    bool in_comment_ = false;
    size_t bad_tokens_ = 0;
    bool any_hashed_ = false;
    bool any_withheld_ = false;
    std::string_view unpreviewed_; // the text that is being read, until it has been previewed
    bool allows_guesses_ = false;
    bool any_rounded_ = false;
    bool any_exact_decimal_ = false;
};

} // namespace ksr::tool
