admit_service_deps = [admit_dep, http_server_dep, kube_dep, openssl, libevent, threads]
admit_service_dep = declare_dependency(dependencies: admit_service_deps,
  link_with: static_library('admit_service', 'certificate.c', 'cert_renewer.c', 'rules.c', 'service.c',
    dependencies: admit_service_deps, kwargs: common))
