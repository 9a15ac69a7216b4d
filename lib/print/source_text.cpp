// SPDX-License-Identifier: MIT
#include "print/source_text.hpp"

#include "base/failure.hpp"
#include "base/input.hpp"

#include <algorithm>
#include <sys/stat.h>
#include <unistd.h>
#include <utility>

namespace ksr {
namespace {

// The paths come from debug files, and could name a device.
bool is_source_file(const std::string &path) {
    constexpr off_t largest = 64 << 20;
    struct stat status {};
    return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0 &&
           status.st_size <= largest && access(path.c_str(), R_OK) == 0;
}

std::string without_tabs(std::string_view line) {
    std::string text;
    for (const char c : line.substr(0, line.find_last_not_of(" \t\r\n") + 1))
        text.append(c == '\t' ? 8 - text.size() % 8 : 1, c == '\t' ? ' ' : c);
    return text;
}

} // namespace

const std::vector<std::string> &SourceText::lines_of(const ksymres_frame &frame,
                                                     const std::string &release) {
    const auto [file, is_new] = files_.try_emplace(frame.path);
    if (!is_new)
        return file->second;

    std::vector<std::string> paths;
    paths.reserve(trees_.size() + 3);
    for (const std::string &tree : trees_)
        paths.push_back(tree + '/' + frame.file);
    paths.emplace_back(frame.path);
    if (!release.empty() && release.find('/') == release.npos)
        for (const char *link : {"/source/", "/build/"})
            paths.push_back("/lib/modules/" + release + link + frame.file);

    if (const auto path = std::ranges::find_if(paths, is_source_file); path != paths.end()) {
        Input input(*path);
        for (std::string_view block; !(block = input.next_block()).empty();)
            while (!block.empty())
                file->second.push_back(without_tabs(take_line(block)));
    } else if (!std::exchange(has_warned_, true)) {
        warn("cannot find the source file " + std::string(frame.file) +
             "; name the kernel's source tree with --source-dir");
    }
    return file->second;
}

void SourceText::put(Output &output, const ksymres_frame &frame, const std::string &release,
                     std::string_view indentation, std::string_view newline) {
    if (!frame.file || frame.line == 0)
        return;
    const std::vector<std::string> &lines = lines_of(frame, release);
    const size_t first = frame.line - std::min(context_, frame.line - 1);
    const size_t last = std::min(size_t{frame.line} + context_, lines.size());
    for (size_t number = first; number <= last; ++number) {
        const std::string &text = lines[number - 1];
        output.put(indentation);
        output.put(number == frame.line ? "  > " : "    ");
        output.put(std::string(std::to_string(last).size() - std::to_string(number).size(), ' '));
        output.put_decimal(number);
        output.put(text.empty() ? " |" : " | ");
        output.put_printable(text);
        output.put(newline);
    }
}

} // namespace ksr
