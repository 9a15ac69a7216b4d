// SPDX-License-Identifier: GPL-2.0-only
/* The generic netlink family. */

#include <linux/mm.h>
#include <linux/notifier.h>
#include <linux/slab.h>
#include <net/genetlink.h>
#include <net/net_namespace.h>
#include <net/sock.h>

#include "ksymres.h"

/* What a reply to RESOLVE spends on headers, the generation and padding. */
#define REPLY_OVERHEAD	64
/* Any more would need an allocation of a costly order, which may fail. */
#define REPLY_ROOM	(SKB_WITH_OVERHEAD(KSYMRES_GENL_MAX_REPLY) - NLMSG_HDRLEN - REPLY_OVERHEAD)

struct batch {
	u64 generation;
	u32 answered;
	u32 strings_size;
	struct ksymres_answer answers[REPLY_ROOM / sizeof(struct ksymres_answer)];
	char strings[REPLY_ROOM];
};

static struct genl_family family;

/*
 * Requests run in the sender's context. netlink_capable() will not do, since it
 * skips the check of the opener when the sender names a destination.
 */
static int check_sender(const struct sk_buff *request)
{
	const struct socket *socket = NETLINK_CB(request).sk->sk_socket;

	return socket && socket->file ? ksymres_check_access(socket->file) : -EPERM;
}

static int put_u64(struct sk_buff *message, int type, u64 value)
{
	return nla_put_u64_64bit(message, type, value, KSYMRES_ATTR_PAD);
}

static int handle_info(struct sk_buff *request, struct genl_info *info)
{
	struct sk_buff *reply;
	void *header;
	int err;

	err = check_sender(request);
	if (err)
		return err;
	/* Older kernels do not parse the attributes of a command that takes none. */
	if (genlmsg_len(info->genlhdr))
		return -EINVAL;

	reply = genlmsg_new(2 * nla_total_size(sizeof(u32)) + 2 * nla_total_size_64bit(sizeof(u64)),
			    GFP_KERNEL);
	if (!reply)
		return -ENOMEM;

	header = genlmsg_put_reply(reply, info, &family, 0, KSYMRES_CMD_INFO);
	if (!header ||
	    nla_put_u32(reply, KSYMRES_ATTR_ABI_VERSION, KSYMRES_ABI_VERSION) ||
	    nla_put_u32(reply, KSYMRES_ATTR_MAX_BATCH, KSYMRES_MAX_BATCH) ||
	    put_u64(reply, KSYMRES_ATTR_GENERATION, ksymres_generation()) ||
	    put_u64(reply, KSYMRES_ATTR_CORE_ADDRESS, ksymres_core_address())) {
		nlmsg_free(reply);
		return -EMSGSIZE;
	}
	genlmsg_end(reply, header);
	return genlmsg_reply(reply, info);
}

/* Answers as many of the addresses as one reply can hold. */
static int answer_batch(const struct nlattr *addresses, u32 flags, struct batch *batch)
{
	size_t room = REPLY_ROOM;
	struct ksymres_result result;
	u64 address;
	int at, err;

	batch->generation = ksymres_generation();
	batch->answered = 0;
	batch->strings_size = 0;

	for (at = 0; at < nla_len(addresses); at += sizeof(address)) {
		memcpy(&address, nla_data(addresses) + at, sizeof(address));
		err = ksymres_resolve(address, flags, batch->generation, &result);
		if (err)
			return err;
		if (sizeof(result.answer) + result.strings_size > room)
			break;

		room -= sizeof(result.answer) + result.strings_size;
		ksymres_move_strings(&result.answer, batch->strings_size);
		batch->answers[batch->answered++] = result.answer;
		memcpy(batch->strings + batch->strings_size, result.strings, result.strings_size);
		batch->strings_size += result.strings_size;
	}
	return 0;
}

static int send_batch(const struct batch *batch, struct genl_info *info)
{
	size_t answers_size = batch->answered * sizeof(*batch->answers);
	struct sk_buff *reply;
	void *header;

	reply = nlmsg_new(REPLY_OVERHEAD + answers_size + batch->strings_size, GFP_KERNEL);
	if (!reply)
		return -ENOMEM;

	header = genlmsg_put_reply(reply, info, &family, 0, KSYMRES_CMD_RESOLVE);
	if (!header ||
	    put_u64(reply, KSYMRES_ATTR_GENERATION, batch->generation) ||
	    nla_put(reply, KSYMRES_ATTR_ANSWERS, answers_size, batch->answers) ||
	    nla_put(reply, KSYMRES_ATTR_STRINGS, batch->strings_size, batch->strings)) {
		nlmsg_free(reply);
		return -EMSGSIZE;
	}
	genlmsg_end(reply, header);
	return genlmsg_reply(reply, info);
}

