// SPDX-License-Identifier: MIT

package ksymres

import (
	"context"
	"fmt"
	"strconv"
)

// Well within the longest line that the child accepts, and short enough to let others have a turn.
const addressesPerRequest = 1 << 14

func (r *program) locate(ctx context.Context, addresses []uint64) ([]Location, error) {
	symbols := make([]Symbol, len(addresses))
	if err := r.resolve(ctx, addresses, 0, symbols); err != nil {
		return nil, err
	}
	records, _, err := r.askAbout(ctx, "resolve locate", addresses)
	if err != nil {
		return nil, err
	}
	locations := make([]Location, len(records))
	for i, s := range records {
		locations[i] = Location{s.at(addresses[i]), s.BuildID, s.Region, s.ModuleOffset}
		// Only the short record tells BPF code from the core's.
		locations[i].BPF = symbols[i].BPF && symbols[i].Name == s.Name
		if s.CoreOffset != nil {
			locations[i].Region, locations[i].ImageOffset = "text", *s.CoreOffset
		}
	}
	return locations, nil
}

func (r *program) resolve(ctx context.Context, addresses []uint64, back uint64, symbols []Symbol) error {
	var missing, unconfirmed []int
	r.mutex.RLock()
	generation := r.generation
	for i, address := range addresses {
		known := r.core.find(address - back)
		if known == nil {
			if known = r.others.find(address - back); known == nil {
				missing = append(missing, i)
				continue
			}
			unconfirmed = append(unconfirmed, i)
		}
		symbols[i].copyFrom(known, address)
	}
	r.mutex.RUnlock()
	if missing == nil && unconfirmed == nil {
		return nil
	}

	// Even with nothing missing, this tells whether the code outside the core is still the same.
	latest, err := r.fetch(ctx, addresses, back, missing, symbols)
	if err == nil && latest != generation && unconfirmed != nil {
		_, err = r.fetch(ctx, addresses, back, unconfirmed, symbols)
	}
	return err
}

// fetch fills in the symbols at those indexes, and returns a generation that none is older than.
func (r *program) fetch(ctx context.Context, addresses []uint64, back uint64, indexes []int,
	symbols []Symbol) (uint64, error) {
	asked := make([]uint64, len(indexes))
	for n, i := range indexes {
		asked[n] = addresses[i] - back
	}
	records, generation, err := r.askAbout(ctx, "resolve", asked)
	if err != nil {
		return 0, err
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for n, i := range indexes {
		symbol := records[n].at(asked[n])
		symbols[i].copyFrom(&symbol, addresses[i])
		switch {
		case generation != r.generation:
		case symbol.Known() && symbol.Module == "" && !symbol.BPF:
			r.core.add(symbol)
		default:
			r.others.add(symbol)
		}
	}
	return generation, nil
}

// askAbout returns a record for each address, and the generation of the first request.
func (r *program) askAbout(ctx context.Context, verb string,
	addresses []uint64) (records []symbolRecord, generation uint64, err error) {
	for generation == 0 || len(addresses) > 0 {
		part := addresses
		if len(part) > addressesPerRequest {
			part = part[:addressesPerRequest]
		}
		request := append(make([]byte, 0, len(verb)+17*len(part)+1), verb...)
		for _, address := range part {
			request = strconv.AppendUint(append(request, ' '), address, 16)
		}
		reply, err := r.ask(ctx, append(request, '\n'))
		if err != nil {
			return nil, 0, err
		}
		if len(reply.Symbols) != len(part) {
			return nil, 0, fmt.Errorf("ksymres: %d answers for %d addresses", len(reply.Symbols), len(part))
		}
		if generation == 0 {
			generation = reply.Generation
		}
		records, addresses = append(records, reply.Symbols...), addresses[len(part):]
	}
	return records, generation, nil
}
