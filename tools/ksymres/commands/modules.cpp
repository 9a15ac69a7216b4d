// SPDX-License-Identifier: MIT
#include "ksymres/command.hpp"
#include "ksymres/doctor/host_facts.hpp"
#include "ksymres/options/source_flags.hpp"
#include "print/symbol_writer.hpp"

#include "base/hex.hpp"
#include "core/grammar.hpp"
#include "live/kmod/module_events.hpp"
#include <poll.h>

namespace ksr::tool {
namespace {

// Writes a line for a module, which with --watch starts with what happened to it.
class ModuleWriter {
public:
    ModuleWriter(Output &output, bool json) : output_(output), json_(json) {}

    void put(const char *event, const Module &module) {
        json_ ? put_record(event, module) : put_line(event, module);
    }

private:
    void put_line(const char *event, const Module &module) {
        if (event)
            output_.put(event + std::string(module.name.empty() ? "" : " "));
        output_.put_printable(module.name);
        for (const auto &[kind, range] : module.regions) {
            output_.put(' ' + std::string(region_name(kind)) + '=' + hex(range.start));
            if (range.size != 0)
                output_.put('/' + hex(range.size));
        }
        if (!module.build_id.empty())
            output_.put_printable(" build_id=" + module.build_id);
        output_.put('\n');
    }

    void put_record(const char *event, const Module &module) {
        JsonWriter json(output_);
        json.begin_object();
        if (event)
            json.field("event", event);
        put_module_keys(json, module);
        json.end_object().end_line();
    }

    Output &output_;
    bool json_;
};

[[noreturn]] void watch(const Symbolizer &resolver, ModuleWriter &writer, Output &output) {
    // Listening starts first, so that nothing can happen unseen after the list.
    ModuleEvents events;
    const auto put_all = [&] {
        for (const Module &module : resolver.modules())
            writer.put("present", module);
    };
    const auto put_loaded = [&](const char *name) {
        const std::vector<Module> found = resolver.modules(name);
        writer.put("loaded", found.empty() ? Module{.name = name} : found.front());
    };

    for (put_all();;) {
        output.flush();
        pollfd readable{events.fd(), POLLIN, 0};
        poll(&readable, 1, -1);
        events.read([&](const ksymres_event &event) {
            if (event.type == KSYMRES_EVENT_LOADED) {
                put_loaded(event.module);
            } else if (event.type == KSYMRES_EVENT_UNLOADED) {
                writer.put("unloaded", {.name = event.module});
            } else {
                writer.put("resync", {});
                put_all();
            }
            return 0;
        });
    }
}

class Modules final : public Command {
public:
    void declare(Flags &flags) override {
        declare_source(flags, source_);
        flags.flag("--json", json_, "Write JSON Lines");
        flags.flag("--watch", watch_, "Go on to report each load and unload; needs the module");
        flags.footer(
            R"(Each region is shown as NAME=START/SIZE, without the size if the source cannot tell.

Example:
  sudo ksymres modules --watch)");
    }

    int run(Output &output) override {
        if (watch_ && !source_.is_live())
            throw Failure(exit_bad_input, "--watch follows the running kernel, not a file");
        if (watch_ && host::lacks_module_support())
            throw Failure(exit_no_source, "this kernel was built without support for modules, so "
                                          "there is nothing to watch");
        const Symbolizer resolver = source_.open();
        ModuleWriter writer(output, json_);
        if (watch_)
            watch(resolver, writer, output);
        for (const Module &module : resolver.modules())
            writer.put(nullptr, module);
        return exit_ok;
    }

private:
    SourceOptions source_;
    bool json_ = false;
    bool watch_ = false;
};

const Registration<Modules> modules_command("modules",
                                            "Lists modules with their regions and build IDs");

} // namespace
} // namespace ksr::tool
