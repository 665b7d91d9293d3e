#include <string.h>

#include "base/clock.h"
#include "base/table.h"
#include "base/text.h"
#include "render/report.h"
#include "render/style.h"
#include "spec/spec.h"

enum { INDENT = 10, LINE_SIZE = 1024 };

static void put_line(struct buf *out, const char *text)
{
	if (!text[0])
		return;
	buf_printf(out, "%*s", INDENT, "");
	buf_clean(out, text);
	buf_putc(out, '\n');
}

static void add_clause(char line[LINE_SIZE], const char *label, const char *value)
{
	if (value[0])
		text_append(line, LINE_SIZE, "%s%s%s", line[0] ? ", " : "", label, value);
}

/* `affects` names adapters and GPUs alike; only a GPU's name is an address. */
static void add_affected(char line[LINE_SIZE], const struct finding *finding)
{
	char words[sizeof finding->affects], adapters[sizeof words] = "", gpus[sizeof words] = "";
	char *rest = words;

	TEXT_SET(words, finding->affects);
	for (const char *word; (word = strsep(&rest, " "));) {
		if (text_equal(word, finding->subject) ||
		    (text_equal(word, finding->device) && text_starts(finding->subject, word)))
			continue;
		words_add(strchr(word, ':') ? gpus : adapters, sizeof words, word);
	}
	add_clause(line, "affects ", adapters);
	add_clause(line, strchr(gpus, ' ') ? "serves GPUs " : "serves GPU ", gpus);
}

static bool share_a_row(const struct finding *a, const struct finding *b)
{
	return (a->code->flags & CODE_IN_ROWS) && a->code == b->code &&
	       text_equal(a->action, b->action);
}

static void put_finding(struct buf *out, const struct finding *finding, bool colour)
{
	static const char *const colours[] = {FAINT, YELLOW, RED};
	const char *severity = severity_names[finding->severity];
	char line[LINE_SIZE];

	put_painted(out, colour, colours[finding->severity], severity);
	buf_printf(out, "%*s", INDENT - (int)strlen(severity), "");
	TEXT_FORMAT(line, "%s  %s  ", finding->subject, finding->message);
	buf_clean(out, line);
	TEXT_FORMAT(line, "[%s]", finding->code->name);
	put_painted(out, colour, FAINT, line);
	buf_putc(out, '\n');
	if ((finding->code->flags & CODE_IN_ROWS))
		return;
	line[0] = '\0';
	add_clause(line, "", text_equal(finding->pci, finding->subject) ? "" : finding->pci);
	add_clause(line, "serial ", finding->serial);
	add_affected(line, finding);
	put_line(out, line);
	line[0] = '\0';
	add_clause(line, "cabled to ", far_end_phrase(&finding->far_end).text);
	add_clause(line, "used by ", finding->jobs);
	add_clause(line, "since ", finding->since ? clock_format(finding->since).text : "");
	add_clause(line, "clears ", finding->clears);
	put_line(out, line);
	put_line(out, finding->action);
}

void render_verdict_text(struct buf *out, const char *node, const struct judgement *judgement,
			 bool colour)
{
	static const char *const colours[] = {GREEN, YELLOW, RED, MAGENTA};
	const struct findings *findings = &judgement->findings;

	buf_clean(out, node);
	buf_puts(out, ": ");
	put_painted(out, colour, colours[judgement->verdict], verdict_names[judgement->verdict]);
	buf_putc(out, '\n');
	if (judgement->reason[0]) {
		buf_clean(out, judgement->reason);
		buf_putc(out, '\n');
	}
	for (size_t i = 0; i < findings->count; i++) {
		const struct finding *finding = &findings->items[i];

		if (!i || !share_a_row(finding, finding - 1))
			buf_putc(out, '\n');
		put_finding(out, finding, colour);
		if ((finding->code->flags & CODE_IN_ROWS) &&
		    (i + 1 == findings->count || !share_a_row(finding, finding + 1)))
			put_line(out, finding->action);
	}
}

static const char *group_cell(const struct snapshot *snapshot, const struct spec *spec,
			      const struct device *device, const struct port *port)
{
	const struct spec_group *group = spec_group_of(spec, snapshot, device, port);

	if (group || spec_covers(spec, snapshot, device, port))
		return group ? group->name : "";
	if (device->role == ROLE_MANAGEMENT)
		return "(management)";
	if (spec_ignores_port(spec, device, port))
		return "(ignored)";
	if (device->role == ROLE_PLANES)
		return "(plane)";
	return port->is_representor ? "(representor)" : "(virtual)";
}

static void add_port(struct table *table, const struct snapshot *snapshot, const struct spec *spec,
		     const struct device *device, const struct port *port)
{
	const struct pci_function *function = snapshot_pci(snapshot, device->pci);
	struct phrase link = {""};
	char state[64], rate[16] = "?", mtu[16] = "";

	TEXT_SET(state, port->state[0] ? port->state : "?");
	if (port->phys_state[0] &&
	    (port_is_active(port) != 1 || !text_equal(port->phys_state, "LinkUp")))
		TEXT_APPEND(state, "/%s", port->phys_state);
	if (port->rate_gbps >= 0)
		TEXT_FORMAT(rate, "%g", port->rate_gbps);
	if (port->mtu >= 0)
		TEXT_FORMAT(mtu, "%d", port->mtu);
	if (function)
		link = link_phrase(function->speed, function->width);
	TABLE_ROW(table, port->name, group_cell(snapshot, spec, device, port), state, rate,
		  port->link_layer == LINK_ETHERNET ? "Eth"
		  : port->link_layer		    ? "IB"
						    : "",
		  port->netdev, mtu, device->pci, link.text, device->firmware);
}

static void put_stack(struct buf *out, const struct snapshot *snapshot)
{
	const struct module *peermem = snapshot_module(snapshot, "nvidia_peermem");
	char line[LINE_SIZE] = "", count[24] = "";
	size_t gpus = 0;

	for (size_t i = 0; i < snapshot->pci_count; i++)
		gpus += snapshot->pci[i].kind == PCI_GPU;
	if (gpus)
		TEXT_FORMAT(count, "%zu GPU%s", gpus, gpus == 1 ? "" : "s");
	add_clause(line, "", count);
	add_clause(line, "driver ", snapshot->stack);
	if (peermem && peermem->loaded == 1)
		add_clause(line, "nvidia_peermem ",
			   peermem->version[0] ? peermem->version : "loaded");
	else if (peermem && peermem->loaded == 0 && gpus)
		add_clause(line, "nvidia_peermem ", "not loaded");
	if (line[0])
		buf_printf(out, "\n%s\n", line);
}

void render_ports_text(struct buf *out, const struct snapshot *snapshot, const struct spec *spec)
{
	struct table table = {.right = 1 << 3 | 1 << 6};

	if (snapshot->device_count) {
		TABLE_ROW(&table, "PORT", "GROUP", "STATE", "Gb/s", "LINK", "NETDEV", "MTU", "PCI",
			  "PCIe", "FIRMWARE");
		for (size_t i = 0; i < snapshot->device_count; i++)
			for (size_t j = 0; j < snapshot->devices[i].port_count; j++)
				add_port(&table, snapshot, spec, &snapshot->devices[i],
					 &snapshot->devices[i].ports[j]);
		buf_putc(out, '\n');
		table_finish(&table, out);
	}
	put_stack(out, snapshot);
}
