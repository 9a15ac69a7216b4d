// SPDX-License-Identifier: MIT

package ksymres

// copies reads the kernel's tables of loaded code through eBPF. Every read is guarded by the sequence
// count of the kernel's tree of that code. The kernel takes code out of the tree a grace period before
// it frees it, so a read that passes saw live memory; one that does not gives errChanged.
type copies struct {
	*bpfPrograms
	symbols  map[string]uint64
	wordSize int
	module   moduleLayout
	ksym     ksymLayout

	moduleGuard, bpfGuard guard
	loaded                []*moduleCopy // newest first
	moduleState           fingerprint
	settled               bool // no module is loading or unloading, so only the tree can change
}

// ksymLayout describes the kernel's record of a BPF program, trampoline or dispatcher.
type ksymLayout struct {
	whole, start, end, name, link, nodes field
	sequence, roots, left, right         field
}

func openCopies(programs *bpfPrograms, symbols map[string]uint64) (*copies, error) {
	c := &copies{bpfPrograms: programs, symbols: symbols}
	hasModules := symbols["register_module_notifier"] != 0 && symbols["mod_tree"] != 0
	if symbols["bpf_tree"] == 0 || hasModules != (symbols["modules"] != 0) {
		return nil, errLayout
	}
	err := programs.withCopy(symbols["__start_BTF"], symbols["__stop_BTF"], func(data []byte) error {
		b, err := parseBTF(data, "bpf_ksym", "latch_tree_root", "rb_node", "module", "module_memory",
			"mod_kallsyms", "mod_tree_root", "kernel_symbol", "module_state", "mod_mem_type")
		if err != nil {
			return err
		}
		c.wordSize = b.wordSize
		c.ksym = ksymLayout{b.field("bpf_ksym"), b.field("bpf_ksym.start"), b.field("bpf_ksym.end"),
			b.field("bpf_ksym.name"), b.field("bpf_ksym.lnode"), b.field("bpf_ksym.tnode.node"),
			b.field("latch_tree_root.seq"), b.field("latch_tree_root.tree"), b.field("rb_node.rb_left"),
			b.field("rb_node.rb_right")}
		c.bpfGuard.address = symbols["bpf_tree"] + uint64(c.ksym.sequence.offset)
		if hasModules {
			c.module = readModuleLayout(b)
			c.moduleGuard.address = symbols["mod_tree"] + uint64(b.field("mod_tree_root.root.seq").offset)
		}
		if b.missing {
			return errLayout
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return c, nil
}

func (c *copies) number(address uint64, size int, g guard) (uint64, error) {
	raw, err := c.peek(address, size, g)
	if err != nil {
		return 0, err
	}
	return number(raw), nil
}

func (c *copies) bpfSequence() (uint64, error) { return c.number(c.bpfGuard.address, 4, guard{}) }

// refresh takes one system call while nothing changes: one count guards the reading of the other.
func (c *copies) refresh() (fingerprint, error) {
	sequence, err := c.number(c.bpfGuard.address, 4, c.moduleGuard)
	if err != nil || !c.settled {
		if err = c.listModules(); err == nil {
			sequence, err = c.bpfSequence()
		}
	}
	c.bpfGuard.value = sequence
	return c.moduleState.with(sequence), err
}

// walk visits the structs on a list_head. It follows nothing out of a struct that does not point
// back, so a list that changes leads nowhere else. visit must not read kernel memory.
func (c *copies) walk(head uint64, whole, link field, g guard, visit func(uint64, []byte)) error {
	next := field{link.offset, c.wordSize}
	node, err := c.number(head, c.wordSize, g)
	for before := head; err == nil && node != head; {
		var raw []byte
		if raw, err = c.peek(node-uint64(link.offset), whole.size, g); err != nil {
			break
		}
		if next.moved(c.wordSize).of(raw) != before {
			return errChanged
		}
		visit(node-uint64(link.offset), raw)
		before, node = node, next.of(raw)
	}
	return err
}

// find never gives the names that ftrace keeps of freed init text.
func (c *copies) find(address uint64) (found answer, err error) {
	if module, region := c.moduleAt(address); module != nil {
		found, err = c.findInModule(module, region, address)
	} else {
		found.Symbol, err = c.findBPF(address)
	}
	if c.settled {
		found.lifetime = untilChange
	}
	return found, err
}

// findBPF searches as %pS does. The kernel keeps two trees, and the last bit of the count tells the one
// that is not being changed.
func (c *copies) findBPF(address uint64) (Symbol, error) {
	k, which := &c.ksym, int(c.bpfGuard.value%2)
	ownNode := k.nodes.offset + which*k.nodes.size/2
	node, err := c.number(c.symbols["bpf_tree"]+uint64(k.roots.offset+which*k.roots.size/2), c.wordSize,
		c.bpfGuard)
	const deepest = 64
	for depth := 0; err == nil && node != 0; depth++ {
		raw, err := c.peek(node-uint64(ownNode), k.whole.size, c.bpfGuard)
		if err != nil || depth == deepest {
			return Symbol{}, errChanged
		}
		switch start, end := k.start.of(raw), k.end.of(raw); {
		case address < start:
			node = k.left.moved(ownNode).of(raw)
		case address > end: // the byte after the code counts, since it may be a return address
			node = k.right.moved(ownNode).of(raw)
		default:
			return Symbol{Name: string(beforeNUL(k.name.in(raw))), Offset: address - start,
				Size: end - start, HasSize: true, BPF: true}, nil
		}
	}
	return Symbol{}, err
}

// search covers everything but the core.
func (c *copies) search(q *query) error {
	for _, module := range c.loaded {
		if module.formed && q.begin(module.Name) {
			if err := c.searchModule(module, q); err != nil {
				return err
			}
		}
	}
	if !q.begin("bpf") {
		return nil
	}
	// /proc/kallsyms hides BPF code under these settings.
	for name, listed := range map[string]uint64{"bpf_jit_harden": 0, "bpf_jit_kallsyms": 1} {
		if value, err := c.number(c.symbols[name], 4, guard{}); err != nil || value != listed {
			return err
		}
	}
	k := &c.ksym
	return c.walk(c.symbols["bpf_kallsyms"], k.whole, k.link, c.bpfGuard, func(_ uint64, raw []byte) {
		q.offer(beforeNUL(k.name.in(raw)), func() (uint64, byte) { return k.start.of(raw), 't' })
	})
}
