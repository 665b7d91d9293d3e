html_sources = ['check.c', 'explain.c', 'page.c', 'plain.c', 'save.c']
foreach page : ['explain', 'plain']
  html_sources += custom_target(page + '_page',
    input: ['frame.html', page + '.html', 'page.css', 'page.js', page + '.js'],
    output: page + '_page.c',
    command: [find_program('python3'), files('embed.py'), '@OUTPUT@', '@INPUT@'])
endforeach
html_sources += custom_target('check_page',
  input: ['frame.html', 'check.html', 'page.css', 'check.css', 'page.js', 'check_nodes.js',
          'check_filter.js', 'check_detail.js', 'check_map.js', 'check_history.js', 'check.js'],
  output: 'check_page.c',
  command: [find_program('python3'), files('embed.py'), '@OUTPUT@', '@INPUT@'])
html_sources += ['probe.c', custom_target('probe_page',
  input: ['frame.html', 'probe.html', 'page.css', 'probe.css', 'page.js', 'probe.js'],
  output: 'probe_page.c',
  command: [find_program('python3'), files('embed.py'), '@OUTPUT@', '@INPUT@'])]

render_html_dep = declare_dependency(dependencies: schema_dep,
  link_with: static_library('render_html', html_sources, dependencies: schema_dep, kwargs: common))
