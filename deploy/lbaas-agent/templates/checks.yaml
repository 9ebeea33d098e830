{{- /* What the schema could refuse too, but not explain. */}}
{{- with .Values }}
{{- $problems := list }}
{{- range $problem, $found := dict
  "image is missing; build the Dockerfile, push it, and give its name and tag" (not .image)
  "cluster is missing; give the name under which this cluster is registered" (not .cluster)
  "server is missing; give the lbaas server's HOST:PORT" (not .server)
  "tls.caSecret and tls.plaintext exclude each other; leave one out" (and .tls.caSecret .tls.plaintext)
}}
{{- if $found }}{{ $problems = append $problems $problem }}{{ end }}
{{- end }}
{{- with $problems }}{{ fail (print "\n- " (join "\n- " .)) }}{{ end }}
{{- end }}
