/* The order of the rules about RDMA adapters and their ports. */
#include "source/rdma/rules.h"

#include <stdlib.h>

static void judge_rdma(struct evaluation *evaluation)
{
	ports_follow(evaluation);
	judge_devices(evaluation);
	detached_find(evaluation);
	settle_ports(evaluation);
	judge_groups(evaluation); /* counts the spares, which all later rules draw on */
	judge_detached(evaluation);
	judge_adapters(evaluation);
	judge_cables(evaluation);
	judge_saturation(evaluation);
	judge_flaps(evaluation);
	judge_rates(evaluation);
}

static void finish(struct evaluation *evaluation)
{
	free(detached_of(evaluation)->items);
	*detached_of(evaluation) = (struct detached_list){0};
}

static bool spec_asks(const struct spec *spec)
{
	return spec->group_count > 0;
}

static const struct state_field nothing_stored[] = {{0}};
static const struct state_type state_type = {sizeof(struct detached_list), nothing_stored};

const struct source_rules rdma_rules = {
	.judge = judge_rdma,
	.finish = finish,
	.spec_asks = spec_asks,
	.needs_devices = true,
	.state = &state_type,
	.port_state = &port_state_type,
	.reboot = ports_reboot,
	.clear = ports_clear,
};
