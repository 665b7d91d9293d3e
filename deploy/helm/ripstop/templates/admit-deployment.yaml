{{- if .Values.webhook.enabled }}
{{- $webhook := .Values.webhook }}
{{- $name := include "ripstop.admit" . }}
{{- $labels := include "ripstop.labels" (list . "admit") }}
{{- $selector := include "ripstop.selector" (list . "admit") }}
{{- $generated := eq $webhook.certificate.source "generated" }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
data:
  jobs.yaml: | {{- include "ripstop.policyFile" . | nindent 4 }}
  {{- with include "ripstop.specFile" . }}
  spec.yaml: | {{- trim . | nindent 4 }}
  {{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
spec:
  replicas: {{ $webhook.replicas }}
  selector:
    matchLabels: {{- $selector | nindent 6 }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels:
        {{- $labels | nindent 8 }}
        {{- with $webhook.podLabels }}{{ toYaml . | nindent 8 }}{{ end }}
      annotations:
        # A new pod refuses a bad policy, so the rollout shows the mistake while the old pods serve.
        checksum/config: {{ print (include "ripstop.policyFile" .) (include "ripstop.specFile" .) | sha256sum | quote }}
        {{- with $webhook.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      serviceAccountName: {{ $name }}
      automountServiceAccountToken: {{ $generated }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- $selector | nindent 14 }}
      {{- include "ripstop.placement" (list . $webhook) | nindent 6 }}
      containers:
        - name: admit
          {{- include "ripstop.image" . | nindent 10 }}
          command: [ripstop-admit]
          args:
            - --policy=/etc/ripstop/jobs.yaml
            {{- if include "ripstop.specFile" . }}
            - --spec=/etc/ripstop/spec.yaml
            {{- end }}
            - --listen=:{{ $webhook.port }}
            {{- if include "ripstop.traces" . }}
            - {{ print "--watch-dir=" .Values.agent.runDir "/watch" | quote }}
            - {{ print "--trace-dir=" .Values.agent.traceDir | quote }}
            {{- end }}
            {{- range $webhook.gpuResources }}
            - {{ print "--gpu-resource=" . | quote }}
            {{- end }}
            {{- if $generated }}
            - --tls-cert=/run/ripstop-tls/tls.pem
            - --tls-secret={{ .Release.Namespace }}/{{ include "ripstop.certificateSecret" . }}
            - --tls-name={{ include "ripstop.webhookHost" . }}
            - --webhook={{ $name }}
            {{- else }}
            - --tls-cert=/run/ripstop-tls/tls.crt
            - --tls-key=/run/ripstop-tls/tls.key
            {{- end }}
          ports:
            - {name: https, containerPort: {{ $webhook.port }}}
          {{- $probe := "httpGet: {scheme: HTTPS, port: https, path: /healthz}" }}
          startupProbe: { {{- $probe }}, periodSeconds: 2, failureThreshold: 60}
          readinessProbe: { {{- $probe }}, periodSeconds: 5, timeoutSeconds: 3}
          livenessProbe: { {{- $probe }}, periodSeconds: 30, timeoutSeconds: 10}
          # Reviews keep coming until the API server has heard that the pod is going.
          lifecycle: {preStop: {sleep: {seconds: 5}}}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources: {{- toYaml $webhook.resources | nindent 12 }}
          volumeMounts:
            - {name: config, mountPath: /etc/ripstop, readOnly: true}
            - {name: tls, mountPath: /run/ripstop-tls, readOnly: {{ not $generated }}}
      volumes:
        - {name: config, configMap: {name: {{ $name }}}}
        {{- if $generated }}
        - {name: tls, emptyDir: {medium: Memory, sizeLimit: 1Mi}}
        {{- else }}
        - {name: tls, secret: {secretName: {{ include "ripstop.certificateSecret" . | quote }}}}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
spec:
  selector: {{- $selector | nindent 4 }}
  ports:
    - {name: https, port: 443, targetPort: https}
{{- if gt (int $webhook.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- $selector | nindent 6 }}
{{- end }}
{{- end }}
