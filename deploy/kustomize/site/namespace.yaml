apiVersion: v1
kind: Namespace
metadata:
  name: site-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
