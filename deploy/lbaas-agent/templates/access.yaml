# All that the agent may do. No name depends on the release's, so that Helm refuses
# to install a second agent, which would work against the first.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: lbaas-agent
  namespace: {{ quote .Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lbaas-agent
rules:
  # It patches finalizers, and the node ports of Services that share an ELB.
  - apiGroups: [""]
    resources: [services]
    verbs: [get, list, watch, patch]
  - apiGroups: [""]
    resources: [services/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch]
  # This namespace's UID identifies the cluster.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: lbaas-agent
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: lbaas-agent
subjects:
  - kind: ServiceAccount
    name: lbaas-agent
    namespace: {{ quote .Release.Namespace }}
---
# Leader election.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: lbaas-agent
  namespace: {{ quote .Release.Namespace }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [lbaas-agent]
    verbs: [get, update]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: lbaas-agent
  namespace: {{ quote .Release.Namespace }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: lbaas-agent
subjects:
  - kind: ServiceAccount
    name: lbaas-agent
    namespace: {{ quote .Release.Namespace }}
{{- range $namespace, $names := .Values.readableSecrets }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: lbaas-agent-secrets
  namespace: {{ quote $namespace }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    # The schema refuses an empty list, which would stand for every Secret.
    resourceNames: {{ toJson $names }}
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: lbaas-agent-secrets
  namespace: {{ quote $namespace }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: lbaas-agent-secrets
subjects:
  - kind: ServiceAccount
    name: lbaas-agent
    namespace: {{ quote $.Release.Namespace }}
{{- end }}
