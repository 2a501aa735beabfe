apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: operator
rules:
  - { apiGroups: [web.example.com], resources: [sites], verbs: [get, list, watch] }
  - { apiGroups: [web.example.com], resources: [sites/status], verbs: [patch] }
  - { apiGroups: [""], resources: [events], verbs: [create, patch] }
  # What the role makes. `list` and `watch` let the operator see it change.
  - { apiGroups: [""], resources: [configmaps, secrets, services], verbs: [get, list, watch, create, patch] }
  - { apiGroups: [apps], resources: [deployments], verbs: [get, list, watch, create, patch] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: operator
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: operator }
subjects:
  - { kind: ServiceAccount, name: operator }
