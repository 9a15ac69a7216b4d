// SPDX-License-Identifier: GPL-2.0-only
/* Turns an address into an answer, for the ioctl and for netlink alike. */

#include <linux/kernel.h>
#include <linux/rcupdate.h>
#include <linux/sched/signal.h>
#include <linux/string.h>

#include "ksymres.h"

u64 ksymres_core_address(void)
{
	return (unsigned long)sprint_symbol;
}

/*
 * The kernel exports its look-up only as text: "name+0x10/0x40", perhaps with
 * " [module]", or bare hex. This leaves "name\0module\0" in its place.
 */
static void parse_symbol(struct ksymres_result *result)
{
	struct ksymres_answer *answer = &result->answer;
	char *numbers = strstr(result->strings, "+0x");
	u64 offset, size;
	char *rest;
	int length;

	if (!numbers || sscanf(numbers, "+%llx/%llx%n", &offset, &size, &length) != 2)
		return;

	answer->status = KSYMRES_ANSWER_FOUND;
	answer->offset = offset;
	answer->size = size;
	answer->name_len = numbers - result->strings;
	*numbers = '\0';
	result->strings_size = answer->name_len + 1;

	rest = numbers + length;
	if (!str_has_prefix(rest, " ["))
		return;

	rest += strlen(" [");
	answer->module = result->strings_size;
	answer->module_len = strcspn(rest, "]");
	memmove(result->strings + answer->module, rest, answer->module_len);
	result->strings[answer->module + answer->module_len] = '\0';
	result->strings_size += answer->module_len + 1;
}

/* Needs the modules locked. */
static void look_up(unsigned long address, u64 generation, struct ksymres_result *result)
{
	struct ksymres_answer *answer = &result->answer;
	struct ksymres_place place;
	/* Locate first: a module that is stable by then stays so for the look-up. */
	bool located = ksymres_locate(address, &place);

	/*
	 * Until commit 3b07086444f8, sprint_symbol() reads the module's name
	 * after it has stopped protecting the module.
	 */
	rcu_read_lock();
	sprint_symbol(result->strings, address);
	rcu_read_unlock();
	parse_symbol(result);

	if (located && answer->module_len &&
	    !strcmp(result->strings + answer->module, place.mod->name)) {
		answer->region = place.region;
		answer->region_offset = place.offset;
		if (place.stable && generation == ksymres_generation())
			answer->flags = KSYMRES_ANSWER_STABLE;
	}
}

/* @generation is the one that the reply will carry. Fails only on a fatal signal. */
int ksymres_resolve(u64 address, u32 flags, u64 generation, struct ksymres_result *result)
{
	struct ksymres_answer *answer = &result->answer;
	unsigned long step_back = flags & KSYMRES_REQUEST_BACKTRACE ? 1 : 0;
	unsigned long target = address - step_back;

	/* An address in a module costs a scan of all its symbols, with preemption off. */
	cond_resched();
	if (fatal_signal_pending(current))
		return -EINTR;

	memset(answer, 0, sizeof(*answer));
	result->strings_size = 0;
	/* Only on a 32-bit kernel. */
	if (address != (unsigned long)address)
		return 0;

	ksymres_lock_modules();
	if (!ksymres_is_being_freed(target))
		look_up(target, generation, result);
	ksymres_unlock_modules();

	if (answer->status == KSYMRES_ANSWER_FOUND)
		answer->offset += step_back;
	if (answer->region != KSYMRES_MEM_NONE)
		answer->region_offset += step_back;
	return 0;
}

/* Adjusts an answer whose strings have been copied to @position in a reply. */
void ksymres_move_strings(struct ksymres_answer *answer, u32 position)
{
	if (answer->status == KSYMRES_ANSWER_FOUND)
		answer->name += position;
	if (answer->module_len)
		answer->module += position;
}
