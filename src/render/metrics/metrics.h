/* The path and the name that the agent still uses. */
#include "render/metrics.h"

#define render_node_exporter(out, snapshot) render_exporter(out, "node_exporter", snapshot)
