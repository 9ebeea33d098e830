{{- /* What the schema could refuse too, but not explain. */}}
{{- with .Values }}
{{- $plaintextEtcd := contains "http://" (join "," .etcd.urls) }}
{{- $problems := list }}
{{- range $problem, $found := dict
  "image is missing; build the Dockerfile, push it, and give its name and tag" (not .image)
  "region is missing; give the VPC's, such as eu-west-1" (not .region)
  "vpc is missing; give the id of the VPC for the load balancers" (not .vpc)
  "keysSecret is missing; name a Secret with admin.token and server.key, each made by `lbaas secret`" (not .keysSecret)
  "tls.secret is missing, and tokens would cross the network in plaintext; name a TLS Secret or, if a proxy encrypts, set tls.behindProxy" (not (or .tls.secret .tls.behindProxy))
  "tls.secret and tls.behindProxy exclude each other; leave one out" (and .tls.secret .tls.behindProxy)
  "replicas is over 1, and each would work against the others from a store of its own; give etcd.urls" (and (gt (int .replicas) 1) (not .etcd.urls))
  "volume.persistent is false, and the store would go with the pod; leave it true, or give etcd.urls" (not (or .volume.persistent .etcd.urls))
  "etcd.urls is missing, and other etcd values are set; give it, or leave those out" (and (not .etcd.urls) (or .etcd.caSecret .etcd.clientSecret .etcd.user))
  "etcd.urls has http://, and whoever can write to the store can make an admin token; use https, or set etcd.plaintext" (and $plaintextEtcd (not .etcd.plaintext))
  "etcd.user and etcd.passwordSecret go together; give both" (ne (not .etcd.user) (not .etcd.passwordSecret))
  "metrics.tokenSecret is missing, and the PodMonitor would be refused; name a Secret with the key token, made by `lbaas secret`" (and .metrics.podMonitor (not .metrics.tokenSecret))
  "service.loadBalancerSourceRanges is missing, and the server could be open to the internet; list your clusters' ranges" (and (eq .service.type "LoadBalancer") (not .service.loadBalancerSourceRanges))
}}
{{- if $found }}{{ $problems = append $problems $problem }}{{ end }}
{{- end }}
{{- with $problems }}{{ fail (print "\n- " (join "\n- " .)) }}{{ end }}
{{- end }}
