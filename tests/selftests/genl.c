// SPDX-License-Identifier: GPL-2.0-only

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#include "genl.h"
#include "ksymres_uapi.h"

#define HEADERS_SIZE	offsetof(struct genl_message, attributes)

static const void *find_attribute(const char *bytes, size_t left, __u16 type, size_t *size)
{
	for (size_t at = 0; at + NLA_HDRLEN <= left;) {
		const struct nlattr *attribute = (const void *)(bytes + at);

		if (attribute->nla_len < NLA_HDRLEN)
			break;
		if ((attribute->nla_type & NLA_TYPE_MASK) == type) {
			if (size)
				*size = attribute->nla_len - NLA_HDRLEN;
			return bytes + at + NLA_HDRLEN;
		}
		at += NLA_ALIGN(attribute->nla_len);
	}
	return NULL;
}

const void *genl_get(const struct genl_message *message, __u16 type, size_t *size)
{
	return find_attribute(message->attributes, message->header.nlmsg_len - HEADERS_SIZE, type,
			      size);
}

__u64 genl_number(const struct genl_message *message, __u16 type)
{
	size_t size = 0;
	const void *data = genl_get(message, type, &size);
	__u64 wide = ~0ULL;

	if (size == sizeof(__u16))
		return *(const __u16 *)data;
	if (size == sizeof(__u32))
		return *(const __u32 *)data;
	if (size == sizeof(wide))
		memcpy(&wide, data, size);
	return wide;
}

void genl_start(struct genl_message *message, const struct genl_client *client, __u8 command)
{
	message->header = (struct nlmsghdr){
		.nlmsg_len = HEADERS_SIZE,
		.nlmsg_type = client->family,
		.nlmsg_flags = NLM_F_REQUEST,
	};
	message->generic = (struct genlmsghdr){ .cmd = command, .version = KSYMRES_GENL_VERSION };
}

void genl_put(struct genl_message *message, __u16 type, const void *data, size_t size)
{
	char *end = (char *)message + message->header.nlmsg_len;
	struct nlattr attribute = { .nla_len = NLA_HDRLEN + size, .nla_type = type };

	memset(end, 0, NLA_ALIGN(attribute.nla_len));
	memcpy(end, &attribute, sizeof(attribute));
	memcpy(end + NLA_HDRLEN, data, size);
	message->header.nlmsg_len += NLA_ALIGN(attribute.nla_len);
}

int genl_receive(const struct genl_client *client, struct genl_message *message)
{
	if (recv(client->socket, message, sizeof(*message), MSG_DONTWAIT) < 0)
		return -errno;
	if (message->header.nlmsg_type == NLMSG_ERROR)
		return ((const struct nlmsgerr *)NLMSG_DATA(&message->header))->error;
	return 0;
}

/* Naming the destination is what makes netlink_capable() forget who opened the socket. */
int genl_call(const struct genl_client *client, struct genl_message *message)
{
	const struct sockaddr_nl kernel = { .nl_family = AF_NETLINK };

	if (sendto(client->socket, message, message->header.nlmsg_len, 0,
		   (const struct sockaddr *)&kernel, sizeof(kernel)) < 0)
		return -errno;
	return genl_receive(client, message);
}

int genl_open(struct genl_client *client)
{
	static struct genl_message message;
	const void *nest;
	size_t size = 0;
	int result;

	client->socket = socket(AF_NETLINK, SOCK_RAW, NETLINK_GENERIC);
	if (client->socket < 0)
		return -errno;

	client->family = GENL_ID_CTRL;
	genl_start(&message, client, CTRL_CMD_GETFAMILY);
	genl_put(&message, CTRL_ATTR_FAMILY_NAME, KSYMRES_GENL_NAME, sizeof(KSYMRES_GENL_NAME));
	result = genl_call(client, &message);
	if (result)
		return result;
	client->family = genl_number(&message, CTRL_ATTR_FAMILY_ID);

	nest = genl_get(&message, CTRL_ATTR_MCAST_GROUPS, &size);
	nest = find_attribute(nest, size, 1, &size);
	if (!nest || strcmp(find_attribute(nest, size, CTRL_ATTR_MCAST_GRP_NAME, NULL),
			    KSYMRES_GENL_GROUP))
		return -EPROTO;
	client->group = *(const __u32 *)find_attribute(nest, size, CTRL_ATTR_MCAST_GRP_ID, NULL);
	return 0;
}

int genl_join(const struct genl_client *client)
{
	return setsockopt(client->socket, SOL_NETLINK, NETLINK_ADD_MEMBERSHIP, &client->group,
			  sizeof(client->group)) ? -errno : 0;
}
