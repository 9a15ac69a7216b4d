// SPDX-License-Identifier: MIT

package ksymres

import (
	"bytes"
	"regexp"
	"sort"
	"strings"
)

// glob matches as fnmatch(3) does.
type glob struct {
	prefix     string         // the whole text, if it has no wildcard
	expression *regexp.Regexp // nil if it has none
}

// One wildcard, escape, bracket expression or plain character.
var globPart = regexp.MustCompile(`(?s)\\.|\[[!^]?\]?(?:\[:[a-z]+:\]|\\.|[^\]])*\]|.`)

func newGlob(text string) glob {
	plain := strings.IndexAny(text, `*?[\`)
	if plain < 0 {
		return glob{prefix: text}
	}
	expression, err := regexp.Compile("^" + globPart.ReplaceAllStringFunc(text, func(part string) string {
		switch {
		case part == "*":
			return ".*"
		case part == "?":
			return "."
		case len(part) > 3 && part[:2] == "[!":
			return "[^" + part[2:]
		case len(part) > 2 && part[0] == '[':
			return part
		}
		return regexp.QuoteMeta(strings.TrimPrefix(part, `\`))
	}) + "$")
	if err != nil { // such as [z-a], which matches no name
		return glob{prefix: text}
	}
	return glob{text[:plain], expression}
}

func (g *glob) matches(text []byte) bool {
	if g.expression == nil {
		return string(text) == g.prefix
	}
	return len(text) >= len(g.prefix) && string(text[:len(g.prefix)]) == g.prefix && g.expression.Match(text)
}

type pattern struct {
	module, name   glob
	wantsTable     bool // the one that is being searched
	found, renamed []Entry
	sorted         int // how many of found are from earlier tables
}

// query matches many patterns in one pass over the kernel's tables.
type query struct {
	texts    []string
	patterns []pattern
	plain    map[string][]*pattern
	globs    []*pattern
	module   string
}

func newQuery(texts []string) *query {
	q := &query{texts: texts, patterns: make([]pattern, len(texts)), plain: map[string][]*pattern{}}
	for i, text := range texts {
		module, name, found := strings.Cut(text, ":")
		// A colon inside brackets belongs to a class such as [[:digit:]].
		if !found || strings.HasSuffix(module, "[") {
			module, name = "*", text
		} else if !strings.Contains(module, "[") {
			module = strings.ReplaceAll(module, "-", "_") // as the kernel spells dm-crypt
		}
		p := &q.patterns[i]
		if p.name = newGlob(name); module != "*" {
			p.module = newGlob(module)
		} else {
			p.module = anyModule
		}
		if p.name.expression == nil {
			q.plain[name] = append(q.plain[name], p)
		} else {
			q.globs = append(q.globs, p)
		}
	}
	return q
}

var anyModule = newGlob("*")

// begin starts the table of a module, of "bpf", or of the core if the name is empty. It tells whether
// any pattern is about it.
func (q *query) begin(module string) (wanted bool) {
	q.module = module
	if module == "" {
		module = "vmlinux"
	}
	for i := range q.patterns {
		p := &q.patterns[i]
		p.sortByAddress()
		p.wantsTable = p.module == anyModule || p.module.matches([]byte(module))
		if module == "bpf" {
			prefix := strings.TrimPrefix(p.name.prefix, "__cfi_")
			p.wantsTable = p.wantsTable && (strings.HasPrefix(prefix, "bpf_") ||
				strings.HasPrefix("bpf_", prefix) || strings.HasPrefix("__cfi_", prefix))
		}
		wanted = wanted || p.wantsTable
	}
	return wanted
}

// offer gives the query one symbol. It calls describe only for a match.
func (q *query) offer(name []byte, describe func() (address uint64, kind byte)) {
	add := func(p *pattern, list *[]Entry) {
		if p.wantsTable {
			address, kind := describe()
			*list = append(*list, Entry{address, string(rune(kind)), string(name), q.module})
		}
	}
	for _, p := range q.plain[string(name)] {
		add(p, &p.found)
	}
	// Link-time optimisation renames the static functions that it makes global.
	if dot := bytes.IndexByte(name, '.'); dot >= 0 {
		if suffix := bytes.Index(name[dot:], []byte(".llvm.")); suffix >= 0 {
			for _, p := range q.plain[string(name[:dot+suffix])] {
				add(p, &p.renamed)
			}
		}
	}
	for _, p := range q.globs {
		if p.wantsTable && p.name.matches(name) {
			add(p, &p.found)
		}
	}
}

// clone returns the same query with no matches yet.
func (q *query) clone() *query { return newQuery(q.texts) }

// take appends the matches of a clone.
func (q *query) take(other *query) {
	for i := range q.patterns {
		p, from := &q.patterns[i], &other.patterns[i]
		p.sortByAddress()
		from.sortByAddress()
		p.found, p.renamed = append(p.found, from.found...), append(p.renamed, from.renamed...)
		p.sorted = len(p.found)
	}
}

func (p *pattern) sortByAddress() {
	if latest := p.found[p.sorted:]; len(latest) > 1 {
		sort.SliceStable(latest, func(i, j int) bool { return latest[i].Address < latest[j].Address })
	}
	p.sorted = len(p.found)
}

func (q *query) results() [][]Entry {
	matches := make([][]Entry, len(q.patterns))
	for i := range q.patterns {
		p := &q.patterns[i]
		p.sortByAddress()
		if matches[i] = p.found; p.found == nil {
			matches[i] = p.renamed
		}
	}
	return matches
}
