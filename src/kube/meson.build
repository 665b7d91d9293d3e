kube_deps = [base64_dep, enforce_dep, http_client_dep]
kube_dep = declare_dependency(dependencies: kube_deps,
  link_with: static_library('kube', 'access.c', 'api.c', 'config.c', 'node.c', 'objects.c',
    dependencies: kube_deps, kwargs: common))

fuzzers += {'kubeconfig': {'dependencies': kube_dep}}
