{{/* Short enough that every suffix still fits a label's 63 characters. */}}
{{- define "ripstop.name" -}}
{{- ternary .Release.Name (printf "%s-ripstop" .Release.Name) (contains "ripstop" .Release.Name) | trunc 45 | trimSuffix "-" -}}
{{- end }}

{{- define "ripstop.agent" -}}{{ include "ripstop.name" . }}-agent{{- end }}
{{- define "ripstop.admit" -}}{{ include "ripstop.name" . }}-admit{{- end }}

{{/* These two take (list $ COMPONENT). */}}
{{- define "ripstop.selector" -}}
app.kubernetes.io/name: ripstop
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "ripstop.labels" -}}
{{ include "ripstop.selector" . }}
app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end }}

{{- define "ripstop.image" -}}
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{- end }}

{{/* Takes (list $ VALUES), the values of the agent or of the webhook. */}}
{{- define "ripstop.placement" -}}
{{- $fields := pick (last .) "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
{{- $_ := set $fields "imagePullSecrets" (first .).Values.imagePullSecrets }}
{{- range $key, $value := $fields }}
{{- if not $value }}{{ $_ := unset $fields $key }}{{ end }}
{{- end }}
{{- with $fields }}{{ toYaml . }}{{ end }}
{{- end }}

{{/* Empty if the values hold no spec. */}}
{{- define "ripstop.specFile" -}}
{{- range compact (prepend (.Values.specs | default list) .Values.spec) -}}
---
{{ toYaml . }}
{{ end }}
{{- end }}

{{- define "ripstop.agentActs" -}}
{{- if and .Values.agent.enabled (or .Values.agent.condition .Values.agent.taint) }}yes{{ end }}
{{- end }}

{{- define "ripstop.agentFile" -}}
{{- $agent := .Values.agent }}
{{- $config := deepCopy ($agent.config | default dict) }}
{{- range $key := list "condition" "taint" }}
{{- if hasKey ($config.kubernetes | default dict) $key }}
{{- fail (printf "set agent.%s, not agent.config.kubernetes.%s: the agent's rights follow from it" $key $key) }}
{{- end }}
{{- end }}
{{- $ours := dict "version" 1 }}
{{- if include "ripstop.agentActs" . }}
{{- if not (or (include "ripstop.specFile" .) $config.spec_url) }}
{{- fail "agent.condition and agent.taint need a spec: set spec, specs or agent.config.spec_url" }}
{{- end }}
{{- $kubernetes := dict "condition" $agent.condition "taint" $agent.taint }}
{{- /* The breaker's share is of the nodes that run the agent. */}}
{{- $terms := list }}
{{- range $key, $value := $agent.nodeSelector }}{{ $terms = append $terms (print $key "=" $value) }}{{ end }}
{{- if and $terms (not (hasKey ($config.kubernetes | default dict) "node_selector")) }}
{{- $_ := set $kubernetes "node_selector" (join "," $terms) }}
{{- end }}
{{- $_ := set $ours "kubernetes" $kubernetes }}
{{- end }}
{{- if $agent.dryRun }}{{ $_ := set $ours "enforce" (dict "dry_run" true) }}{{ end }}
{{- if $agent.tokenSecret }}{{ $_ := set $ours "token_file" "/etc/ripstop-token/token" }}{{ end }}
{{- if $agent.tlsSecret }}
{{- $_ := set $ours "tls" (dict "cert" "/etc/ripstop-tls/tls.crt" "key" "/etc/ripstop-tls/tls.key") }}
{{- end }}
{{- toYaml (mergeOverwrite $config $ours) }}
{{- end }}

{{/* Not `default 2`, which would turn a 0 into 2. */}}
{{- define "ripstop.policyFile" -}}
{{- $policy := set (deepCopy (.Values.policy | default dict)) "version" 1 }}
{{- if not (kindIs "invalid" .Values.libCudaLogLevel) }}
{{- $_ := set $policy "libcuda_log_level" (int .Values.libCudaLogLevel) }}
{{- end }}
{{- toYaml $policy }}
{{- end }}

{{- define "ripstop.traces" -}}
{{- range (.Values.policy | default dict).env }}{{ if .trace }}true{{ end }}{{ end }}
{{- end }}

{{- define "ripstop.certificateSecret" -}}
{{- if eq .Values.webhook.certificate.source "secret" }}
{{- required "webhook.certificate.source is secret, so set webhook.certificate.secretName" .Values.webhook.certificate.secretName }}
{{- else }}
{{- include "ripstop.admit" . }}-{{ ternary "tls" "issued" (eq .Values.webhook.certificate.source "generated") }}
{{- end }}
{{- end }}

{{/* The name or address by which the API server knows the webhook. */}}
{{- define "ripstop.webhookHost" -}}
{{- if .Values.webhook.url }}
{{- (urlParse .Values.webhook.url).hostname }}
{{- else }}
{{- include "ripstop.admit" . }}.{{ .Release.Namespace }}.svc
{{- end }}
{{- end }}
