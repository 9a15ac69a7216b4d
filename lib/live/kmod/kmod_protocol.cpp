// SPDX-License-Identifier: MIT
#include "live/kmod/kmod_protocol.hpp"

#include "base/error.hpp"

#include <algorithm>

namespace ksr {
namespace {

Answer to_answer(uint64_t address, const ksymres_answer &raw, std::string_view strings) {
    if (raw.status != KSYMRES_ANSWER_FOUND)
        return {.reach = {address, 1}};
    const SymbolText text{strings.substr(raw.name, raw.name_len),
                          raw.module_len != 0 ? strings.substr(raw.module, raw.module_len) : "",
                          raw.offset, raw.size};
    // The bounds of the core are not exported, so its text is all that tells it from BPF code.
    if (text.module.empty() || text.module == "bpf")
        return answer_from_text(address, text,
                                text.module.empty() && !is_bpf_name(text.name)
                                    ? KSYMRES_STATUS_CORE
                                    : KSYMRES_STATUS_BPF);
    Answer answer = answer_from_text(address, text, KSYMRES_STATUS_MODULE);
    if (!(raw.flags & KSYMRES_ANSWER_STABLE))
        answer.lifetime = Lifetime::call;
    if (raw.region == KSYMRES_MEM_NONE)
        mark_as_freed_init(answer, address);
    return answer;
}

} // namespace

KmodProtocol::KmodProtocol(KallsymsBackend &file, bool may_attach)
    : SprintBackend({[this](bool) { return PollResult{request_info().generation}; },
                     [this] { return map_generation(); }, 1},
                    file, may_attach) {}

void KmodProtocol::check_version() {
    info_ = request_info();
    if (info_.abi_version != KSYMRES_ABI_VERSION)
        throw Error(EPROTO, "the loaded module speaks ABI " + std::to_string(info_.abi_version) +
                                " and this library ABI " + std::to_string(KSYMRES_ABI_VERSION) +
                                "; install one version of both, then reload the module");
}

void KmodProtocol::sprint_symbols(std::span<const uint64_t> addresses, std::span<Answer> answers) {
    earlier_strings_.clear();
    for (size_t done = 0; done < addresses.size();) {
        const size_t count = std::min<size_t>(addresses.size() - done, info_.max_batch);
        Reply reply = request_answers(addresses.subspan(done, count));
        if (reply.answers.empty() || reply.answers.size() > count)
            throw Error(EPROTO, "the module sent a reply that does not fit the request");
        if (done + reply.answers.size() < addresses.size())
            reply.strings = *earlier_strings_.emplace_back(new std::string(reply.strings));
        for (const ksymres_answer &raw : reply.answers) {
            answers[done] = to_answer(addresses[done], raw, reply.strings);
            ++done;
        }
    }
}

// _stext is not exported to modules, but it is the lowest address that the core's names reach.
uint64_t KmodProtocol::text_start() {
    uint64_t inside = info_.core_address;
    for (uint64_t step = uint64_t{1} << 28; step != 0; step /= 2)
        if (resolve_one(inside - step).status == KSYMRES_STATUS_CORE)
            inside -= step;
    return inside;
}

} // namespace ksr
