{{- if .Values.agent.enabled }}
{{- $agent := .Values.agent }}
{{- /* Where Ubuntu, Debian, RHEL and GKE, and the GPU Operator on Ubuntu and RHEL, put NVML.
The loader expands $LIB to lib/x86_64-linux-gnu or its like. */}}
{{- $libraries := list "/$LIB" "/usr/$LIB" "/nvidia/$LIB" "/nvidia/$LIB/nvidia/current" "/nvidia/lib64" "/nvidia/driver/usr/$LIB" "/nvidia/driver/usr/lib64" | join ":" }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ include "ripstop.agent" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "ripstop.labels" (list . "agent") | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "ripstop.selector" (list . "agent") | nindent 6 }}
  updateStrategy:
    rollingUpdate:
      maxUnavailable: {{ $agent.maxUnavailable }}
  template:
    metadata:
      labels:
        {{- include "ripstop.labels" (list . "agent") | nindent 8 }}
        {{- with $agent.podLabels }}{{ toYaml . | nindent 8 }}{{ end }}
      annotations:
        checksum/config: {{ print (include "ripstop.agentFile" .) (include "ripstop.specFile" .) | sha256sum | quote }}
        {{- with $agent.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      serviceAccountName: {{ include "ripstop.agent" . }}
      automountServiceAccountToken: {{ not (empty (include "ripstop.agentActs" .)) }}
      # The adapters' netdevs are in the host's network, and the jobs' processes among its pids.
      hostNetwork: true
      hostPID: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- include "ripstop.placement" (list . $agent) | nindent 6 }}
      {{- if include "ripstop.traces" . }}
      # Each file is removed first, since running jobs have the old ones mapped.
      initContainers:
        - name: tracer
          {{- include "ripstop.image" . | nindent 10 }}
          command: [cp, --recursive, --remove-destination, /usr/lib/ripstop/., /tracer]
          securityContext: {{- toYaml $agent.securityContext | nindent 12 }}
          resources: {{- toYaml $agent.resources | nindent 12 }}
          volumeMounts:
            - {name: tracer, mountPath: /tracer}
      {{- end }}
      containers:
        - name: agent
          {{- include "ripstop.image" . | nindent 10 }}
          command: [ripstopd]
          args:
            - --config=/etc/ripstop/agent.yaml
            {{- if include "ripstop.specFile" . }}
            - --spec=/etc/ripstop/spec.yaml
            {{- end }}
            - --root=/host
            - --state-dir=/var/lib/ripstop
            - --socket=/run/ripstop/socket
            - --listen={{ ternary "0.0.0.0" "127.0.0.1" (or $agent.expose .Values.podMonitor.enabled) }}:{{ $agent.port }}
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            {{- if $agent.nvidiaDir }}
            # The image's folders come first, so that only NVML is taken from the host.
            - name: LD_LIBRARY_PATH
              value: {{ $libraries | quote }}
            {{- end }}
            {{- with $agent.extraEnv }}{{ toYaml . | nindent 12 }}{{ end }}
          ports:
            - {name: metrics, containerPort: {{ $agent.port }}}
          # With TLS the port may ask for a client certificate, so the probes use the socket.
          {{- $probe := dict "exec" (dict "command" (list "ripstop" "watches")) "timeoutSeconds" 10 }}
          {{- if not $agent.tlsSecret }}
          {{- $_ := set (unset $probe "exec") "httpGet" (dict "host" "127.0.0.1" "port" "metrics" "path" "/healthz") }}
          {{- end }}
          startupProbe: {{- merge (dict "periodSeconds" 2 "failureThreshold" 90) $probe | toYaml | nindent 12 }}
          livenessProbe: {{- merge (dict "periodSeconds" 30 "failureThreshold" 4) $probe | toYaml | nindent 12 }}
          securityContext: {{- toYaml $agent.securityContext | nindent 12 }}
          resources: {{- toYaml $agent.resources | nindent 12 }}
          volumeMounts:
            - {name: config, mountPath: /etc/ripstop, readOnly: true}
            - {name: sys, mountPath: /host/sys, readOnly: true}
            - {name: proc, mountPath: /host/proc, readOnly: true}
            - {name: kmsg, mountPath: /host/dev/kmsg, readOnly: true}
            - {name: state, mountPath: /var/lib/ripstop}
            - {name: run, mountPath: /run/ripstop}
            {{- with $agent.nvidiaDir }}
            # The GPU Operator mounts its driver later, and unmounts it for an upgrade.
            - {name: nvidia, mountPath: /nvidia, readOnly: true{{ if ne . "/usr" }}, mountPropagation: HostToContainer{{ end }}}
            {{- end }}
            {{- if $agent.tokenSecret }}
            - {name: token, mountPath: /etc/ripstop-token, readOnly: true}
            {{- end }}
            {{- if $agent.tlsSecret }}
            - {name: tls, mountPath: /etc/ripstop-tls, readOnly: true}
            {{- end }}
            {{- with $agent.extraVolumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
      volumes:
        - {name: config, configMap: {name: {{ include "ripstop.agent" . }}}}
        - {name: sys, hostPath: {path: /sys, type: Directory}}
        - {name: proc, hostPath: {path: /proc, type: Directory}}
        - {name: kmsg, hostPath: {path: /dev/kmsg, type: CharDevice}}
        - {name: state, hostPath: {path: {{ quote $agent.stateDir }}, type: DirectoryOrCreate}}
        - {name: run, hostPath: {path: {{ quote $agent.runDir }}, type: DirectoryOrCreate}}
        {{- if include "ripstop.traces" . }}
        - {name: tracer, hostPath: {path: {{ quote $agent.traceDir }}, type: DirectoryOrCreate}}
        {{- end }}
        {{- with $agent.nvidiaDir }}
        - {name: nvidia, hostPath: {path: {{ quote . }}, type: DirectoryOrCreate}}
        {{- end }}
        {{- with $agent.tokenSecret }}
        - {name: token, secret: {secretName: {{ quote . }}, defaultMode: 256}}
        {{- end }}
        {{- with $agent.tlsSecret }}
        - {name: tls, secret: {secretName: {{ quote . }}, defaultMode: 256}}
        {{- end }}
        {{- with $agent.extraVolumes }}{{ toYaml . | nindent 8 }}{{ end }}
{{- end }}
