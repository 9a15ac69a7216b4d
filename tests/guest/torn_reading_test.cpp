// SPDX-License-Identifier: MIT
//
// Another module comes or goes while the kernel is listing the fixture in /proc/kallsyms.
#include "guest/guest.hpp"
#include "live/procfs/kallsyms_copy.hpp"
#include "live/procfs/kallsyms_file.hpp"

#include <array>
#include <map>
#include <unistd.h>

namespace test {
namespace {

using Action = std::function<void()>;
// What to do after so many of the fixture's lines.
using Script = std::map<size_t, Action>;

// The kernel makes no more lines than a read needs, so small ones stop it at a chosen line.
std::string read_during(Script script) {
    const ksr::Fd file = ksr::open_for_reading("/proc/kallsyms");
    static const size_t end_of_core = ksr::KallsymsFile().read().find("\t[");
    std::string text;
    std::array<char, 4096> buffer;
    for (size_t lines = 0;;) {
        const bool slowly = !script.empty() && text.size() + 2 * buffer.size() >= end_of_core;
        const ssize_t count = read(file.get(), buffer.data(), slowly ? 1 : buffer.size());
        if (count <= 0)
            break;
        text.append(buffer.data(), count);
        if (slowly && text.ends_with("[" FIXTURE_MODULE "]\n"))
            if (const auto step = script.extract(++lines))
                step.mapped()();
    }
    EXPECT_TRUE(script.empty()) << "the fixture has too few lines";
    return text;
}

class TornReading : public testing::Test {
protected:
    // Each script disturbs one reading.
    ksr::KallsymsCopy copy_during(const std::vector<Script> &scripts) {
        readings = 0;
        return ksr::copy_kallsyms([&] {
            const size_t number = readings++;
            return read_during(number < scripts.size() ? scripts[number] : Script());
        });
    }

    static std::vector<std::pair<uint64_t, std::string>> fixture_in(const ksr::KallsymsCopy &copy) {
        std::vector<std::pair<uint64_t, std::string>> symbols;
        for (const ksr::Image &image : copy.map.images)
            for (size_t i = 0; image.module.name == FIXTURE_MODULE && i < image.symbols.size(); ++i)
                symbols.emplace_back(image.symbols.address(i), image.symbols.name(i));
        return symbols;
    }

    const LoadedModule fixture = LoadedModule::fixture();
    std::optional<LoadedModule> other;
    const Action load = [this] {
        other.emplace(fixture_file(FIXTURE_OTHER_MODULE), FIXTURE_OTHER_MODULE);
    };
    const Action unload = [this] { other.reset(); };
    size_t readings = 0;
};

TEST_F(TornReading, LosesNoSymbolOfAModuleThatStays) {
    const auto whole = fixture_in(copy_during({}));
    ASSERT_GT(whole.size(), 15U);

    load();
    EXPECT_EQ(fixture_in(copy_during({{{2, unload}}})), whole);
    // The list of modules is the same before and after, and no line is the visitor's.
    const size_t late = whole.size() - 4;
    EXPECT_EQ(fixture_in(copy_during({{{late, load}, {late + 1, unload}}})), whole);
    EXPECT_GT(readings, 1U);
}

TEST_F(TornReading, TakesAModuleFromTwoReadingsThatAgree) {
    const auto whole = fixture_in(copy_during({}));
    // Each reading is disturbed, but only after its last line.
    size_t count = 0;
    const ksr::KallsymsCopy copy = ksr::copy_kallsyms([&] {
        std::string text = read_during({});
        (count++ % 2 == 0 ? load : unload)();
        return text;
    });
    EXPECT_EQ(fixture_in(copy), whole);
    EXPECT_TRUE(copy.complete);
    const auto order_of = [](const ksr::KallsymsCopy &each) {
        std::vector<std::string> names;
        for (const ksr::Module &module : each.map.modules({}))
            if (module.name != FIXTURE_OTHER_MODULE)
                names.push_back(module.name);
        return names;
    };
    EXPECT_EQ(order_of(copy), order_of(copy_during({})));
}

TEST_F(TornReading, LeavesOutAModuleThatIsNeverWhole) {
    const size_t late = fixture_in(copy_during({})).size() - 4;
    std::vector<Script> scripts;
    for (size_t line = late; scripts.size() < 10; --line)
        scripts.push_back({{line, load}, {line + 1, unload}});
    const ksr::KallsymsCopy copy = copy_during(scripts);
    EXPECT_EQ(fixture_in(copy).size(), 0U);
    EXPECT_FALSE(copy.complete);
}

} // namespace
} // namespace test
