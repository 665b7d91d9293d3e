# These are all of the values, with their defaults. docs/kubernetes.md says how to install the chart.
# A value without a comment means what it does in a pod.

image:
  repository: ripstop
  tag: ""  # the chart's appVersion
  pullPolicy: IfNotPresent
imagePullSecrets: []
# A quota for pods of a system-* priority class, without which GKE refuses them. It limits nothing.
resourceQuota: true

# What a fit node looks like, as in ripstop-spec(5). For a mixed fleet, use `specs`.
spec: {}
# More documents of the spec, each with its own `match`.
specs: []

# LIBCUDA_LOG_LEVEL for GPU containers, from 0 (errors) to 4 (debug). Null sets nothing.
libCudaLogLevel: null
# The rest of the job policy, as in ripstop-jobs(5). Quote a value such as "no", "010" or "1.10":
# Helm would read it as a boolean or a number.
policy:
  env: []

agent:
  enabled: true
  # The agent only watches until condition or taint is on. Both need a spec.
  condition: false  # keep the Node condition FabricUnfit
  taint: false      # keep pods off an unfit node, by the taint ripstop/unfit:NoSchedule
  dryRun: false     # record what would be done, and do nothing
  # More of ripstopd's configuration: intervals, alarms, push, enforce and so on. For example:
  #   enforce: {hold_down: 5m, max_out: 20%}
  config: {}
  port: 19315      # on the node's loopback
  expose: false    # listen on all of the node's addresses; a PodMonitor does that too
  tokenSecret: ""  # a Secret whose key `token` allows writes over TCP
  tlsSecret: ""    # a Secret with tls.crt and tls.key
  stateDir: /var/lib/ripstop  # on the host, so that the journal outlives the pod
  runDir: /run/ripstop        # on the host, for the sockets; jobs mount its subfolder `watch`
  # On the host, for the tracer's files if a rule of the policy has `trace`. It must not be noexec:
  # on GKE, use a folder under /home/kubernetes/bin.
  traceDir: /var/lib/ripstop-trace
  # The host's folder that holds NVIDIA's libraries: /run/nvidia for the GPU Operator's driver, and
  # /home/kubernetes/bin/nvidia on GKE. With "" nothing is mounted.
  nvidiaDir: /usr
  listPods: false  # lets `maintenance --drain` tell that a node is empty; it reveals every pod's spec
  confine: true    # a ValidatingAdmissionPolicy holds each agent to its own Node
  # Only a privileged container may open /dev/kmsg. That also gives a probe the devices in
  # /dev/infiniband, and the capability IPC_LOCK for its locked memory.
  securityContext:
    runAsUser: 0
    runAsGroup: 0
    privileged: true
    readOnlyRootFilesystem: true
  resources:
    requests: {cpu: 10m, memory: 32Mi}
    limits: {memory: 256Mi}
  priorityClassName: system-node-critical
  # The breaker's share is of the nodes that this selects.
  nodeSelector:
    kubernetes.io/os: linux
  # The agent has to run on the nodes that it has tainted, to give them back.
  tolerations:
    - operator: Exists
  affinity: {}
  maxUnavailable: 10%  # during an upgrade
  podAnnotations: {}
  podLabels: {}
  extraEnv: []
  extraVolumes: []
  extraVolumeMounts: []

webhook:
  enabled: true
  replicas: 2
  port: 8443  # the API server must be able to reach this port of the pods
  timeoutSeconds: 5  # without an answer in this time, the pod is admitted as it is
  url: ""  # where the API server finds it, if not through the Service: https://HOST:PORT/mutate
  gpuResources: []       # resources that count as a GPU, beside the known ones; globs
  excludeNamespaces: []  # beside kube-system, and the release's own unless that is `default`
  certificate:
    source: generated  # or certManager, or secret
    issuerRef: {}      # certManager: your issuer; without it, the chart makes its own authority
    secretName: ""     # secret: a Secret with tls.crt and tls.key
    caBundle: ""       # secret: the authority that signed it, as PEM
  resources:
    requests: {cpu: 10m, memory: 32Mi}
    limits: {memory: 512Mi}
  priorityClassName: ""
  nodeSelector:
    kubernetes.io/os: linux
  tolerations: []
  affinity: {}
  podAnnotations: {}
  podLabels: {}

# PodMonitors for the agent and the webhook.
podMonitor:
  enabled: false
  interval: 30s
  labels: {}
  tlsConfig: {}  # for an agent with tlsSecret
