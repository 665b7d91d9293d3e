programs += {'ripstop': {
  'sources': files(
    'capture_agent.c', 'open_findings.c', 'ticket.c',
    'beat.c', 'capture.c', 'check.c', 'clear.c', 'env.c', 'events.c', 'explain.c', 'gate.c',
    'oneshot.c', 'main.c', 'maintenance.c', 'report.c', 'run.c', 'spec.c', 'status.c', 'top.c', 'topo.c',
    'past.c', 'sibling.c', 'probe.c', 'probe_jobs.c', 'watches.c',
  ),
  'dependencies': [
    ticket_dep, node_dep, client_dep, policy_dep, explain_dep, watch_dep,
    render_html_dep, enforce_dep, slurm_dep, run_dep, libripstop_dep, nhc_dep, probe_dep,
  ],
}}
test_programs += {'ripstop_with_helpers': programs['ripstop'] + {
  'dependencies': [helper_source_dep, programs['ripstop']['dependencies']],
}}
