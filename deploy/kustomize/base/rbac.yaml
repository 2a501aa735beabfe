apiVersion: v1
kind: ServiceAccount
metadata:
  name: operator
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: operator-state
rules:
  # Leader election and shards.
  - { apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, watch, create, update] }
  # The checkpoints of `startup: changed`.
  - { apiGroups: [""], resources: [configmaps], verbs: [list, create, patch] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: operator-state
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: operator-state }
subjects:
  - { kind: ServiceAccount, name: operator }
