install_man(
  'libripstop.3', 'ripstop-admit.8', 'ripstop-env.1', 'ripstop-explain.1', 'ripstop-fleet.1',
  'ripstop-gate.1', 'ripstop-jobs.5', 'ripstop-lease.5', 'ripstop-lease.8', 'ripstop-report.1',
  'ripstop-run.1', 'ripstop-spec.1', 'ripstop-spec.5', 'ripstop-status.1', 'ripstop-top.1',
  'ripstop-probe.1', 'ripstop-ticket.1',
  'ripstop-journal.8', 'ripstop.1', 'ripstopd-checks.8', 'ripstopd.8', 'ripstopd.yaml.5', 'spank_ripstop.8',
)
