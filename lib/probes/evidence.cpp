// SPDX-License-Identifier: MIT
#include "probes/evidence.hpp"

#include "host/host.hpp"

#include <algorithm>

namespace ksr {
namespace {

constexpr Verdict no_site = Verdict::no("notrace: it has no ftrace site");

} // namespace

Evidence::Evidence(const KernelAccess &running, SymbolsByName &listed)
    : kernel(running), symbols(listed), target(running_target()),
      text_(symbols.core_section("_stext", "_etext")) {
    if (has_function("ftrace_set_filter_ip"))
        sites_.emplace(kernel);
}

Verdict Evidence::is_loaded(const ListedSymbol &function) {
    const Verdict freed = Verdict::no("it is in init text, which the kernel has freed");
    if (function.image->is_core())
        return text_.contains(function.address) ? Verdict{} : freed;

    const Module &module = function.image->module;
    const auto [is_live, is_new] = is_live_.try_emplace(function.image, module.complete);
    if (is_new && !module.complete)
        is_live->second =
            try_read_file("/sys/module/" + module.name + "/initstate").value_or("live\n") ==
            "live\n";
    if (!is_live->second)
        return Verdict::unknown("its module is loading or unloading");
    // A live patch keeps the symbols of its init text, and ftrace those of any module.
    const Region *text = module.text();
    return text && text->range.size != 0 && !text->range.contains(function.address) ? freed
                                                                                    : Verdict{};
}

Site Evidence::site_of(const ListedSymbol &function) {
    if (!sites_)
        return {Verdict::no("this kernel has no dynamic ftrace")};
    if (lacks_sites())
        return {Verdict::unknown(sites_->failure())};
    const Answer code = function.answer();
    if (!sites_->have_addresses())
        return site_by_name(function, code.name);
    const std::optional<FtraceRecord> record =
        sites_->first_in(code.size ? Range{function.address, *code.size} : code.reach);
    return record ? Site{{}, record->address, record->disabled} : Site{no_site};
}

Site Evidence::site_by_name(const ListedSymbol &function, std::string_view listed_name) {
    const size_t listed = sites_->times_listed(listed_name, function.image->module.name);
    if (listed == 0)
        return {no_site};
    const size_t namesakes = std::ranges::count_if(
        symbols.with_stem(stem_of(listed_name)), [&](const ListedSymbol &each) {
            return each.name == listed_name && each.image == function.image &&
                   is_text_type(each.type) && !is_loaded(each).is_no();
        });
    return {listed >= namesakes
                ? Verdict{}
                : Verdict::unknown("ftrace lists only some functions of this name, and not which")};
}

std::string Evidence::first_instruction(const ListedSymbol &function) const {
    if (!is_x86_64() || !kernel.memory())
        return "";
    std::string code = kernel.memory()->read_bytes(function.address, 12).value_or("");
    // The kernel turns each ENDBR that it does not need into one of these.
    for (const std::string_view landing :
         {std::string_view("\xf3\x0f\x1e\xfa"), std::string_view("\x66\x0f\x1f\x00", 4),
          std::string_view("\x0f\x1f\x40\xd6")})
        if (code.starts_with(landing))
            return code.substr(landing.size());
    return code;
}

} // namespace ksr
