apiVersion: v1
kind: Service
metadata:
  name: operator-metrics
spec:
  clusterIP: None
  # A replica that is not ready is the one whose metrics are wanted most.
  publishNotReadyAddresses: true
  ports:
    - { name: metrics, port: 8443, targetPort: metrics }
---
# Lets the operator check who asks for its metrics.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: operator-metrics-auth
rules:
  - { apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create] }
  - { apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: operator-metrics-auth
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: operator-metrics-auth }
subjects:
  - { kind: ServiceAccount, name: operator }
---
# Bind this to the account that scrapes.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: operator-metrics-reader
rules:
  - { nonResourceURLs: [/metrics], verbs: [get] }
