/* SPDX-License-Identifier: GPL-2.0-only */
/* A generic netlink client that, unlike libnl, will send anything. Failures are -errno. */
#ifndef KSYMRES_SELFTEST_GENL_H
#define KSYMRES_SELFTEST_GENL_H

#include <linux/genetlink.h>
#include <linux/netlink.h>
#include <stddef.h>

struct genl_client {
	int socket;
	__u16 family;
	__u32 group;
};

struct genl_message {
	struct nlmsghdr header;
	struct genlmsghdr generic;
	char attributes[1 << 16];
};

int genl_open(struct genl_client *client);
int genl_join(const struct genl_client *client);

void genl_start(struct genl_message *message, const struct genl_client *client, __u8 command);
void genl_put(struct genl_message *message, __u16 type, const void *data, size_t size);

/* Sends the message, and puts the reply in its place. */
int genl_call(const struct genl_client *client, struct genl_message *message);
/* Never waits: the kernel queues replies and events before their cause returns. */
int genl_receive(const struct genl_client *client, struct genl_message *message);

/* An attribute's data, or NULL. @size may be NULL. */
const void *genl_get(const struct genl_message *message, __u16 type, size_t *size);
/* A u16, u32 or u64 attribute, or all ones if there is none. */
__u64 genl_number(const struct genl_message *message, __u16 type);

#endif /* KSYMRES_SELFTEST_GENL_H */
