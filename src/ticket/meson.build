ticket_dep = declare_dependency(dependencies: schema_dep, link_with: static_library('ticket',
  'faults.c', 'members.c', 'owners.c', 'parts.c', 'saved.c', 'subject.c', 'text.c', 'ticket.c',
  dependencies: schema_dep, kwargs: common))

fuzzers += {'ticket': {'dependencies': ticket_dep}}
