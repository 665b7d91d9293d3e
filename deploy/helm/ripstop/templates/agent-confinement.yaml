{{- if and (include "ripstop.agentActs" .) .Values.agent.confine }}
# RBAC cannot say "only your own Node". A pod's token names its node, and this policy limits the
# agent to that node.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ include "ripstop.agent" . }}
  labels: {{- include "ripstop.labels" (list . "agent") | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [nodes, nodes/status]}
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [events]}
  matchConditions:
    - name: from-the-agent
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:{{ include "ripstop.agent" . }}'
  variables:
    - name: node
      expression: request.userInfo.?extra[?'authentication.kubernetes.io/node-name'][0].orValue('')
    - name: isEvent
      expression: request.resource.resource == 'events'
    # Without their types, so that fields can be compared whatever their names.
    - {name: new, expression: dyn(object)}
    - {name: old, expression: dyn(oldObject)}
  validations:
    - expression: >-
        variables.isEvent
        ? variables.new.involvedObject.kind == 'Node' && variables.new.involvedObject.name == variables.node
        : object.metadata.name == variables.node
      messageExpression: >-
        'the Ripstop agent may act only on its own Node, and its token is for "' + variables.node + '"'
      reason: Forbidden
    {{- range $part, $keys := dict
      "spec" "k == 'taints'"
      "status" "k == 'conditions'"
      "metadata" "k in ['labels', 'annotations', 'managedFields', 'resourceVersion', 'generation']"
      "metadata.labels" "k.startsWith('ripstop/')"
      "metadata.annotations" "k.startsWith('ripstop/')" }}
    {{- $path := replace "." ".?" (print "." $part) }}
    - expression: >-
        variables.isEvent ||
        [[variables.new{{ $path }}.orValue({}), variables.old{{ $path }}.orValue({})]].all(p,
        p[0].all(k, {{ $keys }} || k in p[1] && p[0][k] == p[1][k]) &&
        p[1].all(k, {{ $keys }} || k in p[0]))
      message: the Ripstop agent may not change that part of {{ $part }}
      reason: Forbidden
    {{- end }}
    - expression: >-
        variables.isEvent ||
        variables.new.spec.?taints.orValue([]).filter(t, t.key != 'ripstop/unfit' || t.effect != 'NoSchedule') ==
        variables.old.spec.?taints.orValue([]).filter(t, t.key != 'ripstop/unfit' || t.effect != 'NoSchedule')
      message: the Ripstop agent may change only the taint ripstop/unfit:NoSchedule
      reason: Forbidden
    - expression: >-
        variables.isEvent ||
        variables.new.status.?conditions.orValue([]).filter(c, c.type != 'FabricUnfit') ==
        variables.old.status.?conditions.orValue([]).filter(c, c.type != 'FabricUnfit')
      message: the Ripstop agent may change only the condition FabricUnfit
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ include "ripstop.agent" . }}
  labels: {{- include "ripstop.labels" (list . "agent") | nindent 4 }}
spec:
  policyName: {{ include "ripstop.agent" . }}
  validationActions: [Deny]
{{- end }}
