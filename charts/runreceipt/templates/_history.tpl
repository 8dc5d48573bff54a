{{- define "runreceipt.history.name" -}}
{{ include "runreceipt.name" . }}-history
{{- end }}

{{- define "runreceipt.history.selector" -}}
app.kubernetes.io/name: runreceipt
app.kubernetes.io/instance: {{ include "runreceipt.name" . | quote }}
app.kubernetes.io/component: history
{{- end }}

{{/* An entry for the -actions webhook configuration, whose CA the operator already keeps up to date. */}}
{{- define "runreceipt.history.webhook" -}}
{{- if (.Values.history).enabled }}
- name: tickets.runreceipt.dev
  {{- include "runreceipt.webhook" (list . "/ticket") | nindent 2 }}
  failurePolicy: Fail
  timeoutSeconds: 10
  rules:
    - {apiGroups: [runreceipt.dev], apiVersions: ["*"], resources: [historytickets], operations: [CREATE]}
  namespaceSelector:
    matchLabels: {kubernetes.io/metadata.name: {{ .Release.Namespace | quote }}}
  matchConditions:
    # The service sends a forged ticket of this name, to see the admission policy refuse it.
    - {name: not-the-probe, expression: "object.metadata.?name.orValue('') != 'probe'"}
{{- end }}
{{- end }}
