{{- /* Templates, because Helm never upgrades what is in a chart's crds/ directory. */}}
{{- if .Values.crds.install }}
{{- range $path, $_ := .Files.Glob "definitions/*.yaml" }}
---
{{ $.Files.Get $path }}
{{- else }}
{{- fail "definitions/ is empty: this copy of the chart is incomplete" }}
{{- end }}
{{- end }}