static int handle_resolve(struct sk_buff *request, struct genl_info *info)
{
	const struct nlattr *addresses = info->attrs[KSYMRES_ATTR_ADDRESSES];
	const struct nlattr *given_flags = info->attrs[KSYMRES_ATTR_FLAGS];
	u32 flags = given_flags ? nla_get_u32(given_flags) : 0;
	struct batch *batch;
	int err;

	err = check_sender(request);
	if (err)
		return err;
	if (!addresses || !nla_len(addresses) || nla_len(addresses) % sizeof(u64) ||
	    flags & ~KSYMRES_RESOLVE_FLAGS)
		return -EINVAL;
	if (nla_len(addresses) / sizeof(u64) > KSYMRES_MAX_BATCH)
		return -E2BIG;

	batch = kvmalloc(sizeof(*batch), GFP_KERNEL);
	if (!batch)
		return -ENOMEM;

	err = answer_batch(addresses, flags, batch) ?: send_batch(batch, info);
	kvfree(batch);
	return err;
}

static struct sk_buff *new_event(enum ksymres_genl_command event, const char *module)
{
	struct sk_buff *message;
	void *header;

	message = genlmsg_new(nla_total_size(KSYMRES_MODULE_NAME_SIZE) +
			      nla_total_size_64bit(sizeof(u64)), GFP_ATOMIC);
	if (!message)
		return NULL;

	header = genlmsg_put(message, 0, 0, &family, 0, event);
	if (!header ||
	    nla_put_string(message, KSYMRES_ATTR_MODULE, module) ||
	    put_u64(message, KSYMRES_ATTR_GENERATION, ksymres_generation())) {
		nlmsg_free(message);
		return NULL;
	}
	genlmsg_end(message, header);
	return message;
}

/*
 * Modules belong to no network namespace, so listeners in all of them hear.
 * genlmsg_multicast_allns() would not tell them of a loss for lack of memory.
 */
static void announce(enum ksymres_genl_command event, const char *module)
{
	struct sk_buff *message;
	struct net *net;

	rcu_read_lock();
	for_each_net_rcu(net) {
		if (genl_has_listeners(&family, net, 0) <= 0)
			continue;

		message = new_event(event, module);
		if (message)
			genlmsg_multicast_netns(&family, net, message, 0, 0, GFP_ATOMIC);
		else
			genl_set_err(&family, net, 0, 0, -ENOBUFS);
	}
	rcu_read_unlock();
}

static int on_module_event(struct notifier_block *block, unsigned long state, void *data)
{
	const struct module *mod = data;

	if (state == MODULE_STATE_LIVE)
		announce(KSYMRES_CMD_MODULE_LOADED, mod->name);
	else if (state == MODULE_STATE_GOING)
		announce(KSYMRES_CMD_MODULE_UNLOADED, mod->name);
	return NOTIFY_OK;
}

/* It comes after tracking's, so a listener who asks at once finds the change made. */
static struct notifier_block module_notifier = {
	.notifier_call = on_module_event,
};

static const struct nla_policy resolve_policy[] = {
	[KSYMRES_ATTR_FLAGS] = { .type = NLA_U32 },
	[KSYMRES_ATTR_ADDRESSES] = { .type = NLA_BINARY },
};

/* No GENL_ADMIN_PERM: it asks for CAP_NET_ADMIN, which says nothing about addresses. */
static const struct genl_ops operations[] = {
	{
		.cmd = KSYMRES_CMD_INFO,
		.doit = handle_info,
	},
	{
		.cmd = KSYMRES_CMD_RESOLVE,
		.doit = handle_resolve,
		.policy = resolve_policy,
		.maxattr = ARRAY_SIZE(resolve_policy) - 1,
	},
};

static const struct genl_multicast_group groups[] = {
	{ .name = KSYMRES_GENL_GROUP },
};

static struct genl_family family __ro_after_init = {
	.name = KSYMRES_GENL_NAME,
	.version = KSYMRES_GENL_VERSION,
	.module = THIS_MODULE,
	.netnsok = true,
	/* Otherwise a long batch would hold up every other family. */
	.parallel_ops = true,
	.ops = operations,
	.n_ops = ARRAY_SIZE(operations),
	.mcgrps = groups,
	.n_mcgrps = ARRAY_SIZE(groups),
};

int __init ksymres_netlink_init(void)
{
	int err;

	err = genl_register_family(&family);
	if (err)
		return err;

	err = register_module_notifier(&module_notifier);
	if (err)
		genl_unregister_family(&family);
	return err;
}

void ksymres_netlink_exit(void)
{
	unregister_module_notifier(&module_notifier);
	/* The loader's own event comes only when the family is gone. */
	announce(KSYMRES_CMD_MODULE_UNLOADED, KBUILD_MODNAME);
	genl_unregister_family(&family);
}
