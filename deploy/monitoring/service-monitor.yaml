apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: coxswain
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: coxswain }
  endpoints:
    - port: metrics
      scheme: https
      bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
      # The operator signs its own certificate unless one is mounted; with one, give its `ca` here instead.
      tlsConfig: { insecureSkipVerify: true }
