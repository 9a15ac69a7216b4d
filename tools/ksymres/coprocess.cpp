// SPDX-License-Identifier: MIT
#include "ksymres/coprocess.hpp"

#include "base/input.hpp"
#include "base/number.hpp"
#include "ksymres/input/address_list.hpp"
#include "print/symbol_writer.hpp"

#include "base/version.hpp"
#include <algorithm>

namespace ksr::tool {
namespace {

constexpr size_t longest_request = 16 << 20;

uint64_t address_in(std::string_view word) {
    const auto address = word.size() == 16 ? parse_sixteen_digits(word.data()) : std::nullopt;
    if (const auto value = address ? address : parse_hex(word))
        return *value;
    throw Error(EINVAL, quote_token(word) + " is not an address in hex");
}

void put_short_record(JsonWriter &json, const ksymres_symbol &symbol) {
    if (!symbol.name) {
        json.null();
        return;
    }
    json.begin_object().field("name", std::string_view(symbol.name, symbol.name_length));
    json.field("offset", symbol.offset);
    if (!(symbol.flags & KSYMRES_SYMBOL_NO_SIZE))
        json.field("size", symbol.size);
    if (symbol.module)
        json.field("module", symbol.module);
    if (symbol.status == KSYMRES_STATUS_BPF)
        json.field("bpf", true);
    if (symbol.flags & KSYMRES_SYMBOL_FREED)
        json.field("freed", true);
    if (symbol.flags & KSYMRES_SYMBOL_GUESSED)
        json.field("guessed", true);
    json.end_object();
}

class Responder {
public:
    explicit Responder(SourceOptions source) : source_(std::move(source)) {
        source_.is_long_lived = true;
    }

    // A failure replaces whatever had been written of the reply.
    const std::string &reply_to(std::string_view request) {
        reply_.clear();
        try {
            answer(request);
        } catch (const Error &error) {
            refuse(error.code(), error.what());
        } catch (const Failure &failure) {
            refuse(failure.code(), failure.what());
        } catch (const std::bad_alloc &) {
            refuse(ENOMEM, "out of memory");
        }
        draft_.flush();
        return reply_;
    }

private:
    void refuse(int code, const char *message) {
        draft_.flush();
        reply_.clear();
        JsonWriter json(draft_);
        json.begin_object().field("error", message).field("errno", code).end_object().end_line();
    }

    void answer(std::string_view request) {
        if (request.size() > longest_request)
            throw Error(E2BIG, "the request is longer than " + describe_size(longest_request));
        if (request.find('\0') != request.npos)
            throw Error(EINVAL, "the request has a NUL byte");
        if (!resolver_)
            resolver_ = source_.open();

        // It is read first, so that no answer is older than the generation that comes with it.
        JsonWriter json(draft_);
        json.begin_object().field("generation", resolver_->generation().number);
        const std::string_view verb = words::take_word(request);
        if (verb == "resolve")
            resolve(json, request);
        else if (verb == "lookup")
            look_up(json, request);
        else if (verb == "modules")
            list_modules(json);
        else if (verb == "kernel")
            describe_kernel(json);
        else if (verb != "generation")
            throw Error(EINVAL, quote_token(verb) +
                                    " is not resolve, lookup, modules, kernel or generation");
        if (const std::string_view extra = words::take_word(request); !extra.empty())
            throw Error(EINVAL, "unexpected argument " + quote_token(extra));
        json.end_object().end_line();
    }

    void resolve(JsonWriter &json, std::string_view &rest) {
        unsigned flags = 0;
        addresses_.clear();
        for (std::string_view word; !(word = words::take_word(rest)).empty();)
            if (word == "backtrace")
                flags |= KSYMRES_RESOLVE_BACKTRACE;
            else if (word == "locate")
                flags |= KSYMRES_RESOLVE_LOCATE;
            else
                addresses_.push_back(address_in(word));
        resolver_->resolve(addresses_, symbols_, flags);

        const char *backend = backend_name(resolver_->backend());
        json.key("symbols").begin_array();
        for (const ksymres_symbol &symbol : symbols_) {
            if (flags & KSYMRES_RESOLVE_LOCATE) {
                put_symbol_keys(json.begin_object(), &symbol, backend);
                json.end_object();
            } else {
                put_short_record(json, symbol);
            }
        }
        json.end_array();
    }

    void look_up(JsonWriter &json, std::string_view &rest) const {
        std::vector<std::string> patterns;
        for (std::string_view word; !(word = words::take_word(rest)).empty();)
            patterns.emplace_back(word);
        std::vector<const char *> pointers(patterns.size());
        std::ranges::transform(patterns, pointers.begin(), [](auto &text) { return text.c_str(); });

        // A pattern with no match gets no visit, but still has its list.
        size_t lists = 0;
        const auto start_lists = [&](size_t count) {
            for (; lists < count; ++lists)
                (lists == 0 ? json : json.end_array()).begin_array();
        };
        json.key("matches").begin_array();
        resolver_->lookup_batch(pointers, [&](size_t index, const ksymres_entry &entry) {
            start_lists(index + 1);
            put_entry_keys(json.begin_object(), entry);
            json.end_object();
            return 0;
        });
        start_lists(patterns.size());
        (lists == 0 ? json : json.end_array()).end_array();
    }

    void list_modules(JsonWriter &json) const {
        json.key("modules").begin_array();
        for (const Module &module : resolver_->modules()) {
            put_module_keys(json.begin_object(), module);
            json.end_object();
        }
        json.end_array();
    }

    void describe_kernel(JsonWriter &json) const {
        const ksymres_kernel &kernel = resolver_->kernel();
        json.field("release", kernel.release).field("build_id", kernel.build_id);
        json.field("boot_id", kernel.boot_id).key("text_start").hex(kernel.text_start);
        json.field("backend", backend_name(resolver_->backend()));
        json.field("version", version());
    }

    SourceOptions source_;
    std::optional<Symbolizer> resolver_;
    std::string reply_;
    Output draft_{reply_};
    std::vector<uint64_t> addresses_;
    std::vector<ksymres_symbol> symbols_;
};

} // namespace

void answer_requests(const SourceOptions &source, Output &output) {
    Responder responder(source);
    Input input("-");
    std::string request;
    for (std::string_view block; !(block = input.next_block()).empty(); output.flush())
        while (!block.empty()) {
            const std::string_view piece = take_line(block);
            if (request.size() <= longest_request)
                request += piece;
            if (piece.ends_with('\n')) {
                output.put(responder.reply_to(request));
                request.clear();
            }
        }
    if (!request.empty())
        output.put(responder.reply_to(request));
}

} // namespace ksr::tool
