// SPDX-License-Identifier: MIT
#include "oops/text/plain_text.hpp"

#include <algorithm>

namespace ksr {

void Rewriting::begin(std::string_view source) {
    source_ = source;
    result_.clear();
    edits_.clear();
    copied_ = 0;
}

void Rewriting::replace(size_t start, size_t end, std::string_view replacement) {
    result_ += source_.substr(copied_, start - copied_);
    edits_.push_back({result_.size(), result_.size() + replacement.size(), start, end});
    result_ += replacement;
    copied_ = end;
}

std::string_view Rewriting::finish() {
    return edits_.empty() ? source_ : result_ += source_.substr(copied_);
}

const Rewriting::Edit *Rewriting::last_edit_up_to(size_t position) const {
    const auto after = std::ranges::upper_bound(edits_, position, {}, &Edit::start);
    return after == edits_.begin() ? nullptr : &after[-1];
}

size_t Rewriting::start_of(size_t position) const {
    const Edit *edit = last_edit_up_to(position);
    return !edit                  ? position
           : position < edit->end ? edit->source_start
                                  : edit->source_end + (position - edit->end);
}

size_t Rewriting::end_of(size_t position) const {
    const Edit *edit = last_edit_up_to(position);
    return edit && position < edit->end ? edit->source_end : start_of(position) + 1;
}

std::string_view PlainText::undo(std::string_view original) {
    std::string_view text = original;
    used_ = 0;
    const auto begin_layer = [&]() -> Rewriting & {
        layers_[used_].begin(text);
        return layers_[used_];
    };
    const auto end_layer = [&] {
        text = layers_[used_].finish();
        used_ += !layers_[used_].is_empty();
    };
    for (bool has_more = true; has_more && used_ < most_escapings; end_layer())
        has_more = undo_escapes(text, begin_layer());
    undo_wraps(text, prefixes_, begin_layer());
    end_layer();
    return text;
}

size_t PlainText::start_of(size_t position) const {
    for (size_t layer = used_; layer-- > 0;)
        position = layers_[layer].start_of(position);
    return position;
}

size_t PlainText::end_of(size_t position) const {
    for (size_t layer = used_; layer-- > 0;)
        position = layers_[layer].end_of(position) - 1;
    return position + 1;
}

} // namespace ksr
