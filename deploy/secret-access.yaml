# Lets the agent read one Secret, for Services with the lbaas/secret-name
# annotation. Apply it in each namespace that has such Services:
#
#   kubectl apply -n shop -f deploy/secret-access.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: lbaas-agent-secrets
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [lbaas-share] # add the names that your Services use
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: lbaas-agent-secrets
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: lbaas-agent-secrets
subjects:
  - kind: ServiceAccount
    name: lbaas-agent
    namespace: lbaas-system
